"""Generating, explaining, diagnosing and drawing puzzles."""
