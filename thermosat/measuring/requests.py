"""What is to be measured: a revision of the code, a subject in it, and the request for one run."""

import dataclasses
import pickle
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from thermosat import entry_point
from thermosat.measuring.identity import Code, Inputs, fingerprint
from thermosat.measuring.plan import Entry
from thermosat.measuring.records import (
    ConfigRecord,
    Measurement,
    Meter,
    Role,
    Run,
    Settings,
    T,
    Trial,
    Verdict,
    validated,
)
from thermosat.measuring.runner import Batch, Job, harness_call
from thermosat.puzzle.symmetries import original_cells, transformed
from thermosat.solving.config import configure
from thermosat.solving.engine import MAX_TIMEOUT
from thermosat.solving.extensions import Extensions, Plugin
from thermosat.solving.registry import registry_for
from thermosat.support.errors import InputError
from thermosat.support.files import PACKAGE, bundled, digest
from thermosat.support.limits import Call, Launch, Worker

_OWN_FOLDERS = PACKAGE, bundled("encodings")

_SEED_STRIDE = 1_000_003  # So that nearby seeds share no shuffle.


class Description(Struct, frozen=True):
    """What a revision says about one of its configurations before any run.

    Attributes:
        methods: Its own method, and the built-in ones that it is expected to call.
        imports: What its worker will import. Configurations that agree in this share a worker.
        snapshot: The plug-ins, of which that worker loads only those that it needs.
    """

    record: ConfigRecord
    solver_version: str = ""
    counts_conflicts: bool = False
    has_budgets: bool = False
    is_encoding: bool = True
    is_complete: bool = True
    methods: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    snapshot: bytes = b""


class Refusal(Struct, frozen=True):
    """Why a revision cannot run a configuration."""

    message: str
    missing_library: bool


class Described(Struct, frozen=True):
    """A revision's answer to a list of configurations. Release 0.3.0 gives no `configs`."""

    configs: list[Description] | None = None
    refused: dict[str, Refusal] = {}


@dataclass(eq=False)
class Revision:
    """The running thermosat with a user's plug-ins, or else a copy of a repository's files.

    Attributes:
        name: What messages call it.
        job: How to start a worker on it, with all its plug-ins and as yet no configuration.
        folders: Where the code lies that the profiler tells apart.
        commit: Its commit, or "" for the working tree.
        tag: What follows a configuration's label in its runs, such as `#main`.
    """

    name: str
    job: Job
    inputs: Inputs
    folders: list[Path]
    commit: str = ""
    tag: str = ""

    @classmethod
    def running(
        cls, plugins: Iterable[Plugin] = (), solvers: Mapping[str, str] | None = None
    ) -> "Revision":
        """Return the revision that this process runs, with a snapshot of these plug-ins."""
        extensions = Extensions.read(plugins, solvers)
        folders = [Path(plugin.folder) for plugin in extensions.plugins]
        return cls(
            name="the working tree",
            job=Job((), pickle.dumps(extensions), solvers=extensions.solvers),
            inputs=Inputs(Path.cwd(), extensions.plugins),
            folders=[*folders, *_OWN_FOLDERS],
        )

    @property
    def roots(self) -> list[Path]:
        """The folders that the names of profiled files are relative to."""
        return [folder.parent if folder in _OWN_FOLDERS else folder for folder in self.folders]

    @property
    def plugins(self) -> list[Plugin]:
        if self.job.snapshot:
            return list(pickle.loads(self.job.snapshot).plugins)
        return list(self.job.plugins)

    @property
    def launch(self) -> Launch | None:
        return self.job.launch

    def resolve(
        self, configs: Sequence[str], added: Collection[str] | None = None
    ) -> list[Description]:
        """Return what `describe` finds, or raise an `InputError` if anything is refused."""
        described = self.describe(configs, added)
        if described.configs is None:
            raise InputError(f"{self.name} has an older thermosat; run the command with that one")
        for refusal in described.refused.values():
            raise InputError(refusal.message)
        return described.configs

    def describe(self, configs: Sequence[str], added: Collection[str] | None = None) -> Described:
        """Resolve configurations or sweeps, as the entry point's `describe` does."""
        job = self.job.to_data() | {"configs": list(configs), "added": added}
        if self.launch is None:
            return validated(entry_point.describe(job), Described)
        with Worker(harness_call("describe", job), self.launch) as worker:
            return validated(worker.setup.value, Described)

    def installed_versions(self) -> dict[str, str]:
        """Return the version of each distribution that its Python has."""
        with Worker(harness_call("installed_versions"), self.launch) as worker:
            return dict(worker.setup.value)


class Subject(NamedTuple):
    """One configuration in one revision, ready to be measured.

    Attributes:
        label: The configuration as its revision knows it. That in `record` has the revision's tag.
        command: For the cost of starting up, the command to measure.
    """

    label: str
    revision: Revision
    description: Description
    record: ConfigRecord
    job: Job
    code: Code
    command: tuple[str, ...] = ()

    def probe(self, function: Callable[..., object], *arguments: object) -> Call:
        """Return a call that gives the function this `Config`, as its worker resolves it."""
        return Call(_with_config, [function, self.job.snapshot, self.label, *arguments])


def _with_config(function: Callable[..., T], snapshot: bytes, label: str, *arguments: object) -> T:
    return function(configure(label, registry_for(pickle.loads(snapshot))), *arguments)


@dataclass(frozen=True)
class Conditions:
    """All about a run but its subject, its puzzle and its repeat.

    Attributes:
        occasion: Any text, to keep apart runs that are otherwise the same. Times compare only if
            they were taken in turns, so a comparison must not reuse those of another.
        symmetries: Whether each repeat turns or mirrors the puzzle, as a shuffle for a method that
            has no formula.
        profile: What the profiler reads, if there is one. Such a run is never stored.
        capped: Whether the time limit is below the plan's.
        core: The core to run on, modulo the number of cores.
    """

    settings: Settings
    meter: Meter = "wall"
    role: Role = "run"
    occasion: str = ""
    symmetries: bool = False
    profile: str = ""
    capped: bool = False
    core: int | None = None

    @cached_property
    def identity(self) -> str:
        """Their part of a run's identity. The limits are not in it: see `Run.under`."""
        given = self.settings
        proof = (given.certify_timeout, given.drat_trim) if given.certify else None
        parts = [given.task, given.seed, given.shuffle, proof, self.role, self.occasion]
        return repr([*parts, self.symmetries, self.meter, fingerprint(self.meter)])

    def with_settings(self, **changes: Any) -> "Conditions":
        """Return these conditions with other values for some of the settings."""
        if "timeout" in changes:
            changes["timeout"] = min(MAX_TIMEOUT, changes["timeout"])
        return dataclasses.replace(self, settings=replace(self.settings, **changes))

    def record(self, subject: Subject) -> ConfigRecord:
        """Return what a run of this subject records about its configuration."""
        record = subject.record
        return replace(record, setup=digest(f"{record.code} {record.spec} {self.identity}"))


@dataclass(frozen=True)
class Request:
    """One subject on one puzzle in one repeat."""

    subject: Subject
    entry: Entry
    conditions: Conditions
    repeat: int = 0

    @cached_property
    def key(self) -> str:
        """The digest of the run's identity, apart from what it reads once it is under way."""
        return digest(
            f"{self.conditions.record(self.subject).setup} {self.entry.info.id} {self.repeat}"
        )

    @property
    def seed(self) -> int:
        """The repeat's own seed. Given as `--seed`, it makes that repeat the first."""
        return self.conditions.settings.seed + self.repeat * _SEED_STRIDE

    @property
    def symmetry(self) -> int:
        return self.repeat if self.conditions.symmetries else 0

    def capped_at(self, seconds: float) -> "Request":
        """Return the request under a time limit below its plan's."""
        conditions = dataclasses.replace(
            self.conditions.with_settings(timeout=seconds), capped=True
        )
        return dataclasses.replace(self, conditions=conditions)

    def run(self, observed: Measurement, host: str, invocation: str) -> Run:
        """Return the record of what a runner has measured for this request."""
        conditions, settings = self.conditions, self.conditions.settings
        cells = original_cells(self.entry.puzzle, self.symmetry, observed.cells)
        observed = replace(
            observed,
            cells="",
            filling=digest(cells) if cells else None,
            inputs=self.subject.revision.inputs.digests(observed.inputs),
        )
        trial = Trial(
            key=self.key,
            task=settings.task,
            timeout=settings.timeout,
            conflict_limit=settings.conflicts,
            memory_limit=settings.memory,
            repeat=self.repeat,
            seed=self.seed,
            host=host,
            capped=conditions.capped and observed.status == "timeout",
            shuffled=settings.shuffle,
            meter=conditions.meter,
            invocation=invocation,
            role=conditions.role,
        )
        verdict = Verdict(observed.status, observed.message)
        return Run(self.entry.info, conditions.record(self.subject), trial, observed, verdict)


def batch_of(requests: Sequence[Request]) -> Batch:
    """Return the batch for requests that share their subject and their conditions."""
    subject, conditions = requests[0].subject, requests[0].conditions
    folders = [f"{folder}/" for folder in subject.revision.folders]
    return Batch(
        label=subject.label,
        runs=[(transformed(r.entry.puzzle, r.symmetry), r.seed) for r in requests],
        settings=conditions.settings,
        meter=conditions.meter,
        watched=subject.code.watched,
        profile={"reading": conditions.profile, "folders": folders} if conditions.profile else None,
        core=conditions.core,
    )
