"""The record of a run: its identity, its file, and the verdict on it."""
