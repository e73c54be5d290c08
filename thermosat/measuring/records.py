"""The typed records of a results file. In the file, the parts of a run lie flat in one object."""

import math
from functools import lru_cache
from typing import Annotated, Any, Literal, TypedDict, TypeVar, cast

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from thermosat.puzzle import Puzzle
from thermosat.solving.engine import check_limits
from thermosat.solving.result import Status
from thermosat.support.errors import InputError, excerpt

FORMAT = "thermosat-results"
VERSION = 1
ANSWERED = ("solved", "unsolvable")

Line = dict[str, Any]
Count = Annotated[int, Meta(ge=0, le=2**62)]
Amount = Annotated[float, Meta(ge=0, le=1e15)]
Number = Annotated[int, Meta(ge=-(2**62), le=2**62)] | Annotated[float, Meta(ge=-1e18, le=1e18)]
Positive = Annotated[int, Meta(ge=1, le=10**6)]
Options = dict[str, bool | int | float | str]
Check = Literal["certified", "refuted", "not checked"]
Meter = Literal["wall", "cpu", "instructions"]
# A run that is ranked or compared, one by which the judge tests a claim, or the cost of starting.
Role = Literal["run", "reference", "start-up"]
Claim = Literal["unsolvable", "unique"]
T = TypeVar("T")


def validated(data: object, kind: type[T]) -> T:
    """Return the data converted to this type, or raise an `InputError` that names the field."""
    try:
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        # "Expected `int`, got `str` - at `$.rows`" becomes "rows: expected int, got str".
        cause, _, place = str(error).partition(" - at `$")
        cause = cause.replace("`", "").replace("Object missing required field", "it has no")
        raise InputError(
            f"{place.strip('.`')}: {cause[:1].lower()}{cause[1:]}".lstrip(": ")
        ) from None


def check_version(found: object, newest: int) -> None:
    """Raise an `InputError` unless a file has the format version that we read."""
    if found != newest:
        is_later = isinstance(found, int) and found > newest
        advice = f"this thermosat reads {newest}; upgrade thermosat" if is_later else "is damaged"
        raise InputError(f"the format version is {excerpt(found)} and {advice}")


def _setting(metavar: str, description: str) -> Meta:
    return Meta(description=description, extra={"metavar": metavar})


class Settings(Struct, frozen=True):
    """The task and the limits that all runs of a plan share.

    This is the one declaration of each setting. The flags of `bench`, the keys of a suite and the
    command that repeats a plan are all derived from it.
    """

    task: Annotated[str, _setting("solve|unique", "unique also times the proof of uniqueness")] = (
        "solve"
    )
    timeout: Annotated[float, _setting("S", "the time allowed for each run")] = 10.0
    memory: Annotated[int, _setting("MB", "the resident memory that a run may add")] = 4096
    repeats: Annotated[int, _setting("N", "runs of each configuration on each puzzle")] = 1
    seed: Annotated[int, _setting("N", "decides the order of runs, and the shuffles")] = 0
    shuffle: Annotated[bool, _setting("", "permute the formula in every repeat")] = False
    certify: Annotated[bool, _setting("", "prove each claim of unsolvable or unique")] = False
    certify_timeout: Annotated[float, _setting("S", "the time allowed for one proof")] = 60.0
    drat_trim: Annotated[str, _setting("PROGRAM", "check solvers' own proofs with this")] = ""
    conflicts: Annotated[int | None, _setting("N", "stop a run after this many conflicts")] = None

    def __post_init__(self) -> None:
        check_limits(self.timeout, self.memory)
        check_limits(self.certify_timeout, None)
        if self.task not in ("solve", "unique"):
            raise InputError(f"task is solve or unique, not {excerpt(self.task)}")
        if self.conflicts is not None and not 1 <= self.conflicts <= 10**15:
            raise InputError(f"conflicts is a number from 1 to 10^15, not {self.conflicts}")
        if self.repeats < 1:
            raise InputError(f"repeats is at least 1, not {self.repeats}")

    @property
    def limits(self) -> tuple[float, int | None, int | None]:
        return self.timeout, self.conflicts, self.memory

    @property
    def limit(self) -> int:
        """How many solutions the task looks for."""
        return 2 if self.task == "unique" else 1


class PuzzleInfo(Struct, frozen=True, kw_only=True):
    """What a run records about its puzzle. Only `id` is part of the run's identity."""

    name: str = field(name="puzzle")
    id: str = field(name="puzzle_id")
    family: str
    rows: Positive
    columns: Positive
    expect: Literal["unique", "multiple", "solvable", "unsolvable"] | None = None
    origin: str  # The file or suite to name in order to find it again.
    shape: str = ""
    kind: str = ""  # What the generator was asked for, apart from the numbers.
    parameters: dict[str, Number] = {}
    features: dict[str, Number] = {}  # Computed from the puzzle itself, such as its entropy.

    @classmethod
    def of(cls, puzzle: Puzzle, origin: str = "") -> "PuzzleInfo":
        """Describe a puzzle. Numbers in its notes, or under `parameters` there, are parameters."""
        nested = puzzle.notes.get("parameters")
        notes = {**puzzle.notes, **(nested if isinstance(nested, dict) else {})}
        numbers = {k: v for k, v in notes.items() if type(v) in (int, float) and abs(v) < 1e18}
        return cls(
            name=str(puzzle.name),
            id=puzzle.id,
            family=puzzle.family,
            rows=puzzle.height,
            columns=puzzle.width,
            expect=puzzle.notes.get("expect"),
            origin=origin,
            shape="winding" if "winding" in puzzle.family.split("-") else puzzle.shape,
            kind=str(notes.get("kind", "")),
            parameters=numbers,
        )

    @property
    def numbers(self) -> dict[str, float]:
        """All the numbers by which puzzles can be grouped or filtered."""
        rows, columns = self.rows, self.columns
        sizes = {"size": max(rows, columns), "rows": rows, "columns": columns}
        return {**self.features, **self.parameters, **sizes, "cells": rows * columns}


class ConfigRecord(Struct, frozen=True, kw_only=True):
    """What a run records about its configuration.

    `label` is its name in reports, and `spec` is the configuration fully resolved. `code` is a
    digest of what its worker has loaded. `setup` is a digest of the run's whole identity apart from
    the puzzle and the repeat. `revision` is a commit, or empty for the working tree.
    """

    label: str = field(name="config")
    spec: str
    encoding: str = ""
    options: Options = {}
    backend: str = ""
    backend_options: Options = {}
    portfolio: bool = False
    built_in: bool = False
    revision: str = ""
    code: str = ""
    setup: str = ""

    @property
    def cores(self) -> int:
        """How many cores a run uses. A method declares that through its option `cores`."""
        given = [options.get("cores") for options in (self.options, self.backend_options)]
        return max([1, *[cores for cores in given if isinstance(cores, int)]])

    @property
    def method_version(self) -> tuple[str, str]:
        """The method with its options, and its revision. It is the same on every solver."""
        return self.spec.partition("@")[0], self.revision

    @property
    def counters_repeat(self) -> bool:
        """Whether equal runs do equal work, which threads that race each other do not."""
        return self.cores == 1


class Trial(Struct, frozen=True, kw_only=True):
    """The circumstances of a run.

    `key` is the digest of the run's whole identity. A run is `capped` if it reached a time limit
    that `tune` had lowered. Runs with the same `invocation` were taken by one command, in turns.
    """

    key: str
    task: str
    timeout: Annotated[float, Meta(gt=0, le=1e12)]
    repeat: Count
    seed: int
    host: str
    capped: bool = False
    conflict_limit: Count | None = None
    memory_limit: Count | None = None
    shuffled: bool = False
    meter: Meter = "wall"
    invocation: str = ""
    role: Role = field(name="type", default="run")

    @property
    def limits(self) -> tuple[float, int | None, int | None]:
        return self.timeout, self.conflict_limit, self.memory_limit


class FunctionCost(Struct, frozen=True):
    """A profiled function's own cost in one phase and from one caller. It may have no `name`."""

    phase: str
    name: str
    caller: str
    cost: float
    calls: int
    file: str = ""
    line: int = 0


class Measurement(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What was observed in one run. A measure is `seconds`, or ends in `_seconds` or `_mb`."""

    status: Status = field(name="observed")
    message: str = ""
    traceback: str = ""
    measures: dict[str, Amount]
    size: dict[str, Count] = {}
    counters: dict[str, Number] = {}
    lowering: list[str] = []
    formula: str | None = None
    filling: str | None = None
    unique: bool | None = None
    certificate: Check | None = None  # Of the claim about the puzzle.
    certificate_reason: str = ""  # Why it was not checked, or what refuted it.
    proof: Check | None = None  # Of the solver's own proof about the formula.
    proof_reason: str = ""
    killed: bool = False  # A signal from outside ended the process.
    functions: list[FunctionCost] = []  # Only under the profiler.
    costs: dict[str, Amount] = {}  # By phase, in the unit of a meter other than wall time.
    cells: str = ""  # The solution as `x` and `.`, until the scheduler has made `filling` of it.
    inputs: dict[str, str] = {}  # The digest of each thing that it read once it was under way.
    notes: list[str] = []

    @property
    def answered(self) -> bool:
        return self.status in ANSWERED

    @property
    def claim(self) -> Claim | None:
        """What the run says that no check of a filling can confirm."""
        if self.status == "unsolvable":
            return "unsolvable"
        return "unique" if self.status == "solved" and self.unique else None

    @property
    def repeatable_counters(self) -> dict[str, Number]:
        """The counters without those that hold a time."""
        return {name: n for name, n in self.counters.items() if not name.endswith("_seconds")}


class Verdict(Struct, frozen=True):
    """A run's status in the light of all evidence. `confirmed` is None if it claims nothing."""

    status: Status
    message: str = ""
    confirmed: bool | None = None


class Run(Struct, frozen=True):
    """One configuration on one puzzle in one repeat."""

    puzzle: PuzzleInfo
    config: ConfigRecord
    trial: Trial
    measurement: Measurement
    verdict: Verdict  # Derived on every read; see `judge`.

    @property
    def answered(self) -> bool:
        return self.verdict.status in ANSWERED

    @property
    def seconds(self) -> float:
        return self.measurement.measures["seconds"]

    @property
    def slot(self) -> tuple[str, int]:
        """The puzzle and the repeat, by which runs of different configurations are paired."""
        return self.puzzle.id, self.trial.repeat

    @property
    def is_unconfirmed(self) -> bool:
        return self.verdict.confirmed is False

    def under(self, settings: Settings) -> "Run | None":
        """Return this run as one under other limits, or None if those could have changed it."""
        trial, observed = self.trial, self.measurement
        if not observed.answered:
            return self if trial.limits == settings.limits else None
        if (
            self.seconds > settings.timeout
            or observed.counters.get("conflicts", 0) > (settings.conflicts or math.inf)
            or observed.measures.get("memory_mb", 0) > settings.memory
        ):
            return None
        timeout, conflicts, memory = settings.limits
        trial = replace(trial, timeout=timeout, conflict_limit=conflicts, memory_limit=memory)
        return replace(self, trial=trial)

    def to_line(self) -> Line:
        measurement: Line = msgspec.to_builtins(self.measurement)
        line: Line = {"type": self.trial.role, "size": {}}
        for part in self.puzzle, self.config, self.trial, measurement.pop("measures"), measurement:
            line |= msgspec.to_builtins(part)
        line["status"] = self.verdict.status  # The run's own status is under `observed`.
        if self.verdict.message:
            line["message"] = self.verdict.message
        if self.verdict.confirmed is not None:
            line["confirmed"] = self.verdict.confirmed
        if "cpu_seconds" in line:  # A run that was not killed gets these keys even if empty.
            line = line | {
                "counters": self.measurement.counters,
                "formula": self.measurement.formula,
            }
        return line

    @classmethod
    def from_line(cls, line: Line) -> "Run":
        stated = validated(line, Verdict)
        measures = validated(line, _measures_type(tuple(line)))
        # Where the judge overruled the status, the line's message is the judge's and not the run's.
        message = stated.message if line.get("observed") == stated.status else ""
        measurement = validated(line | {"message": message, "measures": measures}, Measurement)
        return cls(
            validated(line, PuzzleInfo),
            validated(line, ConfigRecord),
            validated(line, Trial),
            measurement,
            stated,
        )


@lru_cache(maxsize=64)  # The lines of a file have only a few sets of keys.
def _measures_type(keys: tuple[str, ...]) -> type[Line]:
    """Return the type of the measures in a line with these keys, so that errors name the key."""
    names = ["seconds", *[key for key in keys if key.endswith(("_seconds", "_mb"))]]
    return cast(Any, TypedDict)("Measures", dict.fromkeys(names, Amount))  # type: ignore[no-any-return]


class GitState(Struct, frozen=True):
    """A git commit, and whether the tracked files were unchanged since it."""

    commit: str
    clean: bool


class Header(Struct, frozen=True, kw_only=True, tag_field="type", tag="plan"):
    """The line that an invocation writes before its runs."""

    format: str = FORMAT
    version: int = VERSION
    started: str = ""
    command: str
    settings: Settings
    jobs: int = 1
    shard: tuple[Positive, Positive]  # Such as (2, 3) for the second of three.
    scheduler: str | None = None
    plugins: list[str]
    functions: dict[str, str] = {}  # The source of each plug-in that was made from a function.
    solvers: dict[str, str]
    versions: dict[str, str]
    machine: dict[str, str | int]
    git: GitState | None = None
    against: str = ""  # The revision that ran beside the working tree.
    build: str = ""  # The command that built each revision.
    names: dict[str, str] = {}  # What reports call some configurations.
    folder: str = ""  # Where its relative paths start.
    racing: bool = False  # From `tune`, which never means to run all that it plans.
    certificates: str = ""  # The folder that `--certificates` named.
    configs: list[ConfigRecord]
    puzzles: list[str]
    unfiled: list[dict[str, Any]] = []  # The puzzles that came from no file, for a bundle.

    def to_line(self) -> Line:
        line: Line = msgspec.to_builtins(self)
        return line | {"shard": list(self.shard)}

    @classmethod
    def from_line(cls, line: Line) -> "Header":
        check_version(line.get("version"), VERSION)
        return validated(line, cls)
