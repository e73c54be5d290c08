"""A puzzle under construction: a layout, a level for each thermometer, and the resulting clues."""

from collections.abc import Collection, Mapping
from random import Random
from typing import Any

from thermosat.puzzle import Clue, Filling, Puzzle
from thermosat.puzzle.logic.bounds import Bounds, Layout, Tally

# How far the number of filled cells may be from its target, as a share of all cells and at least
# as a number of cells. Both were chosen by trial.
_FILL_TOLERANCE, MIN_FILL_TOLERANCE = 0.03, 1.5


class Draft(Tally):
    """A layout with a planted solution, whose levels a local search can change.

    Args:
        layout: The thermometers.
        blank: The lines that get no clue.
        fill: The share of cells to fill.
        trivial_allowed: How many clues may be 0 or a full line without a penalty.
        rng: The source of every random choice.
    """

    def __init__(
        self, layout: Layout, blank: Collection[int], fill: float, trivial_allowed: int, rng: Random
    ) -> None:
        super().__init__(layout)
        self.rng = rng
        self._blank, self._fill, self._trivial_allowed = blank, fill, trivial_allowed
        cells = sum(map(len, layout.tubes))
        self._target, self._tolerance = (
            fill * cells,
            max(MIN_FILL_TOLERANCE, _FILL_TOLERANCE * cells),
        )
        self.recount([self.random_level(index) for index in range(len(layout.tubes))])
        while abs(excess := sum(self.levels) - self._target) > self._tolerance:
            index = rng.randrange(len(self.levels))
            level = self.levels[index] + (-1 if excess > 0 else 1)
            if 0 <= level <= len(layout.tubes[index]):
                self.set_level(index, level)

    def random_level(self, index: int) -> int:
        """Return a random level: uniform if half is to be filled, and otherwise skewed to suit."""
        length = len(self.layout.tubes[index])
        share: float = self.rng.random() ** ((1 - self._fill) / self._fill) if self._fill else 0
        return min(length, int((length + 1) * share))

    @property
    def clues(self) -> list[Clue]:
        """The row clues, followed by the column clues."""
        return [None if line in self._blank else count for line, count in enumerate(self.counts)]

    @property
    def penalty(self) -> int:
        """The excess of trivial clues, plus the number of cells by which the fill is off target."""
        lines = zip(self.clues, self.layout.line_lengths)
        trivial = sum(clue == 0 or clue == length for clue, length in lines)
        off_target = abs(sum(self.levels) - self._target) - self._tolerance
        return max(0, trivial - self._trivial_allowed) + max(0, int(off_target + 0.999))

    @property
    def filled(self) -> Filling:
        """The cells of the planted solution."""
        tubes = zip(self.layout.tubes, self.levels)
        return frozenset(cell for tube, level in tubes for cell in tube[:level])

    def propagated(self) -> Bounds:
        """Return the bounds on the levels that propagation derives from the clues."""
        bounds = Bounds(self.layout, self.clues)
        bounds.propagate()
        return bounds

    def puzzle(self, name: str = "draft", notes: Mapping[str, Any] | None = None) -> Puzzle:
        """Return the draft as a puzzle."""
        clues, height = self.clues, self.layout.height
        return Puzzle(clues[:height], clues[height:], self.layout.tubes, name, notes)
