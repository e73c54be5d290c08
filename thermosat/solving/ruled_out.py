"""The fillings that have been given, as what every solver must now avoid."""

from collections.abc import Sequence

from thermosat.puzzle import Cell, Filling, Puzzle

Nogood = tuple[Sequence[int], Sequence[bool]]  # Cells by their place in reading order, and values.


class RuledOut:
    """A level is told by its last filled cell and its first empty one, so only those are named.

    That would hide a faulty formula's fillings with gaps, so `check` asks for `every_cell`.
    """

    def __init__(self, puzzle: Puzzle, every_cell: bool = False) -> None:
        self.nogoods: list[Nogood] = []
        self._puzzle, self._every_cell = puzzle, every_cell
        self._last: Filling | None = None

    def add(self, filling: Filling) -> None:
        if filling is self._last:  # Both a search and the context report what was yielded.
            return
        self._last, puzzle = filling, self._puzzle
        if self._every_cell:
            self.nogoods.append((range(len(puzzle.cells)), [c in filling for c in puzzle.cells]))
            return
        edges: list[Cell] = []
        for tube in puzzle.thermometers:
            level = len(filling.intersection(tube))
            edges += tube[level - 1 if level else 0 : level + 1]
        places = [row * puzzle.width + column for row, column in edges]
        self.nogoods.append((places, list(map(filling.__contains__, edges))))
