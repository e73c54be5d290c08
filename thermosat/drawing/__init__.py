"""Pictures of a puzzle, empty or filled."""

from collections.abc import Set
from pathlib import Path

from thermosat.errors import InputError
from thermosat.files import PathLike, write_file
from thermosat.puzzle import Cell, Puzzle, violations


def draw(puzzle: Puzzle, out: PathLike, filled: Set[Cell] | None = None) -> None:
    """Write an SVG or a PNG, by the ending of `out`. `filled` must be a solution."""
    from thermosat.drawing import pictures

    ending = Path(out).suffix.lower()
    if ending not in (".svg", ".png"):
        raise InputError(f"{out}: a picture's name ends in .svg or .png")
    if filled is not None and (broken := violations(puzzle, filled)):
        raise InputError(f"that is not a solution: {broken[0]}")
    mercury = filled or frozenset()
    is_svg = ending == ".svg"
    write_file(out, pictures.svg(puzzle, mercury) if is_svg else pictures.png(puzzle, mercury))
