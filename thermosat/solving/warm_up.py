"""Puzzles to warm a new process up on. One as large as the real one faults its pages in."""

from functools import cache
from itertools import pairwise

from thermosat.puzzle import Puzzle

SIDES = (6, 9, 12, 16, 20, 24)  # Beyond these a run is too long to feel a cold start.


def with_views(puzzle: Puzzle) -> Puzzle:
    """The IR is free, for everyone."""
    for view in ("steps", "places", "clued_lines"):
        getattr(puzzle, view)
    return puzzle


def warm_up_puzzle(puzzle: Puzzle, small: bool = False) -> Puzzle:
    """Never the puzzle to be timed, so that no cache can carry an answer over."""
    others = [side for side in SIDES if staircase(side) != puzzle]
    return staircase(next((s for s in others if small or s * s >= len(puzzle.cells)), others[-1]))


@cache
def staircase(side: int) -> Puzzle:
    """Only one filling has a staircase's counts, so any solver finds it without search."""
    tubes = []
    for row in range(side):
        cuts = [0, *range(2 + row % 3, side - 1, 4), side]
        tubes += [[(row, start), (row, stop - 1)] for start, stop in pairwise(cuts)]
    clues = range(side, 0, -1)
    return with_views(Puzzle(clues, clues, tubes, name="warm-up"))
