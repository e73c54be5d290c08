"""A filling or a board as people write it: rows of `x`, `.` and `?`, or JSON."""

import json
import os
import re
from collections.abc import Mapping, Sequence

from thermosat.puzzle import Board, Filling, Puzzle, from_rows
from thermosat.puzzle.formats.text import TextLine, grid_lines, without_trailing_commas
from thermosat.support.errors import InputError, excerpt, located, plural
from thermosat.support.files import PathLike, display_name, read_text

_COMMENT_LINE = re.compile(r"^[^\S\n]*+(?:#|%|//|```).*", re.MULTILINE)
# Word processors turn three dots into an ellipsis, and a hyphen into a dash.
_SPELLINGS = str.maketrans(
    {"X": "x", "×": "x", "…": "...", "？": "?", **dict.fromkeys("·-–—", ".")}
)


def read_filling(text: str, puzzle: Puzzle) -> Filling:
    """Return the filled cells of a complete grid. They are not checked against the rules."""
    return from_rows(_rows(text, puzzle, marks="x."))


def as_board(
    board: Board | Sequence[str] | PathLike | None, puzzle: Puzzle
) -> dict[tuple[int, int], bool]:
    """Return whether each decided cell is filled, given a file, a list of rows or a mapping."""
    if board is None:
        return {}
    if isinstance(board, Mapping):
        if strays := board.keys() - set(puzzle.cells):
            raise InputError(f"the board's cell {excerpt(strays.pop())} is not in the grid")
        return {cell: bool(filled) for cell, filled in board.items()}
    if isinstance(board, str | os.PathLike):
        with located(display_name(board)):
            rows = _rows(read_text(board), puzzle, marks="x.?")
    else:
        with located("the board"):
            rows = _rows("\n".join(board), puzzle, marks="x.?")
    return {(r, c): rows[r][c] == "x" for r, c in puzzle.cells if rows[r][c] != "?"}


def _rows(text: str, puzzle: Puzzle, marks: str) -> list[str]:
    """Return the grid's rows, after checking their size and that they use only these marks."""
    bare = _COMMENT_LINE.sub("", text)
    # JSON opens with an object, or with a list of strings.
    lines = _from_json(bare, marks) if re.match(r'\s*(\{|\[\s*")', bare) else grid_lines(text)
    rows = ["".join(line.words).translate(_SPELLINGS) for line in lines]
    named = f"{', '.join(marks[:-1])} or {marks[-1]}"  # Such as "x, . or ?".

    def is_row(row: str) -> bool:
        """Return whether this is a row of the grid, and not a title or the line under one."""
        # An underline of hyphens has by now been translated into dots.
        is_underline = set(row) == {"."} and len(row) != puzzle.width and len(rows) > puzzle.height
        return sum(map(row.count, "x.?")) > len(row) / 2 and not is_underline

    first = next((i for i, row in enumerate(rows) if is_row(row)), None)
    if first is None:
        raise InputError(f"the file holds no rows of {named.replace(' or ', ' and ')}")
    for line, row in zip(lines[first:], rows[first:]):
        if stray := re.search(f"[^{marks}]", row):
            raise line.error(f"column {stray.start() + 1} holds {stray[0]!r}; a cell is {named}")
        if len(row) != puzzle.width:
            found = plural(len(row), "cell")
            raise line.error(f"{found}, where the puzzle has {puzzle.width} columns")
    if len(rows) - first != puzzle.height:
        found = plural(len(rows) - first, "row")
        raise InputError(f"{found}, where the puzzle has {puzzle.height}")
    return rows[first:]


def _from_json(text: str, marks: str) -> Sequence[TextLine]:
    try:
        data = json.loads(without_trailing_commas(text))
    except (ValueError, RecursionError):
        raise InputError("this is not one valid JSON value") from None
    # A board may have open cells, and a solution may not. The first key that has rows is used.
    keys = ["board", "givens"] if "?" in marks else ["solution"]
    rows = next(filter(None, map(data.get, keys)), None) if isinstance(data, dict) else data
    if not isinstance(rows, list) or not all(isinstance(row, str) for row in rows):
        raise InputError(f"the JSON has no {keys[0]}, as a list of rows")
    return [TextLine(number, row) for number, row in enumerate(rows, 1)]
