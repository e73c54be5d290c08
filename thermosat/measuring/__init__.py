"""Requests, revisions, the scheduler, the store of runs, and the judge."""
