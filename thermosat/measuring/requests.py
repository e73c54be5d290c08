"""The request for one run, its identity, and how a runner turns requests into runs."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from thermosat.measuring import environment
from thermosat.measuring.records import (
    ConfigRecord,
    Measurement,
    Meter,
    Role,
    Run,
    Settings,
    Trial,
    Verdict,
)
from thermosat.measuring.revision import Subject
from thermosat.measuring.runner import Batch
from thermosat.measuring.suites import Entry
from thermosat.puzzle.symmetries import original_cells, transformed
from thermosat.solving.engine import MAX_TIMEOUT
from thermosat.support.files import digest

_SEED_STRIDE = 1_000_003  # So that nearby seeds share no shuffle.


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
        return repr([*parts, self.symmetries, self.meter, environment.fingerprint(self.meter)])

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
        return self.repeat if self.conditions.symmetries else 0  # 0 leaves the puzzle as it is.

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
