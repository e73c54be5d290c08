"""Reverse unit propagation for many consecutive clauses at once, with NumPy.

Each clause to check, or lemma, has a lane: its own assignment, in which its literals start false.
Every propagation rule is one array operation across all lanes. The array `true` has a row for each
literal and a column for each lane. A lane has a conflict when a literal and its negation are true.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from thermosat.puzzle import Puzzle

# These affect only the speed and the memory, and were chosen by trial.
MIN_LANES = 8  # Fewer lemmas than this are quicker to check one at a time.
_BLOCK_CLAUSES = 2048  # Clauses that are propagated together.
_RULE_PASSES = 2  # Passes over the rules for each pass over the clauses.

Clause = Collection[int]
Flags = NDArray[np.bool_]
Bits = NDArray[np.uint64]  # Flags, with 64 lanes in each word.
_ALL_LANES = ~np.zeros(1, np.uint64)


def confirmed(
    puzzle: Puzzle, facts: Iterable[int], premises: Sequence[Clause], lemmas: Sequence[Clause]
) -> set[int]:
    """Return the indices of lemmas that follow by reverse unit propagation. Some may be missed.

    Args:
        puzzle: The puzzle, whose rules every lemma may use.
        facts: Literals that are known to be true.
        premises: Clauses that every lemma may use.
        lemmas: The clauses to check, none of which is empty. Each may use those before it.
    """
    cells, lanes = len(puzzle.cells), np.arange(len(lemmas))
    true = np.zeros((2 * cells, len(lemmas)), bool)
    true[_rows(facts, cells)] = True
    negations = _rows((-literal for lemma in lemmas for literal in lemma), cells)
    true[negations, lanes.repeat(list(map(len, lemmas)))] = True
    starts = range(0, len(premises), _BLOCK_CLAUSES)
    blocks = [_Clauses(premises[start : start + _BLOCK_CLAUSES], cells) for start in starts]
    own, rules, found = _Clauses(lemmas, cells), _Rules(puzzle), set[int]()
    while len(lanes) >= MIN_LANES:
        before = true.copy()
        for _ in range(_RULE_PASSES):
            rules.propagate(true)
        not_false = ~np.roll(_packed(true), cells, 0)
        forced = np.zeros_like(not_false)
        for block in blocks:
            block.propagate(not_false, forced)
        own.propagate(not_false, forced, _packed(own.order[:, None] < lanes))
        true |= np.unpackbits(forced.view(np.uint8), 1, len(lanes)).view(bool)
        has_conflict = (true[:cells] & true[cells:]).any(0)
        found.update(lanes[has_conflict].tolist())
        goes_on = ~has_conflict & (true != before).any(0)
        lanes, true = lanes[goes_on], true.compress(goes_on, 1)
    return found


def _packed(flags: Flags) -> Bits:
    """Return each row of flags as words, the last of which is padded with zeros."""
    packed = np.packbits(flags, 1)
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)


def _rows(literals: Iterable[int], cells: int) -> NDArray[np.intp]:
    """Return the row of each literal. The positive literals come first, and then the negative."""
    values = np.fromiter(literals, np.intp)
    return np.where(values > 0, values - 1, cells - values - 1)


class _Rules:
    """Propagation of the thermometers and the clues."""

    def __init__(self, puzzle: Puzzle) -> None:
        self.shape = puzzle.height, puzzle.width
        tubes = [[r * puzzle.width + c for r, c in tube] for tube in puzzle.thermometers]
        # For each distance from the bulb, the cells at that distance and those that follow them.
        self.neighbours = [
            np.array([tube[at : at + 2] for tube in tubes if len(tube) > at + 1]).T
            for at in range(max(map(len, tubes)) - 1)
        ]
        # How many filled and empty cells each line allows. Without a clue, that is never reached.
        self.bounds = [
            np.array([[length + 1] * 2 if n is None else [n, length - n] for n in clues]).T
            for clues, length in zip((puzzle.col_sums, puzzle.row_sums), self.shape)
        ]

    def propagate(self, true: Flags) -> None:
        """Apply each rule once, in place."""
        filled, empty = true.reshape(2, -1, true.shape[1])
        for lower, upper in reversed(self.neighbours):
            filled[lower] |= filled[upper]
        for lower, upper in self.neighbours:
            empty[upper] |= empty[lower]
        grid = true.reshape(2, *self.shape, -1)
        for lines, bounds in zip((grid.swapaxes(1, 2), grid), self.bounds):
            for side in 0, 1:
                counts, bound = lines[side].sum(1, np.int16), bounds[side, :, None]
                lines[1 - side] |= (counts == bound)[:, None] & ~lines[side]
                lines[:, :, 0] |= counts > bound  # A conflict, recorded on the line's first cell.


class _Clauses:
    """Propagation of a list of clauses."""

    def __init__(self, clauses: Sequence[Clause], cells: int) -> None:
        self.cells = cells
        # The longest come first, so column k holds the k-th literal of a prefix of the clauses.
        self.order = np.argsort([-len(clause) for clause in clauses])
        columns = zip_longest(*[clauses[index] for index in self.order.tolist()])
        self.columns = [_rows(filter(None, column), cells) for column in columns]
        # The clauses that contain each literal, as one list with a run for each of `rows`.
        rows = np.concatenate(self.columns)
        by_row = rows.argsort()
        self.containing = np.concatenate([np.arange(len(c)) for c in self.columns])[by_row]
        self.rows, self.runs = np.unique(rows[by_row], return_index=True)

    def propagate(self, not_false: Bits, forced: Bits, usable: Bits = _ALL_LANES) -> None:
        """Add to `forced` what these clauses imply, in the lanes in which each is `usable`."""
        once = np.zeros((len(self.order), not_false.shape[1]), np.uint64)
        twice = np.zeros_like(once)  # Whether two or more literals of a clause are not false.
        for column in self.columns:
            literals = not_false.take(column, 0)
            twice[: len(column)] |= once[: len(column)] & literals
            once[: len(column)] |= literals
        units = (~twice & usable).take(self.containing, 0)
        forced[self.rows] |= np.bitwise_or.reduceat(units, self.runs) & not_false[self.rows]
        forced[[0, self.cells]] |= np.bitwise_or.reduce(~once & usable)  # A conflict, on cell 1.
