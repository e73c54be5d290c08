"""The simpler variants of a failing case, from which `check` picks a small counterexample."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from random import Random

from thermosat.puzzle import Cell, Clue, Filling, Puzzle, adjacent
from thermosat.support.errors import InputError
from thermosat.workflows.conformance.cases import MAX_SOLUTIONS, Case
from thermosat.workflows.conformance.planting import smaller_cases

MAX_SHRUNK_SOLUTIONS = 4 * MAX_SOLUTIONS  # Dropping a clue adds solutions. Chosen by trial.


def simpler_cases(case: Case, rng: Random) -> list[Case]:
    """Return the cases to try in place of this one, the most promising first.

    A small case is cropped or loses a clue. A planted one is too large for brute force, and
    cropping it would nearly always strand a cell, so smaller puzzles are planted instead.
    """
    if case.board:
        return list(smaller_cases(case.puzzle, rng))
    solution = min(case.solutions, key=sorted, default=frozenset())
    cases = map(Case.of, _simpler_puzzles(case.puzzle, solution))
    return [each for each in cases if len(each.solutions) <= MAX_SHRUNK_SOLUTIONS]


def _simpler_puzzles(puzzle: Puzzle, solution: Filling) -> Iterator[Puzzle]:
    """Yield the puzzle with an outer row or column cut off, and then with one clue fewer."""
    rows, columns = range(puzzle.height), range(puzzle.width)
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
    """Return the clue of a shortened line, which has lost this many filled cells."""
    return None if clue is None else min(clue - lost, len(line))


def _cropped(puzzle: Puzzle, rows: range, columns: range) -> list[list[Cell]]:
    """Return the pieces of the tubes in the window. A lone cell joins a neighbouring end."""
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
