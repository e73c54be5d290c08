"""The certificate format and its checker, which together are the trusted base.

This package uses no solver, no encoding and none of the solver-free reasoning in `logic`.
`reader` turns a file into steps, and `checker` decides whether each step follows.
`batches` does the same for long runs of clauses, many at a time.
"""
