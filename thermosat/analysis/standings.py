"""One configuration's costs on a set of puzzles."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from thermosat.analysis.costs import METRICS, cautious_cost, cost
from thermosat.analysis.paired import Paired, Test
from thermosat.analysis.ratios import Ratio
from thermosat.analysis.sign_flips import Floats
from thermosat.measuring.records import PuzzleInfo, Run

Slot = tuple[str, int]  # A puzzle's id and a repeat.


@dataclass(eq=False)
class Standing:
    """The runs of one configuration, and their costs in one measure.

    The arrays have a row for each of `puzzles` and a column for each repeat. `values` is NaN where
    there is no cost. `cautious` counts the `unconfirmed` claims as unanswered. `invocations` tells
    which commands took the runs. `known` says that every run that counts has a cost.
    """

    label: str
    runs: Sequence[Run]
    metric: str
    puzzles: Sequence[PuzzleInfo]
    place: Callable[[Run], tuple[int, int]]  # Gives a run's row and column.
    values: Floats
    censored: NDArray[np.bool_]
    unconfirmed: NDArray[np.bool_]
    cautious: Floats
    invocations: NDArray[np.object_]
    known: bool
    wins: int | None = None  # The answered puzzles on which no configuration costs less.
    contribution: float | None = None  # The virtual best's PAR-2 without it, over that with it.

    @cached_property
    def statuses(self) -> Counter[str]:
        """The number of runs with each status."""
        return Counter(run.verdict.status for run in self.runs)

    @property
    def is_portfolio(self) -> bool:
        """Whether the configuration picks among other methods, as `auto` does."""
        return self.runs[0].config.portfolio

    @property
    def cores(self) -> int:
        """The number of cores that the configuration may use."""
        return self.runs[0].config.cores

    @property
    def memory(self) -> list[float]:
        """The memory of each run that recorded it, in MB."""
        measures = [run.measurement.measures for run in self.runs]
        return [each["memory_mb"] for each in measures if "memory_mb" in each]

    @property
    def finished(self) -> NDArray[np.bool_]:
        """For each puzzle, whether it has a cost and none of its runs was censored."""
        finished: NDArray[np.bool_] = ~np.isnan(self.means) & ~self.censored.any(axis=1)
        return finished

    @property
    def solved(self) -> int:
        """The number of runs that gave an answer."""
        return sum(run.answered for run in self.runs)

    @property
    def censored_runs(self) -> int:
        """The number of runs whose cost is the penalty of a limit."""
        return int(self.censored.sum())

    @cached_property
    def means(self) -> Floats:
        """Each puzzle's mean cost over the repeats, or NaN if it has none."""
        counts = (~np.isnan(self.values)).sum(axis=1)
        means: Floats = np.nansum(self.values, axis=1) / np.where(counts, counts, np.nan)
        return means

    @cached_property
    def par2(self) -> float | None:
        """The mean cost over the puzzles, or None if any cost is unknown."""
        return float(np.nanmean(self.means)) if self.known else None

    @cached_property
    def typical_interval(self) -> Ratio | None:
        """The geometric mean cost with its 95% interval, or None if any cost is unknown."""
        return Paired(np.ones_like(self.values), self.values).ratio("t") if self.known else None

    @property
    def typical(self) -> float | None:
        """The geometric mean cost, or None if any cost is unknown."""
        return self.typical_interval.value if self.typical_interval else None

    def share(self, phase: str) -> float | None:
        """Return the phase's mean share of the time of an answered run."""
        shares = [
            run.measurement.measures.get(f"{phase}_seconds", 0.0) / run.seconds
            for run in self.runs
            if run.answered and run.seconds
        ]
        return sum(shares) / len(shares) if shares else None

    def against(self, base: "Standing", rows: NDArray[np.bool_] | slice = slice(None)) -> Paired:
        """Return the paired comparison with the costs of `base`, on all puzzles or on some."""
        return Paired(base.values[rows], self.values[rows], (base.censored & self.censored)[rows])

    def comparable_with(self, base: "Standing") -> NDArray[np.bool_]:
        """Return where both runs bear a test. Times do only if they were taken in turns."""
        is_together: NDArray[np.bool_] = self.invocations == base.invocations
        return is_together if METRICS[self.metric].kind == "time" else np.ones_like(is_together)

    def is_interleaved_with(self, base: "Standing") -> bool:
        """Return whether most of the paired runs bear a test."""
        paired = ~np.isnan(self.values + base.values)
        return bool((self.comparable_with(base) & paired).sum() >= paired.sum() / 2)

    def p_value_of_beating(self, other: "Standing") -> float:
        """Return the p-value for a lower cost than the other's, on the runs that bear a test."""
        if np.isnan(self.cautious[self.unconfirmed]).any() or not self.is_interleaved_with(other):
            return 1.0
        paired = Paired(
            base=np.where(self.comparable_with(other), self.cautious, np.nan), head=other.values
        )
        return paired.p_value() if paired.base.sum() < paired.head.sum() else 1.0

    def ratio_to(
        self,
        base: "Standing",
        test: Test,
        alpha: float,
        rows: NDArray[np.bool_] | slice = slice(None),
    ) -> Ratio | None:
        """Return the ratio to `base`, which has no interval if drift could explain it."""
        return self.against(base, rows).ratio(test, alpha if self.is_interleaved_with(base) else 0)

    def without_ratio(self, base: "Standing") -> list[str]:
        """Return the names of the puzzles that the typical ratio to `base` leaves out."""
        included = self.against(base).has_ratio
        ran = {run.puzzle.id for run in self.runs}
        return sorted(p.name for p, has in zip(self.puzzles, included) if not has and p.id in ran)


def standings(
    groups: Mapping[str, Sequence[Run]], metric: str, slots: Collection[Slot] | None = None
) -> list[Standing]:
    """Return a standing for each group of runs, all with the same rows and columns.

    If `slots` are given, only the costs of the runs in them count.
    """
    runs = [run for group in groups.values() for run in group]
    puzzles = dict(sorted({run.puzzle.id: run.puzzle for run in runs}.items()))
    rows = {puzzle: row for row, puzzle in enumerate(puzzles)}
    columns = {repeat: at for at, repeat in enumerate(sorted({run.trial.repeat for run in runs}))}

    def place(run: Run) -> tuple[int, int]:
        return rows[run.puzzle.id], columns[run.trial.repeat]

    def standing(label: str, group: Sequence[Run]) -> Standing:
        shape = len(rows), len(columns)
        values, invocations = np.full(shape, np.nan), np.full(shape, None)
        censored, unconfirmed = np.zeros(shape, bool), np.zeros(shape, bool)
        counted = [run for run in group if slots is None or run.slot in slots]
        lacking = []
        for run in counted:
            at = place(run)
            invocations[at] = run.trial.invocation
            if run_cost := cost(run, metric):
                values[at], censored[at] = run_cost
            else:
                lacking.append(rows[run.puzzle.id])
        values[lacking] = np.nan  # The mean of the repeats that finished would understate a puzzle.
        cautious = values.copy()
        for run in [run for run in counted if run.is_unconfirmed]:
            unconfirmed[place(run)] = True
            penalty = cautious_cost(run, metric)
            cautious[place(run)] = penalty.value if penalty else np.nan
        return Standing(
            label=label,
            runs=group,
            metric=metric,
            puzzles=list(puzzles.values()),
            place=place,
            values=values,
            censored=censored,
            unconfirmed=unconfirmed,
            cautious=cautious,
            invocations=invocations,
            known=bool(counted) and not lacking,
        )

    return [standing(label, group) for label, group in groups.items()]


def count_wins(members: Sequence[Standing]) -> None:
    """Set each member's `wins`. Members that tie for the lowest mean on a puzzle share the win."""
    if any(member.known for member in members):
        means = np.nan_to_num([member.means for member in members], nan=np.inf)
        for member, is_lowest in zip(members, means == means.min(axis=0)):
            answered = {r.puzzle.id for r in member.runs if r.answered and not r.is_unconfirmed}
            is_answered = np.array([puzzle.id in answered for puzzle in member.puzzles])
            member.wins = int((is_lowest & is_answered & np.isfinite(member.means)).sum())
