"""Finds the marks on a player's board that no solution agrees with."""

from collections.abc import Callable
from typing import NamedTuple

from thermosat.puzzle import Board, Cell, Filling, name_cells
from thermosat.solving.result import Result
from thermosat.support.errors import SolverError


class Mistakes(NamedTuple):
    """The wrong cells of a board, and a sentence that explains them."""

    cells: list[Cell]  # Empty if the fault is the puzzle's own.
    text: str


def mistakes(board: Board, solve: Callable[[Board], Result]) -> Mistakes | None:
    """Return the mistakes on a board, or None if some solution agrees with it.

    Args:
        board: The cells that are marked as filled or empty.
        solve: Looks for a solution that agrees with the marks that it is given.

    Raises:
        SolverError: If a call of `solve` gives no answer.
    """

    def solution(marks: Board) -> Filling | None:
        result = solve(marks)
        if result.status not in ("solved", "unsolvable"):
            raise SolverError(f"the board could not be checked: {result.message}")
        return result.filled

    if solution(board) is not None:
        return None
    if (example := solution({})) is None:
        return Mistakes([], "the puzzle has no solution, whatever the board holds")
    # A mark that agrees with one solution cannot be wrong by itself.
    suspects = [cell for cell in sorted(board) if (cell in example) != board[cell]]
    if wrong := [cell for cell in suspects if solution({cell: board[cell]}) is None]:
        parts = [
            f"{name_cells(cells)} must be {really}, not {marked}"
            for filled, marked, really in ((True, "filled", "empty"), (False, "empty", "filled"))
            if (cells := [cell for cell in wrong if board[cell] == filled])
        ]
        return Mistakes(wrong, "; ".join(parts))
    # Each mark fits some solution, but no solution fits them all. Find a minimal
    # unsatisfiable subset of them by deletion.
    clashing = dict(board)
    for cell in sorted(board):
        rest = {other: value for other, value in clashing.items() if other != cell}
        clashing = rest if solution(rest) is None else clashing
    return Mistakes(
        sorted(clashing), f"{name_cells(sorted(clashing))} cannot all be as they are marked"
    )
