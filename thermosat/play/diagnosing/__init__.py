"""Diagnosis of faulty puzzles, and hints for boards in progress."""
