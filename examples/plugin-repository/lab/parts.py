"""What the encodings share."""

from thermosat.plugin import Cnf


def no_gaps(puzzle):
    """A variable for each cell, and a clause for each step along a thermometer."""
    cnf = Cnf()
    filled = cnf.variables(puzzle.cells)
    for before, after in puzzle.steps:
        cnf.implies(filled[after], filled[before])
    return cnf, filled
