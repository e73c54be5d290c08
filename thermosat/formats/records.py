"""A puzzle as the plain data that JSON and Python text both hold."""

import re
from collections.abc import Iterable
from typing import Any

from thermosat.errors import InputError, excerpt
from thermosat.puzzle import MAX_SIDE, Puzzle

KEYS = ("row_sums", "col_sums", "thermometer_waypoints")

_TOO_MANY_CLUES = re.compile(rf"""_sums["']?\s*+[:=]\s*+\[(?:[^,\]#]*+,){{{MAX_SIDE}}}\s*+\w""")


def refuse_oversized(text: str) -> None:
    """A parser would build the whole list before anyone could count it."""
    if match := _TOO_MANY_CLUES.search(text):
        line = text.count("\n", 0, match.start()) + 1
        raise InputError(
            f"line {line}: more than {MAX_SIDE} clues; the limit is {MAX_SIDE} by {MAX_SIDE}"
        )


def unique_keys(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    record = {}
    for spelling, value in pairs:
        key = str(spelling)
        if key.strip().lower() in KEYS:
            key = key.strip().lower()
        if key in record:
            raise InputError(f"the key {excerpt(key)} is given twice")
        record[key] = value
    return record


def from_record(record: Any) -> Puzzle:
    """The puzzle; its name is empty if the record has none."""
    if not isinstance(record, dict):
        raise InputError(f"a puzzle is an object with {', '.join(KEYS)}, not {excerpt(record)}")
    notes = dict(record)
    name = notes.pop("name", None)
    name = "" if name is None else str(name).encode(errors="replace").decode()
    try:
        if absent := [key for key in KEYS if key not in notes]:
            raise InputError(f"the puzzle has no {' and no '.join(absent)}")
        row_sums, col_sums, waypoints = map(notes.pop, KEYS)
        return Puzzle(row_sums, col_sums, waypoints, name, notes)
    except InputError as error:
        raise (error.at(f"puzzle {excerpt(name)}") if name else error) from None


def to_record(puzzle: Puzzle) -> dict[str, Any]:
    parts = puzzle.row_sums, puzzle.col_sums, puzzle.thermometer_waypoints
    return {"name": puzzle.name, **dict(zip(KEYS, parts)), **puzzle.notes}
