"""Paired ratios, and how far luck could have moved them."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]  # A row a puzzle and a column a repeat; NaN where there is no run.
Change = Literal["faster", "slower", "same", "inconclusive"]

RESAMPLES = 1000
FEWEST_PAIRS = 5  # A bootstrap of fewer would only look precise.


class Ratio(NamedTuple):
    """A geometric mean over puzzles, with its 95% interval."""

    value: float
    low: float
    high: float
    pairs: int

    @property
    def distinct(self) -> bool:
        """Whether the two sides can be told apart."""
        return self.low > 1 or self.high < 1

    def change(self, threshold: float) -> Change:
        """Only an interval that is wholly beyond, or wholly within, the threshold decides."""
        margin = 1 + threshold / 100
        if self.low > margin:
            return "slower"
        if self.high < 1 / margin:
            return "faster"
        return "same" if self.low >= 1 / margin and self.high <= margin else "inconclusive"


def paired_ratio(costs: Matrix, baseline: Matrix, robust: bool = False) -> Ratio | None:
    """Resamples the puzzles, and then the repeats of each. None if no run has a partner.

    `robust` takes the median of a puzzle's repeats, which shrugs off an interrupted one. It needs
    the same number of repeats for every puzzle.
    """
    logs = np.log(costs / baseline)
    logs = np.sort(logs[~np.isnan(logs).all(axis=1)], axis=1)  # NaN goes last.
    counts = (~np.isnan(logs)).sum(axis=1)
    pairs, puzzles = int(counts.sum()), len(logs)
    if not pairs:
        return None
    centre = float((np.median(logs, axis=1) if robust else np.nanmean(logs, axis=1)).mean())
    if pairs < FEWEST_PAIRS:
        return Ratio(math.exp(centre), 0.0, math.inf, pairs)
    rng = np.random.default_rng(0)
    width = int(counts.max())
    batch = max(1, min(RESAMPLES, 2_000_000 // (puzzles * width)))
    means = []
    for _ in range(math.ceil(RESAMPLES / batch)):
        rows = rng.integers(puzzles, size=(batch, puzzles, 1))
        if width == 1:
            means.append(logs[rows, 0].mean(axis=(1, 2)))
            continue
        drawn = logs[rows, (rng.random((batch, puzzles, width)) * counts[rows]).astype(np.intp)]
        within = np.median(drawn, axis=2) if robust else drawn.mean(axis=2)
        means.append(within.mean(axis=1))
    low, high = np.quantile(np.concatenate(means), [0.025, 0.975])
    return Ratio(math.exp(centre), math.exp(low), math.exp(high), pairs)
