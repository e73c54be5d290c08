"""Confidence intervals: Student's for a geometric mean ratio, and Wilson's for a proportion."""

import math
from collections.abc import Callable
from functools import cache
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Change = Literal["faster", "slower", "same", "inconclusive"]

ALPHA = 0.05  # The conventional significance level, shared by all the claims of one ranking.
MIN_PUZZLES = 3  # On two puzzles, Student's interval is too wide to be of any use.
MAX_DEGREES_OF_FREEDOM = 1000  # Beyond this, the critical value at 5% moves by under 0.2%.
MAX_EXPONENT = 700  # The exponential of anything much larger overflows a float.
ROUNDING_ERROR = 1e-9  # A relative difference below this comes from floating-point arithmetic.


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
    # The series is in the angle atan(t / sqrt(df)). Each term is the one before it times
    # cos(angle)**2 * (step - 1) / step, and the steps are odd or even as `df` is.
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
