"""Takes rounds of paired runs of one configuration in two revisions, until the rule can decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

from thermosat.analysis.costs import waiting_seconds
from thermosat.analysis.ratios import ALPHA
from thermosat.analysis.rule import (
    INSTRUCTIONS,
    MEMORY,
    WAITING,
    Assessment,
    Measure,
    Rounds,
    assess,
)
from thermosat.measuring.records import Run
from thermosat.measuring.requests import Conditions, Request
from thermosat.measuring.revision import Subject
from thermosat.measuring.scheduler import Scheduler
from thermosat.measuring.suites import Entry
from thermosat.puzzle.symmetries import SYMMETRIES
from thermosat.support.files import digest

# The rule looks at the first runs, and then after this many rounds. Chosen by trial.
LOOKS = (4, 8, 16, 32)
# A process's layout in memory can favour it by several percent, so timed rounds get new workers.
ROUNDS_PER_WORKER = 2
# The time limit under valgrind. Its slowdown is about 30, so only a hang reaches this.
MAX_VALGRIND_SLOWDOWN, VALGRIND_SLACK_SECONDS = 300, 120
SMALLEST_COST = 1e-9  # A ratio needs a cost above zero.


class Pair(NamedTuple):
    """A run of the base and one of the head, on the same puzzle and in the same round."""

    base: Run
    head: Run

    @property
    def search_differs(self) -> bool:
        """Whether the formula or any counter of the solver differs."""
        old, new = (  # Some solvers leave out a count of zero.
            {name: count for name, count in run.measurement.repeatable_counters.items() if count}
            for run in self
        )
        return old != new or self.base.measurement.formula != self.head.measurement.formula

    @property
    def has_formula(self) -> bool:
        return any(run.measurement.formula for run in self)

    def costs(self, measure: Measure, phase: str | None = None) -> tuple[float, float]:
        """Return the base's cost and the head's. The cost by a meter may be that of one phase."""
        base, head = self
        if measure == MEMORY:
            return base.measurement.measures["peak_mb"], head.measurement.measures["peak_mb"]
        if measure == WAITING:  # On top of the base's CPU time, so that the ratio is of a total.
            busy = base.measurement.measures.get("cpu_seconds", 0)
            return busy + waiting_seconds(base), busy + waiting_seconds(head)
        return metered(base, phase), metered(head, phase)


Taken = Sequence[Sequence[Pair]]  # The pairs on each puzzle.
Slot = tuple[int, int]  # A puzzle's index and a round. Round 0 is that of the first runs.


def run_back_to_back(scheduler: Scheduler, requests: Sequence[Request], reverse: bool) -> list[Run]:
    """Return the runs in the order of the requests, even if they are measured in `reverse`."""
    return scheduler.run([requests[::-1]])[::-1] if reverse else scheduler.run([requests])


def metered(run: Run, phase: str | None) -> float:
    """Return the cost of one phase by a run's meter, or for None that of all its phases."""
    if not run.answered:  # All that is known is that it reached its limit.
        return run.trial.timeout if phase in (None, "solve") else 0
    costs = run.measurement.costs
    return sum(costs.values()) if phase is None else costs.get(phase, 0)


@dataclass
class Sampler:
    """Measures one configuration in two revisions.

    Attributes:
        first: The first runs on each of the `entries`, which both sides have answered.
        conditions: Those of a timed run.
        alpha: The significance level for all looks at one measure together.
        counting: The two subjects in workers that count instructions, if there are any.
    """

    scheduler: Scheduler
    base: Subject
    head: Subject
    entries: Sequence[Entry]
    first: Sequence[Pair]
    conditions: Conditions
    alpha: float = ALPHA
    counting: tuple[Subject, Subject] | None = None

    def assess(self, measure: Measure, taken: Taken, phase: str | None = None) -> Assessment:
        """Apply the rule to the pairs that were taken on each puzzle."""
        suite = []
        for entry, first, pairs in zip(self.entries, self.first, taken):
            sides = zip(*[pair.costs(measure, phase) for pair in pairs])
            base, head = ([max(SMALLEST_COST, cost) for cost in side] for side in sides)
            repeats = not self._is_noisy(measure, first)
            suite.append(Rounds(entry.info.name, entry.info.family, base, head, repeats))
        return assess(measure, suite, self.alpha / len(LOOKS))

    def _is_noisy(self, measure: Measure, first: Pair) -> bool:
        # Only a search that differs can move a count, and memory repeats.
        if measure == INSTRUCTIONS:
            return first.search_differs
        return measure != MEMORY

    def sample(self, measure: Measure, threshold: float) -> Taken:
        """Return the pairs on each puzzle, after as many rounds as could change the verdict.

        The first runs only show where rounds are needed. They may come from a cache, and their
        luck is why the rounds are taken, so they are not counted among them.
        """
        everywhere = range(len(self.entries))
        take = self._count if measure == INSTRUCTIONS else self._time
        taken = [[pair] for pair in self.first]
        if measure == INSTRUCTIONS:  # The first runs were timed, so they are counted now.
            taken = [[pair] for pair in take([(index, 0) for index in everywhere]).values()]
        rounds: list[list[Pair]] = [[] for _ in everywhere]
        for look in LOOKS:
            wanted = self.assess(measure, taken).worth_more_rounds(threshold)
            # One timing can hide a slowdown, so every puzzle gets the first few rounds.
            if measure not in (INSTRUCTIONS, WAITING) and look == LOOKS[0]:
                wanted = set(everywhere)
            missing = [
                (index, number + 1)
                for index in sorted(wanted)
                for number in range(len(rounds[index]), self._most_rounds(measure, index, look))
            ]
            for (index, _), pair in take(missing).items():
                rounds[index].append(pair)
                taken[index] = rounds[index]  # They replace the first runs.
        return taken

    def _most_rounds(self, measure: Measure, index: int, look: int) -> int:
        first = self.first[index]
        if not self._is_noisy(measure, first):
            return 0
        # Without a formula to shuffle, only the puzzle's symmetries give other counts.
        return min(look, SYMMETRIES) if measure == INSTRUCTIONS and not first.has_formula else look

    def _request(
        self, subject: Subject, conditions: Conditions, index: int, round_: int
    ) -> Request:
        """Return a request that draws the search's luck anew in each round, if that differs."""
        if round_ and self.first[index].search_differs:
            symmetries = not self.first[index].has_formula
            conditions = replace(conditions.with_settings(shuffle=True), symmetries=symmetries)
        return Request(subject, self.entries[index], conditions, round_)

    def _count(self, slots: Sequence[Slot]) -> dict[Slot, Pair]:
        # Each side is counted in one process, and both sides at once.
        assert self.counting
        longest = max(run.seconds for pair in self.first for run in pair)
        settings = self.conditions.with_settings(
            timeout=VALGRIND_SLACK_SECONDS + MAX_VALGRIND_SLOWDOWN * longest
        ).settings
        # Counts share a process, so each depends a little on which came before it.
        batch = [(self.entries[index].info.id, round_) for index, round_ in slots]
        blocks = []
        for side, subject in enumerate(self.counting):
            read = [sorted(pair[side].measurement.inputs.items()) for pair in self.first]
            occasion = digest(repr((batch, read)))
            conditions = Conditions(settings, "instructions", self.conditions.role, occasion)
            blocks.append([self._request(subject, conditions, *slot) for slot in slots])
        runs = self.scheduler.run(blocks)  # All of the base's, and then all of the head's.
        return dict(zip(slots, map(Pair, runs[: len(slots)], runs[len(slots) :])))

    def _time(self, slots: Sequence[Slot]) -> dict[Slot, Pair]:
        """Take each pair back to back and in random order, so that drift hits both alike."""
        found = {}
        for round_, index in sorted((round_, index) for index, round_ in slots):
            generation = 1 + (round_ - 1) // ROUNDS_PER_WORKER
            self.scheduler.release_generations(but=generation)
            requests = []
            for name, subject in ("base", self.base), ("head", self.head):
                subject = subject._replace(job=subject.job._replace(generation=generation))
                conditions = replace(self.conditions, occasion=f"{self.conditions.occasion} {name}")
                requests.append(self._request(subject, conditions, index, round_))
            head_first = Random(f"{index} {round_}").choice([False, True])
            found[index, round_] = Pair(*run_back_to_back(self.scheduler, requests, head_first))
        return found
