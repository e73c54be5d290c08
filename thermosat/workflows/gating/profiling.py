"""`profile`: shows where one run spends its time, and what its formula consists of."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from thermosat.analysis.profiles import ProfiledFunction, compare_functions
from thermosat.measuring.plan import Sources, make_plan
from thermosat.measuring.records import Run
from thermosat.measuring.requests import Conditions, Request
from thermosat.measuring.scheduler import Scheduler
from thermosat.puzzle import Puzzle
from thermosat.solving.config import DEFAULT
from thermosat.solving.extensions import Configuration
from thermosat.support.errors import InputError, SolverError, WrongAnswerError
from thermosat.support.files import PathLike, protecting_inputs
from thermosat.support.limits import Failure
from thermosat.workflows.conformance.inspection import (
    Group,
    Inspection,
    LearnedClauses,
    inspect_run,
)
from thermosat.workflows.gating.attribution import (
    PROFILER_SLOWDOWN,
    profiler_clock,
    profiles,
    search_changes,
)
from thermosat.workflows.gating.sampling import Pair
from thermosat.workflows.sides import both_sides, running_subjects

MAX_LOGGED_CONFLICTS = 50_000  # The log of learned clauses ends here, which bounds its memory.


@dataclass(frozen=True)
class Profile:
    """The result of `profile`.

    Attributes:
        puzzle: The puzzle that was profiled.
        config: The configuration.
        status: The answer, which is `solved` or `unsolvable`.
        phases: The CPU seconds of each phase in a run without the profiler.
        counters: The solver's counters in that run.
        functions: The functions by their cost, or by its growth if a revision is compared.
        groups: The named parts of the formula, with their sizes. A strategy has none.
        learned: A summary of the clauses that the solver learned, or None.
        notes: Remarks, such as why `learned` is None.
        against: The commit that was compared, or None.
        changes: The old and new value of each size or counter that differs from that commit's.
    """

    puzzle: Puzzle
    config: str
    status: str
    phases: dict[str, float]
    counters: dict[str, float]
    functions: list[ProfiledFunction]
    groups: list[Group]
    learned: LearnedClauses | None
    notes: list[str]
    against: str | None = None
    changes: dict[str, tuple[int, int]] = field(default_factory=dict)


@protecting_inputs()
def profile(
    source: Sources,
    config: Configuration = DEFAULT,
    *,
    against: str | None = None,
    build: str | None = None,
    filter: str | None = None,
    format: str | None = None,
    timeout: float | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
) -> Profile:
    """Profile one configuration on one puzzle, and look inside its formula.

    Args:
        source: A puzzle, a file or a suite. Of several puzzles, the largest is taken.
        config: One configuration.
        against: A git revision to compare the working tree with, as `gate` takes it.
        build: A shell command to run in the copy of each revision, as `gate` takes it.
        filter: Which of the puzzles to choose from, as `bench` takes it.
        timeout: The seconds allowed for one run.

    Raises:
        InputError: If the source, the configuration or the revision is at fault.
        SolverError: If the run gives no answer, or a wrong one.
    """
    plan, notes = make_plan(source, [config], locals()), []
    entry = max(plan.entries, key=lambda entry: len(entry.puzzle.cells))
    if len(plan.entries) > 1:
        notes.append(
            f"this is the largest of {len(plan.entries)} puzzles; --filter chooses another"
        )
    conditions = Conditions(plan.settings, "cpu").with_settings(shuffle=False, certify=False)
    with Scheduler() as scheduler:
        if against is None:
            subjects = running_subjects(scheduler, plan)
        else:
            base, new = both_sides(scheduler, plan, against)
            if refusals := list(base.refused.values()):
                raise InputError(f"{base.revision.name} refuses it: {refusals[0].message}")
            subjects = [*base.subjects.values(), *new.subjects.values()]
        if len({subject.label for subject in subjects}) > 1:
            raise InputError("profile takes one configuration, and this is a sweep")
        runs = scheduler.run([[Request(subject, entry, conditions) for subject in subjects]])
        for run in runs:
            _require_answer(run)
        conditions = replace(conditions, profile=profiler_clock(runs))
        functions = profiles(scheduler, subjects, entry, conditions)
        head, run = subjects[-1], runs[-1]  # The working tree's come last.
        call = head.probe(inspect_run, entry.puzzle, MAX_LOGGED_CONFLICTS)
        # Logging the learned clauses slows a run, so it gets the same allowance as a profile.
        inside = scheduler.call(
            head, call, PROFILER_SLOWDOWN * plan.settings.timeout, plan.settings.memory
        )
    if isinstance(inside, Failure):
        inside = Inspection(groups=[], learned=None, unavailable=inside.message)
    if inside.unavailable:
        notes.append(f"no learned clauses are shown: {inside.unavailable}")
    if run.is_unconfirmed:
        notes.append("the answer is unconfirmed")
    return Profile(
        puzzle=entry.puzzle,
        config=head.label,
        status=run.verdict.status,
        phases=run.measurement.costs,
        counters=dict(run.measurement.counters),
        functions=functions[0] if against is None else compare_functions(*functions),
        groups=inside.groups,
        learned=inside.learned,
        notes=notes,
        against=subjects[0].revision.commit or None,
        changes={} if against is None else search_changes(Pair(*runs)),
    )


def _require_answer(run: Run) -> None:
    status, cause = run.verdict.status, run.verdict.message
    if status == "timeout":
        cause = "raise --timeout, or choose an easier puzzle with --filter"
    if not run.answered:
        error = WrongAnswerError if status == "wrong" else SolverError
        raise error(
            f"{run.config.label} gives no run to profile on {run.puzzle.name}: {status}: {cause}"
        )
