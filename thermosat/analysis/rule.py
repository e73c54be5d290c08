"""The rule by which `gate`, `history` and `compare` call one side slower or faster than another.

The cost is slower if its total on one puzzle, on one family or on the whole suite is shown to have
grown by more than the threshold. If the whole suite became faster, a slower part does not count.

The suite is fixed, so the only noise is that between the rounds on each puzzle. A puzzle's interval
is Student's, on its log ratios. The intervals of a total's puzzles are combined by the method of
variance estimates recovery (Zou and Donner, Statistics in Medicine 27, 2008), under which neither
end of the result falls when one puzzle gets slower.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Literal, NamedTuple

from thermosat.analysis.ratios import ALPHA, Ratio, t_critical
from thermosat.support.errors import InputError
from thermosat.support.lists import group_by

Verdict = Literal["slower", "slower in part", "inconclusive", "faster", "same", "no slower"]

DEFAULT_THRESHOLD = 10.0  # In percent.
MAX_THRESHOLD = 10**6  # In percent. It rules out infinity.
MAX_LOG_MARGIN = 50  # This only keeps an exponential finite.


class Measure(NamedTuple):
    """A kind of cost. On a puzzle, a difference below either floor is ignored."""

    name: str
    floor: float
    relative_floor: float = 0.0


# Each floor is about the most by which the measure moves for no reason in the code, by trial.
INSTRUCTIONS = Measure("instructions", 10_000, 0.01)
CPU_TIME = Measure("CPU time", 0.0001, 0.01)
WALL_TIME = Measure("time", 0.0001, 0.01)
WAITING = Measure("time with waiting", 0.005)
MEMORY = Measure("peak memory", 8)
COUNTER_FLOOR = 10  # One conflict becoming two is not twice the work.


class Rounds(NamedTuple):
    """The positive costs of both sides on one puzzle, paired by round.

    A cost that `repeats` needs only one round. Otherwise it takes two to know its noise.
    """

    puzzle: str
    family: str
    base: Sequence[float]
    head: Sequence[float]
    repeats: bool = False


class Change(NamedTuple):
    """The head's total over the base's, on the suite or on the part that a name says.

    Attributes:
        members: The places of its puzzles among the `Rounds`.
        ratio: The ratio and its interval, with the differences below the floor ignored.
        measured: The ratio with nothing ignored.
    """

    members: tuple[int, ...]
    ratio: Ratio
    measured: float
    family: str | None = None
    puzzle: str | None = None


@dataclass(frozen=True)
class Assessment:
    """The change in one measure on the whole suite, on each family and on each puzzle.

    Every threshold is in percent.
    """

    measure: Measure
    suite: Change
    families: list[Change]
    puzzles: list[Change]

    @property
    def changes(self) -> list[Change]:
        return [self.suite, *self.families, *self.puzzles]

    def verdict(self, threshold: float) -> Verdict:
        """Apply the rule."""
        is_faster_overall = self.suite.ratio.high < 1
        if self.slower(threshold):
            return "slower in part" if is_faster_overall else "slower"
        if self.undecided(threshold) and not is_faster_overall:
            return "inconclusive"
        if self.faster(threshold) and self.suite.ratio.value <= 1:
            return "faster"
        return "same" if self.suite.ratio.low >= 1 / _margin(threshold) else "no slower"

    def slower(self, threshold: float) -> list[Change]:
        """Return the changes that are shown to be above the threshold."""
        return [change for change in self.changes if change.ratio.low > _margin(threshold)]

    def faster(self, threshold: float) -> list[Change]:
        """Return the changes that are shown to be as far the other way."""
        return [change for change in self.changes if change.ratio.high < 1 / _margin(threshold)]

    def undecided(self, threshold: float) -> list[Change]:
        """Return the suite if it may be above the threshold, and each such part that has grown."""
        suspects = [c for c in self.changes if c is self.suite or c.ratio.low > 1]
        return [c for c in suspects if c.ratio.low <= _margin(threshold) < c.ratio.high]

    def worth_more_rounds(self, threshold: float) -> set[int]:
        """Return the puzzles on which further rounds could change the verdict."""
        if self.suite.ratio.high < 1:
            return set()
        if self.slower(threshold):  # Only a gain on the whole suite could excuse it.
            return set(self.suite.members if self.suite.ratio.value < 1 else ())
        margin = _margin(threshold)
        # These may be above the threshold, and are over halfway there on a logarithmic scale.
        leaning = [c for c in self.changes if c.ratio.high > margin and c.ratio.value**2 > margin]
        return {member for c in leaning + self.undecided(threshold) for member in c.members}

    def most_telling(self, changes: Sequence[Change]) -> Change:
        """Return the widest change that most of its puzzles share, or else the largest."""

        def size(change: Change) -> float:
            return abs(math.log(change.ratio.value))

        def is_general(change: Change) -> bool:
            whole = math.log(change.ratio.value)
            parts = [math.log(self.puzzles[member].ratio.value) for member in change.members]
            # A puzzle shares the change if it moved the same way, and over half as far.
            sharing = [part for part in parts if whole != 0 and part / whole > 0.5]
            return len(sharing) > len(change.members) / 2

        def breadth(change: Change) -> tuple[int, float, bool]:
            return (
                len(change.members) if is_general(change) else 0,
                size(change),
                bool(change.puzzle),  # A family of one puzzle goes by the puzzle's name.
            )

        return max(changes, key=breadth)


def check_threshold(threshold: float) -> None:
    """Raise an `InputError` unless the threshold is a usable percentage."""
    if not 0 <= threshold < MAX_THRESHOLD:
        raise InputError(f"the threshold is a percentage from 0, not {threshold}")


def _margin(threshold: float) -> float:
    return 1 + threshold / 100


def assess(measure: Measure, suite: Sequence[Rounds], alpha: float = ALPHA) -> Assessment:
    """Compare the two sides everywhere, at a significance level that all the totals share."""
    estimates = [_estimate(rounds, measure) for rounds in suite]
    everything = tuple(range(len(suite)))
    families = group_by(everything, lambda place: suite[place].family)
    # A Bonferroni correction, in which totals over the same puzzles count once.
    alpha /= len({everything, *map(tuple, families.values()), *[(place,) for place in everything]})

    def change(
        members: tuple[int, ...], family: str | None = None, puzzle: str | None = None
    ) -> Change:
        chosen = [estimates[member] for member in members]
        measured = sum(each.base * each.ratio for each in chosen) / sum(e.base for e in chosen)
        return Change(members, _total_ratio(chosen, alpha), measured, family, puzzle)

    return Assessment(
        measure=measure,
        suite=change(everything),
        families=[change(tuple(members), name) for name, members in families.items()],
        puzzles=[change((n,), rounds.family, rounds.puzzle) for n, rounds in enumerate(suite)],
    )


class _Estimate(NamedTuple):
    """One puzzle's typical cost in the base, and its ratio with the standard error of its log."""

    base: float
    ratio: float
    error: float
    degrees_of_freedom: int
    floor: float

    def head(self, errors: float) -> float:
        """Return the head's cost, this many standard errors from the estimate."""
        shift = max(-MAX_LOG_MARGIN, min(MAX_LOG_MARGIN, errors * self.error))
        cost = self.base * self.ratio * math.exp(shift)
        return self.base if abs(cost - self.base) < self.floor else cost


def _estimate(rounds: Rounds, measure: Measure) -> _Estimate:
    logs = [math.log(new / old) for old, new in zip(rounds.base, rounds.head)]
    base, ratio = math.exp(fmean(map(math.log, rounds.base))), math.exp(fmean(logs))
    floor = max(measure.floor, measure.relative_floor * base)
    if len(logs) > 1:
        error = stdev(logs) / math.sqrt(len(logs))
    elif rounds.repeats or abs(ratio - 1) * base < floor:
        error = 0.0
    else:
        error = math.inf
    return _Estimate(base, ratio, error, len(logs) - 1, floor)


def _total_ratio(estimates: Sequence[_Estimate], alpha: float) -> Ratio:
    base = sum(each.base for each in estimates)
    # The error is cleared because it may be infinite, and 0 times infinity is NaN.
    middles = [each._replace(error=0.0).head(errors=0) for each in estimates]
    total = sum(middles)
    if any(each.error == math.inf for each in estimates):
        return Ratio(total / base, 0.0, math.inf, len(estimates))
    # An error below 1e-12 comes from rounding, and is no noise.
    critical = _critical_value([each for each in estimates if each.error > 1e-12], alpha)
    # The puzzles' margins add up as independent errors do: to the root of their sum of squares.
    below = math.dist(middles, [each.head(-critical) for each in estimates])
    above = math.dist(middles, [each.head(critical) for each in estimates])
    return Ratio(total / base, (total - below) / base, (total + above) / base, len(estimates))


def _critical_value(noisy: Sequence[_Estimate], alpha: float) -> float:
    """Return Student's t for a total, with the degrees of freedom of Welch and Satterthwaite."""
    if not noisy:
        return 0.0
    variances = [(each.base * each.error) ** 2 for each in noisy]
    spread = sum(v**2 / each.degrees_of_freedom for v, each in zip(variances, noisy))
    # The 1e-6 keeps a whole number that came out as 3.9999999 from being rounded down.
    return t_critical(max(1, math.floor(sum(variances) ** 2 / spread + 1e-6)), alpha)
