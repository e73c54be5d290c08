"""`deduce`, and bit-parallel bounds propagation on all thermometers at once.

The bit-parallel form reaches the same fixed point as `bounds`, several times sooner
on grids of published size, but it cannot explain a deduction or take an assumption.

The cells are the bits of one integer, numbered along their thermometers with a zero bit after each
thermometer. An addition then carries from a cell towards the tip and stops there, which is how
emptiness spreads. Filling spreads towards the bulb, so every second pass works on the mirror image,
in which all bits are reversed. In the mirror image, to exclude a cell is to fill it, and a line's
room, which is otherwise the number of cells that it may still fill, is the number that it may still
leave empty.
"""

from collections import Counter
from itertools import compress
from typing import Literal, NamedTuple

from thermosat.puzzle import Cell, Filling, Puzzle, totals_conflict

# [mask of its cells, mirrored mask, room, mirrored room, bound on its longest open chain].
# A list is faster than an object here.
_Line = list[int]

# The budget of the bit-parallel form, in operations on a mask. A mask is as long as the grid, so
# this is a fixed amount of work per cell: by measurement, about what `Bounds` spends on its index.
MAX_MASK_OPERATIONS = 20_000
_SET_UP_OPERATIONS = 3  # For each cell, in `_number_cells`. A pass then makes one for each line.
_MIN_PASSES = 20  # Chosen by trial. A budget for fewer seldom reaches the fixed point.
# Two tables for `bytes.translate`: to reverse the bits of each byte, and to turn digits into flags.
_REVERSED_BYTES = bytes([int(f"{byte:08b}"[::-1], 2) for byte in range(256)])
_DIGITS = bytes.maketrans(b"01", b"\0\1")


class Deduced(NamedTuple):
    """What propagation found.

    Attributes:
        status: `solved`, `contradiction` or `stalled`.
        filling: The only solution, if the status is `solved`.
    """

    status: Literal["solved", "contradiction", "stalled"]
    filling: Filling | None = None


def deduce(puzzle: Puzzle) -> Deduced:
    """Compare the totals of the row and column clues, and then run bounds propagation.

    The bit-parallel form runs first, within a budget of work. If that is not enough, `Bounds`
    propagates line by line, so the result is always the fixed point.

    Args:
        puzzle: A puzzle of any size.

    Returns:
        Whether that solved the puzzle, refuted it or stalled, with the solution if there is one.

    >>> sorted(deduce(Puzzle([1, 2], [2, 1], [[(0, 0), (0, 1)], [(1, 1), (1, 0)]])).filling)
    [(0, 0), (1, 0), (1, 1)]
    """
    if totals_conflict(puzzle):
        return Deduced("contradiction")
    operations = MAX_MASK_OPERATIONS - _SET_UP_OPERATIONS * len(puzzle.cells)
    passes = operations // (puzzle.height + puzzle.width)
    if passes >= _MIN_PASSES and (deduced := propagate(puzzle, passes)):
        return deduced
    return _propagate_by_line(puzzle) if _some_clue_can_bind(puzzle) else Deduced("stalled")


def _some_clue_can_bind(puzzle: Puzzle) -> bool:
    """Return False if every line could fill, and could leave empty, each of its chains."""
    # For the rows and for the columns: the longest chain that each line can both fill and empty.
    rooms = [
        [length if clue is None else min(clue, length - clue) for clue in clues]
        for clues, length in ((puzzle.row_sums, puzzle.width), (puzzle.col_sums, puzzle.height))
    ]
    least = min(map(min, rooms))
    return any(
        chain_length > room[line]
        for tube in puzzle.thermometers
        if len(tube) > least
        for room, lines in zip(rooms, zip(*tube))  # The rows of its cells, and then their columns.
        for line, chain_length in Counter(lines).items()
    )


def _propagate_by_line(puzzle: Puzzle) -> Deduced:
    from thermosat.puzzle.logic.bounds import Bounds  # Small puzzles do not pay for this import.

    bounds = Bounds.of(puzzle)
    if not bounds.propagate():
        return Deduced("contradiction")
    if not bounds.open_cells:
        return Deduced("solved", bounds.filled)
    return Deduced("stalled")


def propagate(puzzle: Puzzle, max_passes: int) -> Deduced | None:
    """Run bit-parallel bounds propagation to a fixed point. Return None if that takes too long."""
    slots, rows, columns = _number_cells(puzzle)
    size = (len(slots) + 7) // 8  # In bytes, rounded up.

    def mirror(bits: int) -> int:
        return int.from_bytes(bits.to_bytes(size, "little").translate(_REVERSED_BYTES), "big")

    lines = [
        [mask, mirror(mask), clue, length - clue, length]
        for masks, clues, length in (
            (rows, puzzle.row_sums, puzzle.width),
            (columns, puzzle.col_sums, puzzle.height),
        )
        for mask, clue in zip(masks, clues)
        if clue is not None
    ]
    undecided = sum(rows)  # Every cell.
    taken = filled = 0
    for turn in range(max_passes):
        excluded = _exclude(lines, undecided, taken, turn)
        if excluded is None:
            return Deduced("contradiction")
        if turn > 0 and not excluded:  # After turn 0, the mirror image has yet to be tried.
            break
        # What this image excludes is taken in the other, where it uses up the room of its lines.
        taken, undecided = mirror(excluded), mirror(undecided ^ excluded)
        if turn % 2:  # These were excluded from being empty.
            filled |= taken
    else:
        return None
    if undecided:
        return Deduced("stalled")
    is_filled = f"{filled:b}"[::-1].encode().translate(_DIGITS)  # A byte a bit, the lowest first.
    return Deduced("solved", frozenset(compress(slots, is_filled)))


def _number_cells(puzzle: Puzzle) -> tuple[list[Cell], list[int], list[int]]:
    """Return the cell at each bit, the mask of each row, and the mask of each column."""
    slots: list[Cell] = []
    rows, columns, bit = [0] * puzzle.height, [0] * puzzle.width, 1
    for tube in puzzle.thermometers:
        for row, column in tube:
            rows[row] |= bit
            columns[column] |= bit
            bit += bit  # A shift to the left, but faster.
        bit += bit  # Skip the zero bit.
        slots += tube
        slots.append(tube[0])  # Under the zero bit, so never read.
    return slots, rows, columns


def _exclude(lines: list[_Line], undecided: int, taken: int, turn: int) -> int | None:
    """Return the cells that their lines have no room for, or None on a contradiction.

    The cells just `taken` are first subtracted from the room of their lines. Odd turns work on the
    mirror image.
    """
    excluded, is_first_visit = 0, turn < 2  # To this image. Later, only a line that is hit changes.
    mask_at, room_at, longest_at = turn % 2, turn % 2 + 2, 4  # Indices into a `_Line`.
    for line in lines:
        if (hit := line[mask_at] & taken) or is_first_visit:
            line[room_at] = room = line[room_at] - hit.bit_count()
            if room < line[longest_at]:
                if room < 0:
                    return None
                later = cells = line[mask_at] & undecided
                # Each step moves every cell on to the next of its chain, by carrying across the
                # cells between. What is left after `room` steps has that many cells before it.
                between, steps = undecided ^ cells, 0
                while later and steps < room:
                    later = (later + later + between) & cells
                    steps += 1
                excluded |= later
                line[longest_at] = steps
    # The addition carries from each excluded cell to the tip, and the bits it flips go as well.
    return excluded | ((undecided + excluded) ^ undecided) & undecided
