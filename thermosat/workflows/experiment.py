"""What `bench` and `tune` share: a plan whose configurations are ready, with its scheduler."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from msgspec.structs import replace

import thermosat
from thermosat.measuring.checkout import Checkout
from thermosat.measuring.commands import command_line
from thermosat.measuring.environment import PYTHON, commit, machine
from thermosat.measuring.inputs import Inputs, library_version
from thermosat.measuring.plan import Plan
from thermosat.measuring.records import ConfigRecord, Header
from thermosat.measuring.repository import source_of
from thermosat.measuring.requests import Conditions, Request
from thermosat.measuring.revision import Description, Revision, Subject
from thermosat.measuring.scheduler import Scheduler
from thermosat.measuring.suites import Entry
from thermosat.puzzle.logic.features import puzzle_features
from thermosat.solving.config import usable_cores
from thermosat.solving.extensions import PluginFiles
from thermosat.support import log
from thermosat.support.errors import InputError, plural
from thermosat.support.files import PACKAGE, PathLike, digest
from thermosat.workflows.sides import matching_side, planned


class Experiment:
    """The subjects of a plan in the working tree, and in the revision `against` if there is one.

    Making one starts the workers, and runs nothing.
    """

    def __init__(
        self, plan: Plan, scheduler: Scheduler, jobs: int, against: str | None = None
    ) -> None:
        if jobs < 1:
            raise InputError(f"jobs is at least 1, not {jobs}")
        if against is not None and scheduler.address:
            raise InputError(
                "--against measures a copy on this machine, so it cannot use a cluster"
            )
        self.plan, self.scheduler, self.against = plan, scheduler, against
        self.notes: list[str] = []
        for note in plan.notes:
            self.note(note)
        self.revision = Revision.running(plan.plugins, plan.solvers)
        descriptions = planned(self.revision, plan)
        self.jobs = jobs if scheduler.address else self._jobs_that_fit(jobs, descriptions)
        scheduler.local.slots = 1 if scheduler.address else self.jobs
        self.subjects = scheduler.subjects(self.revision, descriptions)
        # By the label. They differ only if a revision is measured too.
        self._conditions = defaultdict[str, Conditions](lambda: Conditions(plan.settings))
        if against is not None:
            self._add_revision(against)
        stored = self.scheduler.store.runs
        self._features = {r.puzzle.id: r.puzzle.features for r in stored if r.puzzle.features}

    def note(self, text: str) -> None:
        """Tell the user something now, and keep it for the results."""
        self.notes.append(text)
        log.info(text)

    def add(self, configs: Sequence[str]) -> list[Subject]:
        """Add further configurations of the working tree, and return those that are new."""
        plan = dataclasses.replace(self.plan, configs=list(configs), adds_plugins=False)
        known = {subject.record.spec for subject in self.subjects}
        new = [d for d in planned(self.revision, plan) if d.record.spec not in known]
        subjects = self.scheduler.subjects(self.revision, new)
        self.subjects += subjects
        return subjects

    def _add_revision(self, name: str) -> None:
        checkout = Checkout(self.scheduler.copies, self.plan, *source_of(name))
        checkout.tag = f"#{Path(name).name}"
        side = matching_side(self.scheduler, checkout, self.subjects)
        for label, refusal in side.refused.items():
            self.note(f"{label} is not run at {name}: {refusal.message}")
        for subject in side.subjects.values():
            for file in checkout.shared_files(subject.code.digests):
                self.note(
                    f"warning: {subject.record.label} runs today's {file}, which no revision holds"
                )
        self.subjects += side.subjects.values()
        # The `occasion` is part of a run's identity. So a run is reused only for its own revision,
        # and only if it was measured beside the same code. A subject's `label` is the same in all
        # revisions, whereas that of its `record` has the revision's tag.
        for subject in self.subjects:
            versions = sorted({s.record.code for s in self.subjects if s.label == subject.label})
            occasion = digest(f"{subject.record.revision} {versions}")
            self._conditions[subject.record.label] = Conditions(
                self.plan.settings, occasion=occasion
            )

    def _jobs_that_fit(self, jobs: int, descriptions: Sequence[Description]) -> int:
        """Return how many runs to do at a time, so that parallel solvers get all their cores."""
        widest = max((each.record for each in descriptions), key=lambda record: record.cores)
        needed, available = widest.cores, usable_cores()
        cores = plural(available, "core")
        if needed > available:
            raise InputError(f"{widest.label} needs {needed} cores, and this process has {cores}")
        if needed > 1 and jobs * needed > available:
            jobs = available // needed
            self.note(f"running {plural(jobs, 'job')}: {widest.label} needs {needed} of {cores}")
        elif jobs > available:
            self.note(f"warning: {jobs} jobs on {cores} will distort the times")
        return jobs

    def request(self, subject: Subject, entry: Entry, repeat: int) -> Request:
        """Return the request for one run. A puzzle's features are computed once, before any run."""
        if entry.info.id not in self._features:
            self._features[entry.info.id] = puzzle_features(entry.puzzle)
        entry = entry._replace(info=replace(entry.info, features=self._features[entry.info.id]))
        return Request(subject, entry, self._conditions[subject.record.label], repeat)

    def header(self) -> Header:
        """Return the line that describes this invocation in a results file."""
        records = [
            self._conditions[subject.record.label].record(subject) for subject in self.subjects
        ]
        header = plan_header(self.plan, records, self.against, self.scheduler.out)
        # Reversed, so that the working tree's version of a solver overwrites a revision's.
        versions = {s.record.backend: s.description.solver_version for s in reversed(self.subjects)}
        for name in {name for subject in self.subjects for name in subject.code.digests}:
            for release in library_version(name).split():
                library, _, number = release.partition("==")
                versions[library.replace("_", "-")] = number
        versions = header.versions | dict(sorted(versions.items()))
        return replace(header, jobs=self.jobs, scheduler=self.scheduler.address, versions=versions)


@cache
def _source_digest() -> str:
    return Inputs(PACKAGE).folder_digest(PACKAGE)


def plan_header(
    plan: Plan,
    records: Sequence[ConfigRecord] = (),
    against: str | None = None,
    out: PathLike | None = None,
) -> Header:
    """Return the line that describes a plan. For a cache or a history, `records` is empty."""
    paths = [os.fspath(plugin) for plugin in plan.plugins if not isinstance(plugin, PluginFiles)]
    functions = [plugin for plugin in plan.plugins if isinstance(plugin, PluginFiles)]
    specs = [record.spec for record in records if not record.revision]
    return Header(
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        command=command_line(
            plan.named_sources, specs, plan.settings, paths, plan.solvers, plan.filter, against
        ),
        settings=plan.settings,
        shard=(1, 1),
        plugins=paths,
        functions={plugin.entry: dict(plugin.files)[plugin.entry].decode() for plugin in functions},
        solvers=plan.solvers,
        versions={
            "thermosat": thermosat.__version__,
            "thermosat source": _source_digest(),
            "python": PYTHON,
        },
        machine=machine(),
        git=commit([Path.cwd(), *[Path(path).parent for path in paths]], out),
        against=against or "",
        build=plan.build,
        names=plan.names,
        folder=str(Path.cwd()),
        configs=list(records),
        puzzles=[entry.info.id for entry in plan.entries],
        unfiled=[e.puzzle.to_data() for e in plan.entries if e.info.origin in ("", "-")],
    )
