"""The puzzle as a constraint program over integers."""

from thermosat.plugin import Cell, Encoded, Implied, Integers, Puzzle, encoding, implied_lines


@encoding("cp", backend="cpsat", formula="integer")
def cp(puzzle: Puzzle, implied: Implied = "none") -> Encoded:
    """An integer level for each thermometer, with each clue as a sum of its chains' counts.

    Source: the definition of the puzzle, as a constraint program.
    Strength: bounds consistency on the sums is exactly bounds propagation.
    """
    program = Integers()
    with program.group("levels"):
        levels = [program.integer(0, len(tube)) for tube in puzzle.thermometers]
    filled = {
        cell: program.reaches(levels[index], depth + 1)
        for cell, (index, depth) in puzzle.places.items()
    }

    def filled_count(chain: tuple[Cell, ...]) -> int:
        index, _ = puzzle.places[chain[0]]
        if len(chain) == len(puzzle.thermometers[index]):
            return levels[index]
        count = program.integer(0, len(chain))
        for number, cell in enumerate(chain, 1):
            program.tie(program.reaches(count, number), filled[cell])
        return count

    for group, lines in ("clues", puzzle.clued_lines), ("implied", implied_lines(puzzle, implied)):
        with program.group(group):
            for line in lines:
                program.add({filled_count(chain): 1 for chain in line.chains}, "=", line.clue)
    return Encoded(program, filled)
