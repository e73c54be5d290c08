"""A puzzle as the plain data that JSON and Python text both hold."""

import re
from collections.abc import Iterable
from typing import Any

from thermosat.puzzle import KEYS, MAX_SIDE, Puzzle
from thermosat.support.errors import InputError, excerpt

_TOO_MANY_CLUES = re.compile(rf"""_sums["']?\s*+[:=]\s*+\[(?:[^,\]#]*+,){{{MAX_SIDE}}}\s*+\w""")


def refuse_oversized(text: str) -> None:
    """Raise `InputError` for an overlong list of clues, before a parser spends memory on it."""
    if match := _TOO_MANY_CLUES.search(text):
        line = text.count("\n", 0, match.start()) + 1
        raise InputError(
            f"line {line}: more than {MAX_SIDE} clues; the limit is {MAX_SIDE} by {MAX_SIDE}"
        )


def unique_keys(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """Return the pairs as a dictionary, with our own keys in lower case and no key repeated."""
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
    """Return the puzzle that a record describes. Its name is empty if the record has none."""
    if not isinstance(record, dict):
        raise InputError(f"a puzzle is an object with {', '.join(KEYS)}, not {excerpt(record)}")
    name = record.get("name")
    name = "" if name is None else str(name).encode(errors="replace").decode()
    try:
        return Puzzle.from_data(record | {"name": name})
    except InputError as error:
        raise (error.at(f"puzzle {excerpt(name)}") if name else error) from None
