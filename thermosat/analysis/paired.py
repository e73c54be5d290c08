"""The paired comparison of two sets of costs.

The caller chooses the test, the significance level and the threshold.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from thermosat.analysis.ratios import ALPHA, Ratio, geometric_mean_ratio
from thermosat.analysis.sign_flips import Floats, mean_ratio, p_value

Test = Literal["t", "sign-flip"]


class Paired:
    """The costs of two sides on the same units, which are usually puzzles.

    `base` and `head` have a row for each unit and a column for each repeat, with NaN where there
    is no value. Repeats make a unit's cost more precise, but they are not independent evidence.
    `both_censored` marks the pairs in which neither side finished. `has_ratio` says which of the
    rows take part in the geometric mean ratio. The attributes `base` and `head` hold the mean of
    each unit that has a pair.
    """

    def __init__(self, base: Floats, head: Floats, both_censored: ArrayLike = False) -> None:
        paired = ~np.isnan(base + head)
        has_pair = paired.any(axis=1)
        # Two timeouts have no ratio: it is not known to be 1.
        self.has_ratio = (paired & ~np.asarray(both_censored, bool)).any(axis=1)
        sums = np.where(paired, [base, head, np.log(head / base)], 0).sum(axis=2)
        base_means, head_means, mean_logs = sums / np.maximum(1, paired.sum(axis=1))
        self.base, self.head = base_means[has_pair], head_means[has_pair]
        self.log_ratios = mean_logs[self.has_ratio]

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
