"""The statistics of paired costs: ratios, their intervals, and the sign-flip permutation test.

Every command that calls one side of a sample faster than another goes through `Paired`. The caller
chooses the test and the significance level.

If two configurations are alike, each puzzle's difference could as well have had the other sign.
The p-value is the share of all sign assignments whose sum is as far from zero as the observed sum.
The null hypothesis is that symmetry, on independent puzzles. The shape of the distribution does not
matter, so the test suits PAR-2 scores.

Source: R. A. Fisher, The Design of Experiments (1935), chapter 3; E. J. G. Pitman, "Significance
tests which may be applied to samples from any populations" (1937).
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Change = Literal["faster", "slower", "same", "inconclusive"]

ALPHA = 0.05  # The conventional significance level, shared by all the claims of one ranking.
MIN_PUZZLES = 3  # On two puzzles, Student's interval is too wide to be of any use.
MAX_DEGREES_OF_FREEDOM = 1000  # Beyond this, the critical value at 5% moves by under 0.2%.
MAX_EXPONENT = 700  # The exponential of anything much larger overflows a float.
ROUNDING_ERROR = 1e-9  # A relative difference below this comes from floating-point arithmetic.

Floats = NDArray[np.float64]

MAX_SUMS = 2**10  # Sums enumerated for each half of the differences. Chosen by trial, for speed.
PRECISION_BITS = 36  # Sums of up to 2**17 such integers are exact in a float's 53 bits.
BISECTION_STEPS = 16  # These find an interval's end to 1/65,536 of the range of the log ratios.
POWER = 0.8  # The conventional chance of detecting a real difference, for sample sizes.
_erfc = np.frompyfunc(math.erfc, 1, 1)

Test = Literal["t", "sign-flip"]


class Ratio(NamedTuple):
    """A ratio of costs with its confidence interval.

    Attributes:
        value: The estimate.
        low: The lower end of the interval, or 0 if there are too few puzzles for one.
        high: The upper end, or infinity if there are too few puzzles.
        pairs: The number of puzzles behind it. Repeats do not count.
    """

    value: float
    low: float
    high: float
    pairs: int

    @property
    def distinct(self) -> bool:
        """Whether the interval excludes 1, so that the two sides can be told apart."""
        return self.low > 1 or self.high < 1

    def change(self, threshold: float) -> Change:
        """Return where the interval lies in relation to a threshold, which is in percent.

        It is `slower` or `faster` if the whole interval is beyond the threshold, `same` if the
        whole interval is within it, and otherwise `inconclusive`.
        """
        margin = 1 + threshold / 100
        if self.low > margin:
            return "slower"
        if self.high < 1 / margin:
            return "faster"
        return "same" if self.low >= 1 / margin and self.high <= margin else "inconclusive"

    def exceeds(self, other: "Ratio") -> bool:
        """Return whether this interval lies wholly above the other."""
        return self.low > other.high * (1 + ROUNDING_ERROR)


def geometric_mean_ratio(log_ratios: ArrayLike, level: float = ALPHA) -> Ratio | None:
    """Return the geometric mean of ratios with Student's t interval, or None if there are none.

    The arguments are the logarithm of each puzzle's ratio, and the significance level. At level 0
    nothing is ruled out, so the interval is unbounded.

    Source: Student, "The probable error of a mean" (1908).
    """
    logs = np.asarray(log_ratios, float)
    if not len(logs):
        return None
    mean, margin = float(logs.mean()), math.inf
    if level and len(logs) >= MIN_PUZZLES:
        margin = t_critical(len(logs) - 1, level) * float(logs.std(ddof=1)) / math.sqrt(len(logs))
    high = math.exp(mean + margin) if mean + margin < MAX_EXPONENT else math.inf
    return Ratio(math.exp(mean), math.exp(mean - margin), high, len(logs))


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval for a proportion.

    Source: E. B. Wilson, "Probable inference, the law of succession, and statistical inference"
    (1927).

    >>> [round(end, 2) for end in wilson_interval(5, 10)]
    [0.24, 0.76]
    """
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    centre = successes + z**2 / 2
    margin = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    return (centre - margin) / (trials + z**2), (centre + margin) / (trials + z**2)


@cache
def t_critical(df: int, alpha: float) -> float:
    """Return the two-sided critical value of Student's t distribution with `df` degrees of freedom.

    SciPy has this function, but is too large a dependency. This inverts the finite series in
    Abramowitz and Stegun, Handbook of Mathematical Functions (1964), 26.7.3 and 26.7.4.

    >>> [round(t_critical(df, 0.05), 3) for df in (1, 2, 5, 30)]
    [12.706, 4.303, 2.571, 2.042]
    """
    df = min(df, MAX_DEGREES_OF_FREEDOM)
    steps = np.arange(2 + df % 2, df - 1, 2)

    def probability_within(angle: float) -> float:
        sine, cosine = math.sin(angle), math.cos(angle)
        series = 1 + float(np.cumprod((steps - 1) / steps * cosine**2).sum())
        if df % 2 == 0:
            return sine * series
        return (angle + (sine * cosine * series if df > 1 else 0)) * 2 / math.pi

    angle = bisect(lambda angle: probability_within(angle) < 1 - alpha, 0, math.pi / 2)
    return math.sqrt(df) * math.tan(angle)


def bisect(holds: Callable[[float], bool], start: float, end: float, steps: int = 50) -> float:
    """Return the point between `start` and `end` at which a condition stops holding."""
    for _ in range(steps):
        middle = (start + end) / 2
        start, end = (middle, end) if holds(middle) else (start, middle)
    return (start + end) / 2


def p_value(differences: Floats) -> float:
    """Return the two-sided p-value for the hypothesis that the differences are symmetric about 0.

    It is exact for up to about 20 differences, and for many more if they have few distinct sizes.
    Otherwise the largest are enumerated, and the sum of the others is taken to be normal.

    >>> p_value(np.array([1.0, 2, 3, 4, 5, 6]))
    0.03125
    """
    # As integers, differences that are equal apart from rounding errors become ties.
    exponent = math.frexp(np.abs(differences).max(initial=0))[1]
    scaled = np.rint(np.ldexp(differences, PRECISION_BITS - exponent))
    sizes, counts = np.unique(np.abs(scaled[scaled != 0]), return_counts=True)
    if not len(sizes):
        return 1.0
    ties = list(zip(sizes[::-1].tolist(), counts[::-1].tolist()))
    first_sums, first_chances, rest = _signed_sums(ties)
    needed = abs(scaled.sum()) - len(scaled) - first_sums  # Rounding moves each by less than 1.
    second_sums, second_chances, left_over = _signed_sums(rest)
    if left_over:  # The second half does not fit, so all of it is approximated.
        variance = sum(count * size**2 for size, count in rest)
        tails = _erfc(needed / math.sqrt(2 * variance)) / 2
    else:
        order = np.argsort(second_sums)
        at_least = np.append(np.cumsum(second_chances[order][::-1])[::-1], 0)
        tails = at_least[np.searchsorted(second_sums[order], needed)]
    return min(1.0, max(2 * float(first_chances @ tails), min_p_value(int(counts.sum()))))


def _signed_sums(
    ties: Sequence[tuple[float, int]],
) -> tuple[Floats, Floats, Sequence[tuple[float, int]]]:
    """Return the sums that random signs give, their probabilities, and the ties that did not fit.

    Each tie is a size and the number of differences that have it.
    """
    sums, chances = np.zeros(1), np.ones(1)
    for taken, (size, count) in enumerate(ties):
        if taken and len(sums) * (count + 1) > MAX_SUMS:
            return sums, chances, ties[taken:]
        sums = np.add.outer(sums, size * np.arange(-count, count + 1, 2)).ravel()
        chances = np.multiply.outer(chances, _binomial(count)).ravel()
        if count > 1:  # Tied data are often whole numbers, whose sums coincide.
            sums, places = np.unique(sums, return_inverse=True)
            chances = np.bincount(places, chances).astype(float)
    return sums, chances, []


@cache
def _binomial(count: int) -> Floats:
    """Return the probability of each number of heads in this many tosses of a fair coin."""
    logs = np.array([-math.lgamma(k + 1) - math.lgamma(count - k + 1) for k in range(count + 1)])
    weights: Floats = np.exp(logs - logs.max())
    return weights / float(weights.sum())


def min_p_value(puzzles: int) -> float:
    """Return the p-value when the differences on all the puzzles have the same sign."""
    return math.ldexp(1, 1 - puzzles)


def fewest_puzzles(alpha: float) -> int:
    """Return the smallest number of puzzles on which the test can reach this significance level."""
    return math.ceil(1 - math.log2(alpha))


def mean_ratio(costs: Floats, baseline: Floats, alpha: float = ALPHA) -> Ratio:
    """Return the ratio of the means, with the interval of factors that the test does not reject."""
    value, count = float(costs.mean() / baseline.mean()), len(costs)
    if not alpha or min_p_value(count) > alpha:
        return Ratio(value, 0.0, math.inf, count)
    logs = np.log(costs / baseline)

    def plausible(log: float) -> bool:
        return p_value(costs - math.exp(log) * baseline) > alpha

    low, high = (
        bisect(plausible, math.log(value), float(end), BISECTION_STEPS)
        for end in (logs.min(), logs.max())
    )
    return Ratio(value, math.exp(low), math.exp(high), count)


def puzzles_needed(differences: Floats, alpha: float) -> int | None:
    """Estimate how many puzzles would show a gap like this one, or return None if there is none."""
    signal = abs(float(differences.sum())) / math.sqrt(float(differences @ differences) or 1)
    if not signal:
        return None
    minimum = max(fewest_puzzles(alpha), len(differences) + 1)
    if (differences > 0).all() or (differences < 0).all():
        return minimum
    wanted = NormalDist().inv_cdf(1 - alpha / 2) + NormalDist().inv_cdf(POWER)
    return max(minimum, math.ceil(len(differences) * (wanted / signal) ** 2))


class Paired:
    """The costs of two sides on the same units, which are usually puzzles.

    `base` and `head` have a row for each unit and a column for each repeat, with NaN where there
    is no value. Repeats make a unit's cost more precise, but they are not independent evidence.
    `both_censored` marks the pairs in which neither side finished. `has_ratio` says which of the
    rows take part in the geometric mean ratio.
    """

    def __init__(self, base: Floats, head: Floats, both_censored: ArrayLike = False) -> None:
        paired = ~np.isnan(base + head)
        units = paired.any(axis=1)
        # Two timeouts have no ratio: it is not known to be 1.
        self.has_ratio = (paired & ~np.asarray(both_censored, bool)).any(axis=1)
        sums = np.where(paired, [base, head, np.log(head / base)], 0).sum(axis=2)
        means = sums / np.maximum(1, paired.sum(axis=1))
        self.base, self.head = means[0, units], means[1, units]
        self.log_ratios = means[2, self.has_ratio]

    def __len__(self) -> int:
        return len(self.base)

    def ratio(self, test: Test, alpha: float = ALPHA) -> Ratio | None:
        """Return the head's cost over the base's, or None if no unit can be compared.

        `t` gives the geometric mean ratio with Student's t interval, and `sign-flip` the ratio of
        the means with the interval of the sign-flip permutation test.
        """
        if test == "sign-flip":
            return mean_ratio(self.head, self.base, alpha) if len(self) else None
        return geometric_mean_ratio(self.log_ratios, alpha)

    def p_value(self) -> float:
        """Return the two-sided p-value of the sign-flip test on the differences of the means."""
        return p_value(self.head - self.base)
