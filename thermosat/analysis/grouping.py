"""`report --by`: group the puzzles on one property, and follow a cost ratio across the groups."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from thermosat.analysis.ratios import ALPHA, Ratio
from thermosat.analysis.standings import Standing
from thermosat.measuring.judge import ANSWERS
from thermosat.measuring.merging import grouped
from thermosat.measuring.records import Run
from thermosat.puzzle.logic.features import FEATURES
from thermosat.support.errors import InputError, unknown
from thermosat.support.lists import group_by

MAX_BINS = 5  # Each further bin widens every interval. Chosen by trial.
PUZZLES_PER_BIN = 10  # Fewer bins are made if they would be smaller than this. Chosen by trial.
MAX_DISTINCT_VALUES = 20  # A parameter with more fractional values than this is continuous.
MIN_PUZZLES_FOR_CLAIM = 6  # As for the sign-flip test. On fewer, tied costs mislead Student's t.


class Group(NamedTuple):
    """The runs on the puzzles that share a value, or whose values fall into one bin.

    For a bin, `value` is the median over its puzzles and `bounds` are the lowest and the highest.
    """

    value: float | str
    runs: list[Run]
    bounds: tuple[float, float] | None = None

    @property
    def name(self) -> str:
        """The value or the range of values, as a table shows it."""
        if self.bounds and self.bounds[0] < self.bounds[1]:
            return f"{self.bounds[0]:g} to {self.bounds[1]:g}"
        return self.value if isinstance(self.value, str) else f"{self.value:g}"

    def tally(self, answers: Mapping[str, str]) -> dict[str, int]:
        """Return the number of its puzzles that are solvable, unsolvable and undecided."""
        counts = Counter(answers[puzzle] for puzzle in {run.puzzle.id for run in self.runs})
        return {answer: counts[answer] for answer in ANSWERS}


class GroupRatio(NamedTuple):
    """The typical ratio of `config` to `base`, on the puzzles of one group with one answer."""

    group: Group
    answer: str
    config: str
    base: str
    ratio: Ratio


class Dependence(NamedTuple):
    """Two groups in which the same ratio has intervals that do not overlap."""

    lowest: GroupRatio
    highest: GroupRatio


def group_runs(runs: Sequence[Run], key: str, answers: Mapping[str, str]) -> list[Group]:
    """Return the groups in the order of their values. Puzzles that lack the key are left out.

    Raises:
        InputError: No puzzle has the key.
    """
    if key == "answer":
        by_answer = grouped(runs, lambda run: answers[run.puzzle.id])
        return [Group(answer, members) for answer, members in by_answer.items()]
    if key == "expect":
        by_expectation = grouped(runs, lambda run: run.puzzle.expect or "unknown")
        return [Group(expect, members) for expect, members in by_expectation.items()]
    # Runs from older files lack the features, so any run of a puzzle may supply its value.
    values = {run.puzzle.id: run.puzzle.numbers[key] for run in runs if key in run.puzzle.numbers}
    if not values and key in FEATURES:
        raise InputError(f"these results do not record {key}; run bench again to record it")
    if not values:
        raise unknown(
            "parameter", key, {"answer", "expect", *[n for r in runs for n in r.puzzle.numbers]}
        )
    having = [run for run in runs if run.puzzle.id in values]
    fractional = {value for value in values.values() if value % 1}
    is_feature = key in FEATURES and not any(key in run.puzzle.parameters for run in having)
    if is_feature or len(fractional) > MAX_DISTINCT_VALUES:
        return _quantile_bins(having, values)
    by_value = grouped(having, lambda run: values[run.puzzle.id])
    return [Group(value, members) for value, members in by_value.items()]


def _quantile_bins(runs: Sequence[Run], values: Mapping[str, float]) -> list[Group]:
    """Return bins with about equally many puzzles. Puzzles with equal values stay together."""
    remaining = sorted(values.values())
    groups = []
    for bins_left in range(min(MAX_BINS, max(2, len(values) // PUZZLES_PER_BIN)), 0, -1):
        if not remaining:
            break
        # A bin reaches as far as its equal share of the remaining puzzles.
        low, high = remaining[0], remaining[max(1, len(remaining) // bins_left) - 1]
        if bins_left > 1 and low < high == remaining[-1]:  # Leave the top value a bin of its own.
            high = max(value for value in remaining if value < high)
        inside = [value for value in remaining if value <= high]
        members = [run for run in runs if low <= values[run.puzzle.id] <= high]
        groups.append(Group(float(np.median(inside)), members, (low, high)))
        remaining = remaining[len(inside) :]
    return groups


def group_ratios(
    groups: Sequence[Group], compared: Sequence[Standing], answers: Mapping[str, str]
) -> list[GroupRatio]:
    """Return the ratio of each configuration to the first, in each group and for each answer.

    The intervals have a Bonferroni correction for their number, so that all of them hold together.
    """
    if len(compared) < 2:
        return []
    base, *others = compared
    parts = []
    for group in groups:
        inside = {run.puzzle.id for run in group.runs}
        for answer in ANSWERS:
            rows = np.array([p.id in inside and answers[p.id] == answer for p in base.puzzles])
            for other in others:
                if other.against(base, rows).has_ratio.any():
                    parts.append((group, answer, other, rows))
    return [
        GroupRatio(group, answer, other.label, base.label, ratio)
        for group, answer, other, rows in parts
        if (ratio := other.ratio_to(base, "t", ALPHA / len(parts), rows))
    ]


def dependences(ratios: Sequence[GroupRatio], across_answers: bool) -> list[Dependence]:
    """Return the widest gap between disjoint intervals, for each configuration and answer.

    Solvable puzzles are compared with unsolvable ones only if `across_answers` is set. Otherwise a
    change in the share of solvable puzzles would pass for an effect of the grouping property.
    """
    large = [each for each in ratios if each.ratio.pairs >= MIN_PUZZLES_FOR_CLAIM]
    series = group_by(large, lambda each: (each.config, "" if across_answers else each.answer))
    found = []
    for points in series.values():
        points.sort(key=lambda point: point.ratio.value)
        disjoint = [
            Dependence(lower, higher)
            for lower, higher in combinations(points, 2)
            if lower.group is not higher.group and higher.ratio.exceeds(lower.ratio)
        ]
        if disjoint:
            found.append(max(disjoint, key=lambda d: d.highest.ratio.low / d.lowest.ratio.high))
    return found
