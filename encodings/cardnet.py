"""The textbook encoding, with a standard cardinality constraint for each clue."""

from thermosat.plugin import (
    CardType,
    Cnf,
    Encoded,
    Implied,
    InputOrder,
    Puzzle,
    encoding,
    exactly,
    implied_lines,
    sum_inputs,
)


@encoding("cardnet", backend="cadical195")
def cardnet(
    puzzle: Puzzle,
    type: CardType = "cardnetwrk",
    inputs: InputOrder = "spatial",
    implied: Implied = "none",
) -> Encoded:
    """A variable for each cell, with each clue in one of PySAT's cardinality encodings.

    Source: cardinality networks are by Asín, Nieuwenhuis, Oliveras and Rodríguez-Carbonell
    (Constraints, 2011).
    Strength: each clue alone is arc-consistent, except with the two modulo totalizers. The sums
    know nothing of chains, so it misses cells that bounds propagation forces.
    """
    cnf = Cnf()
    with cnf.group("cells"):
        filled = cnf.variables(puzzle.cells)
    with cnf.group("no gaps"):
        for before, after in puzzle.steps:
            cnf.implies(filled[after], filled[before])
    for group, lines in ("clues", puzzle.clued_lines), ("implied", implied_lines(puzzle, implied)):
        with cnf.group(group):
            for line in lines:
                cells = sum_inputs(puzzle, line, inputs, chains=False)  # Each is a tuple of one.
                exactly(cnf, [filled[cell] for (cell,) in cells], line.clue, type)
    return Encoded(cnf, filled)
