"""Making a puzzle on which something fails smaller, while it still fails."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import TypeVar

from thermosat.conformance.cases import MOST_SOLUTIONS, brute_force
from thermosat.errors import InputError
from thermosat.puzzle import Cell, Clue, Puzzle, adjacent

T = TypeVar("T")


def shrink(puzzle: Puzzle, finding: T, test: Callable[[Puzzle], T | None]) -> tuple[Puzzle, T]:
    """The smallest puzzle reached on which `test` still finds something, and what it found."""
    for candidate in _simpler(puzzle):
        if len(brute_force(candidate)) <= 4 * MOST_SOLUTIONS and (found := test(candidate)):
            return shrink(candidate, found, test)
    return puzzle, finding


def _simpler(puzzle: Puzzle) -> Iterator[Puzzle]:
    """First with an outer row or column cut off, and then with one clue fewer."""
    rows, columns = range(puzzle.height), range(puzzle.width)
    solution = min(brute_force(puzzle), key=sorted, default=frozenset())
    for down, across in (
        (rows[:-1], columns),
        (rows[1:], columns),
        (rows, columns[:-1]),
        (rows, columns[1:]),
    ):
        cut = [cell for cell in solution if cell[0] not in down or cell[1] not in across]
        row_sums = [_less(puzzle.row_sums[r], sum(c[0] == r for c in cut), across) for r in down]
        col_sums = [_less(puzzle.col_sums[k], sum(c[1] == k for c in cut), down) for k in across]
        try:
            yield Puzzle(row_sums, col_sums, _cropped(puzzle, down, across))
        except InputError:
            continue
    clues = [*puzzle.row_sums, *puzzle.col_sums]
    for line, clue in enumerate(clues):
        if clue is not None:
            fewer = [*clues[:line], None, *clues[line + 1 :]]
            yield puzzle.replace(row_sums=fewer[: puzzle.height], col_sums=fewer[puzzle.height :])


def _less(clue: Clue, lost: int, line: Sequence[int]) -> Clue:
    return None if clue is None else min(clue - lost, len(line))


def _cropped(puzzle: Puzzle, rows: range, columns: range) -> list[list[Cell]]:
    """The pieces of the tubes inside the window. A lone cell joins a neighbouring end, if any."""
    pieces = [
        [(row - rows.start, column - columns.start) for row, column in cells]
        for tube in puzzle.thermometers
        for inside, cells in groupby(tube, lambda cell: cell[0] in rows and cell[1] in columns)
        if inside
    ]
    for piece in pieces:
        for other in pieces:
            for end, place in (0, 0), (-1, len(other)):
                if len(piece) == 1 and other and adjacent(piece[0], other[end]):
                    other.insert(place, piece.pop())
    return list(filter(None, pieces))
