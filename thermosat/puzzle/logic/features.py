"""Numbers that describe what makes a puzzle hard, computed without a solver."""

import numpy as np

from thermosat.puzzle import Puzzle
from thermosat.puzzle.logic.bounds import Bounds
from thermosat.puzzle.logic.likelihood import Likelihood

FEATURES = ("mean_chain", "entropy", "propagated")

MAX_CELLS = 10_000  # Above this, only `mean_chain` is computed. It bounds the work for one puzzle.
DECIMALS = 3  # Further digits of the entropy depend on the machine's floating-point library.


def puzzle_features(puzzle: Puzzle) -> dict[str, float]:
    """Return the features of a puzzle, by name.

    - `mean_chain` is the mean number of cells that one thermometer gives to one row or column.
    - `propagated` is the share of cells that bounds propagation decides. It is 1 if propagation
      refutes the puzzle.
    - `entropy` is the mean binary entropy of the cells' estimated probabilities of being filled,
      in bits. A cell that propagation decides counts as 0.

    The last two are absent for a puzzle of more than `MAX_CELLS` cells.

    >>> puzzle_features(Puzzle([1, 2], [2, 1], [[(0, 0), (0, 1)], [(1, 1), (1, 0)]]))
    {'mean_chain': 1.333, 'propagated': 1.0, 'entropy': 0.0}
    """
    cells = puzzle.height * puzzle.width
    # A thermometer has one chain in each distinct row and column of its cells.
    chains = sum(len(set(axis)) for tube in puzzle.thermometers for axis in zip(*tube))
    features = {"mean_chain": 2 * cells / chains}  # Each cell lies in two lines.
    if cells <= MAX_CELLS:
        bounds = Bounds.of(puzzle)
        open_cells = bounds.open_cells if bounds.propagate() else 0
        features["propagated"] = 1 - open_cells / cells
        features["entropy"] = _open_cell_entropy(puzzle, bounds) / cells if open_cells else 0.0
    return {name: round(value, DECIMALS) for name, value in features.items() if np.isfinite(value)}


def _open_cell_entropy(puzzle: Puzzle, bounds: Bounds) -> float:
    """Return the sum of the binary entropies of the cells that propagation leaves open."""
    is_open = [
        low <= depth < high
        for tube, low, high in zip(puzzle.thermometers, bounds.low, bounds.high)
        for depth in range(len(tube))
    ]
    filled = Likelihood(puzzle).filled[is_open]
    # Rounding can take a chance just outside 0 to 1. A chance of 0 adds nothing, and has no log.
    chances = np.concatenate([filled, 1 - filled]).clip(max=1)
    chances = chances[chances > 0]
    return abs(float(chances @ np.log2(chances)))  # Negation could give -0.0.
