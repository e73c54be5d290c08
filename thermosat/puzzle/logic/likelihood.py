"""Estimate each cell's marginal probability of being filled, by a maximum-entropy fit.

Give each clued line a multiplier, and each level of a thermometer a weight: the exponential of
the sum of the multipliers over the cells that it fills. The multipliers that make every line's
expected count equal its clue minimise a convex function, and give the distribution of greatest
entropy among those that meet the clues on average.

A solution meets them exactly, so a thermometer cannot stray from its mean share of a line by more
than the others there can make up. Each correction charges a level for that, in proportion to the
squared distance over the line's variance, and fits the multipliers again (the reaction term of
Thouless, Anderson and Palmer). On tight puzzles this makes the search about ten times shorter.

Arrays have a slot for each level of each thermometer, end to end with no padding. The slot of
level k > 0 also stands for the thermometer's kth cell.
"""

from itertools import chain

import numpy as np
from numpy.typing import NDArray

from thermosat.puzzle import Puzzle

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# All of these were chosen by trial on generated puzzles.
_CORRECTIONS = 4  # Rounds of the reaction term.
_TOLERANCE = 0.1  # In cells. The fit has converged when no line is off by more.
_MAX_STEPS = 200  # Of L-BFGS, in one fit.
_MEMORY = 6  # The steps that L-BFGS remembers.
_RIDGE = 0.01  # Keeps the multipliers finite where a cell is certain, or there is no solution.
_MIN_VARIANCE = 0.3  # In cells squared. It keeps the reaction term of a decided line finite.
_MAX_BACKTRACKS = 20
_BACKTRACK_FACTOR = 0.3

_ARMIJO = 1e-4  # The customary share of the predicted decrease that a step must achieve.


class _Axis:
    """The rows or the columns: each slot's line, its chain, and its place in that chain from 1."""

    def __init__(self, line: Indices, tube: Indices, line_count: int) -> None:
        self.line, self._line_count = line, line_count
        # A chain is the slots with one thermometer and one line. Sorting brings them together,
        # still in bulb order, and `opens` marks the first of each.
        keys = tube * line_count + line
        order = np.argsort(keys, kind="stable")
        opens = np.diff(keys[order], prepend=-1) != 0
        chains, firsts = np.cumsum(opens) - 1, np.flatnonzero(opens)
        self._chain, self._place = np.empty_like(line), np.empty_like(line)
        self._chain[order], self._place[order] = chains, np.arange(len(line)) - firsts[chains] + 1
        self._line_of_chain = line[order[firsts]]

    def total(self, filled: Floats) -> Floats:
        """Return each line's expected count."""
        return np.bincount(self.line, filled, self._line_count).astype(np.float64, copy=False)

    def spread(self, filled: Floats) -> tuple[Floats, Floats]:
        """Return each line's variance, and how far each slot lies below its chain's mean.

        A chain's count X is at least k when its kth cell is filled. So E[X] is the sum of its
        cells' chances, and E[X^2] is that sum weighted by 2k - 1. The kth cell takes X from k - 1
        to k, so it lies at k - 0.5.
        """
        mean = np.bincount(self._chain, filled)
        variance = np.bincount(self._chain, (2 * self._place - 1) * filled) - mean**2
        by_line = np.bincount(self._line_of_chain, variance, self._line_count)
        return np.maximum(by_line, 0.0), mean[self._chain] - self._place + 0.5


class Likelihood:
    """An estimate of the marginals of a puzzle's cells, which treats the lines as independent.

    Attributes:
        filled: Each cell's probability of being filled. It is a NumPy array that goes along the
            thermometers, as `puzzle.places` does.
        doubt: In the same order, the probability of each cell's less likely value.
        entropy: The entropy of the levels, in nats.
        freedom: The entropy divided by the information in the clues. Above 1, expect many
            solutions. Below 1, expect one or none.
        steps: How often the convex function was evaluated.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        levels = np.array([len(tube) + 1 for tube in puzzle.thermometers])
        self._starts = np.cumsum(levels) - levels  # Each thermometer's slot of level 0.
        self._tube = np.repeat(np.arange(len(levels)), levels)  # Each slot's thermometer.
        coordinates = chain.from_iterable(chain.from_iterable(puzzle.thermometers))
        rows, columns = np.fromiter(coordinates, np.intp).reshape(-1, 2).T
        bulbs = self._starts - np.arange(len(levels))  # Their indices among the cells alone.

        # One more line, whose multiplier stays 0, takes level 0 and the lines with no clue.
        clues = [*puzzle.row_sums, *puzzle.col_sums, None]
        self._clued = np.array([clue is not None for clue in clues])
        self._clues = np.array([clue or 0 for clue in clues], np.float64)
        self._axes = [
            _Axis(np.insert(line, bulbs, len(clues) - 1), self._tube, len(clues))
            for line in (rows, columns + puzzle.height)
        ]
        self.steps = 0
        self._reaction = np.zeros(len(self._tube))
        multipliers = self._fit(np.zeros(len(clues)))
        for _ in range(_CORRECTIONS):
            information = self._correct()
            multipliers = self._fit(multipliers)
        # The tiny numbers only keep a logarithm and a divisor away from 0.
        self.entropy = -float((self._weights * np.log(self._weights + 1e-300)).sum())
        self.freedom = self.entropy / max(information, 1e-9)
        self.filled: Floats = np.delete(self._chances, self._starts)
        self.doubt: Floats = np.minimum(self.filled, 1 - self.filled)

    def _correct(self) -> float:
        """Set the reaction term, and return the clues' information if counts are Gaussian."""
        self._reaction[:], information = 0.0, 0.0
        for axis in self._axes:
            variance, below = axis.spread(self._chances)
            self._reaction += below * (self._clued / (variance + _MIN_VARIANCE))[axis.line]
            # A count hits its mean with a probability of about 1 / sqrt(1 + 2 pi variance).
            information += float(np.log1p(2 * np.pi * variance[self._clued]).sum()) / 2
        return information

    def _evaluate(self, multipliers: Floats) -> tuple[float, Floats]:
        """Return the convex function and its gradient, which is each line's expected excess.

        The function is the sum of the logarithms of the thermometers' total weights, less
        multipliers . clues, plus the ridge. This also sets `_weights`, the probability of each
        level, and `_chances`, the probability of that level or a higher one.
        """
        rows, columns = self._axes
        self.steps += 1
        # Sums run on across thermometers, and each one's offset cancels when it is normalised.
        scores = np.cumsum(multipliers[rows.line] + multipliers[columns.line] + self._reaction)
        peaks = np.maximum.reduceat(scores, self._starts)  # Subtracted, lest `exp` overflow.
        weights = np.exp(scores - peaks[self._tube])
        totals = np.add.reduceat(weights, self._starts)
        self._weights = weights = weights / totals[self._tube]
        # Each thermometer's weights add up to 1, so the running sum is `_tube + 1` at its tip.
        self._chances: Floats = self._tube + 1 - np.cumsum(weights) + weights
        excess = rows.total(self._chances) + columns.total(self._chances) - self._clues
        value = (np.log(totals) + peaks - scores[self._starts]).sum()
        value += multipliers @ (_RIDGE / 2 * multipliers - self._clues)
        return float(value), (excess + _RIDGE * multipliers) * self._clued

    def _fit(self, multipliers: Floats) -> Floats:
        """Minimise the convex function by L-BFGS with a backtracking line search.

        SciPy has the method, but takes longer to import than this takes to run.
        """
        value, gradient = self._evaluate(multipliers)
        history: list[tuple[Floats, Floats, float]] = []  # Step, change of gradient, curvature.
        scale = 4 / len(multipliers)  # A guess at the inverse curvature, until one is measured.
        for _ in range(_MAX_STEPS):
            if np.abs(gradient).max() < _TOLERANCE:
                break
            # The two-loop recursion, which applies the history's inverse Hessian to the gradient.
            step, shares = -gradient, []
            for earlier, change, curvature in reversed(history):
                shares.append(earlier @ step / curvature)
                step = step - shares[-1] * change
            step = step * scale
            for (earlier, change, curvature), share in zip(history, reversed(shares)):
                step = step + (share - change @ step / curvature) * earlier
            for _ in range(_MAX_BACKTRACKS):
                new_value, new_gradient = self._evaluate(multipliers + step)
                if new_value <= value + _ARMIJO * (gradient @ step):
                    break
                step = step * _BACKTRACK_FACTOR
            change = new_gradient - gradient
            if (curvature := float(step @ change)) > 1e-12:  # It will be a divisor.
                history = [*history, (step, change, curvature)][-_MEMORY:]
                scale = curvature / float(change @ change)
            multipliers, value, gradient = multipliers + step, new_value, new_gradient
        return multipliers
