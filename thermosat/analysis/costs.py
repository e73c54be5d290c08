"""The cost of a run in each measure, under the one rule for runs that did not finish.

A run that was stopped at a limit has a censored cost: the PAR-2 penalty of that limit. A run that
crashed, gave a wrong answer or did not record the measure has no cost.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from thermosat.measuring.records import ConfigRecord, Run
from thermosat.support.errors import InputError, unknown

MIN_SECONDS = 1e-6  # A ratio needs a cost above zero. This is about the clock's resolution.
PAR_FACTOR = 2  # The penalty of the SAT Competition's PAR-2 score, as a multiple of the limit.
HEADROOM = 2  # A run that needed only 1/HEADROOM of its limit does not reach it by bad luck.


class Cost(NamedTuple):
    """The cost of one run. It is `censored` if the run was stopped at a limit."""

    value: float
    censored: bool = False


def par2_penalty(limit: float) -> Cost:
    """Return the PAR-2 cost of a run that was stopped at this limit."""
    return Cost(PAR_FACTOR * limit, censored=True)


class Metric(NamedTuple):
    """A measure by which runs can be ranked.

    Attributes:
        noun: What tables and sentences call it.
        kind: A `time` drifts with the machine. A `counter` is a solver's own, and compares only
            within that solver. A `count` does neither.
        cost: Gives a run's cost, or None if that is not known.
    """

    noun: str
    kind: Literal["time", "counter", "count"]
    cost: Callable[[Run], Cost | None]

    @property
    def axis_label(self) -> str:
        return f"{self.noun} + 1" if self.kind == "counter" else self.noun


def _time(names: Sequence[str], run: Run) -> Cost | None:
    if run.verdict.status in ("timeout", "memout"):
        return par2_penalty(run.trial.timeout)
    measures = run.measurement.measures
    times = [measures[name] for name in names if name in measures]
    return Cost(max(MIN_SECONDS, sum(times))) if run.answered and times else None


def _counter(name: str, run: Run) -> Cost | None:
    """Return a counter plus one, so that a count of zero still has a ratio.

    A run that the conflict limit stopped costs twice what it had reached. The count of one that was
    stopped by the clock or by the memory limit is not known.
    """
    # A run that presolve finished has built no formula, so its counters are zero.
    count = run.measurement.counters.get(name, None if run.measurement.formula else 0)
    if reached_conflict_limit(run):
        reached = run.trial.conflict_limit if name == "conflicts" else count
        return par2_penalty(reached) if reached else None
    return Cost(1.0 + max(0, count)) if run.answered and count is not None else None


def _instructions(run: Run) -> Cost | None:
    is_counted = run.answered and run.trial.meter == "instructions"
    return Cost(max(1, sum(run.measurement.costs.values()))) if is_counted else None


# The values of `--rank-by`. An entry here is all that a new measure needs.
METRICS = {
    "total": Metric("total time", "time", partial(_time, ["seconds"])),
    "solve": Metric("solving time", "time", partial(_time, ["solve_seconds", "presolve_seconds"])),
    "cpu": Metric("CPU time", "time", partial(_time, ["cpu_seconds"])),
    "conflicts": Metric("conflicts", "counter", partial(_counter, "conflicts")),
    "propagations": Metric("propagations", "counter", partial(_counter, "propagations")),
    "instructions": Metric("instructions", "count", _instructions),
}


def cost(run: Run, metric: str) -> Cost | None:
    """Return the run's PAR-2 cost in one of the `METRICS`, if it is known."""
    return METRICS[metric].cost(run)


def cautious_cost(run: Run, metric: str) -> Cost | None:
    """Return the cost on which a win may rest, for which an unconfirmed claim is no answer."""
    if not run.is_unconfirmed:
        return cost(run, metric)
    if METRICS[metric].kind == "time":
        return par2_penalty(run.trial.timeout)
    limit = run.trial.conflict_limit
    return par2_penalty(limit) if metric == "conflicts" and limit else None


def default_metric(runs: Sequence[Run]) -> str:
    """Return instructions if they were counted, conflicts if they were limited, and else time."""
    if runs and all(run.trial.meter == "instructions" for run in runs):
        return "instructions"
    return "conflicts" if runs and all(run.trial.conflict_limit for run in runs) else "total"


def check_metric(metric: str, configs: Iterable[ConfigRecord]) -> None:
    """Raise an `InputError` unless runs of these configurations can be ranked by this measure."""
    if metric not in METRICS:
        raise unknown("measure", metric, METRICS)
    for config in configs:
        if METRICS[metric].kind == "counter" and not config.counters_repeat:
            raise InputError(f"the {metric} of {config.label} do not repeat on several cores")


def reached_conflict_limit(run: Run) -> bool:
    """Return whether the run was stopped by `bench --conflicts`, and not by the clock."""
    limit, conflicts = run.trial.conflict_limit, run.measurement.counters.get("conflicts", -1)
    return run.verdict.status == "timeout" and limit is not None and conflicts >= limit


def waiting_seconds(run: Run) -> float:
    """Return the time for which a run neither used a processor nor was queued for one."""
    measures = run.measurement.measures
    busy = measures.get("cpu_seconds", run.seconds) + measures.get("queued_seconds", 0)
    return max(0.0, run.seconds - busy)


def starts_programs(run: Run) -> bool:
    """Return whether some of a run's work was done by another process."""
    return "child_cpu_seconds" in run.measurement.measures


def lost_answer(old: Run, new: Run) -> bool:
    """Return whether a run gives no answer where the old one answered with `HEADROOM` to spare."""
    if not old.answered or new.answered:
        return False
    if reached_conflict_limit(new):
        needed = old.measurement.counters.get("conflicts", 0)
        return HEADROOM * needed <= (new.trial.conflict_limit or 0)
    return new.verdict.status != "timeout" or HEADROOM * old.seconds <= new.trial.timeout
