"""Solved counts, PAR-2 and the virtual best solver. A failure is a cost, never a missing value."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from thermosat.benchmarking.intervals import Matrix, Ratio, paired_ratio
from thermosat.benchmarking.store import Record
from thermosat.errors import InputError, plural, unknown

METRICS = ("total", "solve", "conflicts")
ANSWERED = ("solved", "unsolvable")
VIRTUAL_BEST = "virtual best"

_FLOOR_SECONDS = 1e-6  # Ratios need a cost above 0.


def check_metric(metric: str, backends: set[str]) -> None:
    if metric not in METRICS:
        raise unknown("measure", metric, METRICS)
    if metric == "conflicts" and len(backends) > 1:
        raise InputError(
            f"conflicts compare only within one backend, not across {', '.join(sorted(backends))}"
        )


def cost(run: Record, metric: str = "total", most_conflicts: float = 0) -> float:
    """A run with no answer costs twice the time limit, or twice the most conflicts seen."""
    if run["status"] not in ANSWERED:
        return 2.0 * (most_conflicts + 1 if metric == "conflicts" else float(run["timeout"]))
    if metric == "conflicts":
        return 1.0 + float(run.get("counters", {}).get("conflicts", 0))
    solving = run.get("solve_seconds", 0.0) + run.get("presolve_seconds", 0.0)
    return max(_FLOOR_SECONDS, float(run["seconds"] if metric == "total" else solving))


def cost_matrices(groups: Sequence[Sequence[Record]], metric: str = "total") -> list[Matrix]:
    """One matrix a group, with the same puzzle in the same row of each."""
    runs = [run for group in groups for run in group]
    rows = {puzzle: row for row, puzzle in enumerate(sorted({run["puzzle_id"] for run in runs}))}
    columns = {repeat: i for i, repeat in enumerate(sorted({run["repeat"] for run in runs}))}
    most = 0
    if metric == "conflicts":
        counted = [r["counters"]["conflicts"] for r in runs if "conflicts" in r.get("counters", {})]
        if not counted and any(run.get("formula") for run in runs):
            raise InputError(f"{runs[0]['backend']} does not count conflicts")
        most = max(counted, default=0)
    matrices = [np.full((len(rows), len(columns)), np.nan) for _ in groups]
    for matrix, group in zip(matrices, groups):
        for run in group:
            matrix[rows[run["puzzle_id"]], columns[run["repeat"]]] = cost(run, metric, most)
    return matrices


def by_field(runs: Sequence[Record], name: str) -> dict[str, list[Record]]:
    groups: defaultdict[str, list[Record]] = defaultdict(list)
    for run in runs:
        groups[run[name]].append(run)
    return dict(sorted(groups.items()))


@dataclass
class Standing:
    label: str
    runs: Sequence[Record]
    costs: Matrix
    wins: int | None = None  # Puzzles on which the virtual best solver takes it.
    contribution: float | None = None  # The virtual best's PAR-2 without it, over that with it.

    @cached_property
    def statuses(self) -> Counter[str]:
        return Counter(run["status"] for run in self.runs)

    @property
    def solved(self) -> int:
        return sum(self.statuses[status] for status in ANSWERED)

    @cached_property
    def by_puzzle(self) -> Matrix:
        """The mean cost of each puzzle; infinite where it has no run."""
        counts = (~np.isnan(self.costs)).sum(axis=1)
        return np.where(counts, np.nansum(self.costs, axis=1) / np.maximum(counts, 1), np.inf)

    @property
    def par2(self) -> float:
        return float(self.by_puzzle[np.isfinite(self.by_puzzle)].mean())

    @property
    def typical(self) -> float:
        """The geometric mean of the costs."""
        return float(np.exp(np.nanmean(np.log(self.costs))))

    def share(self, phase: str) -> float | None:
        """The phase's mean share of an answered run."""
        shares = [
            run.get(f"{phase}_seconds", 0.0) / run["seconds"]
            for run in self.runs
            if run["status"] in ANSWERED and run["seconds"]
        ]
        return sum(shares) / len(shares) if shares else None

    def ratio_to(self, other: "Standing") -> Ratio | None:
        return paired_ratio(self.costs, other.costs)


class Ranking:
    """Configurations by PAR-2, on the runs that they all have.

    One with a wrong answer, here or in `disqualified`, is listed apart and not ranked.
    """

    def __init__(
        self, runs: Sequence[Record], metric: str = "total", disqualified: Sequence[str] = ()
    ) -> None:
        check_metric(metric, {run["backend"] for run in runs})
        self.metric = metric
        self.notes: list[str] = []
        groups = by_field(runs, "config")
        wrong = {*disqualified, *[run["config"] for run in runs if run["status"] == "wrong"]}
        groups |= self._on_common_ground({k: v for k, v in groups.items() if k not in wrong})
        matrices = cost_matrices(list(groups.values()), metric)
        standings = list(map(Standing, groups, groups.values(), matrices))
        self.unranked = [standing for standing in standings if standing.label in wrong]
        self.ranked = [standing for standing in standings if standing.label not in wrong]
        self.ranked.sort(key=lambda standing: standing.par2)
        self.virtual_best = _virtual_best(
            [s for s in self.ranked if not s.runs[0].get("portfolio")]
        )

    def _on_common_ground(self, groups: Mapping[str, list[Record]]) -> Mapping[str, list[Record]]:
        had = [{(run["puzzle_id"], run["repeat"]) for run in runs} for runs in groups.values()]
        common = set.intersection(*had) if had else set()
        if had and not common:
            self.notes.append("the configurations share no puzzle, so their order means little")
            return groups
        if spare := sum(len(slots) - len(common) for slots in had):
            self.notes.append(
                f"ranked on what every configuration ran, leaving out {plural(spare, 'run')}"
            )
        return {
            label: [run for run in runs if (run["puzzle_id"], run["repeat"]) in common]
            for label, runs in groups.items()
        }

    def ties(self) -> list[tuple[str, str]]:
        """Neighbours in the ranking whose paired ratio could be 1."""
        ratios = ((a, b, b.ratio_to(a)) for a, b in pairwise(self.ranked))
        return [(a.label, b.label) for a, b, ratio in ratios if ratio and not ratio.distinct]


def _virtual_best(members: Sequence[Standing]) -> Standing | None:
    """Takes the best mean for each puzzle: the best single repeat would harvest noise."""
    if not members:
        return None
    means = np.array([member.by_puzzle for member in members])
    choice, best = means.argmin(axis=0), means.min(axis=0)
    known = np.isfinite(best)
    costs = np.array([member.costs for member in members])[choice, np.arange(len(choice))]
    puzzles = sorted({run["puzzle_id"] for member in members for run in member.runs})
    chosen = dict(zip(puzzles, choice[known]))
    runs = []
    for index, member in enumerate(members):
        its = [run for run in member.runs if chosen[run["puzzle_id"]] == index]
        runs += its
        member.wins = len({run["puzzle_id"] for run in its if run["status"] in ANSWERED})
        if len(members) > 1:
            without = np.delete(means, index, axis=0).min(axis=0)
            member.contribution = float(without[known].mean() / best[known].mean())
    return Standing(VIRTUAL_BEST, runs, costs)
