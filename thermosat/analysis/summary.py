"""The rankings of runs whose costs compare: overall, by family, and in each group of `--by`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from thermosat.analysis.luck import PuzzleWin, puzzle_wins, shows_luck
from thermosat.analysis.paired import ALPHA, Ratio
from thermosat.analysis.ranking import Ranking, bonferroni_alpha
from thermosat.analysis.standings import Standing
from thermosat.measuring.judge import ANSWERS, known_answers
from thermosat.measuring.merging import Study, grouped
from thermosat.measuring.records import Run
from thermosat.puzzle.logic.features import FEATURES
from thermosat.support.errors import InputError, unknown
from thermosat.support.lists import group_by

MAX_BINS = 5  # Each further bin widens every interval. Chosen by trial.
PUZZLES_PER_BIN = 10  # Fewer bins are made if they would be smaller than this. Chosen by trial.
MAX_DISTINCT_VALUES = 20  # A parameter with more fractional values than this is continuous.
MIN_PUZZLES_FOR_CLAIM = 6  # As for the sign-flip test. On fewer, tied costs mislead Student's t.

# If the overall ranking shows no difference, its parts get only this share of the significance
# level. So among configurations that are all alike, about 5.5% of reports make any claim.
ALPHA_SHARE_FOR_PARTS = 0.1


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
        return [Group(*each) for each in grouped(runs, lambda run: answers[run.puzzle.id]).items()]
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
        by_row = np.array([answers[p.id] if p.id in inside else "" for p in base.puzzles])
        for answer in ANSWERS:
            for other in others:
                if other.against(base, rows := by_row == answer).has_ratio.any():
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


class Summary:
    """The rankings of a study in one measure.

    Args:
        study: The runs to rank.
        metric: One of `METRICS`.
        by: The property of the puzzles to group on, if any.
        pair: The labels of two configurations, for the scatter plot and the ratios in each group.
        reference: The label that every ratio is over. The default is each ranking's first row.
        solver: The solver of all the runs, if other solvers have summaries of their own.
        alpha: The chance allowed for any false claim in the overall ranking.
    """

    def __init__(
        self,
        study: Study,
        metric: str = "total",
        by: str | None = None,
        pair: Sequence[str] = (),
        reference: str | None = None,
        solver: str = "",
        alpha: float = ALPHA,
    ) -> None:
        self.study, self.by, self.solver, self.reference = study, by, solver, reference
        faults = dict.fromkeys(
            study.wrong_elsewhere & {r.config.label for r in study.runs}, "wrong"
        )
        self.ranking = Ranking(study.runs, metric, faults, reference)
        self.ranking.alpha = alpha
        self._by_family = grouped(study.runs, lambda run: run.puzzle.family)
        self.groups = [] if by is None else group_runs(study.runs, by, self.answers)
        self.compared = [self.ranked(label) for label in pair] or list(self.ranking.ranked)
        if reference:
            base = self.ranked(reference)
            self.compared = [base, *[each for each in self.compared if each is not base]]

    def ranked(self, label: str) -> Standing:
        """Return the ranked configuration with this label, or raise an `InputError`."""
        for standing in self.ranking.ranked:
            if standing.label == label:
                return standing
        fault = self.ranking.faults.get(label)
        why = f"it has a run with the status {fault}" if fault else "its cost is unknown"
        raise InputError(f"{label} is not ranked, because {why}")

    @property
    def standings(self) -> list[Standing]:
        """Every configuration, with the ranked ones first."""
        return self.ranking.ranked + self.ranking.unranked

    @cached_property
    def answers(self) -> dict[str, str]:
        """What all the evidence says of each puzzle, by its id."""
        return known_answers([*self.study.runs, *self.study.evidence])

    @cached_property
    def families(self) -> dict[str, Ranking]:
        """The ranking within each family."""
        return dict(zip(self._by_family, self._parts))

    @cached_property
    def group_rankings(self) -> list[Ranking]:
        """The ranking within each of `groups`."""
        return self._parts[len(self._by_family) :]

    @cached_property
    def group_ratios(self) -> list[GroupRatio]:
        """The ratios between the compared configurations, within each of `groups`."""
        return group_ratios(self.groups, self.compared, self.answers)

    @property
    def dependences(self) -> list[Dependence]:
        """The ratios that are shown to change from one group to another."""
        return dependences(self.group_ratios, across_answers=self.by in ("expect", "answer"))

    @property
    def swaps(self) -> list[tuple[str, str, str, str, bool]]:
        """Each pair that changes places, a group led by each, and whether that is shown."""
        leads: dict[tuple[str, str], tuple[bool, str]] = {}
        for group, ranking in zip(self.groups, self.group_rankings):
            for (i, a), (j, b) in combinations(enumerate(ranking.with_known_cost), 2):
                lead = (i, j) in ranking.significant_wins, group.name
                if a.par2 != b.par2 and lead[0] >= leads.get((a.label, b.label), lead)[0]:
                    leads[a.label, b.label] = lead
        return [
            (a, b, name, leads[b, a][1], is_shown and leads[b, a][0])
            for (a, b), (is_shown, name) in leads.items()
            if a < b and (b, a) in leads
        ]

    @cached_property
    def puzzle_wins(self) -> list[PuzzleWin] | None:
        """The puzzles on which a row differs from the first compared, if that can be told."""
        if len(self.compared) < 2 or not shows_luck(self.compared):
            return None
        base, *others = self.compared
        alpha = bonferroni_alpha(len(self.compared), self._alpha_for_parts)
        return [win for other in others for win in puzzle_wins(other, base, alpha)]

    @property
    def _alpha_for_parts(self) -> float:
        return self.ranking.alpha * (1 if self.ranking.significant_wins else ALPHA_SHARE_FOR_PARTS)

    @cached_property
    def _parts(self) -> list[Ranking]:
        """The rankings of the families and then of the groups, with a Bonferroni correction.

        The correction leaves out those that have too few puzzles even for the whole of `ALPHA`.
        """
        overall = self.ranking
        parts = [*self._by_family.values(), *[group.runs for group in self.groups]]
        rankings = [
            Ranking(runs, overall.metric, overall.faults, self.reference)
            if len(runs) < len(self.study.runs)
            else overall
            for runs in parts
        ]
        testable = {
            frozenset(run.puzzle.id for run in runs)
            for runs, ranking in zip(parts, rankings)
            if not ranking.too_few
        }
        for ranking in rankings:
            if ranking is not overall:
                ranking.alpha = self._alpha_for_parts / max(1, len(testable))
        return rankings
