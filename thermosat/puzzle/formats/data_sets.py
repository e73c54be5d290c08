"""The two public data sets that wrap label grids in JSON, as they are published."""

from collections.abc import Mapping
from typing import Any

from thermosat.puzzle import KEYS, Puzzle
from thermosat.support.errors import InputError, excerpt, located


def read(record: object) -> list[Puzzle]:
    """Return the puzzles in a record of either data set, or an empty list for any other record."""
    if not isinstance(record, dict) or record.keys() & KEYS:
        return []
    data = record.get("data")
    if not isinstance(data, dict):
        return []
    if "labels" in data:  # Records of janko.at, one a line.
        text = "".join(
            f"{key}\n{_lines(data.get(key, []))}\n" for key in ("clabels", "rlabels", "labels")
        )
        return [_puzzle(text, record.get("file") or "", data)]
    problems = {
        key: each for key, each in data.items() if isinstance(each, dict) and "problem" in each
    }
    return [_puzzle(each["problem"], key, each) for key, each in problems.items()]  # puzzlekit.


def _lines(rows: Any) -> str:
    if not isinstance(rows, list):
        return str(rows)
    return "\n".join(" ".join(map(str, row)) if isinstance(row, list) else str(row) for row in rows)


def _puzzle(text: object, name: object, about: Mapping[str, Any]) -> Puzzle:
    from thermosat.puzzle.formats import labels

    with located(f"puzzle {excerpt(name)}"):
        if not isinstance(text, str) or not text.strip(" \n\t,;"):
            raise InputError("its problem is not a grid of labels")
        [puzzle] = labels.read(text)
    notes = {key: about[key] for key in ("source", "author") if about.get(key)}
    return puzzle.replace(name=str(name).encode(errors="replace").decode(), notes=notes)
