"""Find a second filling with the same line counts from earlier pairs, without a solver.

In discrete tomography, a change that keeps every line's count is called a switching component.
"""

from typing import NamedTuple

from thermosat.puzzle import Puzzle

_MAX_REMEMBERED = 500  # Switching components; by trial, more take longer than the solver does.


class _Switch(NamedTuple):
    """A switching component. Each set of cells is the number whose bytes are its marks."""

    tubes: int  # The thermometers that take part.
    levels: tuple[int, int]  # The two ways to fill them.


class Twins:
    """A cache of switching components.

    Two fillings with the same counts differ on a few thermometers. Any other filling that has
    those at the same levels can make the same switch. A filling is given as marks: one byte for
    each cell in reading order, which is 1 if the cell is filled.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        self._puzzle = puzzle
        self._switches: list[_Switch] = []

    def learn(self, marks: bytes, twin: bytes) -> None:
        """Remember how two fillings with the same counts differ."""
        puzzle = self._puzzle
        tube_at = [puzzle.places[cell][0] for cell in puzzle.cells]
        differing = {tube for tube, ours, theirs in zip(tube_at, marks, twin) if ours != theirs}
        tubes = int.from_bytes(map(differing.__contains__, tube_at))
        levels = int.from_bytes(marks) & tubes, int.from_bytes(twin) & tubes
        self._switches = [_Switch(tubes, levels), *self._switches[: _MAX_REMEMBERED - 1]]

    def recall(self, marks: bytes) -> bytes | None:
        """Return another filling with the same counts. After None, there may still be one."""
        filled = int.from_bytes(marks)
        for tubes, levels in self._switches:
            if filled & tubes in levels:
                return (filled ^ levels[0] ^ levels[1]).to_bytes(len(marks))
        return None
