"""An SMT encoding in linear integer arithmetic."""

from thermosat.plugin import Cell, Encoded, Implied, Puzzle, Smt, Term, encoding, implied_lines


@encoding("smt-levels", backend="z3", formula="smt")
def smt_levels(puzzle: Puzzle, implied: Implied = "none") -> Encoded:
    """An integer level for each thermometer, with each clue as a linear equation.

    A chain's share of its line is an integer too, tied to the level bound by bound. No constraint
    forbids gaps, since a level cannot express one.
    Source: the definition of the puzzle, in SMT-LIB's QF_LIA.
    Strength: the solver can reason on the bounds of whole chains, which a sum of `ite` terms
    would hide from it.
    """
    smt = Smt()
    with smt.group("levels"):
        levels = [smt.integer(0, len(tube)) for tube in puzzle.thermometers]
    filled: dict[Cell, Term] = {
        cell: (">=", levels[index], depth + 1) for cell, (index, depth) in puzzle.places.items()
    }

    def filled_count(chain: tuple[Cell, ...]) -> Term:
        index, _ = puzzle.places[chain[0]]
        if len(chain) == len(puzzle.thermometers[index]):
            return levels[index]
        count = smt.integer(0, len(chain))
        for number, cell in enumerate(chain, 1):
            smt.add(("=", (">=", count, number), filled[cell]))
        return count

    for group, lines in ("clues", puzzle.clued_lines), ("implied", implied_lines(puzzle, implied)):
        with smt.group(group):
            for line in lines:
                smt.add(("=", smt.sum([filled_count(chain) for chain in line.chains]), line.clue))
    return Encoded(smt, filled)
