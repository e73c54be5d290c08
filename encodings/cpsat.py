"""The puzzle as a Boolean model for the CP-SAT solver of OR-Tools."""

from thermosat.plugin import Encoded, Linear, Puzzle, encoding


@encoding("cpsat", backend="cpsat", formula="linear")
def cpsat(puzzle: Puzzle) -> Encoded:
    """A Boolean a cell on CP-SAT: continuity as implications, each clue as a linear equality.

    Source: the usual CP-SAT model, run with one worker unless `cores` asks for more.
    Strength: each clue alone is arc-consistent, and CP-SAT's presolve probes for more.
    """
    program = Linear()
    filled = program.variables(puzzle.cells)
    with program.group("no gaps"):
        for before, after in puzzle.steps:
            program.implies(filled[after], filled[before])
    with program.group("clues"):
        for line in puzzle.clued_lines:
            program.add({filled[cell]: 1 for cell in line.cells}, "=", line.clue)
    return Encoded(program, filled)
