"""Presolve: the cells that a board and logic decide before any method starts."""

from collections.abc import Mapping

from thermosat.puzzle import Cell, Puzzle
from thermosat.puzzle.logic.bounds import Bounds


def settle(
    puzzle: Puzzle, strength: str = "bounds", given: Mapping[Cell, bool] | None = None
) -> dict[Cell, bool] | None:
    """Return the cells that logic decides, and whether each is filled.

    Args:
        puzzle: The puzzle.
        strength: `bounds` for bounds propagation, or `lookahead` to add failed-literal probing.
        given: Cells to assume first, and whether each is filled.

    Returns:
        The decided cells, including the given ones, or None if logic finds a contradiction.

    Raises:
        ValueError: If the strength is neither of the two.
    """
    if strength not in ("bounds", "lookahead"):
        raise ValueError(f"the strength is bounds or lookahead, not {strength!r}")
    bounds = Bounds.of(puzzle)
    consistent = bounds.propagate() and bounds.assume(puzzle.places, given or {})
    if consistent and strength == "lookahead":
        consistent = bounds.look_ahead()
    return bounds.settled() if consistent else None
