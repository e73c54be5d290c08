"""Runs in, numbers out: pairing, significance tests, rankings and the rule of the gate."""
