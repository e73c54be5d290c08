from lab.parts import no_gaps

from thermosat.plugin import Encoded, encoding, exactly


@encoding("counter", backend="minisat22")
def counter(puzzle):
    """Each clue is a sequential counter."""
    cnf, filled = no_gaps(puzzle)
    for line in puzzle.clued_lines:
        exactly(cnf, [filled[cell] for cell in line.cells], line.clue, "seqcounter")
    return Encoded(cnf, filled)
