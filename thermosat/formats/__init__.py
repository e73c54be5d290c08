"""Reading and writing puzzles. One module a format, imported when it is used.

Each has `read`, and `resembles` to tell a damaged file of its own from text of some other kind.
"""

import os
import re
from collections.abc import Iterable
from importlib import import_module
from itertools import islice
from pathlib import Path

from thermosat.errors import InputError, excerpt, located, unknown
from thermosat.files import (
    STANDARD_INPUT,
    PathLike,
    display_name,
    file_names,
    read_text,
    write_files,
)
from thermosat.formats.text import content_lines, has_content
from thermosat.puzzle import Puzzle

READABLE = {
    "json": "json_text",
    "ascii": "ascii_grid",
    "lp": "asp_facts",
    "labels": "labels",
    "task": "task_strings",
    "python": "python_text",
}
WRITABLE = ("json", "ascii", "lp", "labels", "task")
_HOLD_MANY = ("json", "task")

# The first that matches decides. Task strings lead, since ASCII clues also use `_` and `;`.
_SIGNS = (
    ("task", r"^\W*+(?:(?:\w+ +)?task *=\W*+)?[0-9]++(?:_[0-9]++)++ *; *[0-9]++ *,"),
    ("python", r"Puzzle\(|_sums\s*(?::[^=\n]{0,80})?=|^\s*(?:\w+\s*=|return)\s*[\[{]"),
    ("json", r"_sums|_waypoints|^\s*\{|\A\s*\[\s*[\[\]{]"),
    ("lp", r"\b(?:(?:bulb|body|turn)_at|row_clue|col_clue|dim)\s*\(\s*[0-9]"),
    ("labels", r"^\W*+[cr]labels\b|^\s*+(?:[0-9]++\.[0-9]++[\s,;]++){2}"),
)
_TASK_IN_CODE = r"[=\[(,]\s*+'?[0-9]++(?:_[0-9]++){3,}+;[1-5],"
_SAMPLE = 200_000


def detect(text: str) -> str:
    sample = text[:_SAMPLE]
    if text.lstrip().startswith('{"') and "_sums" in sample.partition("\n")[0]:
        return "json"  # Whatever its strings hold.
    lines = islice(content_lines(sample, longest=_SAMPLE), 2000)
    content = "".join(line.text + "\n" for line in lines)
    if "_sums" not in content and re.search(_TASK_IN_CODE, content):
        return "task"
    signs = (name for name, sign in _SIGNS if re.search(sign, content, re.I | re.M))
    return next(signs, "ascii")


def parse(text: str, format: str | None = None, name: str = "puzzle") -> list[Puzzle]:
    """The puzzles in a text. Those with no name of their own are named after `name`."""
    if format is not None and format not in READABLE:
        raise unknown("format", format, READABLE)
    if not has_content(text):
        raise InputError("the file holds no puzzle")
    chosen = format or detect(text)
    reader = import_module(f"{__name__}.{READABLE[chosen]}")
    try:
        if not (puzzles := list(reader.read(text))):
            raise InputError("the file holds no puzzle")
    except InputError:
        if format or reader.resembles(text[:_SAMPLE]):
            raise
        known = ", ".join(READABLE)
        raise InputError(f"the text is not in a known format; the formats are {known}") from None
    for number, puzzle in enumerate(puzzles, 1):
        if not puzzle.name:  # Nobody else has seen it yet, so it can still be named.
            vars(puzzle)["name"] = f"{name}-{number}" if len(puzzles) > 1 else name
    return puzzles


def load(path: PathLike, format: str | None = None) -> list[Puzzle]:
    """The puzzles in a file, or on standard input for `-`. The content tells the format."""
    stem = "stdin" if os.fspath(path) == STANDARD_INPUT else Path(path).stem
    with located(display_name(path)):
        return parse(read_text(path), format, stem.encode(errors="replace").decode())


def only(puzzles: list[Puzzle]) -> Puzzle:
    if len(puzzles) > 1:
        raise InputError(f"it holds {len(puzzles)} puzzles, and this takes a file of one")
    return puzzles[0]


def load_one(path: PathLike, format: str | None = None) -> Puzzle:
    puzzles = load(path, format)
    with located(display_name(path)):
        return only(puzzles)


def convert(puzzles: Puzzle | Iterable[Puzzle], to: str, *, folder: PathLike | None = None) -> str:
    """The puzzles as text in the format `to`, if that format can hold them.

    With `folder`, each goes to a file of its own there, and the text lists those files.
    """
    if to not in WRITABLE:
        raise unknown("format", to, WRITABLE)
    puzzles = [puzzles] if isinstance(puzzles, Puzzle) else list(puzzles)
    if folder is not None:
        ending = to if to in ("json", "lp") else "txt"
        names = [f"{name}.{ending}" for name in file_names(puzzle.name for puzzle in puzzles)]
        write_files(folder, {name: convert(puzzle, to) for name, puzzle in zip(names, puzzles)})
        return "".join(f"{Path(folder, name)}\n" for name in names)
    if len(puzzles) > 1 and to not in _HOLD_MANY:
        raise InputError(
            f"the {to} format holds one puzzle a file, not {len(puzzles)}; json and "
            "task hold many, "
            "and -o DIR/ writes a file each"
        )
    write = import_module(f"{__name__}.{READABLE[to]}").write
    parts = []
    for puzzle in puzzles:
        with located(f"puzzle {excerpt(puzzle.name)}"):
            parts.append(write(puzzle))
    return "".join(parts)
