"""How each configuration changed between two sets of results, or in an edit between two runs."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from thermosat.analysis.costs import METRICS, cost, lost_answer
from thermosat.analysis.ratios import MIN_PUZZLES, Ratio
from thermosat.analysis.rule import COUNTER_FLOOR, WALL_TIME, Assessment, Measure, Rounds, assess
from thermosat.analysis.standings import Standing, standings
from thermosat.measuring.merging import by_label
from thermosat.measuring.records import Number, Run

FAILING = ("slower", "wrong", "error")


@dataclass(frozen=True)
class Difference:
    """The change in one configuration.

    Attributes:
        config: Its label in the head.
        verdict: `faster`, `slower`, `same`, `inconclusive`, `wrong` or `error`.
        ratio: The head's cost over the base's. If no puzzle has a ratio, its `pairs` is 0 and its
            interval is unbounded.
        base: The paired runs of the base, and their costs.
        head: The same for the head.
        faults: The runs of the head that are wrong, newly crash, or have lost an answer.
        assessment: The change on each family and puzzle, where the costs were compared.
    """

    config: str
    verdict: str
    ratio: Ratio
    base: Standing
    head: Standing
    faults: Sequence[Run] = ()
    assessment: Assessment | None = None


def partners(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str | None]:
    """Return the old label that matches each new one, given each label's resolved configuration.

    That is the same label if it exists, or else a label with the same resolved configuration.
    """
    by_spec = {spec: label for label, spec in old.items()}
    return {label: label if label in old else by_spec.get(spec) for label, spec in new.items()}


def difference(
    old: Sequence[Run], new: Sequence[Run], metric: str, threshold: float, alpha: float
) -> Difference | None:
    """Compare the runs of one configuration, or return None if the two share no run."""
    before = {run.slot: run for run in old}
    if not (pairs := [(before[run.slot], run) for run in new if run.slot in before]):
        return None
    costed = {a.slot for a, b in pairs if cost(a, metric) and cost(b, metric)}
    sides = {"base": [a for a, _ in pairs], "head": [b for _, b in pairs]}
    base, head = standings(sides, metric, costed)
    label, unknown = new[0].config.label, Ratio(value=1.0, low=0.0, high=math.inf, pairs=0)
    if wrong := [run for run in new if run.verdict.status == "wrong"]:
        return Difference(label, "wrong", unknown, base, head, wrong)
    crashed = {run.slot for run in old if run.verdict.status == "error"}
    if errors := [r for r in new if r.verdict.status == "error" and r.slot not in crashed]:
        return Difference(label, "error", unknown, base, head, errors)
    if any(run.verdict.status == "wrong" for run in old):  # Its speed may come from its fault.
        return Difference(label, "inconclusive", unknown, base, head)

    assessment = _assess(base, head, metric, alpha)
    verdict: str = assessment.verdict(threshold) if assessment else "inconclusive"
    # The gate has two verdicts that `compare` lacks.
    verdict = {"slower in part": "inconclusive", "no slower": "same"}.get(verdict, verdict)
    if lost := [b for a, b in pairs if lost_answer(a, b)]:
        verdict = "slower"
    elif verdict != "slower" and (head.solved < base.solved or head.unconfirmed.any()):
        verdict = "inconclusive"
    ratio = unknown
    if assessment:
        value, interval = assessment.suite.measured, assessment.suite.ratio
        puzzles = int(head.against(base).has_ratio.sum())
        # The interval ignores differences below the floor, so it may have to widen to the value.
        ratio = Ratio(value, min(interval.low, value), max(interval.high, value), puzzles)
    return Difference(label, verdict, ratio, base, head, lost, assessment)


def _assess(base: Standing, head: Standing, metric: str, alpha: float) -> Assessment | None:
    """Apply the rule. Where repeats do not show the noise, the puzzles stand in for them."""
    kind = METRICS[metric].kind
    measure = WALL_TIME if kind == "time" else Measure(metric, COUNTER_FLOOR)
    suite = []
    for row in np.flatnonzero(head.against(base).has_ratio).tolist():
        paired = ~np.isnan(base.values[row] + head.values[row])
        costs = base.values[row, paired].tolist(), head.values[row, paired].tolist()
        suite.append(Rounds(base.puzzles[row].name, base.puzzles[row].family, *costs))
    if not suite:
        return None
    # Without shuffles, every repeat of a search has the same luck.
    shows_noise = kind == "time" or all(run.trial.shuffled for run in [*base.runs, *head.runs])
    is_equal = all(rounds.base == rounds.head for rounds in suite)
    if is_equal or (shows_noise and all(len(rounds.base) >= MIN_PUZZLES for rounds in suite)):
        return assess(measure, suite, alpha)
    # The suite is treated as one nameless puzzle, with a round for each real puzzle.
    old, new = [fmean(each.base) for each in suite], [fmean(each.head) for each in suite]
    if len(suite) < MIN_PUZZLES:  # A single round gives the ratio with no interval.
        old, new = [sum(old)], [sum(new)]
    return assess(
        measure._replace(floor=0), [Rounds(puzzle="", family="", base=old, head=new)], alpha
    )


class Edit(NamedTuple):
    """The change in one configuration, over the puzzles that it ran before and after.

    `counts` has the old and the new sum of each size, and of the conflicts, if it has changed.
    """

    config: str
    puzzles: int
    changed_formulas: int
    counts: dict[str, tuple[int, int]]


def edits(earlier: Sequence[Run], runs: Sequence[Run]) -> Iterator[Edit]:
    """Yield an edit for each configuration whose runs replace earlier ones of other code."""

    def request(run: Run) -> tuple[object, ...]:
        config, trial = run.config, run.trial
        return config.spec, config.revision, run.puzzle.id, trial.task, trial.seed, trial.shuffled

    def version(run: Run) -> tuple[object, ...]:
        return run.config.code, run.measurement.inputs

    latest = {request(run): run for run in earlier if run.trial.role == "run"}
    for label, its_runs in by_label(runs).items():
        pairs = [(latest[request(run)], run) for run in its_runs if request(run) in latest]
        if not (pairs := [(old, new) for old, new in pairs if version(old) != version(new)]):
            continue
        counts = count_changes((old.measurement.size, new.measurement.size) for old, new in pairs)
        conflicts = [[run.measurement.counters.get("conflicts") for run in pair] for pair in pairs]
        counts |= count_changes(
            ({"conflicts": old}, {"conflicts": new})
            for old, new in conflicts
            if old is not None and new is not None
        )
        changed = {
            new.puzzle.id
            for old, new in pairs
            if old.measurement.formula != new.measurement.formula
        }
        yield Edit(label, len({new.puzzle.id for _, new in pairs}), len(changed), counts)


def count_changes(
    pairs: Iterable[tuple[Mapping[str, Number], Mapping[str, Number]]],
) -> dict[str, tuple[int, int]]:
    """Return the old and the new sum of each count that differs, such as the number of clauses."""
    old, new = Counter[str](), Counter[str]()
    for before, after in pairs:
        old.update({name: int(count) for name, count in before.items()})
        new.update({name: int(count) for name, count in after.items()})
    return {name: (old[name], new[name]) for name in {**old, **new} if old[name] != new[name]}
