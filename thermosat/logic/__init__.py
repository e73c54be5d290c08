"""Reasoning about levels, with no solver."""
