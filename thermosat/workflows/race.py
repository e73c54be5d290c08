"""Racing: finds the best of many configurations while running the others as little as possible.

The race follows F-Race with paired t tests (Birattari, Stützle, Paquete and Varrentrapp, GECCO
2002), shrinks the field as successive halving does (Jamieson and Talwalkar, AISTATS 2016), and uses
adaptive capping (Hutter, Hoos, Leyton-Brown and Stützle, JAIR 2009).
"""

import math
import time
from collections.abc import Sequence
from statistics import fmean, geometric_mean
from typing import NamedTuple

from thermosat.analysis.costs import Cost, cautious_cost
from thermosat.analysis.ratios import geometric_mean_ratio
from thermosat.measuring.records import Run
from thermosat.measuring.revision import Subject
from thermosat.measuring.suites import Entry
from thermosat.workflows.experiment import Experiment

# These are chosen by trial, with benchmarks/tune_trials.py.
CAP_FACTOR = 3  # A run is stopped once it has taken this many times the leader's time.
MIN_CAP_SECONDS = 0.02
ELIMINATION_ALPHA = 0.2  # Two-sided. Dropping the best costs little if the rest are so close.
FIRST_CUT_STEP = 3  # The field is first cut by rank after this many puzzles.
FINALISTS = 4  # Cutting by rank leaves at least this many.
PAR2_ORDER_STEP = 8  # From this many puzzles on, PAR-2 alone orders the field.
OVERHEAD_SECONDS = 0.006  # About what the harness itself spends on a run.
# The best two run on this many puzzles. A heavy tail on one puzzle in ten then shows with a
# probability of 95%.
MIN_STEPS = 30


class Dropped(NamedTuple):
    """A configuration that left the race `after` this many puzzles, and the reason."""

    config: str
    after: int
    reason: str


def price(run: Run) -> float:
    """Return the seconds that a run took out of the budget.

    They are read from its record, so that a resumed race makes the same decisions.
    """
    return run.seconds + run.measurement.measures.get("warm_up_seconds", 0) + OVERHEAD_SECONDS


class Race:
    """Each step runs the remaining configurations on one more puzzle, and drops those behind.

    A capped run is only known to be slow. So a configuration can lead only when all its runs are
    complete, and if the leader fails a puzzle, those that were dropped get another chance.
    """

    def __init__(self, experiment: Experiment, subjects: Sequence[Subject], metric: str) -> None:
        self._experiment, self._metric = experiment, metric
        self._timeout, self._jobs = experiment.plan.settings.timeout, experiment.jobs
        self._configs = {subject.label: subject for subject in subjects}
        self._slots: list[tuple[Entry, int]] = []  # The puzzle and repeat of each step so far.
        self._latest: dict[str, dict[int, Run]] = {label: {} for label in self._configs}
        self._faulty: set[str] = set()
        self.alive = list(self._configs)  # The leader comes first.
        self.dropped: dict[str, Dropped] = {}
        self.runs: list[Run] = []

    @property
    def steps(self) -> int:
        return len(self._slots)

    @property
    def spent(self) -> float:
        return sum(map(price, self.runs)) / self._jobs

    def run(self, slots: Sequence[tuple[Entry, int]], budget: float, reserved_runs: int) -> None:
        """Race on these puzzles and repeats, and keep `reserved_runs` of the leader in hand."""
        deadline = time.monotonic() + budget
        # The first step may take a quarter of the budget.
        self._first_step(slots[0], max_seconds=budget * self._jobs / len(self.alive) / 4)
        for slot in slots[1:]:
            if len(self.alive) < 2 or time.monotonic() > deadline:
                break
            leader_price = fmean(map(price, self._latest[self.alive[0]].values()))
            reserve = min(reserved_runs * leader_price / self._jobs, budget / 2)
            runs_left = (budget - self.spent - reserve) * len(self.runs) / self.spent
            if runs_left < 2:  # A step needs the leader and a rival.
                break
            # The field will go on shrinking, so it need not be affordable for every step, but only
            # for about twice as many as it has had.
            horizon = min(len(slots) - self.steps, 2 * self.steps + 2)
            self._drop(self.alive[max(2, int(runs_left / horizon)) :], "the budget would not last")
            self._step(slot)

    def _first_step(self, slot: tuple[Entry, int], max_seconds: float) -> None:
        """Run every configuration once. Nobody leads yet, so the cap tightens as runs come in."""
        self._slots.append(slot)
        labels, cap = list(self.alive), max_seconds
        for start in range(0, len(labels), self._jobs):
            runs = self._measure(labels[start : start + self._jobs], step=0, cap=cap)
            cap = min([cap, *[CAP_FACTOR * run.seconds for run in runs if run.answered]])
        self._eliminate()

    def _step(self, slot: tuple[Entry, int]) -> None:
        step, (leader, *others) = self.steps, self.alive
        self._slots.append(slot)
        [run] = self._measure([leader], step)
        self._measure(others, step, CAP_FACTOR * run.seconds if run.answered else math.inf)
        if not run.answered:
            self._readmit(step)
        self._eliminate()

    def _readmit(self, step: int) -> None:
        """Take back the dropped configuration that is quickest where the leader has failed."""
        labels = [label for label in self.dropped if label not in self._faulty]
        # Together they get as much time as the finalists could take on one puzzle.
        runs = self._measure(labels, step, cap=FINALISTS * self._timeout / max(1, len(labels)))
        if answered := [run for run in runs if run.answered]:
            quickest = min(answered, key=lambda run: run.seconds).config.label
            del self.dropped[quickest]
            self.alive.append(quickest)
            self._complete(quickest)

    def _measure(self, labels: Sequence[str], step: int, cap: float = math.inf) -> list[Run]:
        cap = max(MIN_CAP_SECONDS, float(f"{cap:.2g}"))  # Rounded, so that a resumed race finds it.
        entry, repeat = self._slots[step]
        requests = [self._experiment.request(self._configs[k], entry, repeat) for k in labels]
        # Under a conflict limit the clock decides nothing, so that the race repeats anywhere.
        if cap < self._timeout and self._metric != "conflicts":
            requests = [request.capped_at(cap) for request in requests]
        runs = self._experiment.scheduler.run([requests])
        self.runs += runs
        for run in runs:
            self._latest[run.config.label][step] = run
        return runs

    def _complete(self, label: str) -> bool:
        """Do the runs of a configuration that are capped or missing. Return whether any were."""
        runs = self._latest[label]
        # Where nobody has answered, all were capped alike, and longer runs could cost the budget.
        answered = {n for each in self._latest.values() for n, run in each.items() if run.answered}
        steps = [n for n in sorted(answered) if n not in runs or runs[n].trial.capped]
        for step in steps:
            self._measure([label], step)
        return bool(steps)

    def _costs(self, label: str) -> dict[int, Cost]:
        """Return the cost of each step on which it is known."""
        judged = self._experiment.scheduler.judged
        costs = {n: cautious_cost(judged(r), self._metric) for n, r in self._latest[label].items()}
        return {step: cost for step, cost in costs.items() if cost}

    def _mean(self, label: str) -> float:
        return fmean(cost.value for cost in self._costs(label).values())

    def _score(self, label: str) -> float:
        """Return the PAR-2. At first one puzzle dominates it, so the geometric mean steadies it."""
        typical = geometric_mean(cost.value for cost in self._costs(label).values())
        return self._mean(label) * (typical if self.steps < PAR2_ORDER_STEP else 1)

    def _order(self) -> None:
        """Drop the faulty configurations, and sort the rest so that a complete one leads."""
        while True:
            for run in map(self._experiment.scheduler.judged, self.runs):
                if (
                    run.verdict.status in ("wrong", "error")
                    and run.config.label not in self._faulty
                ):
                    self._faulty.add(run.config.label)
                    self._drop([run.config.label], f"{run.verdict.status} on {run.puzzle.name}")
            self.alive.sort(key=self._score)
            if not self.alive or not self._complete(self.alive[0]):
                return

    def _eliminate(self) -> None:
        self._order()
        protected = 2 if self.steps < MIN_STEPS else 1
        slower = [label for label in self.alive[protected:] if self._is_slower(label)]
        self._drop(slower, "slower than the leader")
        if self.steps >= FIRST_CUT_STEP:
            # The field halves whenever the number of steps doubles.
            kept = math.ceil(len(self._configs) * (FIRST_CUT_STEP - 1) / self.steps)
            self._drop(self.alive[max(FINALISTS, kept) :], "too far down the field")

    def _is_slower(self, label: str) -> bool:
        """Return whether it is behind the leader, both in PAR-2 and by a paired t test."""
        own, leading = self._costs(label), self._costs(self.alive[0])
        pairs = [(own[step], cost) for step, cost in leading.items() if step in own]
        # Two timeouts have no ratio: it is not known to be 1.
        logs = [math.log(a.value / b.value) for a, b in pairs if not (a.censored and b.censored)]
        ratio = geometric_mean_ratio(logs, ELIMINATION_ALPHA)
        return bool(ratio and ratio.low > 1 and self._mean(label) > self._mean(self.alive[0]))

    def _drop(self, labels: Sequence[str], reason: str) -> None:
        self.dropped |= {label: Dropped(label, self.steps, reason) for label in labels}
        self.alive = [label for label in self.alive if label not in labels]
