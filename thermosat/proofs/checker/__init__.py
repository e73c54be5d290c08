"""The certificate format and its checker, which together are the trusted base.

This package uses no solver, no encoding and none of the solver-free reasoning in `logic`.
`reader` turns a file into steps, `checker` turns those and the puzzle into clauses, and
`propagation` decides whether each clause follows.
"""
