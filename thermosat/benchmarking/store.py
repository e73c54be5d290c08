"""The results file: JSON Lines, a plan and then its runs, only ever appended to."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self, get_args

from thermosat.errors import InputError, excerpt
from thermosat.files import PathLike, write_file
from thermosat.formats.text import STANDARD_INPUT, decode, display_name, located, read_text
from thermosat.solving.result import Status

FORMAT = "thermosat-results"
VERSION = 1

Record = dict[str, Any]

_OPENING = json.dumps({"type": "plan", "format": FORMAT})[:-1]
_NUMBER = int, float
_FIELDS: dict[str, dict[str, type | tuple[type, ...]]] = {
    "plan": {
        **dict.fromkeys(["settings", "versions", "machine", "solvers"], dict),
        **dict.fromkeys(["configs", "puzzles", "plugins", "shard"], list),
        "command": str,
    },
    "run": {
        **dict.fromkeys(["puzzle", "config", "status", "spec", "setup", "code", "key"], str),
        **dict.fromkeys(["puzzle_id", "family", "task", "host", "backend", "origin"], str),
        **dict.fromkeys(["repeat", "rows", "columns", "seed"], int),
        **dict.fromkeys(["seconds", "timeout"], _NUMBER),
    },
}


class Contents(NamedTuple):
    plans: list[Record]
    runs: list[Record]
    torn: bool = False  # Whether the last line was cut off, and so left out.


def read_results(path: PathLike) -> Contents:
    with located(display_name(path)):
        if os.fspath(path) == STANDARD_INPUT:
            return _parse(read_text(path))
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise InputError(error.strerror or str(error)) from None
        # A power cut can leave zeros where the last line was to be.
        return _parse(decode(data.rstrip(b"\0") if data.startswith(b'{"') else data))


def _parse(text: str) -> Contents:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    contents = Contents([], [])
    for number, line in lines:
        try:
            record = _decode(line)
        except (ValueError, RecursionError):
            ours = contents.plans or _OPENING.startswith(line[: len(_OPENING)])
            if ours and number == lines[-1][0]:
                return contents._replace(torn=True)
            record = None
        if not contents.plans and not (isinstance(record, dict) and record.get("format") == FORMAT):
            raise InputError("this is not a thermosat results file")
        with located(f"line {number}"):
            _check(record)
        (contents.plans if record["type"] == "plan" else contents.runs).append(record)
    return contents


def _decode(line: str) -> Any:
    return json.loads(line.rstrip().removesuffix(","))


def check_version(found: object, newest: int) -> None:
    if found != newest:
        is_later = isinstance(found, int) and found > newest
        advice = f"this thermosat reads {newest}; upgrade thermosat" if is_later else "is damaged"
        raise InputError(f"the format version is {excerpt(found)} and {advice}")


def _check(record: Any) -> None:
    if not isinstance(record, dict) or record.get("type") not in ("plan", "run"):
        raise InputError("this line is damaged; delete it, and bench will run it again")
    if record["type"] == "plan":
        check_version(record.get("version"), VERSION)
    for name, kind in _FIELDS[record["type"]].items():
        if not isinstance(record.get(name), kind):
            raise InputError(f"{name} is missing or damaged")
    if record["type"] == "run" and not (
        record["status"] in get_args(Status) and 0 <= record["seconds"] < math.inf
    ):
        raise InputError("status or seconds is damaged")


class ResultsFile:
    """Open for appending, by one process at a time."""

    def __init__(self, path: PathLike) -> None:
        import fcntl

        self.path = Path(path)
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{path}: results go to an ordinary file")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("a+b")
        try:
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{path}: another benchmark is writing to it") from None
            except OSError:  # Some network file systems have no locks.
                pass
            self.contents = read_results(path)
            self._mend()
        except InputError as error:
            self._file.close()
            raise InputError(f"{error}; it was left as it is") from None

    def _mend(self) -> None:
        """Make the file end in a whole line, in the encoding that we append in."""
        data = self.path.read_bytes()
        if b"\0" in data[:4]:
            raise InputError(f"{self.path}: it was saved as UTF-16; save it as UTF-8 to add runs")
        whole = data.rstrip(b"\0")
        if self.contents.torn:
            whole = whole[: whole.rstrip().rfind(b"\n") + 1]
        if len(whole) < len(data):
            self._file.truncate(len(whole))
        if whole and not whole.endswith(b"\n"):
            self._file.write(b"\n")

    def append(self, record: Mapping[str, Any]) -> None:
        self._file.write(json.dumps(record).encode() + b"\n")
        self._file.flush()

    def correct(self, runs: Iterable[Record]) -> None:
        """Replace the lines of runs that a later run showed to be wrong. Call it last."""
        corrected = {run["key"]: json.dumps(run) for run in runs}
        if corrected:
            lines = filter(str.strip, decode(self.path.read_bytes()).split("\n"))
            text = "".join(corrected.get(_decode(x).get("key"), x) + "\n" for x in lines)
            write_file(self.path, text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()
