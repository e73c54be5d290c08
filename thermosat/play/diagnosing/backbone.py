"""Find the cells on which the solutions of a puzzle differ. The others form its backbone."""

from collections.abc import Iterator
from contextlib import contextmanager

from thermosat.puzzle import Board, Cell, Filling, Puzzle, violations
from thermosat.solving.attempt import Attempt
from thermosat.solving.config import configure
from thermosat.solving.extensions import Extensions
from thermosat.solving.presolve import settle
from thermosat.solving.registry import registry_for
from thermosat.solving.search import Search
from thermosat.support.errors import SolverError

# The budget of `shows_another`. Both were chosen by trial, to keep the wait to about a second.
_SHORT_SEARCH_WORK = 10**7  # In conflicts times open cells.
_MIN_SHORT_SEARCH_CONFLICTS = 100


@contextmanager
def native_search(puzzle: Puzzle, settled: Board) -> Iterator[Search]:
    """Load the encoding `native`, with these cells fixed, into a solver to close after use."""
    with Attempt(puzzle, configure("native", registry_for(Extensions()))) as attempt:
        context = attempt.context(settled)
        yield context.load(context.encode("native"))


def checked(puzzle: Puzzle, filling: Filling) -> Filling:
    """Return the filling if it passes the solver-free checker, and else raise `SolverError`."""
    if broken := violations(puzzle, filling):
        raise SolverError(f"the solver gave an illegal filling: {broken[0]}")
    return filling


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
