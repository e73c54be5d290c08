"""Read the text of a certificate as steps. docs/certificates.md defines the format."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from thermosat.puzzle import Puzzle
from thermosat.support.errors import InputError, excerpt

VERSION = "1"
MAX_LINE_LENGTH = 2**22  # Characters; twice a line that names every cell of the largest grid.

# `[^\S\n]` is white space within a line. `*+` and `++` never backtrack, so no input is slow.
_NOT_A_COMMENT = re.compile(r"^[^\S\n]*+[^c\s].*", re.MULTILINE)
_LINE = re.compile(r"^.*$", re.MULTILINE)
_EMPTY_CLAUSE = re.compile(r"^[^\S\n]*+0[^\S\n]*+$", re.MULTILINE)
_STEP = re.compile(r"\s*+(?:(?P<kind>[sdt])\s++)?(?P<literals>(?:-?[1-9][0-9]{0,9}+\s++)*+)0\s*")


class Step(NamedTuple):
    """One line of a certificate that claims or deletes something."""

    line: int
    kind: str  # "s" for a solution, "d" for a deletion, "t" for the totals, "" for a clause.
    literals: list[int]


def _header(text: str) -> list[str]:
    """Return the words of the first line that is not a comment."""
    first = _NOT_A_COMMENT.search(text)
    return first.group().split(maxsplit=4) if first else []  # A header has four.


def is_certificate(text: str) -> bool:
    """Return whether the text starts as a certificate does."""
    return _header(text)[:2] == ["p", "thermosat"]


def puzzle_id(text: str) -> str:
    """Return the id of the puzzle that the header names."""
    match _header(text):
        case ["p", "thermosat", version, named] if version == VERSION:
            return named
        case ["p", "thermosat", version, _]:
            raise InputError(f"the certificate has version {excerpt(version)}, not {VERSION}")
    raise InputError(f"a certificate starts with the line `p thermosat {VERSION} PUZZLE_ID`")


def read_steps(text: str, puzzle: Puzzle) -> Iterator[Step]:
    """Yield each step in order.

    Raises:
        InputError: The text is malformed or truncated, or is about another puzzle.
    """
    if (named := puzzle_id(text)) != puzzle.id:
        raise InputError(
            f"the certificate is about another puzzle: it names {excerpt(named)}, "
            f"and the id of this puzzle is {excerpt(puzzle.id)}"
        )
    # Looking ahead costs little, and spares the wait for a check that cannot succeed.
    if not _EMPTY_CLAUSE.search(text):
        raise InputError("the certificate is cut short: it lacks the empty clause, a line `0`")
    lines = enumerate((line.group() for line in _LINE.finditer(text)), start=1)
    content = ((number, line) for number, line in lines if _NOT_A_COMMENT.match(line))
    next(content)  # The header.
    for number, line in content:
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"line {number} is longer than {MAX_LINE_LENGTH:,} characters")
        if line.split(maxsplit=1)[0] != "h":  # Hints are never trusted, so they are skipped.
            yield _parse_step(number, line, len(puzzle.cells))


def _parse_step(number: int, line: str, cell_count: int) -> Step:
    if not (match := _STEP.fullmatch(line)):
        raise InputError(
            f"line {number}: {excerpt(line.strip())} is not a step; a step is an optional "
            "s, d or t, then literals, then 0"
        )
    kind, literals = match["kind"] or "", list(map(int, match["literals"].split()))
    if (largest := max(map(abs, literals), default=0)) > cell_count:
        raise InputError(f"line {number}: there is no cell {largest}; the grid has {cell_count}")
    if kind == "s" and min(literals, default=1) < 0:
        raise InputError(f"line {number}: an s line lists only the filled cells, with no minus")
    if kind == "t" and literals:
        raise InputError(f"line {number}: a t line has no literals")
    return Step(number, kind, literals)
