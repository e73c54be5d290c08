"""The store of runs, which is a results file. A cache and a history are results files too."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

from thermosat.measuring.judge import Judge
from thermosat.measuring.migrations import history_runs, upgraded_run
from thermosat.measuring.records import Header, Line, Run
from thermosat.support.errors import InputError, located
from thermosat.support.files import PathLike, decode, display_name, read_bytes, write_file
from thermosat.support.lists import group_by

FORMATS = ("thermosat-results", "thermosat-history")
OPENINGS = ('{"type": "plan", "format": "thermosat-', '{"format": "thermosat-')  # Of a first line.

_RUN_TYPES = ("run", "reference", "start-up")
# The processes of a command that was killed keep its lock for a moment. Wait up to two seconds.
_LOCK_ATTEMPTS, _SECONDS_BETWEEN_ATTEMPTS = 40, 0.05


def read_results(path: PathLike) -> "Contents":
    """Return the contents of a results file, without locking it."""
    contents = Contents()
    with located(display_name(path)):
        lines = _numbered_lines(path)
        for number, line in lines:
            is_first, is_last = (number, line) == lines[0], (number, line) == lines[-1]
            try:
                value = _decode(line)
            except (ValueError, RecursionError):
                # A crash can cut the last line short, even if that is also the first.
                opens_as_ours = any(line.startswith(o) or o.startswith(line) for o in OPENINGS)
                if is_last and (opens_as_ours or not is_first):
                    return replace(contents, torn=True)
                value = None
            if is_first and not (isinstance(value, dict) and value.get("format") in FORMATS):
                raise InputError("this is not a thermosat results file")
            with located(f"line {number}"):
                contents.parse(value)
    return contents


def _numbered_lines(path: PathLike) -> list[tuple[int, str]]:
    data = read_bytes(path, is_limited=False)  # The file grows with a study.
    # A power cut can leave zeros where the last line was to be.
    text = decode(data.rstrip(b"\0") if data.startswith(b'{"') else data)
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def _decode(line: str) -> Any:
    return json.loads(line.rstrip().removesuffix(","))


@contextmanager
def open_store(path: PathLike) -> Iterator["Store"]:
    """Lock a results file for the block, and give the store that appends to it."""
    file = Path(path)
    if file.exists() and not file.is_file():
        raise InputError(f"{path}: a results file must be an ordinary file")
    file.parent.mkdir(parents=True, exist_ok=True)
    is_new = not file.exists()
    with _open_locked(path) as journal:
        try:
            # Here a dash is a file's name, and not the standard input.
            contents = read_results(file.absolute() if os.fspath(path) == "-" else path)
            _repair(journal, contents.torn)
        except InputError as error:
            raise InputError(f"{error}; it was left as it is") from None
        try:
            yield Store(contents, journal)
        finally:  # A command that was refused leaves no file behind.
            if is_new and not os.fstat(journal.fileno()).st_size:
                file.unlink(missing_ok=True)


def _open_locked(path: PathLike) -> BinaryIO:
    import fcntl

    for _ in range(_LOCK_ATTEMPTS):
        # It is opened anew each time, because a writer may replace or remove it as it ends.
        journal = Path(path).open("a+b", buffering=0)  # noqa: SIM115
        try:
            fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            journal.close()
            time.sleep(_SECONDS_BETWEEN_ATTEMPTS)
            continue
        except OSError:  # Some network file systems have no locks.
            pass
        return journal
    raise InputError(f"{path}: another process is writing to it")


def _repair(journal: BinaryIO, is_torn: bool) -> None:
    """Make the file end in a whole line, in the encoding that we append in."""
    data = Path(journal.name).read_bytes()
    if b"\0" in data[:4]:
        raise InputError(f"{journal.name}: it was saved as UTF-16; save it as UTF-8 to add to it")
    whole = data.rstrip(b"\0")
    if is_torn:
        whole = whole[: whole.rstrip().rfind(b"\n") + 1]
    if len(whole) < len(data):
        journal.truncate(len(whole))
    if whole and not whole.endswith(b"\n"):
        journal.write(b"\n")


@dataclass
class Contents:
    """The plans and runs of a results file. `torn` says that a cut-off last line was left out."""

    plans: list[Header] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    torn: bool = False
    _plan_of: dict[str, Header] = field(default_factory=dict)  # By a configuration's setup.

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
    """The runs at hand and their judge. Each new run is appended to the `journal`, if any."""

    def __init__(self, contents: Contents, journal: BinaryIO | None = None) -> None:
        self._journal = journal
        self.plans, self.runs, self.judge = contents.plans, contents.runs, Judge(contents.runs)
        # For each key, the places in `runs` of the runs that have it.
        self._by_key = group_by(range(len(self.runs)), lambda place: self.runs[place].trial.key)
        self._as_written = list(self.runs)  # Each with the verdict that stands in the file.

    def with_key(self, key: str) -> list[Run]:
        """Return the runs that have this key, with the latest first."""
        return [self.runs[place] for place in reversed(self._by_key.get(key, ()))]

    def add_plan(self, plan: Header) -> None:
        self.plans.append(plan)
        self._append(plan)

    def add(self, run: Run) -> None:
        """Judge a new run by the evidence so far, and record it."""
        self._by_key.setdefault(run.trial.key, []).append(len(self.runs))
        self.runs.append(run)
        self.judge.learn(run)
        self._as_written.append(self.judge.judged(run))
        self._append(self._as_written[-1])

    def _append(self, record: Header | Run) -> None:
        """Write one line through to the operating system."""
        if self._journal:
            data = json.dumps(record.to_line()).encode() + b"\n"
            try:
                while data:  # An unbuffered write may take only a part.
                    data = data[self._journal.write(data) :]
            except OSError as error:
                raise OSError(error.errno, error.strerror, self._journal.name) from None

    def amend(self, key: str, change: Callable[[Run], Run]) -> None:
        """Replace the latest run with this key, to note the outcome of certifying its claim."""
        place = self._by_key[key][-1]
        self.runs[place] = change(self.runs[place])
        self.judge.learn(self.runs[place])

    def update_verdicts(self, judged: Callable[[Run], Run]) -> None:
        """Rewrite the verdicts in the file for other programs. Our own readers derive them.

        Nothing can be appended afterwards.
        """
        pairs = [(old, judged(run)) for old, run in zip(self._as_written, self.runs)]
        if not self._journal or all(old == new for old, new in pairs):
            return
        remaining = iter(pairs)  # They are in the order of the file, and are used up line by line.

        def updated(line: Line) -> Any:
            if "format" in line:  # A plan, or a line of an old history. Both stay as they are.
                for _ in history_runs(line) if "commit" in line else ():  # Skip the history's runs.
                    next(remaining)
                return line
            old, new = next(remaining)
            # An earlier release's line has no `invocation`. It is rewritten only for a new status.
            if old == new or (
                old.verdict.status == new.verdict.status and "invocation" not in line
            ):
                return line
            derived = "message", "certificate_reason", "confirmed"
            return {k: value for k, value in line.items() if k not in derived} | new.to_line()

        path = Path(self._journal.name).absolute()
        lines = [json.dumps(updated(_decode(line))) + "\n" for _, line in _numbered_lines(path)]
        write_file(self._journal.name, "".join(lines), updating=True)
