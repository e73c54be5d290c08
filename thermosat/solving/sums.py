"""Which sums an encoding states, and in what order it adds their inputs."""

from random import Random
from typing import Literal

from thermosat.puzzle import Cell, Line, Puzzle

InputOrder = Literal["spatial", "length", "depth", "random"]
Implied = Literal["none", "checksum"]


def sum_inputs(
    puzzle: Puzzle, line: Line, order: InputOrder = "spatial", chains: bool = True
) -> list[tuple[Cell, ...]]:
    """The line's chains, or else each of its cells as a chain of one, in the given order.

    `spatial` follows the line, `length` puts short chains first, `depth` puts cells near their
    bulbs first, and `random` is the same in every run.
    """
    inputs: list[tuple[Cell, ...]] = list(line.chains if chains else zip(line.cells))
    if order == "length":
        rank = {cell: (len(chain), chain[0]) for chain in line.chains for cell in chain}
        inputs.sort(key=lambda cells: rank[cells[0]])
    elif order == "depth":
        inputs.sort(key=lambda cells: puzzle.places[cells[0]][1])
    elif order == "random":
        Random(f"{line.axis} {line.number}").shuffle(inputs)
    return inputs


def implied_lines(puzzle: Puzzle, implied: Implied) -> list[Line]:
    """Sums that follow from the clues, as further lines.

    `checksum`: if every row, or every column, has a clue, their total is the sum of all levels.
    If the two totals differ, subtracting them leaves a sum of no cells that is not 0.
    """
    if implied == "none":
        return []
    margins = puzzle.row_sums, puzzle.col_sums
    totals = {sum(filter(None, clues)) for clues in margins if None not in clues}
    if len(totals) == 2:
        return [Line("grid", 0, max(totals) - min(totals), (), ())]
    return [Line("grid", 0, total, puzzle.cells, puzzle.thermometers) for total in totals]
