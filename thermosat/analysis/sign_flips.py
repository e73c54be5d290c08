"""The sign-flip permutation test for paired costs, and the interval that it gives.

If two configurations are alike, each puzzle's difference could as well have had the other sign.
The p-value is the share of all sign assignments whose sum is as far from zero as the observed sum.
The null hypothesis is that symmetry, on independent puzzles. The shape of the distribution does not
matter, so the test suits PAR-2 scores.

Source: R. A. Fisher, The Design of Experiments (1935), chapter 3; E. J. G. Pitman, "Significance
tests which may be applied to samples from any populations" (1937).
"""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from thermosat.analysis.ratios import ALPHA, Ratio, bisect

Floats = NDArray[np.float64]

MAX_SUMS = 2**10  # Sums enumerated for each half of the differences. Chosen by trial, for speed.
PRECISION_BITS = 36  # Sums of up to 2**17 such integers are exact in a float's 53 bits.
BISECTION_STEPS = 16  # These find an interval's end to 1/65,536 of the range of the log ratios.
POWER = 0.8  # The conventional chance of detecting a real difference, for sample sizes.
_erfc = np.frompyfunc(math.erfc, 1, 1)


def p_value(differences: Floats) -> float:
    """Return the two-sided p-value for the hypothesis that the differences are symmetric about 0.

    It meets in the middle: the signed sums of each half of the differences are listed, and each
    sum of the first half looks up the chance that the second adds enough to reach the observed sum.

    That is exact for up to about 20 differences, and for many more if they have few distinct sizes.
    Otherwise the first half holds the largest, and the sum of the others is taken to be normal.

    >>> p_value(np.array([1.0, 2, 3, 4, 5, 6]))
    0.03125
    """
    # As integers, differences that are equal apart from rounding errors become ties.
    _, exponent = math.frexp(np.abs(differences).max(initial=0))
    scaled = np.rint(np.ldexp(differences, PRECISION_BITS - exponent))
    sizes, counts = np.unique(np.abs(scaled[scaled != 0]), return_counts=True)
    if not len(sizes):
        return 1.0
    ties = sorted(zip(sizes.tolist(), counts.tolist()), reverse=True)
    first_sums, first_chances, rest = _signed_sums(ties)
    needed = abs(scaled.sum()) - len(scaled) - first_sums  # Rounding moves each by less than 1.
    second_sums, second_chances, left_over = _signed_sums(rest)
    if left_over:  # The second half does not fit, so all of it is approximated.
        variance = sum(count * size**2 for size, count in rest)
        tails = _erfc(needed / math.sqrt(2 * variance)) / 2  # The normal's upper tail.
    else:
        order = np.argsort(second_sums)
        # The chance of each sum or a larger one, and then 0 for a need beyond them all.
        at_least = np.append(np.cumsum(second_chances[order][::-1])[::-1], 0)
        tails = at_least[np.searchsorted(second_sums[order], needed)]
    # The lower tail mirrors the upper one. The approximation must not go below what is possible.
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
        # Each of the `count` signs that turns from minus to plus adds twice the size.
        sums = np.add.outer(sums, size * np.arange(-count, count + 1, 2)).ravel()
        chances = np.multiply.outer(chances, _binomial(count)).ravel()
        if count > 1:  # Tied data are often whole numbers, whose sums coincide.
            sums, places = np.unique(sums, return_inverse=True)
            chances = np.bincount(places, chances).astype(float)
    return sums, chances, []


@cache
def _binomial(count: int) -> Floats:
    """Return the probability of each number of heads in this many tosses of a fair coin."""
    # It is proportional to 1 / (k! (count - k)!). Logarithms keep that from underflowing.
    logs = np.array([-math.lgamma(k + 1) - math.lgamma(count - k + 1) for k in range(count + 1)])
    weights: Floats = np.exp(logs - logs.max())
    return weights / float(weights.sum())


def min_p_value(puzzles: int) -> float:
    """Return the p-value when the differences on all the puzzles have the same sign."""
    return 2.0 ** (1 - puzzles)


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
    # The sum in standard deviations under random signs. It grows as the root of the sample size.
    signal = abs(float(differences.sum())) / math.sqrt(float(differences @ differences) or 1)
    if not signal:
        return None
    minimum = max(fewest_puzzles(alpha), len(differences) + 1)
    if (differences > 0).all() or (differences < 0).all():
        return minimum
    wanted = NormalDist().inv_cdf(1 - alpha / 2) + NormalDist().inv_cdf(POWER)
    return max(minimum, math.ceil(len(differences) * (wanted / signal) ** 2))
