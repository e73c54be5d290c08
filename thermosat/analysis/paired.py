"""The paired comparison of two sets of costs, and the PAR-2 cost of a run that did not finish.

Every command that calls one side faster or slower than another goes through `Paired`. The caller
chooses the test, the significance level and the threshold.
"""

from collections.abc import Hashable, Mapping
from typing import Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from thermosat.analysis.ratios import ALPHA, Ratio, geometric_mean_ratio
from thermosat.analysis.sign_flips import mean_ratio, p_value

Test = Literal["t", "sign-flip"]
Unit = TypeVar("Unit", bound=Hashable)

PAR_FACTOR = 2  # The penalty of the SAT Competition's PAR-2 score, as a multiple of the limit.


class Cost(NamedTuple):
    """The cost of one run. It is `censored` if the run was stopped at a limit.

    A run that crashed has no cost at all, so it is represented by None.
    """

    value: float
    censored: bool = False


def par2_penalty(limit: float) -> Cost:
    """Return the PAR-2 cost of a run that was stopped at this limit."""
    return Cost(PAR_FACTOR * limit, censored=True)


class Paired:
    """The costs of two sides on the same units, which are usually puzzles.

    `base` and `head` have a row for each unit and a column for each repeat, with NaN where there
    is no value. Repeats make a unit's cost more precise, but they are not independent evidence.
    `both_censored` marks the pairs in which neither side finished. `has_ratio` says which of the
    rows take part in the geometric mean ratio.
    """

    def __init__(self, base: ArrayLike, head: ArrayLike, both_censored: ArrayLike = False) -> None:
        old, new = (np.array(side, float, ndmin=1) for side in (base, head))
        if old.ndim == 1:
            old, new = old[:, None], new[:, None]
            both_censored = np.reshape(both_censored, (-1, 1))
        paired = ~np.isnan(old + new)
        units = paired.any(axis=1)
        # Two timeouts have no ratio: it is not known to be 1.
        self.has_ratio = (paired & ~np.asarray(both_censored, bool)).any(axis=1)
        sums = np.where(paired, [old, new, np.log(new / old)], 0).sum(axis=2)
        means = sums / np.maximum(1, paired.sum(axis=1))
        self.base, self.head = means[0, units], means[1, units]
        self.log_ratios = means[2, self.has_ratio]

    @classmethod
    def of(
        cls,
        base: Mapping[tuple[Unit, int], Cost | None],
        head: Mapping[tuple[Unit, int], Cost | None],
    ) -> Self:
        """Pair the costs that have the same unit and repeat. A cost of None is left out."""
        pairs = {slot: (old, new) for slot, old in base.items() if old and (new := head.get(slot))}
        rows = {unit: row for row, unit in enumerate(dict.fromkeys(unit for unit, _ in pairs))}
        columns = {repeat: at for at, repeat in enumerate({repeat for _, repeat in pairs})}
        table = np.full((3, len(rows), len(columns)), np.nan)
        for (unit, repeat), (old, new) in pairs.items():
            both_censored = old.censored and new.censored
            table[:, rows[unit], columns[repeat]] = old.value, new.value, both_censored
        return cls(table[0], table[1], table[2] == 1)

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
