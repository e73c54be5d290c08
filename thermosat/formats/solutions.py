"""A filling as people and solvers write it: rows of `x` and `.`, JSON, or `s` and `v` lines."""

import json
import re
from collections.abc import Sequence

from thermosat.errors import InputError
from thermosat.formats.text import TextLine, grid_lines
from thermosat.puzzle import Filling, Puzzle, from_rows

_SPELLINGS = str.maketrans({"X": "x", "×": "x", "·": ".", "…": "..."})


def is_solver_output(text: str) -> bool:
    return bool(re.search(r"(?m)^[^\S\n]*+(s +[A-Z]{5}|v +-?x?[0-9])", text))


def read_filling(text: str, puzzle: Puzzle) -> Filling:
    lines = _from_json(text) if text.lstrip().startswith(("{", '["')) else grid_lines(text)
    rows = ["".join(line.words).translate(_SPELLINGS) for line in lines]
    first = next((i for i, row in enumerate(rows) if _mostly_marks(row)), None)
    if first is None:
        raise InputError("the file holds no rows of x and .")
    for line, row in zip(lines[first:], rows[first:]):
        if stray := re.search(r"[^x.]", row):
            raise line.error(f"column {stray.start() + 1} holds {stray[0]!r}; a cell is x or .")
        if len(row) != puzzle.width:
            raise line.error(f"{len(row)} cells, where the puzzle has {puzzle.width} columns")
    if len(rows) - first != puzzle.height:
        raise InputError(f"{len(rows) - first} rows, where the puzzle has {puzzle.height}")
    return from_rows(rows[first:])


def _mostly_marks(row: str) -> bool:
    return 2 * (row.count("x") + row.count(".")) > len(row)


def _from_json(text: str) -> Sequence[TextLine]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("this is not one valid JSON value") from None
    rows = data.get("solution") if isinstance(data, dict) else data
    if not isinstance(rows, list) or not all(isinstance(row, str) for row in rows):
        raise InputError("the JSON has no solution, as a list of rows")
    return [TextLine(number, row) for number, row in enumerate(rows, 1)]
