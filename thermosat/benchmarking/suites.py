"""From the files, folders and suites that a user names to puzzles, configurations and limits."""

import os
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from thermosat.benchmarking.filters import parse_filter
from thermosat.errors import InputError, excerpt, plural, unknown
from thermosat.files import PathLike, bundled
from thermosat.formats import load
from thermosat.formats.text import STANDARD_INPUT, decode, located, read_text
from thermosat.puzzle import Puzzle

_SETTINGS: dict[str, Any] = {
    "task": str,
    "timeout": int | float,
    "memory": int,
    "repeats": int,
    "seed": int,
    "shuffle": bool,
    "certify": bool,
}
_LISTS = ("puzzles", "configs", "plugins")
_KEYS = [*_LISTS, *_SETTINGS, "filter", "solvers", "description"]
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
}


class Entry(NamedTuple):
    puzzle: Puzzle
    origin: str  # The file or suite to name in order to find it again.


@dataclass
class Selection:
    """What the sources ask for together. The command line overrides all but the puzzles."""

    entries: list[Entry] = field(default_factory=list)
    configs: list[str] = field(default_factory=list)
    plugins: list[str] = field(default_factory=list)
    solvers: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def suite_names() -> list[str]:
    return sorted(path.stem for path in bundled("benchmarks/suites").glob("*.toml"))


def select(
    sources: Iterable[PathLike | Puzzle], filter: str | None = None, format: str | None = None
) -> Selection:
    """Every puzzle once, however many files hold it."""
    selection = Selection()
    wanted = parse_filter(filter or "")
    for source in sources:
        if isinstance(source, Puzzle):
            selection.entries.append(Entry(source, ""))
        else:
            _add_source(selection, os.fspath(source), format)
    matching = [entry for entry in selection.entries if wanted(entry.puzzle)]
    if not matching:
        total = plural(len(selection.entries), "puzzle")
        raise InputError(f"the filter {excerpt(filter or '')} matches none of {total}")
    distinct: dict[str, Entry] = {}
    for entry in matching:
        kept = distinct.setdefault(entry.puzzle.id, entry)
        if entry.puzzle.expect and not kept.puzzle.expect:
            distinct[entry.puzzle.id] = entry
    if copies := len(matching) - len(distinct):
        selection.notes.append(f"left out {plural(copies, 'puzzle')} equal to another in content")
    selection.entries = list(distinct.values())
    return selection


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
        selection.entries += _entries(path, format)


def _entries(path: Path, format: str | None) -> Iterator[Entry]:
    files = [path]
    if path.is_dir():
        files = [file for file in sorted(path.rglob("*")) if _may_hold_puzzles(file, path)]
        if not files:
            raise InputError(f"{path}: the folder holds no puzzle files")
    for file in files:
        yield from (Entry(puzzle, str(file)) for puzzle in load(file, format))


def _may_hold_puzzles(file: Path, folder: Path) -> bool:
    """Not hidden files, documents, solutions or results. Anything else must be a puzzle."""
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    named = file.stem.upper() in ("README", "LICENSE") or file.suffix.lower() in _NOT_PUZZLES
    if hidden or named or not file.is_file():
        return False
    with file.open("rb") as stream:
        start = stream.read(4096)
    try:
        text = decode(start)
    except InputError:
        return True
    is_solution = bool(text.strip()) and not text.strip("xX. \t\n")
    return not is_solution and '"format": "thermosat-' not in text[:100]


def _add_suite(selection: Selection, path: Path, source: str, format: str | None) -> None:
    suite = _read_suite(path)
    wanted = parse_filter(suite.get("filter", ""))
    for name in suite["puzzles"]:
        is_pattern = not (path.parent / name).exists() and not Path(name).is_absolute()
        for file in (is_pattern and sorted(path.parent.glob(name))) or [path.parent / name]:
            entries = _entries(file, format)
            selection.entries += [Entry(e.puzzle, source) for e in entries if wanted(e.puzzle)]
    selection.configs += suite.get("configs", [])
    selection.plugins += [str(path.parent / plugin) for plugin in suite.get("plugins", [])]
    selection.solvers |= suite.get("solvers", {})
    for key in _SETTINGS.keys() & suite.keys():
        if selection.settings.setdefault(key, suite[key]) != suite[key]:
            selection.notes.append(f"the suites differ in {key}; the first one's value is used")


def _read_suite(path: Path) -> dict[str, Any]:
    try:
        suite = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from None
    for key, value in suite.items():
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
        if key in _LISTS:
            suite[key] = value = [value] if isinstance(value, str) else value
            valid = isinstance(value, list) and all(isinstance(v, str) and v for v in value)
        elif key == "solvers":
            valid = isinstance(value, dict) and all(isinstance(v, str) for v in value.values())
        else:
            kind = _SETTINGS.get(key, str)
            valid = isinstance(value, kind) and isinstance(value, bool) == (kind is bool)
        if not valid:
            raise InputError(f"{key} cannot be {excerpt(value)}")
    if not suite.get("puzzles"):
        raise InputError('a suite needs puzzles = ["FILE", ...]')
    return suite
