"""Bounds propagation on the levels of thermometers, and failed-literal probing.

A thermometer's level is the number of its cells that are filled. Each has a lowest and a highest
level that are still possible. Cells below the lowest are filled, cells from the highest on are
empty, and those between are open. Each line has a `need` (how many more cells it must fill) and a
`spare` (how many more it can leave empty). A chain, which is the cells that one thermometer has in
one line, cannot fill more open cells than the need, nor leave more than the spare empty. Either
limit bounds a level, which settles cells of other lines, and so on to a fixed point.

Failed-literal probing, which players know as lookahead, assumes one end of a thermometer's range,
propagates, and removes that level if a line breaks (Freeman, "Improvements to propositional
satisfiability search algorithms", PhD thesis, University of Pennsylvania, 1995).

`Bounds` does both, over the index that `Layout` builds. `settle` is the short way to use it.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, count
from operator import lt, ne
from typing import Literal, NamedTuple

from thermosat.puzzle import Cell, Clue, Filling, Puzzle, Tube

Grade = Literal["propagation", "lookahead", "search"]

_UNLIMITED = 10**9  # The need and the spare of a line with no clue.


class Layout:
    """An index of the thermometers by line, and of the lines by thermometer.

    Lines are numbered from 0, the rows first and then the columns. A cell's depth is its distance
    from the bulb. `lines_at[thermometer][depth]` is the row and the column of that cell, and
    `chains[line]` lists each thermometer in the line with the depths of its cells there, the
    longest chain first.
    """

    def __init__(self, tubes: Sequence[Tube], height: int, width: int) -> None:
        self.tubes = tubes
        self.height = height
        self.line_lengths = [width] * height + [height] * width
        self.lines_at = [[(row, height + column) for row, column in tube] for tube in tubes]
        self.chains: list[list[tuple[int, list[int]]]] = [[] for _ in self.line_lengths]
        for index, crossings in enumerate(self.lines_at):
            depths: dict[int, list[int]] = {}
            for depth, (row, column) in enumerate(crossings):
                depths.setdefault(row, []).append(depth)
                depths.setdefault(column, []).append(depth)
            for line, chain in depths.items():
                self.chains[line].append((index, chain))
        for chains in self.chains:
            chains.sort(key=lambda chain: -len(chain[1]))


class Tally:
    """A level for each thermometer, at first 0, and the number of cells they fill in each line.

    It reads only the thermometers, so it can check what propagation concludes. A change visits
    only the cells between the old level and the new one.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.levels = [0] * len(layout.tubes)
        self.counts = [0] * len(layout.line_lengths)

    def set_level(self, index: int, level: int) -> int:
        """Set the level of a thermometer, update the counts, and return the previous level."""
        old, self.levels[index] = self.levels[index], level
        change = 1 if level > old else -1
        for row, column in self.layout.tubes[index][min(old, level) : max(old, level)]:
            self.counts[row] += change
            self.counts[self.layout.height + column] += change
        return old

    def recount(self, levels: Sequence[int]) -> list[int]:
        """Set the level of every thermometer, and return the counts."""
        for index in compress(count(), map(ne, self.levels, levels)):  # Those that differ.
            self.set_level(index, levels[index])
        return self.counts


class Deduction(NamedTuple):
    """One step of propagation: a line moved one bound of a thermometer from `old` to `new`."""

    line: int
    thermometer: int
    old: int
    new: int
    allowance: int  # The line's spare if the lowest level rose, and its need if the highest fell.


class Refutation(NamedTuple):
    """A failed literal: a thermometer cannot stand at one end of its range."""

    thermometer: int
    level: int
    lowest: bool  # Whether that level is the low end of the range, and not the high one.
    trial: "Bounds"  # The contradictory state that the assumption led to.


class Bounds:
    """The range of levels that is still possible for each thermometer.

    `low` and `high` hold the ends of each thermometer's range, and `need` and `spare` are by line.
    After a contradiction, `broken` is the line whose clue cannot hold.
    """

    __slots__ = ("_trail", "broken", "high", "layout", "log", "low", "need", "spare")

    def __init__(self, layout: Layout, clues: Sequence[Clue]) -> None:
        self.layout = layout
        self.low = [0] * len(layout.tubes)
        self.high = [len(tube) for tube in layout.tubes]
        self.need = [_UNLIMITED if clue is None else clue for clue in clues]
        self.spare = [
            _UNLIMITED if clue is None else length - clue
            for clue, length in zip(clues, layout.line_lengths)
        ]
        self.broken: int | None = None
        self.log: list[Deduction] | None = None  # Set to a list to have deductions recorded.
        # During a probe: each thermometer that was narrowed, with the range that it had before.
        self._trail: list[tuple[int, int, int]] | None = None

    @classmethod
    def of(cls, puzzle: Puzzle) -> "Bounds":
        """Return the full ranges of a puzzle's thermometers, before any propagation."""
        layout = Layout(puzzle.thermometers, puzzle.height, puzzle.width)
        return cls(layout, puzzle.row_sums + puzzle.col_sums)

    def copy(self) -> "Bounds":
        """Return an independent copy. If this one has a log, the copy starts an empty one."""
        other = object.__new__(Bounds)  # `__init__` would build lists only to have them replaced.
        other.layout, other.broken, other._trail = self.layout, self.broken, None
        other.low, other.high = self.low[:], self.high[:]
        other.need, other.spare = self.need[:], self.spare[:]
        other.log = None if self.log is None else []
        return other

    def with_clues(self, clues: Mapping[int, int]) -> "Bounds":
        """Return a propagated copy in which these lines, so far without a clue, have one."""
        other = self.copy()
        # Both were counted down from `_UNLIMITED`, so this keeps what settled cells have used up.
        for line, clue in clues.items():
            other.need[line] += clue - _UNLIMITED
            other.spare[line] += self.layout.line_lengths[line] - clue - _UNLIMITED
        if other.broken is None:
            other.propagate(clues)
        return other

    def possible_clues(self, line: int) -> range:
        """Return the counts that a line without a clue can still have."""
        filled, empty = _UNLIMITED - self.need[line], _UNLIMITED - self.spare[line]
        return range(filled, self.layout.line_lengths[line] - empty + 1)

    @property
    def open_cells(self) -> int:
        """The number of cells that are not yet decided."""
        return sum(self.high) - sum(self.low)

    @property
    def open_thermometers(self) -> list[int]:
        """The indices of the thermometers whose level is not yet decided."""
        return list(compress(count(), map(lt, self.low, self.high)))

    @property
    def filled(self) -> Filling:
        """The cells that are known to be filled."""
        return frozenset(c for tube, low in zip(self.layout.tubes, self.low) for c in tube[:low])

    def settled(self) -> dict[Cell, bool]:
        """Return the cells that are no longer open, and whether each is filled."""
        return {
            cell: depth < low
            for tube, low, high in zip(self.layout.tubes, self.low, self.high)
            for depth, cell in enumerate(tube)
            if not low <= depth < high
        }

    def restrict(self, index: int, low: int, high: int) -> bool:
        """Narrow a thermometer's range and propagate. Return False on a contradiction."""
        return self.propagate(self.narrow(index, low, high))

    def narrow(self, index: int, low: int, high: int) -> Iterable[int]:
        """Narrow a thermometer's range without propagating. Return the lines that it affects."""
        crossings = self.layout.lines_at[index]
        touched: dict[int, None] = {}  # A set that keeps its order.
        for allowance, cells in (
            (self.need, crossings[self.low[index] : low]),  # The cells that become filled.
            (self.spare, crossings[high : self.high[index]]),  # Those that become empty.
        ):
            for row, column in cells:
                allowance[row] -= 1
                allowance[column] -= 1
                touched[row] = touched[column] = None
        self.low[index], self.high[index] = low, high
        return touched

    def assume(self, places: Mapping[Cell, tuple[int, int]], cells: Mapping[Cell, bool]) -> bool:
        """Take these cells as filled or empty, and propagate. Return False on a contradiction."""
        for cell, filled in cells.items():
            index, depth = places[cell]
            low, high = self.low[index], self.high[index]
            low, high = (max(low, depth + 1), high) if filled else (low, min(high, depth))
            if low > high or not self.restrict(index, low, high):
                return False
        return True

    def propagate(self, lines: Iterable[int] | None = None) -> bool:
        """Propagate from these lines, or all, to a fixed point. Return False on a contradiction."""
        low, high, need, spare, log = self.low, self.high, self.need, self.spare, self.log
        chains, lines_at, trail = self.layout.chains, self.layout.lines_at, self._trail
        queue = list(range(len(chains)) if lines is None else lines)
        queued = set(queue)
        for line in queue:  # The list grows as it is read.
            queued.remove(line)
            if need[line] < 0 or spare[line] < 0:
                self.broken = line
                return False
            tightest = min(need[line], spare[line])
            for index, depths in chains[line]:
                if len(depths) <= tightest:
                    break  # Chains are sorted by length, so no later one can bind either.
                if high[index] - low[index] <= tightest:
                    continue  # A cheap test on the whole thermometer, to spare the bisections.
                # The chain has `filled` cells filled, and can have at most `possible`.
                filled, possible = bisect_left(depths, low[index]), bisect_left(depths, high[index])
                if possible - filled <= tightest:
                    continue
                if trail is not None:
                    trail.append((index, low[index], high[index]))
                # Move one bound at a time. The line is queued again, and moves the other then.
                # The `cells` that this settles are `charged` to both lines through each of them.
                if possible - filled > need[line]:
                    # Only `need` more can be filled, so the next cell and all beyond it are empty.
                    allowance, old, new = need[line], high[index], depths[filled + need[line]]
                    high[index], charged, cells = new, spare, lines_at[index][new:old]
                else:
                    # Only the last `spare` open cells can be empty, so all before them are filled.
                    allowance, old = spare[line], low[index]
                    new = depths[possible - allowance - 1] + 1
                    low[index], charged, cells = new, need, lines_at[index][old:new]
                if log is not None:
                    log.append(Deduction(line, index, old, new, allowance))
                for crossing in cells:
                    for other in crossing:
                        charged[other] -= 1
                        if charged[other] < 0:
                            self.broken = other
                        if other not in queued:
                            queued.add(other)
                            queue.append(other)
                if self.broken is not None:
                    return False
        return True

    def first_deduction(self, line: int) -> Deduction | None:
        """Return the first deduction that `propagate` would make from this line, if any."""
        need, spare = self.need[line], self.spare[line]
        for index, depths in self.layout.chains[line]:
            if not 0 <= min(need, spare) < len(depths):
                break  # The line is broken, or this chain and all later ones are too short to bind.
            low, high = self.low[index], self.high[index]
            filled, possible = bisect_left(depths, low), bisect_left(depths, high)
            if possible - filled > need:
                return Deduction(line, index, old=high, new=depths[filled + need], allowance=need)
            if possible - filled > spare:
                return Deduction(
                    line, index, old=low, new=depths[possible - spare - 1] + 1, allowance=spare
                )
        return None

    def refutation(self, index: int, lowest: bool) -> Refutation | None:
        """Probe one end of a thermometer's range, and return the refutation if it fails.

        The probe is made in place and then undone, so that one which succeeds costs no copy of
        every thermometer's range.
        """
        level = self.low[index] if lowest else self.high[index]
        saved = self.need, self.spare, self.log, self.broken
        self.need, self.spare = self.need[:], self.spare[:]
        self.log = None if self.log is None else []
        self._trail = trail = [(index, self.low[index], self.high[index])]
        refutation = None
        if not self.restrict(index, level, level):
            refutation = Refutation(index, level, lowest, self.copy())
            refutation.trial.log = self.log
        for narrowed, low, high in reversed(trail):
            self.low[narrowed], self.high[narrowed] = low, high
        self.need, self.spare, self.log, self.broken = saved
        self._trail = None
        return refutation

    def refutations(self) -> Iterator[Refutation]:
        """Yield failed literals, probing both ends of every open range until a round finds none.

        The caller applies each refutation with `drop` before it asks for the next.
        """
        progress = True
        while progress:
            progress = False
            for index in self.open_thermometers:
                for lowest in (True, False):
                    while self.broken is None and self.low[index] < self.high[index]:
                        if (refutation := self.refutation(index, lowest)) is None:
                            break
                        progress = True
                        yield refutation

    def drop(self, refutation: Refutation) -> bool:
        """Remove the refuted level and propagate. Return False on a contradiction."""
        index = refutation.thermometer
        if refutation.lowest:
            return self.restrict(index, self.low[index] + 1, self.high[index])
        return self.restrict(index, self.low[index], self.high[index] - 1)

    def look_ahead(self) -> bool:
        """Apply failed-literal probing to a fixed point. Return False on a contradiction."""
        return all(map(self.drop, self.refutations()))


def settle(
    puzzle: Puzzle, strength: str = "bounds", given: Mapping[Cell, bool] | None = None
) -> dict[Cell, bool] | None:
    """Return the cells that logic decides, and whether each is filled.

    Args:
        puzzle: The puzzle.
        strength: `bounds` for bounds propagation, or `lookahead` to add failed-literal probing.
        given: Cells to assume first, and whether each is filled.

    Returns:
        The decided cells, including the given ones, or None if logic finds a contradiction.

    Raises:
        ValueError: If the strength is neither of the two.
    """
    if strength not in ("bounds", "lookahead"):
        raise ValueError(f"the strength is bounds or lookahead, not {strength!r}")
    bounds = Bounds.of(puzzle)
    consistent = bounds.propagate() and bounds.assume(puzzle.places, given or {})
    if consistent and strength == "lookahead":
        consistent = bounds.look_ahead()
    return bounds.settled() if consistent else None
