"""Intervals and tests, on arrays with one value a puzzle."""
