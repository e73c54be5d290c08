"""Reads the puzzles, configurations and limits from the files, folders and suites of a request."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from thermosat.measuring.filters import parse_filter
from thermosat.measuring.records import PuzzleInfo, Settings, validated
from thermosat.puzzle import Puzzle
from thermosat.puzzle.formats import load
from thermosat.solving.extensions import Plugin
from thermosat.support.errors import InputError, excerpt, located, plural, unknown
from thermosat.support.files import STANDARD_INPUT, PathLike, bundled, decode, read_text
from thermosat.support.lists import listed

_Name = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00]*$")]  # No path can hold a NUL.


class Suite(Struct, frozen=True):
    """The keys of a suite file. Any other key is one of the `Settings`."""

    puzzles: _Name | list[_Name] = []
    configs: _Name | list[_Name] = []
    plugins: _Name | list[_Name] = []
    solvers: dict[str, _Name] = {}
    filter: str = ""
    description: str = ""
    build: str = ""
    names: dict[str, _Name] = {}


_NOT_PUZZLES = {
    ".md",
    ".rst",
    ".toml",
    ".py",
    ".pyc",
    ".sh",
    ".png",
    ".svg",
    ".pdf",
    ".html",
    ".csv",
    ".cert",
}


class Entry(NamedTuple):
    """A puzzle, and what its runs record about it."""

    puzzle: Puzzle
    info: PuzzleInfo

    @classmethod
    def of(cls, puzzle: Puzzle, origin: str) -> "Entry":
        return cls(puzzle, PuzzleInfo.of(puzzle, origin))


@dataclass
class Selection:
    """What the sources ask for together. The command line overrides all but the puzzles."""

    entries: list[Entry] = field(default_factory=list)
    configs: list[str] = field(default_factory=list)
    plugins: list[Plugin] = field(default_factory=list)
    solvers: dict[str, str] = field(default_factory=dict)
    suite_settings: dict[str, Any] = field(default_factory=dict)
    build: str = ""
    names: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    suites: list[Path] = field(default_factory=list)


def suite_names() -> list[str]:
    return sorted(path.stem for path in bundled("benchmarks/suites").glob("*.toml"))


def select(
    sources: Iterable[PathLike | Puzzle], filter: str | None = None, format: str | None = None
) -> Selection:
    """Read the sources, and keep each puzzle once, however many files hold it."""
    selection = Selection()
    for source in sources:
        if isinstance(source, Puzzle):
            selection.entries.append(Entry.of(source, ""))
        else:
            _add_source(selection, os.fspath(source), format)
    if not selection.entries:
        raise InputError("there are no puzzles to run")
    matching = _matching(selection.entries, filter or "")
    if not matching:
        total = plural(len(selection.entries), "puzzle")
        raise InputError(f"the filter {excerpt(filter or '')} matches none of {total}")
    distinct: dict[str, Entry] = {}
    for entry in matching:
        kept = distinct.setdefault(entry.puzzle.id, entry)
        if entry.puzzle.expect and not kept.puzzle.expect:  # Prefer a copy that knows its answer.
            distinct[entry.puzzle.id] = entry
    if copies := len(matching) - len(distinct):
        selection.notes.append(f"left out {plural(copies, 'puzzle')} equal to another in content")
    selection.entries = list(distinct.values())
    return selection


def _matching(entries: list[Entry], expression: str) -> list[Entry]:
    wanted = parse_filter(expression, [entry.info for entry in entries])
    return [entry for entry in entries if wanted(entry.info)]


def _add_source(selection: Selection, source: str, format: str | None) -> None:
    path = Path(source)
    if source != STANDARD_INPUT and not os.path.lexists(source):
        if source not in suite_names():
            suites = ", ".join(suite_names())
            raise InputError(f"{source}: no such file, folder or suite (the suites are {suites})")
        path = bundled("benchmarks/suites") / f"{source}.toml"
    if path.suffix.lower() == ".toml" and not path.is_dir():
        with located(path):
            _add_suite(selection, path, source, format)
    else:
        selection.entries += _entries(path, format, origin=None)


def _entries(path: Path, format: str | None, origin: str | None) -> Iterator[Entry]:
    files = [path]
    if path.is_dir():
        files = [file for file in sorted(path.rglob("*")) if _may_hold_puzzles(file, path)]
        if not files:
            raise InputError(f"{path}: the folder holds no puzzle files")
    for file in files:
        yield from (Entry.of(puzzle, origin or str(file)) for puzzle in load(file, format))


def _may_hold_puzzles(file: Path, folder: Path) -> bool:
    """Return False for hidden files, documents, solutions, certificates and results."""
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    named = file.stem.upper() in ("README", "LICENSE") or file.suffix.lower() in _NOT_PUZZLES
    if hidden or named or not file.is_file():
        return False
    with file.open("rb") as stream:
        start = stream.read(4096)
    try:
        text = decode(start)
    except InputError:  # Loading it will say what is wrong.
        return True
    is_solution = bool(text.strip()) and set(text) <= set("xX.? \t\n")
    return not is_solution and '"format": "thermosat-' not in text[:100]


def _add_suite(selection: Selection, path: Path, source: str, format: str | None) -> None:
    suite, settings = read_suite(path)
    files = [file for name in listed(suite.puzzles) for file in _files(path.parent, name)]
    entries = [entry for file in files for entry in _entries(file, format, source)]
    selection.entries += _matching(entries, suite.filter)
    selection.configs += listed(suite.configs)
    selection.plugins += [str(path.parent / plugin) for plugin in listed(suite.plugins)]
    selection.solvers |= suite.solvers
    selection.names |= suite.names
    selection.build = selection.build or suite.build
    selection.suites.append(path)
    for key, value in settings.items():
        if selection.suite_settings.setdefault(key, value) != value:
            selection.notes.append(f"the suites differ in {key}; the first one's value is used")


def _files(folder: Path, name: str) -> list[Path]:
    """Return the files that a suite means by a path, a shipped suite's name or a pattern."""
    if os.path.lexists(folder / name) or Path(name).is_absolute():
        return [folder / name]
    if name in suite_names():
        return [bundled("benchmarks/corpus") / f"{name}.jsonl"]
    try:
        return sorted(folder.glob(name)) or [folder / name]
    except (ValueError, OSError) as error:
        raise InputError(f"puzzles: {excerpt(name)} is no pattern: {error}") from None


def read_suite(path: Path) -> tuple[Suite, dict[str, Any]]:
    """Return a suite file's own keys, and the settings that it gives."""
    text = read_text(path)
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from None
    for key, value in data.items():  # One at a time, so that an error can name its line.
        # The key may be quoted, or be the name of a table in brackets.
        start = rf"""[ \t\["']*{re.escape(key)}\b"""
        numbers = [n for n, line in enumerate(text.split("\n"), 1) if re.match(start, line)]
        with located(f"line {numbers[0]}" if numbers else key):
            if key in Settings.__struct_fields__:
                validated({key: value}, Settings)
            elif key not in Suite.__struct_fields__:
                raise unknown("key", key, Suite.__struct_fields__ + Settings.__struct_fields__)
            patterns = listed(validated({key: value}, Suite).puzzles)
            pieces = [piece for pattern in patterns for piece in pattern.split("/")]
            if any("**" in piece and piece != "**" for piece in pieces):
                raise InputError("puzzles: ** stands alone between slashes, as in **/*.json")
    if not data.get("puzzles"):
        raise InputError('a suite needs puzzles = ["FILE", ...]')
    return validated(data, Suite), {k: data[k] for k in Settings.__struct_fields__ if k in data}
