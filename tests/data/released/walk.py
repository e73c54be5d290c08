from thermosat.plugin import Cnf, Encoded, Puzzle, encoding


@encoding("walk", backend="cadical195")
def walk(puzzle: Puzzle, somewhere: bool = True) -> Encoded:
    """Each clue is a walk through running totals, from 0 to the clue."""
    cnf = Cnf()
    filled = cnf.variables(puzzle.cells)
    with cnf.group("no gaps"):
        for before, after in puzzle.steps:
            cnf.implies(filled[after], filled[before])
    with cnf.group("clues"):
        for line in puzzle.clued_lines:
            totals = cnf.variables([0])
            cnf.add([totals[0]])
            for seen, cell in enumerate(line.cells, 1):
                least = max(0, line.clue - (len(line.cells) - seen))
                following = cnf.variables(range(least, min(seen, line.clue) + 1))
                for total, here in totals.items():
                    for reached, taken in (total, -filled[cell]), (total + 1, filled[cell]):
                        there = [following[reached]] if reached in following else []
                        cnf.add([-here, -taken, *there])
                if somewhere:  # Implied: the walk is at some total.
                    cnf.add(following.values())
                totals = following
    return Encoded(cnf, filled)
