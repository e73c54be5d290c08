"""The small puzzles that `check` tests on, their solutions, and the faults that it finds."""

from collections.abc import Iterator
from itertools import pairwise
from random import Random
from typing import NamedTuple

from thermosat.puzzle import Board, Cell, Clue, Filling, Puzzle

# Of a test puzzle. Chosen by trial: a backend that is not incremental reloads for each solution.
MAX_SOLUTIONS = 40

_BACKBITES_PER_CELL, _MAX_BACKBITES = 6, 3000  # Enough to make a path wind; chosen by trial.

_SIZES = [(1, 2), (2, 1), (2, 2), (1, 5), (2, 3), (3, 2), (3, 3), (2, 5), (3, 4), (4, 3), (1, 13)]
_SIZES += [(7, 2), (3, 5), (4, 4), (2, 8), (5, 5), (4, 7), (6, 6)]


class Fault(NamedTuple):
    """One fault of a configuration.

    Attributes:
        kind: `lost` (a solution is missed), `allowed` (an illegal filling is given), `repeated`,
            `excluded` (a reason clause rules out a solution), `assumptions`, `hang`, `crash`
            or `memout`.
        message: The fault in words.
        filling: The filling that is lost, allowed, repeated or excluded.
        traceback: Python's traceback of a crash, if there is one.
    """

    kind: str
    message: str
    filling: Filling | None = None
    traceback: str = ""


class Case(NamedTuple):
    """A test puzzle, and every solution of it that agrees with the fixed cells of `board`."""

    puzzle: Puzzle
    solutions: frozenset[Filling]
    board: Board

    @classmethod
    def of(cls, puzzle: Puzzle) -> "Case":
        """Return the case of a puzzle that is small enough for brute force."""
        return cls(puzzle, frozenset(brute_force(puzzle)), {})


def brute_force(puzzle: Puzzle) -> set[Filling]:
    """Return every solution, by trying each level of each thermometer until a clue is broken."""
    height, solutions = puzzle.height, set[Filling]()
    lengths = [puzzle.width] * height + [height] * puzzle.width
    clues = [*puzzle.row_sums, *puzzle.col_sums]
    # How many more cells of each row and column may be empty, and how many may be filled.
    may_be_empty = [length - (clue or 0) for length, clue in zip(lengths, clues)]
    may_be_filled = [length if clue is None else clue for length, clue in zip(lengths, clues)]

    def extend(index: int, filled: tuple[Cell, ...], room: list[list[int]]) -> None:
        if index == len(puzzle.thermometers):
            solutions.add(frozenset(filled))
            return
        tube = puzzle.thermometers[index]
        for level in range(len(tube) + 1):
            left = [list(counts) for counts in room]
            for depth, (row, column) in enumerate(tube):
                left[depth < level][row] -= 1
                left[depth < level][height + column] -= 1
            if min(map(min, left)) >= 0:
                extend(index + 1, filled + tube[:level], left)

    extend(0, (), [may_be_empty, may_be_filled])
    return solutions


def random_tubes(height: int, width: int, rng: Random, length: float = 3.5) -> list[list[Cell]]:
    """Return thermometers of about this mean length, cut from a random path through the grid.

    The path is scrambled by backbite moves (Mansfield, Journal of Chemical Physics, 1982).
    """
    path = [(r, c if r % 2 else width - 1 - c) for r in range(height) for c in range(width)]
    for _ in range(min(_BACKBITES_PER_CELL * len(path), _MAX_BACKBITES)):
        path.reverse()
        (row, column), (down, right) = path[0], rng.choice([(0, 1), (1, 0), (0, -1), (-1, 0)])
        if 0 <= row + down < height and 0 <= column + right < width:
            bitten = path.index((row + down, column + right))
            path[:bitten] = reversed(path[:bitten])
    cuts = [0]
    for position in range(2, len(path) - 1):
        if position - cuts[-1] >= 2 and rng.random() < 1 / (length - 1):
            cuts.append(position)
    return [path[a:b][:: rng.choice([1, -1])] for a, b in pairwise([*cuts, len(path)])]


def planted(height: int, width: int, rng: Random, length: float = 3.5) -> tuple[Puzzle, Filling]:
    """Return a random puzzle whose thermometers have this mean length, and a solution of it."""
    return plant(height, width, random_tubes(height, width, rng, length), rng)


def plant(height: int, width: int, tubes: list[list[Cell]], rng: Random) -> tuple[Puzzle, Filling]:
    """Fill each thermometer to a random level. Return the puzzle that results, and that filling."""
    filled = frozenset(cell for tube in tubes for cell in tube[: rng.randint(0, len(tube))])
    rows = [sum((r, c) in filled for c in range(width)) for r in range(height)]
    columns = [sum((r, c) in filled for r in range(height)) for c in range(width)]
    return Puzzle(rows, columns, tubes, f"random {height}x{width}"), filled


def _edge_cases() -> Iterator[Puzzle]:
    bars = [[(0, 0), (0, 2)], [(1, 2), (1, 0)]]
    yield Puzzle([0, 0], [0, 0, 0], bars, "every clue 0")
    yield Puzzle([3, 3], [2, 2, 2], bars, "every line full")
    yield Puzzle([3, 0], [1, 1, 1], bars, "a full line and a clue of 0")
    yield Puzzle([None, None], [None, None, None], bars, "no clue at all")
    yield Puzzle([1, None], [None, 1, 1], bars, "missing clues")
    yield Puzzle([1, 1], [1, 1, 0], bars, "unsolvable with equal totals")
    yield Puzzle([2, 2], [1, 1, 1], bars, "totals that differ")
    stairs = [(0, 0), (0, 1), (1, 1), (1, 2), (2, 2), (2, 3)]
    rest = [[(1, 3), (0, 3), (0, 2)], [(1, 0), (2, 0), (2, 1)]]
    zigzag = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 2), (1, 2), (1, 3), (0, 3)]
    yield Puzzle([None, 2, None], [None, 2, 1, None], [stairs, *rest], "four turns in a row")
    yield Puzzle([None, None], [None] * 4, [zigzag], "turns and no clue")
    yield Puzzle([2, 3], [None] * 4, [zigzag], "a chain with breaks in it")


def small_cases(seed: int = 0, rounds: int = 6) -> list[Case]:
    """Return the edge cases and random puzzles with hidden or permuted clues, smallest first."""
    rng = Random(seed)
    cases = {puzzle: Case.of(puzzle) for puzzle in _edge_cases()}
    for variant in range(rounds):
        for height, width in _SIZES:
            puzzle, _ = planted(height, width, rng, rng.choice([2.5, 3.5, 6]))
            clues: list[Clue] = [*puzzle.row_sums, *puzzle.col_sums]
            if variant % 3 == 1:
                clues = [None if rng.random() < 0.4 else clue for clue in clues]
            elif variant % 3 == 2:  # Most such puzzles have equal totals and no solution.
                clues[:height] = rng.sample(clues[:height], height)
                clues[height:] = rng.sample(clues[height:], width)
            puzzle = puzzle.replace(row_sums=clues[:height], col_sums=clues[height:])
            if len((case := Case.of(puzzle)).solutions) <= MAX_SOLUTIONS:
                cases.setdefault(puzzle, case)
    return sorted(cases.values(), key=lambda case: len(case.puzzle.cells))
