from lab.parts import no_gaps

from thermosat.plugin import Encoded, encoding, unary_sum


@encoding("chained", backend="minisat22")
def chained(puzzle):
    """Each clue adds up the chains of its line, one at a time."""
    cnf, filled = no_gaps(puzzle)
    for line in puzzle.clued_lines:
        chains = [[filled[cell] for cell in chain] for chain in line.chains]
        unary_sum(cnf, chains, line.clue, "sequential")
    return Encoded(cnf, filled)
