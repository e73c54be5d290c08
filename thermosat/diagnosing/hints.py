"""`explain --hint`: the simplest next step on a board, or the mistake in it."""

from dataclasses import dataclass
from typing import Literal

from thermosat.files import PathLike
from thermosat.formats.solutions import as_board
from thermosat.logic import explanation
from thermosat.logic.explanation import Explanation, simplest_step
from thermosat.logic.steps import Step
from thermosat.puzzle import Board, Cell, Puzzle
from thermosat.solving.engine import solve
from thermosat.solving.mistakes import mistakes


@dataclass(frozen=True)
class Hint:
    outcome: Literal["step", "mistake", "solved", "stalled", "contradiction"]
    conclusion: str
    step: Step | None = None
    mistakes: tuple[Cell, ...] = ()


def explain(puzzle: Puzzle, *, board: Board | PathLike | None = None) -> Explanation:
    """Reason by bounds propagation, and by one-step lookahead wherever that stalls."""
    return explanation.explain(puzzle, {} if board is None else as_board(board, puzzle))


def hint(puzzle: Puzzle, board: Board | PathLike | None = None) -> Hint:
    """One step, and never the answer.

    >>> hint(Puzzle([1, 2], [2, 1], [[(0, 0), (0, 1)], [(1, 1), (1, 0)]])).step.filled
    ((1, 1), (1, 0))
    """
    marks = {} if board is None else as_board(board, puzzle)
    if found := mistakes(marks, lambda assumed: solve(puzzle, board=assumed)):
        if not found.cells:
            return Hint(
                "contradiction", "The puzzle has no solution; `thermosat diagnose` says why."
            )
        return Hint(
            "mistake", f"The board holds a mistake: {found.text}.", None, tuple(found.cells)
        )
    if len(marks) == len(puzzle.cells):
        return Hint("solved", "The board is solved.")
    if step := simplest_step(puzzle, marks):
        return Hint("step", "The board is right so far.", step)
    return Hint(
        "stalled", "The board is right so far, but no single step follows. Going on takes search."
    )
