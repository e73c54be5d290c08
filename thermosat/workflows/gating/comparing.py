"""Compares two revisions. `gate` does so once, and `history` at every commit of a range."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from thermosat.analysis.comparison import count_changes
from thermosat.analysis.costs import lost_answer, starts_programs
from thermosat.analysis.ratios import ALPHA
from thermosat.analysis.rule import CPU_TIME, INSTRUCTIONS, Measure, check_threshold
from thermosat.measuring.plan import Plan
from thermosat.measuring.records import Run
from thermosat.measuring.requests import Conditions, Request
from thermosat.measuring.revision import Subject
from thermosat.measuring.runner import HANG_SECONDS, harness_call
from thermosat.measuring.scheduler import Scheduler
from thermosat.rendering.findings import START_UP, Finding, answers_finding, from_to
from thermosat.rendering.tables import listing
from thermosat.support import log
from thermosat.support.errors import InputError, plural, unknown
from thermosat.support.limits import Failure, StartError
from thermosat.workflows.gating.costs import Thresholds, cost_findings
from thermosat.workflows.gating.sampling import Pair, Sampler
from thermosat.workflows.gating.start_up import start_up_finding
from thermosat.workflows.gating.waivers import Waiver
from thermosat.workflows.sides import Side

MEASURES = ("auto", "instructions", "time")


@dataclass(frozen=True)
class Policy:
    """How a comparison measures and judges. The thresholds are in percent.

    Attributes:
        measure: One of `MEASURES`.
        checks: Whether the cases of `check` are run on each configuration that has changed.
    """

    threshold: float
    measure: str = "auto"
    warn_threshold: float | None = None
    waivers: Sequence[Waiver] = ()
    checks: bool = False
    progress: Callable[[str], None] = lambda message: None

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        if not 0 <= (self.warn_threshold or 0) <= self.threshold:
            raise InputError(
                f"--warn-threshold is from 0 to the threshold, not {self.warn_threshold:g}"
            )
        if self.measure not in MEASURES:
            raise unknown("measure", self.measure, MEASURES)
        if self.measure == "instructions" and not shutil.which("valgrind"):
            raise InputError("--measure instructions needs valgrind, which was not found")

    def thresholds(self, subject: str) -> Thresholds:
        """Return the thresholds of a configuration or of start-up, which a waiver can raise."""
        warn_at = self.threshold if self.warn_threshold is None else self.warn_threshold
        covering = [w for w in self.waivers if w.covers(subject) and w.percent > self.threshold]
        waiver = max(covering, key=lambda each: each.percent, default=None)
        return Thresholds(warn_at, waiver.percent if waiver else self.threshold, waiver)


def check_fault(scheduler: Scheduler, subject: Subject) -> str:
    """Return what the `check` of a subject's own revision finds wrong with it, if anything."""
    log.debug(f"checking {subject.record.label}")
    keywords: dict[str, object] = {
        "plugins": subject.revision.plugins,
        "solvers": dict(subject.job.solvers),
    }
    if subject.description.snapshot:  # Release 0.3.0 has neither a snapshot nor this keyword.
        keywords["correctness_only"] = True
    call = harness_call("first_fault", subject.label, keywords)
    outcome = scheduler.call(subject, call, HANG_SECONDS)
    return outcome.message if isinstance(outcome, Failure) else str(outcome)


def check_findings(scheduler: Scheduler, subject: Subject) -> list[Finding]:
    """Return a failure if the correctness cases of `check` find a fault."""
    fault = check_fault(scheduler, subject)
    message = f"check finds a fault: {fault}"
    return [Finding("answers", subject.label, "fail", message, change="wrong")] if fault else []


@dataclass
class RevisionComparison:
    """The comparison of a head revision with a base.

    Timed rounds are reused only from a comparison with the same `occasion`.
    """

    scheduler: Scheduler
    plan: Plan
    base: Side
    head: Side
    policy: Policy
    occasion: str
    # By label, one run of each side on each puzzle. They are judged before any cost is compared.
    _first: dict[str, list[Pair]] = field(default_factory=dict)
    _changed: list[str] = field(default_factory=list)  # The labels whose code or inputs differ.

    def __post_init__(self) -> None:
        # The limit is doubled, so that an answer that came close to it is not lost by chance.
        self._conditions = Conditions(self.plan.settings, "cpu").with_settings(
            timeout=2 * self.plan.settings.timeout, shuffle=False, certify=False
        )
        # Any number picks a core. Both sides share it, but two gates on one machine should not.
        self._core = Random().randrange(10**6)

    def findings(self, labels: Sequence[str]) -> list[Finding]:
        """Measure both sides as far as needed, and return what was found."""
        runs = {
            label: [self._first_runs(side, label) for side in (self.base, self.head)]
            for label in labels
        }
        for label, (old, new) in runs.items():
            self._first[label] = [Pair(*map(self.scheduler.judged, pair)) for pair in zip(old, new)]
            if not old or not all(map(_is_the_same_run, old, new)):
                self._changed.append(label)
        found = [f for label, (_, new) in runs.items() for f in self._findings_on(label, new)]
        return found + list(self._start_up())

    @property
    def runs_its_own_files(self) -> bool:
        """Whether anything that the head has run comes from the repository."""
        inputs = [name for subject in self.head.subjects.values() for name in subject.code.digests]
        runs = [pair.head for pairs in self._first.values() for pair in pairs]
        inputs += [name for run in runs for name in run.measurement.inputs]
        return any(name.startswith("./") for name in inputs)  # So `Inputs` names a copy's files.

    def _first_runs(self, side: Side, label: str) -> list[Run]:
        if (subject := side.subjects.get(label)) is None:
            return []
        return self.scheduler.run(
            [[Request(subject, e, self._conditions) for e in self.plan.entries]]
        )

    def _findings_on(self, label: str, runs: Sequence[Run]) -> list[Finding]:
        if label not in self.head.subjects:
            reason = self.head.refused[label].message if label in self.head.refused else None
            message = f"{self.head.revision.name} refuses it: {reason}"
            return [Finding("time", label, "fail", message)] if label in self.base.subjects else []
        subject = self.head.subjects[label]
        answers = answers_finding(label, list(map(self.scheduler.judged, runs)))
        if answers.result == "fail":
            return [answers]
        needs_check = self.policy.checks and label in self._changed
        if needs_check and (failures := check_findings(self.scheduler, subject)):
            return failures
        if label not in self.base.subjects:
            message = f"added: {self.base.revision.name} does not have it, so it is not compared"
            return [answers, Finding("time", label, "warning", message)]
        costs = list(self._against_the_base(label))
        if self.policy.checks and any(f.result == "fail" and f.ratio for f in costs):
            costs = self._unless_the_base_is_faulty(label, costs)
        if answers.change == "inconclusive":  # An unconfirmed claim must not earn a "faster".
            costs = [
                replace(f, change="no slower", message=f.message.replace("faster", "no slower", 1))
                if f.change == "faster"
                else f
                for f in costs
            ]
        return [answers, *self._never_same_if_shared(label, costs)]

    def _unless_the_base_is_faulty(self, label: str, costs: list[Finding]) -> list[Finding]:
        """Return the findings, or a pass if the base did other work and `check` finds it faulty."""
        is_alike = all(pair.has_formula and not pair.search_differs for pair in self._first[label])
        fault = "" if is_alike else check_fault(self.scheduler, self.base.subjects[label])
        return (
            [_repair(label, f"a fault that check finds in the base ({fault})")] if fault else costs
        )

    def _against_the_base(self, label: str) -> Iterator[Finding]:
        pairs = self._first[label]
        if wrong := sum(pair.base.verdict.status == "wrong" for pair in pairs):
            yield _repair(label, f"wrong answers on {plural(wrong, 'puzzle')}")
            return
        if lost := [pair for pair in pairs if lost_answer(*pair)]:
            old, new = lost[0]
            place = new.puzzle
            message = f"a new {new.verdict.status} on {place.name}, which took {old.seconds:.3g} s"
            yield Finding("time", label, "fail", message, family=place.family, puzzle=place.name)
        if gained := [new.puzzle.name for old, new in pairs if new.answered and not old.answered]:
            yield Finding(
                "time", label, "pass", f"it now answers {listing(gained)}", change="fixed"
            )
        if left := [p for p in pairs if not p.head.answered and not lost_answer(*p)]:
            message = (
                f"not compared: it does not answer {listing([p.head.puzzle.name for p in left])}"
            )
            is_undecided = any(pair.base.answered for pair in left)
            yield Finding(
                "time", label, "warning", message, change="inconclusive" if is_undecided else None
            )
        answered = [n for n, pair in enumerate(pairs) if pair.base.answered and pair.head.answered]
        if answered and label not in self._changed:
            message = "unchanged: it runs the same code on both sides"
            yield Finding("time", label, "pass", message, ratio=1.0, total=1.0, change="unchanged")
        elif answered:
            self.policy.progress(f"comparing {label}")
            yield from self._costs(label, answered)

    def _costs(self, label: str, answered: Sequence[int]) -> Iterator[Finding]:
        base, head = self.base.subjects[label], self.head.subjects[label]
        first, thresholds = [self._first[label][n] for n in answered], self.policy.thresholds(label)
        sampler = Sampler(
            scheduler=self.scheduler,
            base=base,
            head=head,
            entries=[self.plan.entries[n] for n in answered],
            first=first,
            conditions=self._timed_conditions(head.record.cores),
            alpha=ALPHA / len(self.head.subjects),  # Bonferroni's correction.
            counting=(self._counting(base, self.base), self._counting(head, self.head)),
        )
        measure: Measure = INSTRUCTIONS  # CPU time is the fallback, if there is an obstacle.
        if not (obstacle := self._obstacle_to_counting(first)):
            try:
                taken = sampler.sample(measure, thresholds.fail_at)
                runs = [run for pairs in taken for pair in pairs for run in pair]
                obstacle = next(
                    (r.measurement.message for r in runs if not r.measurement.answered), ""
                )
            except StartError as error:
                obstacle = str(error)
        if obstacle:
            if self.policy.measure == "instructions":
                raise InputError(f"the instructions of {label} cannot be counted: {obstacle}")
            if self.policy.measure == "auto":
                yield Finding("time", label, "notice", f"compared on CPU time, since {obstacle}")
            measure = CPU_TIME
            taken = sampler.sample(measure, thresholds.fail_at)
        # The further rounds are shuffled, which can show faults that the first runs did not.
        later = answers_finding(label, [pair.head for pairs in taken for pair in pairs])
        if later.result == "fail":
            yield later
        elif any(
            pair.base.verdict.status in ("wrong", "error") for pairs in taken for pair in pairs
        ):
            yield _repair(label, "faults that show when the base is shuffled")
        else:
            findings = cost_findings(sampler, measure, taken, thresholds)
            yield from (_with_other_solver(f, base, head) for f in findings)
        if sizes := count_changes(
            (p.base.measurement.size, p.head.measurement.size) for p in first
        ):
            yield Finding("work", label, "notice", f"the formulas have changed: {from_to(sizes)}")

    def _timed_conditions(self, cores: int) -> Conditions:
        core = self._core if cores == 1 else None
        return replace(self._conditions, occasion=self.occasion, core=core)

    def _obstacle_to_counting(self, first: Sequence[Pair]) -> str:
        if self.policy.measure == "time":
            return "that was asked for"
        if not shutil.which("valgrind"):
            return "valgrind is not installed"
        if any(starts_programs(run) for pair in first for run in pair):
            return "it starts another program"
        repeat = all(run.config.counters_repeat for pair in first for run in pair)
        return "" if repeat else "counts do not repeat on several cores"

    def _counting(self, subject: Subject, side: Side) -> Subject:
        """Return the subject in a worker that all changed ones share, as valgrind starts slowly."""
        labels = tuple(label for label in self._changed if label in side.subjects)
        return subject._replace(job=side.revision.job._replace(labels=labels, counts=True))

    def _never_same_if_shared(self, label: str, costs: list[Finding]) -> list[Finding]:
        """Return the findings, with a warning in place of "same" if both sides ran one file.

        A change to a file that lies outside both copies cannot show in the comparison.
        """
        shared = []
        for number, side in enumerate([self.base, self.head]):
            late = {name for pair in self._first[label] for name in pair[number].measurement.inputs}
            shared += side.revision.shared_files([*side.subjects[label].code.digests, *late])
        if not shared:
            return costs
        message = (
            f"not compared: both sides ran {listing(sorted(set(shared)))}, which no revision "
            "holds; if it is built from the repository, give that command as --build"
        )
        kept = [f for f in costs if f.change not in ("same", "no slower", "unchanged")]
        return [*kept, Finding("time", label, "warning", message, change="inconclusive")]

    def _start_up(self) -> Iterator[Finding]:
        labels = [k for k, pairs in self._first.items() if any(p.head.answered for p in pairs)]
        if labels:  # One configuration stands for all, and preferably one that has changed.
            label = next((label for label in labels if label in self._changed), labels[0])
            base, head = self.base.subjects[label], self.head.subjects[label]
            counting = None
            if self.policy.measure != "time" and shutil.which("valgrind"):
                counting = self._counting(base, self.base), self._counting(head, self.head)
            conditions, thresholds = (
                self._timed_conditions(cores=1),
                self.policy.thresholds(START_UP),
            )
            is_changed = label in self._changed
            yield from start_up_finding(
                self.scheduler, (base, head), counting, is_changed, conditions, thresholds
            )


def _is_the_same_run(old: Run, new: Run) -> bool:
    return (old.trial.key, old.measurement.inputs) == (new.trial.key, new.measurement.inputs)


def _repair(label: str, what: str) -> Finding:
    message = f"it fixes {what}; a wrong run has no cost, so none is compared"
    return Finding("time", label, "pass", message, change="fixed")


def _with_other_solver(finding: Finding, base: Subject, head: Subject) -> Finding:
    """Lead with a change of solver, which explains a cost better than any profile."""
    if finding.is_detail or base.record.backend == head.record.backend:
        return finding
    lead = f"its solver changed from {base.record.backend} to {head.record.backend}"
    return replace(finding, message=f"{lead}; {finding.message}")
