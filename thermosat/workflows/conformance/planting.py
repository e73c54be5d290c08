"""Large test puzzles, which are cheap to check because a solution is planted in them.

Brute force cannot list the solutions of a 40x40 puzzle. So almost every cell is fixed to the
planted solution, and the few free cells are chosen so that it is the only legal filling. Any other
value of a free cell is a near miss that breaks one rule. One solver then tests, in two calls, that
the planted solution is accepted and that every one of these near misses is rejected.
"""

from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

from thermosat.puzzle import Cell, Filling, Puzzle
from thermosat.workflows.conformance.cases import Case, plant, random_tubes


class Shape(NamedTuple):
    """The size of a grid, and the mean length of its thermometers in cells.

    A `length` of None means that each row is one straight thermometer.
    """

    height: int
    width: int
    length: float | None


# Chosen to cover short, long and winding thermometers, and lines and chains of up to 40 cells.
SHAPES = [
    Shape(6, 8, 4),
    Shape(4, 40, None),
    Shape(17, 21, 3),
    Shape(33, 16, 30),
    Shape(40, 40, 12),
]

_DRAWS_PER_SHAPE = 4  # When shrinking. Chosen by trial: a small grid often misses the fault.


def planted_cases(shape: Shape, rng: Random) -> Iterator[Case]:
    """Yield one planted puzzle four times: with all, the row, the column and none of its clues.

    Clues are left out because a rule that is enforced would hide one that is not. A wrong cell
    breaks both its row and its column, for example.
    """
    height, width, length = shape
    if length is None and width > 1:
        tubes = [[(r, c) for c in range(width)][:: rng.choice([1, -1])] for r in range(height)]
    else:
        tubes = random_tubes(height, width, rng, length or height)
    puzzle, solution = plant(height, width, tubes, rng)
    no_rows, no_columns = [None] * height, [None] * width
    frontier, interior = _flippable_cells(puzzle, solution)
    in_rows = _one_per_key(((cell[0], cell) for cell in frontier), rng)
    in_columns = _one_per_key(((cell[1], cell) for cell in frontier), rng)
    in_tubes = _one_per_key(((puzzle.places[cell][0], cell) for cell in interior), rng)
    for variant, free in (
        (puzzle, in_rows),
        (puzzle.replace(col_sums=no_columns), in_rows),
        (puzzle.replace(row_sums=no_rows), in_columns),
        (puzzle.replace(row_sums=no_rows, col_sums=no_columns), in_tubes),
    ):
        board = {cell: cell in solution for cell in puzzle.cells if cell not in free}
        yield Case(variant, frozenset([solution]), board)


def smaller_cases(puzzle: Puzzle, rng: Random) -> Iterator[Case]:
    """Yield planted cases on grids smaller than this puzzle's, the smallest grid first."""
    height, width = puzzle.height, puzzle.width
    heights, widths = ({1, 2, side // 2, side * 3 // 4, side - 1} for side in (height, width))
    sizes = {(h, width) for h in heights} | {(height, w) for w in widths}
    mean_length = len(puzzle.cells) / len(puzzle.thermometers)
    for h, w in sorted(sizes, key=lambda size: (size[0] * size[1], size)):
        if h <= height and w <= width and 2 <= h * w < height * width:
            for draw in range(_DRAWS_PER_SHAPE):
                yield from planted_cases(Shape(h, w, None if draw == 0 else mean_length), rng)


def _flippable_cells(puzzle: Puzzle, solution: Filling) -> tuple[list[Cell], list[Cell]]:
    """Return the cells whose change would leave no gap, and those whose change would make one."""
    frontier, interior = list[Cell](), list[Cell]()
    for tube in puzzle.thermometers:
        level = len(solution.intersection(tube))
        for depth, cell in enumerate(tube):
            (frontier if depth in (level - 1, level) else interior).append(cell)
    return frontier, interior


def _one_per_key(keyed: Iterable[tuple[int, Cell]], rng: Random) -> set[Cell]:
    pairs = list(keyed)
    rng.shuffle(pairs)
    return set(dict(pairs).values())
