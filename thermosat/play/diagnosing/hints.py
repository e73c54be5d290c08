"""`hint`: the next deduction on a board in progress, or the mistake in it."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from thermosat.play.searches import open_cells
from thermosat.proofs.solving import solve
from thermosat.puzzle import Board, Cell, Puzzle, checked
from thermosat.puzzle.formats.solutions import as_board
from thermosat.puzzle.logic.bounds import Bounds
from thermosat.puzzle.logic.explanation import simplest_step
from thermosat.puzzle.logic.steps import Step, revealed
from thermosat.solving.mistakes import mistakes
from thermosat.solving.result import Result
from thermosat.support.errors import SolverError
from thermosat.support.files import PathLike

_STALLED = (
    "The board is right so far, but no single step follows. Going on takes search. "
    "`--reveal` gives one cell on which all solutions agree, if there is one."
)
_NOTHING_TO_REVEAL = (
    "The board is right so far, but the solutions differ on every open cell. Mark any of them "
    "either way."
)


@dataclass(frozen=True)
class Hint:
    """What `hint` says about a board.

    Attributes:
        outcome: `step`, `mistake`, `solved`, `stalled` if no single step follows, or
            `contradiction` if the puzzle itself has no solution.
        conclusion: The outcome as a sentence.
        step: The next step, if the outcome is `step`.
        mistakes: The cells that are marked wrongly, if the outcome is `mistake`.
    """

    outcome: Literal["step", "mistake", "solved", "stalled", "contradiction"]
    conclusion: str
    step: Step | None = None
    mistakes: tuple[Cell, ...] = ()


def hint(puzzle: Puzzle, board: Board | PathLike | None = None, *, reveal: bool = False) -> Hint:
    """Return the simplest next step on a board, or the mistake in it.

    Args:
        puzzle: The puzzle.
        board: The cells that are already marked, or a file that holds them.
        reveal: Where logic stalls, give one cell on which all solutions agree.

    Returns:
        A `Hint`, which holds at most one step and never the whole solution.

    Raises:
        InputError: If the board cannot be read or does not fit the puzzle.
        SolverError: If the solver that checks the board fails.

    >>> hint(Puzzle([1, 2], [2, 1], [[(0, 0), (0, 1)], [(1, 1), (1, 0)]])).step.filled
    ((1, 1), (1, 0))
    """
    marks = as_board(board, puzzle)
    initial = Bounds.of(puzzle)
    if fault := _fault(puzzle, marks, initial):
        return fault
    if len(marks) == len(puzzle.cells):
        return Hint("solved", "The board is solved.")
    step = simplest_step(puzzle, marks, initial)
    if step is None and reveal:
        step = _reveal(puzzle, marks)
    if step is not None:
        return Hint("step", "The board is right so far.", step)
    return Hint("stalled", _NOTHING_TO_REVEAL if reveal else _STALLED)


def _fault(puzzle: Puzzle, marks: Board, initial: Bounds) -> Hint | None:
    """Return the hint for a board that no solution agrees with, and None for any other."""
    propagated = initial.copy()
    propagated.propagate()
    if (found := mistakes(marks, partial(_solve_board, puzzle, propagated))) is None:
        return None
    if not found.cells:  # Even an empty board has no solution.
        return Hint("contradiction", "The puzzle has no solution; `thermosat diagnose` says why.")
    return Hint("mistake", f"The board holds a mistake: {found.text}.", mistakes=tuple(found.cells))


def _solve_board(puzzle: Puzzle, propagated: Bounds, marks: Board) -> Result:
    """Solve under the marks, with a solver only if propagation stalls."""
    bounds = propagated.copy()
    if bounds.broken is not None or (marks and not bounds.assume(puzzle.places, marks)):
        return Result("unsolvable", complete=True)
    if not bounds.open_cells:
        return Result("solved", checked(puzzle, bounds.filled, "logic"), count=1, complete=True)
    return solve(puzzle, board=marks)


def _reveal(puzzle: Puzzle, marks: Board) -> Step | None:
    """Return a step for the first unmarked cell on which all solutions agree, if there is one."""
    result = solve(puzzle, limit=2, board=marks)
    if result.filled is None:
        raise SolverError(f"no cell could be revealed: {result.message}")
    differing = set() if result.unique else set(open_cells(puzzle, result.filled, marks))
    for cell in puzzle.cells:
        if cell not in marks and cell not in differing:
            index, _ = puzzle.places[cell]
            return revealed(puzzle.thermometers[index], cell, is_filled=cell in result.filled)
    return None
