"""The store of runs, which is a results file. A cache and a history are results files too."""

import json
import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from thermosat.measuring.judge import Judge
from thermosat.measuring.migrations import history_runs, upgraded_run
from thermosat.measuring.records import Header, Line, Run
from thermosat.support.errors import InputError, located
from thermosat.support.files import PathLike, decode, display_name, read_bytes, write_file

MAX_BYTES = 2**40  # A journal grows with a study, so the limit on other input files does not apply.


FORMATS = ("thermosat-results", "thermosat-history")
OPENINGS = ('{"type": "plan", "format": "thermosat-', '{"format": "thermosat-')  # Of a first line.

_RUN_TYPES = ("run", "reference", "start-up")


def read_results(path: PathLike) -> "Contents":
    """Return the contents of a results file, without locking it."""
    contents = Contents()
    with located(display_name(path)):
        lines = _numbered_lines(path)
        for number, line in lines:
            is_first = number == lines[0][0]
            try:
                value = _decode(line)
            except (ValueError, RecursionError):
                is_ours = not is_first or any(o.startswith(line[: len(o)]) for o in OPENINGS)
                if is_ours and number == lines[-1][0]:
                    return replace(contents, torn=True)
                value = None
            if is_first and not (isinstance(value, dict) and value.get("format") in FORMATS):
                raise InputError("this is not a thermosat results file")
            with located(f"line {number}"):
                contents.parse(value)
    return contents


def _numbered_lines(path: PathLike) -> list[tuple[int, str]]:
    data = read_bytes(path, MAX_BYTES)
    # A power cut can leave zeros where the last line was to be.
    text = decode(data.rstrip(b"\0") if data.startswith(b'{"') else data)
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def _decode(line: str) -> Any:
    return json.loads(line.rstrip().removesuffix(","))


class Journal:
    """A results file that is open for appending until `resources` is closed."""

    def __init__(self, path: PathLike, resources: ExitStack) -> None:
        import fcntl

        self.path = Path(path)
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{path}: a results file must be an ordinary file")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        is_new = not self.path.exists()
        self._file = resources.enter_context(self.path.open("a+b", buffering=0))
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # Some network file systems have no locks.
            if isinstance(error, BlockingIOError):
                raise InputError(f"{path}: another process is writing to it") from None
        if is_new:
            resources.callback(self._remove_if_empty)
        try:
            self.contents = read_results(self.path.absolute() if os.fspath(path) == "-" else path)
            self._repair(self.contents.torn)
        except InputError as error:
            raise InputError(f"{error}; it was left as it is") from None

    def _remove_if_empty(self) -> None:
        """Leave no file behind after a command that was refused."""
        if not os.fstat(self._file.fileno()).st_size:
            self.path.unlink(missing_ok=True)

    def _repair(self, is_torn: bool) -> None:
        """Make the file end in a whole line, in the encoding that we append in."""
        data = self.path.read_bytes()
        if b"\0" in data[:4]:
            raise InputError(f"{self.path}: it was saved as UTF-16; save it as UTF-8 to add to it")
        whole = data.rstrip(b"\0")
        if is_torn:
            whole = whole[: whole.rstrip().rfind(b"\n") + 1]
        if len(whole) < len(data):
            self._file.truncate(len(whole))
        if whole and not whole.endswith(b"\n"):
            self._file.write(b"\n")

    def append(self, value: object) -> None:
        """Write one line through to the operating system."""
        data = json.dumps(value).encode() + b"\n"
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from None

    def rewrite(self, change: Callable[[Any], object]) -> None:
        """Replace each line's value by `change(value)`. Nothing can be appended afterwards."""
        lines = filter(str.strip, decode(self.path.read_bytes()).split("\n"))
        text = "".join(json.dumps(change(_decode(line))) + "\n" for line in lines)
        write_file(self.path, text, updating=True)


@dataclass
class Contents:
    """The plans and runs of a results file. `torn` says that a cut-off last line was left out."""

    plans: list[Header] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    torn: bool = False
    _plan_of: dict[str, Header] = field(default_factory=dict)

    def parse(self, line: object) -> None:
        """Add what one line of the file holds."""
        if isinstance(line, dict) and line.get("format") == "thermosat-history":
            self.runs += map(Run.from_line, history_runs(line))
        elif isinstance(line, dict) and line.get("type") == "plan":
            self.plans.append(plan := Header.from_line(line))
            self._plan_of |= {config.setup: plan for config in plan.configs}
        elif isinstance(line, dict) and line.get("type") in _RUN_TYPES:
            made_by = self._plan_of.get(
                str(line.get("setup")), self.plans[-1] if self.plans else None
            )
            self.runs.append(Run.from_line(upgraded_run(line, made_by)))
        else:
            raise InputError("type: this line is damaged; delete it, and bench will run it again")


class Store:
    """The runs at hand and their judge. Each new run is appended to the journal."""

    def __init__(self, contents: Contents, journal: Journal | None = None) -> None:
        self._journal = journal
        self.plans, self.runs, self.judge = contents.plans, list[Run](), Judge()
        self._by_key: defaultdict[str, list[int]] = defaultdict(list)
        for run in contents.runs:
            self._remember(run)
        self._as_written = list(self.runs)

    def _remember(self, run: Run) -> None:
        self._by_key[run.trial.key].append(len(self.runs))
        self.runs.append(run)
        self.judge.learn(run)

    def with_key(self, key: str) -> list[Run]:
        """Return the runs that have this key, with the latest first."""
        return [self.runs[place] for place in reversed(self._by_key.get(key, ()))]

    def add_plan(self, plan: Header) -> None:
        self.plans.append(plan)
        if self._journal:
            self._journal.append(plan.to_line())

    def add(self, run: Run) -> None:
        """Judge a new run by the evidence so far, and record it."""
        self._remember(run)
        self._as_written.append(self.judge.judged(run))
        if self._journal:
            self._journal.append(self._as_written[-1].to_line())

    def amend(self, key: str, change: Callable[[Run], Run]) -> None:
        """Replace the latest run with this key, to note the outcome of certifying its claim."""
        place = self._by_key[key][-1]
        self.runs[place] = change(self.runs[place])
        self.judge.learn(self.runs[place])

    def update_verdicts(self, judged: Callable[[Run], Run]) -> None:
        """Rewrite the verdicts in the file for other programs. Our own readers derive them."""
        pairs = [(old, judged(run)) for old, run in zip(self._as_written, self.runs)]
        if not self._journal or all(old == new for old, new in pairs):
            return
        remaining = iter(pairs)

        def updated(line: Line) -> Any:
            if "format" in line:  # A plan, or the runs of an old history.
                for _ in history_runs(line) if "commit" in line else ():
                    next(remaining)
                return line
            old, new = next(remaining)
            if old == new or (
                old.verdict.status == new.verdict.status and "invocation" not in line
            ):
                return line
            derived = "message", "certificate_reason", "confirmed"
            return {k: value for k, value in line.items() if k not in derived} | new.to_line()

        self._journal.rewrite(updated)
