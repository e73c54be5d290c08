"""The puzzles that `check` tests on, each a `Case` with its known solutions.

`small_cases` are solved by brute force. `planted_cases` are large, and built around a solution.
`simpler_cases` shrinks a case of either kind that has shown a `Fault`.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from random import Random
from typing import NamedTuple

from thermosat.puzzle import Board, Cell, Clue, Filling, Puzzle, adjacent
from thermosat.support.errors import InputError

# Of a test puzzle. Chosen by trial: a backend that is not incremental reloads for each solution.
MAX_SOLUTIONS = 40
MAX_SHRUNK_SOLUTIONS = 4 * MAX_SOLUTIONS  # Dropping a clue adds solutions. Chosen by trial.

_BACKBITES_PER_CELL, _MAX_BACKBITES = 6, 3000  # Enough to make a path wind; chosen by trial.
_DRAWS_PER_SHAPE = 4  # When shrinking. Chosen by trial: a small grid often misses the fault.

# The height and width of the small cases.
_SIZES = [
    (1, 2),
    (2, 1),
    (2, 2),
    (1, 5),
    (2, 3),
    (3, 2),
    (3, 3),
    (2, 5),
    (3, 4),
    (4, 3),
    (1, 13),
    (7, 2),
    (3, 5),
    (4, 4),
    (2, 8),
    (5, 5),
    (4, 7),
    (6, 6),
]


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

    @property
    def is_large(self) -> bool:
        """Whether it is beyond brute force, so that most of its cells are fixed."""
        return bool(self.board)

    @classmethod
    def of(cls, puzzle: Puzzle) -> "Case":
        """Return the case of a puzzle that is small enough for brute force."""
        return cls(puzzle, frozenset(brute_force(puzzle)), board={})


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


def brute_force(puzzle: Puzzle) -> set[Filling]:
    """Return every solution, by trying each level of each thermometer until a clue is broken."""
    height, solutions = puzzle.height, set[Filling]()
    lengths = [puzzle.width] * height + [height] * puzzle.width
    clues = [*puzzle.row_sums, *puzzle.col_sums]
    # How many more cells of each row and column may be empty, and how many may be filled.
    may_be_empty = [length - (clue or 0) for length, clue in zip(lengths, clues)]
    may_be_filled = [length if clue is None else clue for length, clue in zip(lengths, clues)]

    def extend(index: int, filled: tuple[Cell, ...], room: list[list[int]]) -> None:
        # `room` holds those two lists, and is indexed by whether a cell is filled.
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
    # The path starts as a snake. In each move, one end steps onto a neighbouring cell, and the
    # stretch before that cell is reversed. Reversing the whole path makes the ends take turns.
    path = [(r, c if r % 2 else width - 1 - c) for r in range(height) for c in range(width)]
    for _ in range(min(_BACKBITES_PER_CELL * len(path), _MAX_BACKBITES)):
        path.reverse()
        (row, column), (down, right) = path[0], rng.choice([(0, 1), (1, 0), (0, -1), (-1, 0)])
        if 0 <= row + down < height and 0 <= column + right < width:
            bitten = path.index((row + down, column + right))
            path[:bitten] = reversed(path[:bitten])
    cuts = [0]  # Each piece has at least two cells, and its bulb is at a random end.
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


class Shape(NamedTuple):
    """The size of a grid, and the mean length of its thermometers in cells.

    A `length` of None means that each row is one straight thermometer.
    """

    height: int
    width: int
    length: float | None


# Chosen to cover short, long and winding thermometers, and lines and chains of up to 40 cells.
SHAPES = [
    Shape(6, 8, 4),
    Shape(4, 40, None),
    Shape(17, 21, 3),
    Shape(33, 16, 30),
    Shape(40, 40, 12),
]


def planted_cases(shape: Shape, rng: Random) -> Iterator[Case]:
    """Yield one planted puzzle four times: with all, the row, the column and none of its clues.

    Brute force cannot list the solutions of a 40x40 puzzle. So almost every cell is fixed to the
    planted solution, and the few free cells are chosen so that it is the only legal filling. Any
    other value of a free cell is a near miss that breaks one rule. One solver then tests, in two
    calls, that the planted solution is accepted and that all these near misses are rejected.

    Clues are left out because a rule that is enforced would hide one that is not. A wrong cell
    breaks both its row and its column, for example.
    """
    height, width, length = shape
    if length is None and width > 1:
        tubes = [[(r, c) for c in range(width)][:: rng.choice([1, -1])] for r in range(height)]
    else:
        tubes = random_tubes(height, width, rng, length or height)
    puzzle, solution = plant(height, width, tubes, rng)
    no_rows, no_columns = [None] * height, [None] * width
    frontier, interior = _flippable_cells(puzzle, solution)
    # Only one cell is free in each row, column or tube, so that two changes cannot cancel.
    tube_of = {cell: tube for cell, (tube, _depth) in puzzle.places.items()}
    in_rows = _one_per_key(((row, (row, column)) for row, column in frontier), rng)
    in_columns = _one_per_key(((column, (row, column)) for row, column in frontier), rng)
    in_tubes = _one_per_key(((tube_of[cell], cell) for cell in interior), rng)
    for variant, free in (
        (puzzle, in_rows),
        (puzzle.replace(col_sums=no_columns), in_rows),
        (puzzle.replace(row_sums=no_rows), in_columns),
        (puzzle.replace(row_sums=no_rows, col_sums=no_columns), in_tubes),
    ):
        board = {cell: cell in solution for cell in puzzle.cells if cell not in free}
        yield Case(variant, frozenset([solution]), board)


def _flippable_cells(puzzle: Puzzle, solution: Filling) -> tuple[list[Cell], list[Cell]]:
    """Return the cells whose change would leave no gap, and those whose change would make one."""
    frontier, interior = list[Cell](), list[Cell]()
    for tube in puzzle.thermometers:
        level = len(solution.intersection(tube))
        for depth, cell in enumerate(tube):
            (frontier if depth in (level - 1, level) else interior).append(cell)
    return frontier, interior


def _one_per_key(keyed: Iterable[tuple[int, Cell]], rng: Random) -> set[Cell]:
    pairs = list(keyed)
    rng.shuffle(pairs)
    return set(dict(pairs).values())


def simpler_cases(case: Case, rng: Random) -> list[Case]:
    """Return the cases to try in place of this one, the most promising first.

    A small case is cropped or loses a clue. A planted one is too large for brute force, and
    cropping it would nearly always strand a cell, so smaller puzzles are planted instead.
    """
    if case.is_large:
        return list(_smaller_planted_cases(case.puzzle, rng))
    solution = min(case.solutions, key=sorted, default=frozenset())
    cases = map(Case.of, _simpler_puzzles(case.puzzle, solution))
    return [each for each in cases if len(each.solutions) <= MAX_SHRUNK_SOLUTIONS]


def _smaller_planted_cases(puzzle: Puzzle, rng: Random) -> Iterator[Case]:
    """Yield planted cases on grids smaller than this puzzle's, the smallest grid first."""
    height, width = puzzle.height, puzzle.width
    heights, widths = ({1, 2, side // 2, side * 3 // 4, side - 1} for side in (height, width))
    sizes = {(h, width) for h in heights} | {(height, w) for w in widths}
    mean_length = len(puzzle.cells) / len(puzzle.thermometers)
    for h, w in sorted(sizes, key=lambda size: (size[0] * size[1], size)):
        if h <= height and w <= width and 2 <= h * w < height * width:
            for draw in range(_DRAWS_PER_SHAPE):
                yield from planted_cases(Shape(h, w, None if draw == 0 else mean_length), rng)


def _simpler_puzzles(puzzle: Puzzle, solution: Filling) -> Iterator[Puzzle]:
    """Yield the puzzle with an outer row or column cut off, and then with one clue fewer."""
    rows, columns = range(puzzle.height), range(puzzle.width)
    for down, across in (
        (rows[:-1], columns),
        (rows[1:], columns),
        (rows, columns[:-1]),
        (rows, columns[1:]),
    ):
        cut = {(r, c) for r, c in solution if r not in down or c not in across}
        row_sums = [
            _less(puzzle.row_sums[r], lost=sum((r, c) in cut for c in columns), line=across)
            for r in down
        ]
        col_sums = [
            _less(puzzle.col_sums[c], lost=sum((r, c) in cut for r in rows), line=down)
            for c in across
        ]
        try:
            yield Puzzle(row_sums, col_sums, _cropped(puzzle, down, across))
        except InputError:
            continue
    clues = [*puzzle.row_sums, *puzzle.col_sums]
    for line, clue in enumerate(clues):
        if clue is not None:
            fewer = [*clues[:line], None, *clues[line + 1 :]]
            yield puzzle.replace(row_sums=fewer[: puzzle.height], col_sums=fewer[puzzle.height :])


def _less(clue: Clue, lost: int, line: Sequence[int]) -> Clue:
    """Return the clue of a shortened line, which has lost this many filled cells."""
    return None if clue is None else min(clue - lost, len(line))


def _cropped(puzzle: Puzzle, rows: range, columns: range) -> list[list[Cell]]:
    """Return the pieces of the tubes in the window. A lone cell joins a neighbouring end."""
    pieces = [
        [(row - rows.start, column - columns.start) for row, column in cells]
        for tube in puzzle.thermometers
        for inside, cells in groupby(tube, lambda cell: cell[0] in rows and cell[1] in columns)
        if inside
    ]
    for piece in pieces:
        for other in pieces:
            for end, place in (0, 0), (-1, len(other)):  # Before its bulb, or after its tip.
                if len(piece) == 1 and other and adjacent(piece[0], other[end]):
                    other.insert(place, piece.pop())
    return list(filter(None, pieces))
