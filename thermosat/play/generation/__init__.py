"""Generating puzzles of a requested size, shape and difficulty."""
