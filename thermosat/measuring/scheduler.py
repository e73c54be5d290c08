"""The one scheduler: it reuses recorded runs, measures the others, and has every claim tested."""

import pickle
import platform
import secrets
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache, cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from thermosat.measuring.certifying import certificate_path, gather_evidence, with_evidence
from thermosat.measuring.executor import LocalExecutor, Work
from thermosat.measuring.inputs import Inputs
from thermosat.measuring.records import Header, Measurement, PuzzleInfo, Run, Settings
from thermosat.measuring.requests import Conditions, Request, batch_of
from thermosat.measuring.revision import Description, Revision, Subject
from thermosat.measuring.runner import Batch, Job, Runner
from thermosat.measuring.store import Contents, Store, open_store, read_results
from thermosat.proofs.producer import CLAIMS
from thermosat.solving.engine import reference_for, reference_seconds
from thermosat.support import log
from thermosat.support.cleanup import remove_abandoned_folders
from thermosat.support.errors import InputError, plural
from thermosat.support.files import PathLike, check_outputs
from thermosat.support.limits import Call
from thermosat.support.lists import group_by

Measured = tuple[str, list[Measurement]]  # A batch's host, and its measurements.


class Scheduler(ExitStack):
    """Turns requests into judged runs, on this machine or on the Dask cluster at `address`.

    Args:
        out: The results file, if there is one.
        dry_run: Whether only to read that file.

    Attributes:
        copies: Holds the copies of revisions, which are removed once their workers have ended.
        local: The executor on this machine, whose `slots` say how many timed runs go at once.
        rerun: The resolved configurations whose recorded runs are not to be reused.
        certificates: The folder in which to keep certificates.
        on_run: Is called with each new run.
        header: The plan to write to the file before the first new run.
    """

    def __init__(
        self, out: PathLike | None = None, address: str | None = None, dry_run: bool = False
    ) -> None:
        super().__init__()
        remove_abandoned_folders()
        self.rerun: Collection[str] = ()
        self.certificates: PathLike | None = None
        self.on_run: Callable[[Run], object] = lambda run: None
        self.header: Header | None = None
        self.invocation = secrets.token_hex(4)
        self.out, self.address = out, address
        self._puzzles: dict[str, PuzzleInfo] = {}
        self._reference = cache(self._start_reference)
        if dry_run or out is None:
            self.store = Store(read_results(out) if out and Path(out).is_file() else Contents())
        else:
            check_outputs(out)
            self.store = self.enter_context(open_store(out))
        self.copies = self.enter_context(ExitStack())
        self.local = self.enter_context(closing(LocalExecutor()))
        self.push(self._update_verdicts)  # On exit, while the file is still locked.

    def subjects(self, revision: Revision, descriptions: Sequence[Description]) -> list[Subject]:
        """Start workers for these configurations of a revision, and find out what they load.

        Those that import the same code share a worker. The others stay apart, so that no library
        slows another's forks, and no file enters the identity of a run that does not use it.
        """
        groups = group_by(descriptions, lambda each: (each.imports, each.snapshot))
        jobs = {
            each.record.label: revision.job._replace(
                labels=tuple(member.record.label for member in group), snapshot=each.snapshot
            )
            for group in groups.values()
            for each in group
        }
        self.local.start(set(jobs.values()))
        subjects = []
        for each in descriptions:
            label = each.record.label
            code = revision.inputs.code(self.ready(jobs[label]), each.methods)
            record = replace(
                each.record, label=label + revision.tag, revision=revision.commit, code=code.digest
            )
            subjects.append(Subject(label, revision, each, record, jobs[label], code))
        return subjects

    def ready(self, job: Job) -> dict[str, Any]:
        """Return what a worker for this job reports once it has started."""
        return self.local.call(Work(job, Runner.ready))

    def call(self, subject: Subject, call: Call, seconds: float, memory: int | None = None) -> Any:
        """Return the value of a call that is no run, made in a subject's worker, or a `Failure`."""
        work = Work(subject.job, lambda runner: runner.worker.call(call, seconds, memory))
        return self.local.call(work).value

    def release(self, revision: Revision) -> None:
        """End the workers of a revision."""
        self.local.retire(lambda job: job.launch == revision.launch)

    def release_generations(self, but: int) -> None:
        """End the workers that were started for earlier rounds. Those of generation 0 stay."""
        self.local.retire(lambda job: job.generation not in (0, but))

    def recorded(self, request: Request) -> Run | None:
        """Return a recorded run that makes this request needless, with today's labels and verdict.

        A run that was killed from outside says nothing about its configuration, so it is none.
        """
        subject, settings = request.subject, request.conditions.settings
        for run in self.store.with_key(request.key):
            is_killed = run.measurement.killed and run.measurement.status == "error"
            is_unwanted = is_killed or subject.record.spec in self.rerun
            if is_unwanted and run.trial.invocation != self.invocation:
                continue
            if not subject.revision.inputs.are_unchanged(run.measurement.inputs):
                if run.config.revision == subject.record.revision:
                    # An older run may match again, but reports would go on showing this later one.
                    return None
            elif restated := run.under(settings):
                return self.judged(replace(restated, config=request.conditions.record(subject)))
        return None

    def judged(self, run: Run) -> Run:
        """Return the run with the verdict that today's notes and all runs so far give."""
        info = self._puzzles.get(run.puzzle.id, run.puzzle)
        return self.store.judge.judged(run if info == run.puzzle else replace(run, puzzle=info))

    def run(self, blocks: Sequence[Sequence[Request]]) -> list[Run]:
        """Return the judged run of each request, in order. A block stays on one host."""
        requests = [request for block in blocks for request in block]
        self._puzzles |= {request.entry.info.id: request.entry.info for request in requests}
        runs = self._measure(blocks)
        self._certify(requests, runs)
        self._ask_the_reference(requests, runs)
        return list(map(self.judged, runs))

    def _measure(self, blocks: Sequence[Sequence[Request]]) -> list[Run]:
        runs: dict[int, Run] = {}  # By the request's `id`, since equal ones may come twice.
        batches: dict[Work[Measured], list[Request]] = {}
        work_blocks = []
        for block in blocks:
            for request in block:
                if not request.conditions.profile and (run := self.recorded(request)):
                    log.debug(f"reused {_describe(run)}")
                    runs[id(request)] = run
            if missing := [request for request in block if id(request) not in runs]:
                its_batches = {self._work(batch): batch for batch in _batches(missing)}
                work_blocks.append(list(its_batches))
                batches |= its_batches
        if work_blocks and self.header:
            self.store.add_plan(self.header)
            self.header = None
        # All requests of one call have the same meter and role, so the first stands for them.
        measured = self._carry_out(work_blocks, blocks[0][0].conditions) if work_blocks else ()
        for work, (host, measurements) in measured:
            for request, measurement in zip(batches[work], measurements):
                run = runs[id(request)] = request.run(measurement, host, self.invocation)
                log.debug(f"ran {_describe(run)}")
                if not request.conditions.profile:
                    self.store.add(run)
                if run.trial.role == "run":
                    self.on_run(self.judged(run))
        return [runs[id(request)] for block in blocks for request in block]

    def _work(self, requests: Sequence[Request]) -> Work[Measured]:
        subject, conditions = requests[0].subject, requests[0].conditions
        if conditions.role == "start-up":
            return Work(subject.job, partial(_start_up, subject.command, conditions))
        # The subject's record has the digest of the code, which a Dask worker must match.
        expected = replace(subject.description, record=subject.record) if self.address else None
        return Work(subject.job, partial(_measure_batch, batch_of(requests), expected))

    def _carry_out(
        self, blocks: list[list[Work[Measured]]], conditions: Conditions
    ) -> Iterable[tuple[Work[Measured], Measured]]:
        if conditions.meter == "instructions":  # A count feels no load.
            return self.local.side_by_side(blocks)
        is_remote = self.address and conditions.role == "run"
        return (self._cluster if is_remote else self.local).run(blocks)

    @cached_property
    def _cluster(self) -> Any:
        from thermosat.measuring.cluster import DaskExecutor

        return self.enter_context(DaskExecutor(str(self.address)))

    def _start_reference(self, label: str) -> Subject:
        revision = Revision.running()
        return self.subjects(revision, revision.resolve([label]))[0]

    def _ask_the_reference(self, requests: Sequence[Request], runs: Sequence[Run]) -> None:
        """Have a built-in method solve each puzzle on which a claim has no evidence yet."""
        entries = {request.entry.info.id: request.entry for request in requests}
        doubted = [
            run
            for run in runs
            if run.trial.meter != "instructions" and self.judged(run).is_unconfirmed
        ]
        groups = group_by(doubted, lambda run: (run.puzzle.id, reference_for(run.config.encoding)))
        questions = []
        for (puzzle, label), claims in groups.items():
            is_about_uniqueness = any(run.measurement.claim == "unique" for run in claims)
            settings = Settings(
                task="unique" if is_about_uniqueness else "solve",
                timeout=reference_seconds(max(run.seconds for run in claims)),
            )
            conditions = Conditions(settings, role="reference")
            questions.append([Request(self._reference(label), entries[puzzle], conditions)])
        if count := sum(not self.recorded(question) for [question] in questions):
            log.debug(f"asking the reference solver about {plural(count, 'puzzle')}")
            self._measure(questions)

    def _certify(self, requests: Sequence[Request], runs: list[Run]) -> None:
        """Certify the claims for which that is asked, once for each puzzle, and amend the runs."""
        claims = [
            place
            for place, (request, run) in enumerate(zip(requests, runs))
            if request.conditions.settings.certify and run.measurement.claim
        ]
        works = {}
        for puzzle, places in group_by(claims, lambda place: runs[place].puzzle.id).items():
            request, path = requests[places[0]], certificate_path(self.certificates, puzzle)
            outcomes = {runs[place].measurement.certificate for place in places}
            # A claim has not been tried yet, or its certificate is to be kept and is not there.
            if None in outcomes or ("certified" in outcomes and path and not path.exists()):
                most = max(CLAIMS[str(runs[place].measurement.claim)] for place in places)
                settings = request.conditions.settings
                action = partial(gather_evidence, request.entry.puzzle, most, path, settings)
                # A worker for these two has loaded the solvers that a proof needs.
                works[Work(Job(labels=("native", "asp")), action)] = places
        for work, evidence in self.local.run([list(works)]):  # The files belong on this machine.
            for place in works[work]:
                runs[place] = with_evidence(runs[place], evidence)
                self.store.amend(runs[place].trial.key, partial(with_evidence, evidence=evidence))

    def _update_verdicts(self, error: object, *_details: object) -> None:
        if error is None:  # An interrupt cannot wait for this.
            self.store.update_verdicts(self.judged)


def _batches(requests: Sequence[Request]) -> Iterator[list[Request]]:
    """Give each run a process of its own, but for counts, which share a warm-up that is slow."""
    for _, group in groupby(requests, lambda request: (id(request.subject), request.conditions)):
        members = list(group)
        if members[0].subject.job.counts:
            yield members
        else:
            yield from ([request] for request in members)


def _describe(run: Run) -> str:
    what = f"{run.config.label} on {run.puzzle.name}, repeat {run.trial.repeat} ({run.trial.meter})"
    return f"{what}: {run.measurement.status} in {run.seconds:.4f} s"


def _measure_batch(batch: Batch, expected: Description | None, runner: Runner) -> Measured:
    """Measure a batch on the host that has the runner, if that has the `expected` code."""
    if expected and expected.record.code not in runner.verified:
        plugins = pickle.loads(expected.snapshot).all_plugins
        code = Inputs(Path.cwd(), plugins).code(runner.ready(), expected.methods)
        if code.digest != expected.record.code:
            raise InputError(f"a Dask worker has other code or libraries for {batch.label}")
        runner.verified.add(code.digest)
    return platform.node(), runner.measure(batch)


def _start_up(command: Sequence[str], conditions: Conditions, runner: Runner) -> Measured:
    return platform.node(), [runner.measure_start_up(command, conditions.meter)]
