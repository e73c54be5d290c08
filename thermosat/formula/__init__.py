"""Solver-neutral formulas, their builders and their text forms. Nothing here knows puzzles."""
