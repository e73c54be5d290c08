"""The rankings of runs whose costs compare: overall, in each family, and in each group."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from thermosat.analysis.grouping import (
    Dependence,
    GroupRatio,
    dependences,
    group_ratios,
    group_runs,
)
from thermosat.analysis.luck import PuzzleWin, puzzle_wins, shows_luck
from thermosat.analysis.ranking import Ranking, bonferroni_alpha
from thermosat.analysis.ratios import ALPHA
from thermosat.analysis.standings import Standing
from thermosat.measuring.judge import known_answers
from thermosat.measuring.merging import Study, grouped
from thermosat.support.errors import InputError

# If the overall ranking shows no difference, its parts get only this share of the significance
# level. So among configurations that are all alike, about 5.5% of reports make any claim.
ALPHA_SHARE_FOR_PARTS = 0.1


class Swap(NamedTuple):
    """Two configurations that each lead in a group. It `is_shown` if both leads are significant."""

    a: str
    b: str
    a_leads_at: str
    b_leads_at: str
    is_shown: bool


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
        # The configurations of the ratios in each group, with the base of those ratios first.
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

    @cached_property
    def swaps(self) -> list[Swap]:
        """The pairs of configurations of which each is ahead in some group."""
        # By leader and follower, the last group with such a lead, and with a significant one.
        leads: dict[tuple[str, str], str] = {}
        shown: dict[tuple[str, str], str] = {}
        for group, ranking in zip(self.groups, self.group_rankings):
            for (i, a), (j, b) in combinations(enumerate(ranking.with_known_cost), 2):
                if a.par2 != b.par2:
                    leads[a.label, b.label] = group.name
                    if (i, j) in ranking.significant_wins:
                        shown[a.label, b.label] = group.name
        leads |= shown
        return [
            Swap(a, b, leads[a, b], leads[b, a], is_shown=(a, b) in shown and (b, a) in shown)
            for a, b in leads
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
