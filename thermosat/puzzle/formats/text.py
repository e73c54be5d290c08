"""Splitting text, as people type it, into clean lines and clues. All readers share this."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from thermosat.puzzle import MAX_SIDE, Clue
from thermosat.puzzle.ir import checked_clues
from thermosat.support.errors import InputError, excerpt, located

MAX_LINE = 50_000  # Characters; far more than a row of the widest grid takes.
MAX_GRID_LINES = 10 * MAX_SIDE  # This leaves room for the other sections of a labels file.

MISSING = frozenset("?-_.–—")  # Word processors turn a hyphen into a dash.

# Characters that do not show, and the quotes that a spreadsheet puts around a field.
_IGNORED = re.compile('[\ufeff\u200b-\u200f\u2060\x1a"]')
_UNINDENTED_LINE = re.compile(r"\S.*")
_DELIMITER = re.compile(r"[,;\t]")
_SEPARATORS = re.compile(r"[\s,;]+")
# Strings are matched only so that the commas inside them are passed over.
_STRING_OR_TRAILING_COMMA = r'(?P<string>"(?:[^"\\\n]++|\\.)*+"?)|,(?=\s*+[\]}])'


class TextLine(NamedTuple):
    """The content of a line, with its number in the file, counted from 1."""

    number: int
    text: str

    def error(self, message: str) -> InputError:
        """Return an error whose message begins with this line's number."""
        return InputError(f"line {self.number}: {message}")

    @property
    def words(self) -> list[str]:
        """The parts between spaces, commas and semicolons."""
        return [word for word in _SEPARATORS.split(self.text) if word]


def content_lines(text: str, longest: int = MAX_LINE) -> Iterator[TextLine]:
    """Yield the lines that hold more than separators, without indentation and comments."""
    number, counted = 1, 0  # Line breaks have been counted up to the position `counted`.
    for line in _UNINDENTED_LINE.finditer(text):
        number += text.count("\n", counted, line.start())
        counted = line.end()
        if text.startswith(("#", "%", "//", "```"), line.start()):
            continue  # A comment, or the fence of a Markdown code block.
        if line.end() - line.start() > longest:
            raise TextLine(number, "").error(
                f"the line is too long for a grid within the limit of {MAX_SIDE} by {MAX_SIDE}"
            )
        content = line[0].partition("#")[0].partition("%")[0]
        content = _IGNORED.sub("", content).strip()
        if content and not _SEPARATORS.fullmatch(content):
            yield TextLine(number, content)


def has_content(text: str) -> bool:
    """Return whether the text holds anything but separators and comments."""
    try:
        return any(content_lines(text))
    except InputError:  # A long line is content, and its reader will judge it.
        return True


def grid_lines(text: str) -> list[TextLine]:
    """Return the content lines of a file that holds one grid, refusing far too many."""
    lines: list[TextLine] = []
    for line in content_lines(text):
        if len(lines) > MAX_GRID_LINES:
            raise line.error(f"too many lines for the limit of {MAX_SIDE} by {MAX_SIDE}")
        lines.append(line)
    return lines


def without_trailing_commas(text: str) -> str:
    """Return JSON text with a space in place of each comma that ends a list or an object."""
    return re.sub(_STRING_OR_TRAILING_COMMA, lambda match: match["string"] or " ", text)


def is_number(word: str) -> bool:
    """Return whether the word is a non-negative integer that is short enough to convert."""
    return word.isascii() and word.isdigit() and len(word) < 100


def looks_like_clues(line: TextLine) -> bool:
    """Return whether at least half of the words are numbers or marks for a missing clue."""
    words = line.words
    return sum(is_number(word.lstrip("+-")) or word in MISSING for word in words) >= len(words) / 2


def read_clues(line: TextLine) -> list[Clue]:
    """Return the clues on a line, ignoring the empty fields with which a spreadsheet pads it."""
    clues: list[Clue] = []
    text = re.sub(r"([,;])\t+", r"\1", line.text)  # A tab after a delimiter is only spacing.
    for field in _DELIMITER.split(text.rstrip(",; \t").strip()):
        if not field.strip():
            raise line.error(f"clue {len(clues) + 1} is empty; write ? for a missing clue")
        for word in field.split():
            if word not in MISSING and not is_number(word):
                raise line.error(
                    f"clue {len(clues) + 1} is {excerpt(word)}; "
                    "write a whole number from 0, or ? for a missing clue"
                )
            clues.append(None if word in MISSING else int(word))
    return clues


def read_margins(
    column_line: TextLine, row_line: TextLine, rows: int, columns: int
) -> tuple[list[Clue], list[Clue]]:
    """Return the row clues and the column clues, after checking them against the grid's size."""
    col_sums, row_sums = read_clues(column_line), read_clues(row_line)
    if rows != columns and (len(col_sums), len(row_sums)) == (rows, columns):
        raise column_line.error(
            f"{rows} column clues for {columns} columns: the two clue lines look swapped "
            "(columns come first)"
        )
    for line, clues, axis, count, length in (
        (column_line, col_sums, "column", columns, rows),
        (row_line, row_sums, "row", rows, columns),
    ):
        if len(clues) != count:
            hint = "; write ? for a missing clue" if len(clues) < count else ""
            raise line.error(f"the grid has {count} {axis}s and {len(clues)} {axis} clues{hint}")
        with located(f"line {line.number}"):
            checked_clues(clues, axis, length)
    return row_sums, col_sums


def write_clues(clues: tuple[Clue, ...]) -> str:
    """Return the clues on one line, with `?` for a missing one."""
    return " ".join("?" if clue is None else str(clue) for clue in clues)
