"""The cells that are known before any method starts: from a board, and from logic."""

from collections.abc import Mapping

from thermosat.logic.bounds import Bounds
from thermosat.puzzle import Cell, Puzzle


def settle(
    puzzle: Puzzle, strength: str = "bounds", given: Mapping[Cell, bool] | None = None
) -> dict[Cell, bool] | None:
    """The cells that logic settles once the given ones are assumed, and whether each is filled.

    `strength` is `bounds` or `lookahead`. None means that no solution agrees with what is given.
    """
    if strength not in ("bounds", "lookahead"):
        raise ValueError(f"the strength is bounds or lookahead, not {strength!r}")
    bounds = Bounds.of(puzzle)
    consistent = bounds.propagate() and bounds.assume(puzzle.places, given or {})
    if consistent and strength == "lookahead":
        consistent = bounds.look_ahead()
    return bounds.settled() if consistent else None
