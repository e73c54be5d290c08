"""Bounds propagation on all thermometers at once, in the bits of one integer.

It reaches the same conclusions as `bounds`, several times sooner on grids of published size, but
cannot explain them or take an assumption.

Cells are numbered along their thermometers, with a zero bit after each. An addition then carries
from a cell towards the tip and stops there, which is the way that emptiness spreads. Mercury
spreads the other way, so every second turn works on the mirror image, with all bits reversed.
There, to exclude a cell is to fill it, and a line's room is the number that it may leave empty.
"""

from itertools import compress
from typing import Literal, NamedTuple

from thermosat.puzzle import Cell, Filling, Puzzle, totals_conflict

_Line = list[int]  # Its cells, its room, and a bound on its longest open chain.

_MOST_CELLS = 2500  # Beyond this the integers are so long that a solver is quicker.
_REVERSED_BYTES = bytes([int(f"{byte:08b}"[::-1], 2) for byte in range(256)])
_DIGITS = bytes.maketrans(b"01", b"\0\1")


class Deduced(NamedTuple):
    status: Literal["solved", "contradiction", "stalled"]
    filling: Filling | None = None  # If solved: the only solution.


def deduce(puzzle: Puzzle) -> Deduced:
    """The quickest logic there is: the checksum and, up to 50x50, bounds propagation.

    >>> sorted(deduce(Puzzle([1, 2], [2, 1], [[(0, 0), (0, 1)], [(1, 1), (1, 0)]])).filling)
    [(0, 0), (1, 0), (1, 1)]
    """
    if totals_conflict(puzzle):
        return Deduced("contradiction")
    return propagate(puzzle) if len(puzzle.cells) <= _MOST_CELLS else Deduced("stalled")


def propagate(puzzle: Puzzle) -> Deduced:
    slots, rows, columns = _number(puzzle)
    size = (len(slots) + 7) // 8

    def mirror(bits: int) -> int:
        return int.from_bytes(bits.to_bytes(size, "little").translate(_REVERSED_BYTES))

    lines, mirrored_lines = [], []
    for masks, clues, length in (
        (rows, puzzle.row_sums, puzzle.width),
        (columns, puzzle.col_sums, puzzle.height),
    ):
        for mask, clue in zip(masks, clues):
            if clue is not None:
                lines.append([mask, clue, length])
                mirrored_lines.append([mirror(mask), length - clue, length])

    undecided, taken, filled, turn = sum(rows), 0, 0, 0
    while True:
        excluded = _exclude(lines, undecided, taken, first=turn < 2)
        if excluded is None:
            return Deduced("contradiction")
        if turn and not excluded:
            break
        taken, undecided = mirror(excluded), mirror(undecided ^ excluded)
        if turn % 2:
            filled |= taken
        lines, mirrored_lines = mirrored_lines, lines
        turn += 1
    if undecided:
        return Deduced("stalled")
    marks = f"{filled:b}"[::-1].encode().translate(_DIGITS)
    return Deduced("solved", frozenset(compress(slots, marks)))


def _number(puzzle: Puzzle) -> tuple[list[Cell], list[int], list[int]]:
    """The cell at each bit, and the bits of each row and of each column."""
    slots: list[Cell] = []
    rows, columns, bit = [0] * puzzle.height, [0] * puzzle.width, 1
    for tube in puzzle.thermometers:
        for row, column in tube:
            rows[row] |= bit
            columns[column] |= bit
            bit += bit
        bit += bit
        slots += tube
        slots.append(tube[0])  # Under the zero bit, so never read.
    return slots, rows, columns


def _exclude(lines: list[_Line], undecided: int, taken: int, first: bool) -> int | None:
    """Charge the lines for the cells just taken, and find the cells that they have no room for."""
    excluded = 0
    for line in lines:
        if (hit := line[0] & taken) or first:
            mask, room, longest = line
            line[1] = room = room - hit.bit_count()
            if room < longest:
                if room < 0:
                    return None
                # Each step moves every cell on to the next of its chain, by carrying across the
                # cells between. What is left after `room` steps has that many cells before it.
                later = cells = mask & undecided
                between, steps = undecided ^ cells, 0
                while later and steps < room:
                    later = (later + later + between) & cells
                    steps += 1
                excluded |= later
                line[2] = steps
    return excluded | ((undecided + excluded) ^ undecided) & undecided
