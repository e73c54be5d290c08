"""Questions for a SAT solver: how many solutions a puzzle has, and where they differ."""

from collections.abc import Iterator
from contextlib import contextmanager

from thermosat.puzzle import Board, Cell, Filling, Puzzle, checked, violations
from thermosat.puzzle.logic.bounds import settle
from thermosat.solving.attempt import Attempt
from thermosat.solving.config import configured
from thermosat.solving.search import Search

# The budget of `shows_another`. Both were chosen by trial, to keep the wait to about a second.
_SHORT_SEARCH_WORK = 10**7  # In conflicts times open cells.
_MIN_SHORT_SEARCH_CONFLICTS = 100


@contextmanager
def native_search(puzzle: Puzzle, settled: Board) -> Iterator[Search]:
    """Load the encoding `native`, with these cells fixed, into a solver to close after use."""
    with Attempt(puzzle, configured("native")) as attempt:
        yield attempt.search(settled)


def count_solutions(
    puzzle: Puzzle, limit: int, conflicts: int, settled: Board | None = None
) -> int | None:
    """Count the solutions up to `limit`. Return None if one takes more than these conflicts."""
    settled = settled or {}
    with native_search(puzzle, settled) as search:
        for count in range(limit):
            if (answer := search.solve(conflicts)).filling is None:
                return count if answer.exhausted else None
            filling = checked(puzzle, answer.filling)
            search.forbid({cell: cell in filling for cell in puzzle.cells if cell not in settled})
    return limit


def shows_another(puzzle: Puzzle, first: Filling, board: Board) -> bool:
    """Return whether a short search finds a second solution. If not, there may still be one."""
    settled = settle(puzzle, given=board) or {}
    if not (rest := {cell: cell in first for cell in puzzle.cells if cell not in settled}):
        return False
    with native_search(puzzle, settled) as search:
        search.forbid(rest)
        other = search.solve(_SHORT_SEARCH_WORK // len(rest) + _MIN_SHORT_SEARCH_CONFLICTS).filling
    return other is not None and not violations(puzzle, other)


def open_cells(puzzle: Puzzle, first: Filling, board: Board) -> list[Cell]:
    """Return the cells on which the solutions that agree with the board differ.

    It asks for a solution that differs from `first` on some cell not yet seen to differ, until
    there is none (Janota, Lynce and Marques-Silva, "Algorithms for computing backbones of
    propositional formulae", AI Communications, 2015).
    """
    settled = settle(puzzle, given=board) or {}
    backbone = {cell: cell in first for cell in puzzle.cells if cell not in settled}
    with native_search(puzzle, settled) as search:
        while backbone:
            search.forbid(backbone)
            if (other := search.solve().filling) is None:
                break
            checked(puzzle, other)
            backbone = {cell: value for cell, value in backbone.items() if (cell in other) == value}
    return [cell for cell in puzzle.cells if cell not in backbone and cell not in settled]
