"""Read a certificate as a stream of steps. docs/certificates.md defines the format."""

import io
import re
from collections.abc import Iterator
from json import detect_encoding
from pathlib import Path
from typing import NamedTuple

from thermosat.puzzle import Puzzle
from thermosat.support.errors import InputError, excerpt
from thermosat.support.files import MAX_BYTES, STANDARD_INPUT, PathLike, protect, read_bytes

VERSION = "1"
MAX_LINE_LENGTH = 2**22  # Characters; twice a line that names every cell of the largest grid.
_BLOCK_LENGTH = 2**16  # Characters read at a time. Any size works.

_NOT_A_COMMENT = re.compile(r"^[^\S\n]*+[^c\s].*", re.MULTILINE)
_EMPTY_CLAUSE = re.compile(r"^[^\S\n]*+0[^\S\n]*+$", re.MULTILINE)
_STEP = re.compile(r"\s*+(?:([sdt])\s++)?((?:-?[1-9][0-9]{0,9}+\s++)*+)0\s*")


class Step(NamedTuple):
    """One line of a certificate that claims or deletes something."""

    line: int
    kind: str  # "s" for a solution, "d" for a deletion, "t" for the totals, "" for a clause.
    literals: list[int]


class CertificateFile:
    """A file that may hold a certificate, and that can be read more than once.

    A regular file is streamed. A pipe can be read only once, so its content is kept in `piped`.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = path
        try:
            is_regular = str(path) != STANDARD_INPUT and Path(path).is_file()
            is_regular = is_regular and Path(path).stat().st_size <= MAX_BYTES
        except OSError:
            is_regular = False
        # `read_bytes` also words the refusal of a file that is missing or too large.
        self.piped = None if is_regular else read_bytes(path)
        protect(path)

    def blocks(self) -> Iterator[str]:
        """Yield the text in blocks of whole lines."""
        with Path(self.path).open("rb") if self.piped is None else io.BytesIO(self.piped) as data:
            encoding = detect_encoding(data.read(4))
            data.seek(0)
            text = io.TextIOWrapper(data, encoding, errors="replace")
            while block := text.read(_BLOCK_LENGTH):
                block += text.readline(MAX_LINE_LENGTH)
                if "\0" in block:
                    raise InputError("this is a binary file, not text")
                if len(block) >= _BLOCK_LENGTH + MAX_LINE_LENGTH:
                    # The lines before the long one may hold the header.
                    yield block[: block.rfind("\n", 0, _BLOCK_LENGTH) + 1]
                    raise InputError(f"a line is longer than {MAX_LINE_LENGTH:,} characters")
                yield block.rstrip("\x1a")  # Some DOS editors end a file with Ctrl-Z.

    def header(self) -> list[str]:
        """Return the words of the first line that is not a comment."""
        matches = filter(None, map(_NOT_A_COMMENT.search, self.blocks()))
        return next((match[0].split(maxsplit=4) for match in matches), [])

    def is_certificate(self) -> bool:
        """Return whether the file starts as a certificate does."""
        try:
            return self.header()[:2] == ["p", "thermosat"]
        except InputError:
            return False

    def puzzle_id(self) -> str:
        """Return the id of the puzzle that the header names."""
        match self.header():
            case ["p", "thermosat", version, puzzle_id] if version == VERSION:
                return puzzle_id
            case ["p", "thermosat", version, _]:
                raise InputError(f"the certificate has version {excerpt(version)}, not {VERSION}")
        raise InputError(f"a certificate starts with the line `p thermosat {VERSION} PUZZLE_ID`")

    def steps(self, puzzle: Puzzle) -> Iterator[Step]:
        """Yield each step in order.

        Raises:
            InputError: The file is malformed or truncated, or is about another puzzle.
        """
        if (named := self.puzzle_id()) != puzzle.id:
            raise InputError(
                f"the certificate is about another puzzle: it names {excerpt(named)}, "
                f"and the id of this puzzle is {excerpt(puzzle.id)}"
            )
        # Looking ahead costs little, and spares the wait for a check that cannot succeed.
        if not any(map(_EMPTY_CLAUSE.search, self.blocks())):
            raise InputError("the certificate is cut short: it lacks the empty clause, a line `0`")
        lines = (line for block in self.blocks() for line in block.removesuffix("\n").split("\n"))
        content = (pair for pair in enumerate(lines, 1) if _NOT_A_COMMENT.match(pair[1]))
        next(content)  # The header.
        for number, line in content:
            if line.split(maxsplit=1)[0] != "h":  # Hints are never trusted, so they are skipped.
                yield _parse_step(number, line, len(puzzle.cells))


def _parse_step(number: int, line: str, cell_count: int) -> Step:
    if not (match := _STEP.fullmatch(line)):
        raise InputError(
            f"line {number}: {excerpt(line.strip())} is not a step; a step is an optional "
            "s, d or t, then literals, then 0"
        )
    kind, literals = match[1] or "", list(map(int, match[2].split()))
    if (largest := max(map(abs, literals), default=0)) > cell_count:
        raise InputError(f"line {number}: there is no cell {largest}; the grid has {cell_count}")
    if kind == "s" and min(literals, default=1) < 0:
        raise InputError(f"line {number}: an s line lists only the filled cells, with no minus")
    if kind == "t" and literals:
        raise InputError(f"line {number}: a t line has no literals")
    return Step(number, kind, literals)
