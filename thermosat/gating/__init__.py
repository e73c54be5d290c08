"""The CI gate: answers, then work against a baseline, then time against a revision."""
