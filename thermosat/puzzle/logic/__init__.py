"""Solver-free reasoning: propagation, probing, explanations and estimates of marginals."""
