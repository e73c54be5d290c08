"""The order of configurations by PAR-2, and the pairs of them that differ significantly."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, combinations, combinations_with_replacement
from string import ascii_letters

import numpy as np

from thermosat.analysis.costs import cost
from thermosat.analysis.luck import virtual_best
from thermosat.analysis.ratios import ALPHA, Ratio
from thermosat.analysis.sign_flips import fewest_puzzles, puzzles_needed
from thermosat.analysis.standings import Slot, Standing, count_wins, standings
from thermosat.measuring.merging import by_label
from thermosat.measuring.records import Run
from thermosat.support.errors import plural
from thermosat.support.lists import group_by

Pair = tuple[int, int]  # Two places in a ranking, the better one first.


class Ranking:
    """Configurations in the order of their PAR-2, on the runs that they all have.

    Attributes:
        faults: `wrong` or `error`, for each configuration with such a run here or elsewhere.
        unranked: Those configurations, or all of them if no cost is known.
        ranked: The others. Those with an unknown cost come last, by the number of answers.
        with_known_cost: The ranked configurations whose cost is known.
        reference: The row that every ratio is over, which by default is the first.
        puzzles: The number of puzzles on which all of `with_known_cost` have a cost.
        complete: Whether every run of every ranked configuration has a cost.
        is_comparable: Whether they share a run, and had equal limits wherever one was reached.
            If not, no pair is tested.
        alpha: The chance allowed for any false claim among all the pairs. It may be lowered until
            `significant_wins` is first read.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        metric: str = "total",
        faults: Mapping[str, str] | None = None,
        reference: str | None = None,
    ) -> None:
        self.metric, self.alpha = metric, ALPHA
        self.notes: list[str] = []
        self.faults = dict(faults or {})
        for status in "error", "wrong":  # In this order, so that `wrong` prevails.
            self.faults |= {r.config.label: status for r in runs if r.verdict.status == status}
        groups = by_label(runs)
        fault_free = self._shared_runs({k: v for k, v in groups.items() if k not in self.faults})
        self.is_comparable = _are_comparable(fault_free)
        everyone = standings(fault_free, metric)
        self.complete = all(standing.known for standing in everyone)
        if not any(standing.known for standing in everyone):
            everyone = standings(fault_free, metric, self._slots_with_costs(fault_free))
        everyone.sort(key=lambda standing: (standing.par2 or np.inf, -standing.solved))
        self.with_known_cost = [standing for standing in everyone if standing.known]
        self.ranked = everyone if self.with_known_cost else []
        self.unranked = standings({k: v for k, v in groups.items() if k in self.faults}, metric)
        self.unranked += [] if self.with_known_cost else everyone
        members = [standing for standing in self.ranked if not standing.is_portfolio]
        count_wins(members)
        self.virtual_best = virtual_best(members)
        self.reference = next((s for s in self.ranked if reference in (None, s.label)), None)
        has_cost = [np.isfinite(standing.means) for standing in self.with_known_cost]
        self.puzzles = int(np.all(has_cost, axis=0).sum()) if has_cost else 0

    def _shared_runs(self, groups: Mapping[str, list[Run]]) -> Mapping[str, list[Run]]:
        """Keep the runs in the slots that every configuration has."""
        had = [{run.slot for run in runs} for runs in groups.values()]
        common = set.intersection(*had) if had else set()
        if had and not common:
            self.notes.append("the configurations share no puzzle, so their order means little")
            return groups
        if spare := sum(len(slots) - len(common) for slots in had):
            self.notes.append(
                f"ranked on what every configuration ran, leaving out {plural(spare, 'run')}"
            )
        return {label: [r for r in runs if r.slot in common] for label, runs in groups.items()}

    def _slots_with_costs(self, groups: Mapping[str, list[Run]]) -> set[Slot]:
        """Return the slots of the puzzles on which every run has a cost.

        Configurations that have no cost at all are left out of account.
        """
        costed = [{run.slot for run in runs if cost(run, self.metric)} for runs in groups.values()]
        common = set.intersection(*filter(None, costed)) if any(costed) else set()
        # The repeats that finished would understate a puzzle on which another repeat did not.
        partial = {run.puzzle.id for run in chain(*groups.values()) if run.slot not in common}
        common = {(puzzle, repeat) for puzzle, repeat in common if puzzle not in partial}
        if common:
            puzzles = plural(len({puzzle for puzzle, _ in common}), "puzzle")
            self.notes.append(
                f"every configuration has unknown costs, so the costs shown are those of the "
                f"{puzzles} on which they are known, and no winner is named"
            )
        return common

    @property
    def pair_alpha(self) -> float:
        """The significance level of one pair, after a Bonferroni correction."""
        return bonferroni_alpha(len(self.with_known_cost), self.alpha)

    @property
    def is_tested(self) -> bool:
        """Whether the pairs of configurations with a known cost are tested."""
        return (
            len(self.with_known_cost) > 1
            and self.is_comparable
            and not self.too_few
            and len(self.not_interleaved) < math.comb(len(self.with_known_cost), 2)
        )

    @cached_property
    def not_interleaved(self) -> list[Pair]:
        """The pairs whose times come from different commands, so that drift could explain a gap."""
        pairs = combinations(enumerate(self.with_known_cost), 2)
        return [(i, j) for (i, a), (j, b) in pairs if not a.is_interleaved_with(b)]

    @property
    def too_few(self) -> bool:
        """Whether no result at all on this many puzzles could have shown a difference."""
        return self.puzzles < fewest_puzzles(self.pair_alpha)

    @cached_property
    def significant_wins(self) -> set[Pair]:
        """The pairs that differ significantly, as places in `ranked` with the better one first."""
        if not self.is_tested:
            return set()
        pairs = combinations(enumerate(self.with_known_cost), 2)
        p_values = {(i, j): better.p_value_of_beating(worse) for (i, better), (j, worse) in pairs}
        return holm_significant_pairs(p_values, self.alpha)

    @cached_property
    def tiers(self) -> list[str]:
        """The letters of each ranked configuration. One that was not tested has none."""
        known = len(self.with_known_cost) if self.is_tested else 0
        return letters(known, self.significant_wins) + [""] * (len(self.ranked) - known)

    def labels_it_beats(self, place: int) -> list[str]:
        """Return the labels of those that are significantly worse than the one in this place."""
        return [
            s.label
            for other, s in enumerate(self.ranked)
            if (place, other) in self.significant_wins
        ]

    @property
    def winner(self) -> Standing | None:
        """The first configuration, if it is shown to be better than every other."""
        beats_all = len(self.ranked) > 1 and len(self.labels_it_beats(0)) == len(self.ranked) - 1
        return self.ranked[0] if beats_all and self.complete else None

    def par2_ratio(self, standing: Standing) -> Ratio | None:
        """Return the ratio of this PAR-2 to the reference's, if both are known."""
        if not (self.reference and self.reference.known and standing.known):
            return None
        return standing.ratio_to(self.reference, "sign-flip", self.pair_alpha)

    def typical_ratio(self, standing: Standing) -> Ratio | None:
        """Return the geometric mean ratio to the reference, over the puzzles that have a ratio."""
        return standing.ratio_to(self.reference, "t", self.pair_alpha) if self.reference else None

    def more_needed(self, better: int, worse: int) -> int | None:
        """Estimate how many more puzzles would set these two apart, if their gap is real."""
        paired = self.ranked[worse].against(self.ranked[better])
        needed = puzzles_needed(paired.head - paired.base, self.pair_alpha)
        return None if needed is None else needed - self.puzzles


def _are_comparable(groups: Mapping[str, Sequence[Run]]) -> bool:
    """Return whether the groups share a slot, and had equal limits wherever a run met its limit."""
    slots = group_by(chain(*groups.values()), lambda run: run.slot)
    for runs in slots.values():
        limits = {run.trial.limits for run in runs}
        if len(limits) > 1 and any(run.verdict.status in ("timeout", "memout") for run in runs):
            return False
    return any(len(runs) >= len(groups) for runs in slots.values())


def bonferroni_alpha(count: int, alpha: float) -> float:
    """Return the significance level for each pair among `count` configurations.

    This is the Bonferroni correction.

    Source: O. J. Dunn, "Multiple comparisons among means" (1961).
    """
    return alpha / max(1, math.comb(count, 2))


def holm_significant_pairs(p_values: Mapping[Pair, float], alpha: float) -> set[Pair]:
    """Return the significant pairs, with a family-wise error rate of at most `alpha`.

    Source: S. Holm, "A simple sequentially rejective multiple test procedure" (1979).
    """
    significant: set[Pair] = set()
    for pair in sorted(p_values, key=p_values.__getitem__):
        if p_values[pair] > alpha / (len(p_values) - len(significant)):
            break
        significant.add(pair)
    return significant


def letters(count: int, apart: set[Pair]) -> list[str]:
    """Return a compact letter display: two rows share a letter exactly when they are not apart.

    Each letter is a maximal group of rows of which no two differ significantly. The groups are
    found greedily, so their number need not be the smallest possible.

    Source: H.-P. Piepho, "An algorithm for a letter-based representation of all-pairwise
    comparisons" (2004), for the display.

    >>> letters(3, {(0, 2)})
    ['a', 'ab', 'b']
    """
    groups: list[set[int]] = []
    for i, j in combinations_with_replacement(range(count), 2):
        if (i, j) in apart or any({i, j} <= group for group in groups):
            continue
        group = {i, j}
        for k in range(count):
            if all((min(k, m), max(k, m)) not in apart for m in group):
                group.add(k)
        groups.append(group)
    alphabet = len(ascii_letters)  # After Z come a', b' and so on.
    names = [ascii_letters[n % alphabet] + "'" * (n // alphabet) for n in range(len(groups))]
    return ["".join(name for name, group in zip(names, groups) if i in group) for i in range(count)]
