"""The native format: one JSON object, a list of objects, or one object on each line."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from thermosat.puzzle import Puzzle
from thermosat.puzzle.formats.records import puzzles_in, refuse_oversized, unique_keys
from thermosat.puzzle.formats.text import without_trailing_commas
from thermosat.support.errors import InputError, located

_DECODER = json.JSONDecoder(object_pairs_hook=unique_keys)
# What may stand between values: visible or invisible space, comments and Markdown fences.
_GAP = re.compile(r"(?:[\s\ufeff\u200b]++|(?:#|%|//|```)[^\n]*+)*+")
# The first line that opens an object or a list of them. Any text above it may be a title.
_OPENING = re.compile(r"""^[^\S\n]*+(?=\{\s*+["'}]|\[\s*+[{\[\]])""", re.MULTILINE)


class _NotJsonError(InputError):
    """The text is not valid JSON, although it may be valid Python."""


def resembles(text: str) -> bool:
    """Return whether the text has one of our keys written as a key, or is an empty list."""
    key = r"(?:row_sums|col_sums|_waypoints)"
    is_object = "{" in text and re.search(rf"(?i){key}\W?\s*:", text)
    is_quoted = re.search(rf"""(?i){key}["'”’]|"problem"|"[cr]labels"|\A\s*\[\s*\]""", text)
    return bool(is_object or is_quoted)


def read(text: str) -> list[Puzzle]:
    """Return the puzzles in strict JSON, else JSON with trailing commas, else Python literals."""
    refuse_oversized(text)
    with suppress(_NotJsonError):
        return list(_puzzles(text))
    try:
        return list(_puzzles(without_trailing_commas(text)))
    except _NotJsonError as json_error:
        from thermosat.puzzle.formats import python_text

        try:  # Single quotes, None and comments are all valid Python.
            return list(python_text.read_literals(text))
        except SyntaxError:
            raise json_error from None


def _puzzles(text: str) -> Iterator[Puzzle]:
    line, counted = 1, 0  # Line breaks have been counted up to the position `counted`.
    for position, record in _values(text):
        line += text.count("\n", counted, position)
        counted = position
        with located(f"line {line}"):
            yield from puzzles_in(record)


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Yield the position and value of each top-level value, or of each item of a top-level list."""
    opening = _OPENING.search(text)
    title = text[: opening.start()] if opening else ""
    # A "title" with keys or closing brackets is a damaged puzzle, so parse it to get the error.
    damaged = re.search(r"_sums|_waypoints|\]\s*[],}]", _GAP.sub("", title))
    position = _skip_gap(text, 0 if damaged else len(title))
    in_list = False
    while position < len(text):
        if text[position] == ("]" if in_list else "["):
            in_list = not in_list
            position = _skip_gap(text, position + 1)
            continue
        value, end = _decode(text, position)
        yield position, value
        position = _skip_gap(text, end)
        if text.startswith(",", position):
            position = _skip_gap(text, position + 1)
    if in_list:
        raise InputError(f"line {_line_number(text, position)}: the file ends before its list does")


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _line_number(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _decode(text: str, position: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, position)  # The value, and the position after it.
    except json.JSONDecodeError as error:
        start = _line_number(text, position)
        within = f" in the puzzle that starts on line {start}" if start != error.lineno else ""
        raise _NotJsonError(
            f"line {error.lineno}, column {error.colno}: not valid JSON{within} ({error.msg})"
        ) from None
    except InputError as error:  # From `unique_keys`.
        reason = str(error)
    except RecursionError:
        reason = "lists are nested far too deeply"
    except ValueError:
        reason = "a number is far too long"
    raise InputError(f"line {_line_number(text, position)}: {reason}")


def write(puzzle: Puzzle) -> str:
    """Return the puzzle, with its name and notes, as one line of JSON."""
    return json.dumps(puzzle.to_data(), separators=(",", ":")) + "\n"
