"""A second filling with the same counts, found from earlier pairs and with no solver."""

from typing import NamedTuple

from thermosat.puzzle import Puzzle

_REMEMBERED = 500  # Trying more would take longer than asking the solver.


class _Trade(NamedTuple):
    """Sets of cells, each as the number whose bytes are its marks."""

    tubes: int  # The thermometers that take part.
    levels: tuple[int, int]  # The two ways to fill them.


class Twins:
    """Two fillings with the same counts differ on a few thermometers, which trade mercury.

    Any filling that has those at the same levels can make the same trade. A filling is given as
    marks: 1 for each filled cell, in reading order.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        self._puzzle = puzzle
        self._trades: list[_Trade] = []

    def learn(self, marks: bytes, twin: bytes) -> None:
        puzzle = self._puzzle
        tube_at = [puzzle.places[cell][0] for cell in puzzle.cells]
        differing = {tube for tube, ours, theirs in zip(tube_at, marks, twin) if ours != theirs}
        tubes = int.from_bytes(map(differing.__contains__, tube_at))
        levels = int.from_bytes(marks) & tubes, int.from_bytes(twin) & tubes
        self._trades = [_Trade(tubes, levels), *self._trades[: _REMEMBERED - 1]]

    def recall(self, marks: bytes) -> bytes | None:
        """None says nothing: there may still be a twin."""
        filled = int.from_bytes(marks)
        for tubes, levels in self._trades:
            if filled & tubes in levels:
                return (filled ^ levels[0] ^ levels[1]).to_bytes(len(marks))
        return None
