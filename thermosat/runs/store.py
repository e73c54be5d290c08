"""The results file: JSON Lines, a plan and then its runs. No observation in it is ever changed."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

from thermosat.errors import InputError, located
from thermosat.files import PathLike, decode, display_name, read_bytes, write_file
from thermosat.runs.records import FORMAT, Header, Line, Run

_OPENING = json.dumps({"type": "plan", "format": FORMAT})[:-1]
_MOST_BYTES = 2**40


class Contents(NamedTuple):
    plans: list[Header]
    runs: list[Run]
    torn: bool = False  # Whether the last line was cut off, and so left out.

    def add(self, line: object) -> None:
        if not isinstance(line, dict) or line.get("type") not in ("plan", "run"):
            raise InputError("type: this line is damaged; delete it, and bench will run it again")
        if line["type"] == "plan":
            self.plans.append(Header.from_line(line))
        else:
            self.runs.append(Run.from_line(line))


def read_results(path: PathLike) -> Contents:
    with located(display_name(path)):
        data = read_bytes(path, _MOST_BYTES)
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
            contents.add(record)
    return contents


def _decode(line: str) -> Any:
    return json.loads(line.rstrip().removesuffix(","))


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
            self.contents = read_results(self.path.absolute() if os.fspath(path) == "-" else path)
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

    def append(self, line: Line) -> None:
        self._file.write(json.dumps(line).encode() + b"\n")
        self._file.flush()

    def restate(self, runs: Iterable[Run]) -> None:
        """Bring the verdict and the puzzle's labels up to date, for other readers. Call it last.

        `runs` are all of the file's, in order.
        """
        restated = iter(runs)

        def current(text: str) -> str:
            line = _decode(text)
            if line["type"] != "run" or (run := next(restated)) == Run.from_line(line):
                return text
            return json.dumps({k: v for k, v in line.items() if k != "message"} | run.to_line())

        lines = filter(str.strip, decode(self.path.read_bytes()).split("\n"))
        write_file(self.path, "".join(current(text) + "\n" for text in lines), updating=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()
