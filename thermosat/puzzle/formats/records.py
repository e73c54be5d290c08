"""A puzzle as the plain data that JSON and Python text both hold."""

import re
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from typing import Any

from thermosat.puzzle import KEYS, MAX_SIDE, Puzzle
from thermosat.support.errors import InputError, excerpt, located

# A list after `row_sums` or `col_sums` that goes on after MAX_SIDE commas.
_TOO_MANY_CLUES = re.compile(rf"""_sums["']?\s*+[:=]\s*+\[(?:[^,\]#]*+,){{{MAX_SIDE}}}\s*+\w""")


def puzzles_in(record: Any) -> list[Puzzle]:
    """Return the puzzles in a record, which is one of our own or comes from a public data set.

    Both data sets hold text in the format `labels`:

        janko.at    {"file": NAME, "data": {"clabels": ..., "rlabels": ..., "labels": ...}}
        puzzlekit   {"data": {NAME: {"problem": TEXT}, ...}}
    """
    data = record.get("data") if isinstance(record, dict) else None
    if not isinstance(data, dict) or record.keys() & KEYS:
        return [from_record(record)]
    if "labels" in data:  # From janko.at.
        text = "".join(
            f"{key}\n{_rows_as_text(data.get(key, []))}\n"
            for key in ("clabels", "rlabels", "labels")
        )
        return [_from_labels(text, record.get("file") or "", data)]
    from_puzzlekit = [
        _from_labels(each["problem"], key, each)
        for key, each in data.items()
        if isinstance(each, dict) and "problem" in each
    ]
    return from_puzzlekit or [from_record(record)]


def from_record(record: Any) -> Puzzle:
    """Return the puzzle that a record describes. Its name is empty if the record has none."""
    if not isinstance(record, dict):
        raise InputError(f"a puzzle is an object with {', '.join(KEYS)}, not {excerpt(record)}")
    name = record.get("name")
    # JSON can spell half of a surrogate pair, which could not be printed.
    name = "" if name is None else str(name).encode(errors="replace").decode()
    with located(f"puzzle {excerpt(name)}") if name else nullcontext():
        return Puzzle.from_data(record | {"name": name})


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


def _rows_as_text(rows: Any) -> str:
    if not isinstance(rows, list):
        return str(rows)
    return "\n".join(" ".join(map(str, row)) if isinstance(row, list) else str(row) for row in rows)


def _from_labels(text: object, name: object, about: Mapping[str, Any]) -> Puzzle:
    from thermosat.puzzle.formats import labels

    with located(f"puzzle {excerpt(name)}"):
        if not isinstance(text, str) or not text.strip(" \n\t,;"):
            raise InputError("its problem is not a grid of labels")
        [puzzle] = labels.read(text)
    notes = {key: about[key] for key in ("source", "author") if about.get(key)}
    return puzzle.replace(name=str(name).encode(errors="replace").decode(), notes=notes)
