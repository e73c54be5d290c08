"""Puzzles on which a new process warms up before it is measured.

The first run in a forked process is several times slower than the second, mostly because of page
faults. A warm-up puzzle as large as the real one faults the same pages in.
"""

from functools import cache
from itertools import pairwise

from thermosat.puzzle import Puzzle

SIDES = (6, 9, 12, 16, 20, 24)  # On a larger grid, a run is too long to feel a cold start.


def warm_up_puzzles(small: bool = False) -> list[Puzzle]:
    """Return all the warm-up puzzles, or only the `small` ones. Each side has two in a row."""
    sides = SIDES[:2] if small else SIDES
    return [staircase(side, ambiguous=each) for side in sides for each in (True, False)]


def warm_up_order(puzzle: Puzzle, turns: int, small: bool = False) -> list[int]:
    """Return the indexes of the warm-up puzzles to solve, one for each turn.

    The puzzle to be measured is never among them, so that no cache can carry an answer over.
    """
    usable = [
        side
        for side in SIDES
        if side != puzzle.height
        or puzzle not in (staircase(side, ambiguous=True), staircase(side, ambiguous=False))
    ]
    large_enough = (side for side in usable if small or side * side >= len(puzzle.cells))
    first = 2 * SIDES.index(next(large_enough, usable[-1]))
    return [first + turn % 2 for turn in range(turns)]  # The two of that side take turns.


@cache
def staircase(side: int, ambiguous: bool) -> Puzzle:
    """Return a puzzle whose clues describe a staircase, which any solver finds without search.

    An `ambiguous` one lacks the corner of one step, which leaves two solutions. Propagation cannot
    finish it, so a method that starts with propagation warms its solver up too.
    """
    rows, columns = list(range(side, 0, -1)), list(range(side, 0, -1))
    # Each row is cut into thermometers of four cells, at columns that shift from row to row.
    cuts = [list(range(2 + row % 3, side - 1, 4)) for row in range(side)]
    if ambiguous:  # The two solutions differ in rows 2 and 3, in columns side - 4 and side - 3.
        rows[2] -= 1
        columns[side - 4] -= 1
        # The four cells that can change places are each at the end of a thermometer.
        cuts[2] = cuts[3] = sorted(range(side - 3, 1, -4))
    thermometers = [
        [(row, start), (row, stop - 1)]
        for row in range(side)
        for start, stop in pairwise([0, *cuts[row], side])
    ]
    return Puzzle(rows, columns, thermometers, name="warm-up")
