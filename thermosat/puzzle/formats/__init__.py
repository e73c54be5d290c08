"""Reading and writing puzzles. Each format has a module, which is imported when it is needed.

Such a module provides `read(text)` and usually `write(puzzle)`. Its `resembles(text)` distinguishes
a damaged file in that format, which gets a precise error, from text in no known format.
"""

import os
import re
from collections.abc import Iterable
from importlib import import_module
from itertools import islice
from pathlib import Path

from thermosat.puzzle import Puzzle
from thermosat.puzzle.formats.text import content_lines, has_content
from thermosat.support.errors import InputError, excerpt, located, unknown
from thermosat.support.files import (
    STANDARD_INPUT,
    PathLike,
    display_name,
    file_names,
    read_text,
    write_files,
)
from thermosat.support.lists import listed

# The module of each format.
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

# The first pattern that matches decides the format. Task strings come first, because the clues
# of an ASCII grid may also contain `_` and `;`.
_SIGNATURES = (
    # 2_1_1_2;1, at the start of a line, or after `task =`.
    ("task", r"^\W*+(?:(?:\w+ +)?task *=\W*+)?[0-9]++(?:_[0-9]++)++ *; *[0-9]++ *,"),
    # Puzzle( or row_sums = or a line that assigns or returns a list or a dictionary.
    ("python", r"Puzzle\(|_sums\s*(?::[^=\n]{0,80})?=|^\s*(?:\w+\s*=|return)\s*[\[{]"),
    # One of our keys, or a line that opens an object, or a text that opens a list of them.
    ("json", r"_sums|_waypoints|^\s*\{|\A\s*\[\s*[\[\]{]"),
    # A fact, such as bulb_at(0 or dim(4.
    ("lp", r"\b(?:(?:bulb|body|turn)_at|row_clue|col_clue|dim)\s*\(\s*[0-9]"),
    # The keyword clabels or rlabels, or a line that starts like 1.1 1.2.
    ("labels", r"^\W*+[cr]labels\b|^\s*+(?:[0-9]++\.[0-9]++[\s,;]++){2}"),
)
# A task string as a value in a program, which would otherwise pass for Python or JSON.
_TASK_IN_CODE = r"[=\[(,]\s*+'?[0-9]++(?:_[0-9]++){3,}+;[1-5],"
# Detection reads only the start of a file. Both sizes are generous, and were chosen by trial.
_SAMPLE_CHARACTERS, _SAMPLE_LINES = 200_000, 2000


def detect(text: str) -> str:
    """Return the name of the format that the text is most likely in."""
    sample = text[:_SAMPLE_CHARACTERS]
    if text.lstrip().startswith('{"') and "_sums" in sample.partition("\n")[0]:
        return "json"  # Its strings may contain the signature of another format.
    lines = islice(content_lines(sample, longest=_SAMPLE_CHARACTERS), _SAMPLE_LINES)
    content = "".join(line.text + "\n" for line in lines)
    if "_sums" not in content and re.search(_TASK_IN_CODE, content):
        return "task"
    matching = (name for name, pattern in _SIGNATURES if re.search(pattern, content, re.I | re.M))
    return next(matching, "ascii")


def parse(text: str, format: str | None = None, name: str = "puzzle") -> list[Puzzle]:
    """Return the puzzles in a text. Those without a name of their own are named after `name`."""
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
        if re.search(r"(?m)^p thermosat [0-9]", text[:_SAMPLE_CHARACTERS]):
            raise InputError(
                "this is a certificate, not a puzzle; "
                "`thermosat verify PUZZLE CERTIFICATE` checks it"
            ) from None
        if format or reader.resembles(text[:_SAMPLE_CHARACTERS]):
            raise
        known = ", ".join(READABLE)
        raise InputError(f"the text is not in a known format; the formats are {known}") from None
    for number, puzzle in enumerate(puzzles, 1):
        if not puzzle.name:  # Puzzles are immutable, but this one has not been shared yet.
            vars(puzzle)["name"] = f"{name}-{number}" if len(puzzles) > 1 else name
    return puzzles


def load(path: PathLike, format: str | None = None) -> list[Puzzle]:
    """Read the puzzles in a file.

    Args:
        path: The file, or `-` for standard input.
        format: `json`, `ascii`, `lp`, `labels`, `task` or `python`. By default it is detected from
            the content.

    Returns:
        At least one puzzle. Those without a name of their own are named after the file.

    Raises:
        InputError: The file cannot be read or is malformed. The message gives the place.
    """
    stem = "stdin" if os.fspath(path) == STANDARD_INPUT else Path(path).stem
    with located(display_name(path)):
        # A file's name may hold bytes that are not UTF-8, which could not be printed.
        return parse(read_text(path), format, name=stem.encode(errors="replace").decode())


def only(puzzles: list[Puzzle]) -> Puzzle:
    """Return the single puzzle in a list, or raise `InputError` if there are several."""
    if len(puzzles) > 1:
        raise InputError(f"it holds {len(puzzles)} puzzles, and this takes a file of one")
    return puzzles[0]


def load_one(path: PathLike, format: str | None = None) -> Puzzle:
    """Return the puzzle in a file that must hold exactly one."""
    puzzles = load(path, format)
    with located(display_name(path)):
        return only(puzzles)


def convert(puzzles: Puzzle | Iterable[Puzzle], to: str, *, folder: PathLike | None = None) -> str:
    """Return puzzles as text in another format.

    Args:
        puzzles: One puzzle or several.
        to: `json`, `ascii`, `lp`, `labels` or `task`.
        folder: If this is given, each puzzle is written to a file of its own there.

    Returns:
        The text, or with `folder` the paths of the files, one on each line.

    Raises:
        InputError: The format cannot hold these puzzles, or the folder cannot be written.
    """
    if to not in WRITABLE:
        raise unknown("format", to, WRITABLE)
    puzzles = listed(puzzles)
    if folder is not None:
        ending = to if to in ("json", "lp") else "txt"
        names = [f"{name}.{ending}" for name in file_names(puzzle.name for puzzle in puzzles)]
        write_files(folder, {name: convert(puzzle, to) for name, puzzle in zip(names, puzzles)})
        return "".join(f"{Path(folder, name)}\n" for name in names)
    if len(puzzles) > 1 and to not in _HOLD_MANY:
        raise InputError(
            f"the {to} format holds one puzzle a file, not {len(puzzles)}; "
            "json and task hold many, and -o DIR/ writes a file each"
        )
    write = import_module(f"{__name__}.{READABLE[to]}").write
    parts = []
    for puzzle in puzzles:
        with located(f"puzzle {excerpt(puzzle.name)}"):
            parts.append(write(puzzle))
    return "".join(parts)
