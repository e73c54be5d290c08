"""Chooses the sums that an encoding states, and the order in which it adds their inputs."""

from random import Random
from typing import Literal

from thermosat.puzzle import Cell, Line, Puzzle

InputOrder = Literal["spatial", "length", "depth", "random"]
Implied = Literal["none", "checksum"]


def sum_inputs(
    puzzle: Puzzle, line: Line, order: InputOrder = "spatial", chains: bool = True
) -> list[tuple[Cell, ...]]:
    """Return the inputs of a line's sum, each as a tuple of cells.

    Args:
        puzzle: The puzzle that the line belongs to.
        line: A row, a column or an implied line.
        order: `spatial` follows the line, `length` puts short chains first, `depth` puts cells
            near their bulbs first, and `random` is a random order that is the same in every run.
        chains: If false, each cell is an input of its own.
    """
    inputs: list[tuple[Cell, ...]] = list(line.chains if chains else zip(line.cells))  # 1-tuples.
    if order == "length":
        # A chain's first cell breaks ties, which keeps the cells of each chain together.
        rank = {cell: (len(chain), chain[0]) for chain in line.chains for cell in chain}
        inputs.sort(key=lambda cells: rank[cells[0]])
    elif order == "depth":
        inputs.sort(key=lambda cells: puzzle.places[cells[0]][1])  # A place is (tube, depth).
    elif order == "random":
        Random(f"{line.axis} {line.number}").shuffle(inputs)
    return inputs


def implied_lines(puzzle: Puzzle, implied: Implied) -> list[Line]:
    """Return redundant sums that follow from the clues, in the form of further lines.

    With `checksum`, the total of the rows' clues, or of the columns', must equal the sum of all
    levels. It needs a clue on every row, or on every column. If the two totals differ, the result
    is their difference: a line with no cells and a positive clue, which is a contradiction.
    """
    if implied == "none":
        return []
    margins = puzzle.row_sums, puzzle.col_sums
    totals = {sum(filter(None, clues)) for clues in margins if None not in clues}
    if len(totals) == 2:
        return [Line("grid", number=0, clue=max(totals) - min(totals), cells=(), chains=())]
    return [
        Line("grid", number=0, clue=total, cells=puzzle.cells, chains=puzzle.thermometers)
        for total in totals
    ]
