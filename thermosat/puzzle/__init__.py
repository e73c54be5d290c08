"""The immutable puzzle, its validation, and the rules."""

from thermosat.puzzle.geometry import MAX_SIDE, Cell, Tube, adjacent, check_size, name_cells
from thermosat.puzzle.ir import KEYS, Board, Clue, Filling, Line, Puzzle
from thermosat.puzzle.rules import (
    QuickCheck,
    against_board,
    checked,
    from_rows,
    to_rows,
    totals_conflict,
    violations,
)

__all__ = [
    "KEYS",
    "MAX_SIDE",
    "Board",
    "Cell",
    "Clue",
    "Filling",
    "Line",
    "Puzzle",
    "QuickCheck",
    "Tube",
    "adjacent",
    "against_board",
    "check_size",
    "checked",
    "from_rows",
    "name_cells",
    "to_rows",
    "totals_conflict",
    "violations",
]
