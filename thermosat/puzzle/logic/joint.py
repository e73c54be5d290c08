"""Estimate the cells' marginals more sharply, by expectation propagation over all lines at once.

A long thermometer crosses many lines, and moves their counts together. `Likelihood` treats the
lines as independent; here each thermometer's shares of its lines are one Gaussian, with their full
covariance. The sum of the other Gaussians says what the clues leave for this thermometer, which
weighs its levels. Its own Gaussian is then chosen to give the same mean and covariance as those
weights do, and the step repeats (Minka, "Expectation propagation for approximate Bayesian
inference", UAI 2001).

A thermometer's share of a line is the number of cells that it fills there. Arrays are padded, and
are indexed by thermometer (t), level (k), and the clued lines that the thermometer crosses (i, j):

    _lines[t, i]          the number of that line in the grid
    _shares[t, k, i]      the share at that level
    _allowed[t, k]        0 if propagation allows the level, and otherwise minus infinity
    _prior[t, k]          the logarithm of the level's weight before the clues are considered
    _weights[t, k]        the level's estimated probability
    _means[t, i, 0]       the mean of the thermometer's Gaussian, as a column vector
    _spreads[t, i, j]     its covariance
    _pairs[t, i, j]       where that entry belongs in the flattened covariance of all lines
"""

import numpy as np
from threadpoolctl import ThreadpoolController

from thermosat.puzzle import Puzzle
from thermosat.puzzle.logic.bounds import Bounds
from thermosat.puzzle.logic.likelihood import Floats

# All of these were chosen by trial on generated puzzles.
_MAX_ENTRIES = 2_000_000  # Of the largest padded array.
_SLACK = 0.25  # In cells squared. It is added to every line's variance, as counts are not Gaussian.
_DAMPING = 0.4  # The share of each update that is applied.
_SHARPEST = 0.97  # Two peaks would need a negative variance, so the match stops short of it.
_REINFORCEMENT = 0.15  # The power to which `vary` raises the present weights for its new prior.

_libraries = ThreadpoolController()  # To keep the linear algebra on one core.


def _transposed(matrices: Floats) -> Floats:
    return matrices.transpose(0, 2, 1)


class JointLikelihood:
    """An estimate of the marginals of a puzzle's cells, which allows for correlated lines.

    Its attributes `filled` and `doubt` are as in `Likelihood`. It takes some twenty times as long.

    Args:
        puzzle: The puzzle.
        steps: The number of updates.

    Raises:
        ValueError: If `suits(puzzle)` is false.
    """

    @staticmethod
    def suits(puzzle: Puzzle) -> bool:
        """Return whether the padded arrays are small enough for this estimate."""
        longest = max(map(len, puzzle.thermometers))
        # A path of n cells touches at most n + 1 lines.
        crossed = min(longest + 1, puzzle.height + puzzle.width)
        return len(puzzle.thermometers) * (longest + 1) * crossed <= _MAX_ENTRIES

    def __init__(self, puzzle: Puzzle, steps: int = 30) -> None:
        if not self.suits(puzzle):
            raise ValueError("the puzzle is too large for a joint estimate; ask suits() first")
        bounds, clues = Bounds.of(puzzle), [*puzzle.row_sums, *puzzle.col_sums]
        if not bounds.propagate():
            bounds = Bounds.of(puzzle)  # There is no solution, so any estimate will do.
        crossings = bounds.layout.lines_at
        lines = [
            sorted({line for cell in tube for line in cell if clues[line] is not None})
            for tube in crossings
        ]
        lengths = np.array(list(map(len, crossings)))
        tubes, levels, crossed = len(lines), lengths.max() + 1, max(1, *map(len, lines))
        self._lines = np.full((tubes, crossed), len(clues))  # The padding is one more line.
        added = np.zeros((tubes, levels, crossed))  # 1 where the level's last cell is in the line.
        self._allowed = np.full((tubes, levels), -np.inf)
        for index, tube in enumerate(crossings):
            self._lines[index, : len(lines[index])] = lines[index]
            is_in_line = np.array(tube)[:, :, None] == self._lines[index]  # By row, or by column.
            added[index, 1 : len(tube) + 1] = is_in_line.any(axis=1)
            self._allowed[index, bounds.low[index] : bounds.high[index] + 1] = 0
        self._shares, self._prior = added.cumsum(axis=1), self._allowed
        self._is_cell = np.arange(levels) < lengths[:, None]
        self._clues = np.array([*[clue or 0 for clue in clues], 0.0])
        self._pairs = self._lines[:, :, None] * len(self._clues) + self._lines[:, None, :]
        self._rng = np.random.default_rng(0)
        self._means, self._spreads = self._moments(self._prior)
        self._settle(steps)

    def vary(self, noise: float = 0.3, steps: int = 12) -> None:
        """Move to another estimate, from a prior that is the present one with random noise."""
        tubes, levels = self._prior.shape
        # A random walk, so that near levels get like noise. Its deviation grows to 2 at the end.
        walk = self._rng.standard_normal((tubes, levels)).cumsum(axis=1) / np.sqrt(levels / 4)
        self._prior = self._allowed + noise * walk + _REINFORCEMENT * np.log(self._weights + 1e-9)
        self._settle(steps)

    def _settle(self, steps: int) -> None:
        with _libraries.limit(limits=1), np.errstate(all="ignore"):
            for _ in range(steps):
                try:
                    self._update_gaussians()
                except np.linalg.LinAlgError:  # As with no solution. The last weights will do.
                    break
        empty = self._weights.cumsum(axis=1)[self._is_cell]  # The level is at most the depth.
        self.filled: Floats = np.nan_to_num(1 - empty).clip(0, 1)
        self.doubt: Floats = np.minimum(self.filled, 1 - self.filled)

    def _moments(self, scores: Floats) -> tuple[Floats, Floats]:
        """Weigh the levels, and return the mean and covariance of each thermometer's shares."""
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        self._weights = weights = weights / weights.sum(axis=1, keepdims=True)
        mean = weights[:, None, :] @ self._shares
        centred = self._shares - mean
        return _transposed(mean), _transposed(centred * weights[:, :, None]) @ centred

    def _update_gaussians(self) -> None:
        count, identity = len(self._clues), np.eye(self._lines.shape[1])

        # Add up the Gaussians: the covariance of the lines' counts, and what the clues still lack.
        total = np.bincount(self._pairs.ravel(), self._spreads.ravel(), count**2)
        inverse = np.linalg.inv(total.reshape(count, count) + _SLACK * np.eye(count))
        inverse[-1] = inverse[:, -1] = 0  # The padding line has no clue to meet.
        lacking = self._clues - np.bincount(self._lines.ravel(), self._means.ravel(), count)

        # Take each thermometer out of the sum, by the Woodbury identity. What is left, the cavity,
        # gives shares x the log weight pull . x - x . precision . x / 2. One solve finds both.
        block, pull = inverse.ravel()[self._pairs], (inverse @ lacking)[self._lines][:, :, None]
        both = np.linalg.solve(
            identity - block @ self._spreads, np.concatenate([block, pull], axis=2)
        )
        precision = both[:, :, :-1]
        pull = both[:, :, -1:] + precision @ self._means
        fit = ((_transposed(pull) - self._shares @ precision / 2) * self._shares).sum(axis=2)
        mean, covariance = self._moments(self._prior + fit)

        # Divide the cavity out of those moments. On axes where its precision is the identity and
        # the covariance is diagonal, a width w becomes w / (1 - w), which is w + w * gain * w.
        # Rounding and padding spoil the precision, so it is first made symmetric and definite.
        root: Floats = np.linalg.cholesky(
            (precision + _transposed(precision)) / 2 + 1e-9 * identity
        ).astype(float)
        widths, axes = np.linalg.eigh(_transposed(root) @ covariance @ root)
        gains = 1 / (1 - np.minimum(widths, _SHARPEST)) * _SHARPEST / np.maximum(widths, _SHARPEST)
        reach = covariance @ root @ axes
        spreads = covariance + (reach * gains[:, None, :]) @ _transposed(reach)
        self._means += _DAMPING * (mean + spreads @ (precision @ mean - pull) - self._means)
        self._spreads += _DAMPING * (spreads - self._spreads)
