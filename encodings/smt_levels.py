from thermosat.plugin import Encoded, Implied, Puzzle, Smt, Term, encoding, implied_lines


@encoding("smt-levels", backend="z3", formula="smt")
def smt_levels(puzzle: Puzzle, implied: Implied = "none") -> Encoded:
    """An integer level a thermometer; each clue is an equation of linear integer arithmetic.

    No constraint forbids gaps, since a level cannot express one.
    Source: the definition of the puzzle, in SMT-LIB's QF_LIA.
    Strength: that of the solver's simplex and its bounds; nothing is promised by the formula.
    """
    smt = Smt()
    with smt.group("levels"):
        levels = [smt.integer(0, len(tube)) for tube in puzzle.thermometers]
    filled: dict[tuple[int, int], Term] = {
        cell: (">", levels[index], depth) for cell, (index, depth) in puzzle.places.items()
    }
    for group, lines in ("clues", puzzle.clued_lines), ("implied", implied_lines(puzzle, implied)):
        with smt.group(group):
            for line in lines:
                shares: list[Term] = []
                for chain in line.chains:
                    index, _ = puzzle.places[chain[0]]
                    if len(chain) == len(puzzle.thermometers[index]):
                        shares.append(levels[index])
                    else:
                        shares += [("ite", filled[cell], 1, 0) for cell in chain]
                smt.add(("=", smt.sum(shares), line.clue))
    return Encoded(smt, filled)
