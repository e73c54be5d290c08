"""Random tilings of a grid by thermometers."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from random import Random
from typing import Literal

from thermosat.puzzle import Cell

Shape = Literal["straight", "curved", "winding"]
Path = list[Cell]

_HEADINGS = ((0, 1), (1, 0), (0, -1), (-1, 0))

# These were all chosen by trial.
_TURN_CHANCE = 0.35  # At each cell of a curved thermometer.
_BACKBITES_PER_CELL = 30  # The moves that scramble the initial path.
MAX_TILING_ATTEMPTS = 8
_COUNT_TOLERANCE = 0.04  # The relative error in the number of thermometers that is accepted.
_CORRECTION_EXPONENT = 1.5  # Above 1, because longer paths are blocked more often.
_COST_NOISE = 4  # The range of the random term in the cost of attaching a single cell.


def random_tiling(
    height: int,
    width: int,
    shape: Shape,
    length: float,
    rng: Random,
    check_deadline: Callable[[], None],
) -> list[Path]:
    """Return a random tiling whose mean thermometer length is as near `length` as the shape allows.

    `check_deadline` is called regularly, and may raise an exception to give up.
    """
    # The number of thermometers, each of which needs two cells.
    wanted = min(max(1, round(height * width / length)), height * width // 2)
    if shape == "winding":
        paths = _cut(_hamiltonian_path(height, width, rng, check_deadline), wanted, rng)
    else:
        # Paths that run into each other fall short, so aim higher until the count is right.
        aim, paths = length, []
        for _ in range(MAX_TILING_ATTEMPTS):
            check_deadline()
            attempt = _Tiling(height, width, curved=shape == "curved", rng=rng).fill(aim)
            if not paths or abs(len(attempt) - wanted) < abs(len(paths) - wanted):
                paths = attempt
            if abs(len(paths) - wanted) <= _COUNT_TOLERANCE * wanted:
                break
            aim = max(2.0, aim * (len(attempt) / wanted) ** _CORRECTION_EXPONENT)
    return [path[::-1] if rng.random() < 0.5 else path for path in paths]  # Either end is the bulb.


class _Tiling:
    """A tiling made by growing paths from random free cells, and then attaching leftover cells."""

    def __init__(self, height: int, width: int, curved: bool, rng: Random) -> None:
        self.curved, self.rng = curved, rng
        self.cells = [(row, column) for row in range(height) for column in range(width)]
        self.free = set(self.cells)
        self.path_at: dict[Cell, Path] = {}
        self.singles: list[Cell] = []

    def fill(self, mean: float) -> list[Path]:
        """Return paths that cover the grid, aiming at gamma-distributed lengths with this mean."""
        for cell in self.rng.sample(self.cells, len(self.cells)):
            if cell in self.free:
                # The cells beyond the least of two. A gamma's mean is its shape times its scale.
                extra = self.rng.gammavariate(2, (mean - 2) / 2) if mean > 2 else 0
                self._place(self._grow(cell, 2 + round(extra)))
        while self.singles:
            cell = self.singles.pop()
            if len(self.path_at[cell]) == 1:  # Another single cell may have joined it since.
                self._attach(cell)
        return [self.path_at[cell] for cell in self.cells if self.path_at[cell][0] == cell]

    def _grow(self, start: Cell, length: int) -> Path:
        path = [start]
        self.free.remove(start)
        for _ in range(2):  # From one end until it is blocked, and then from the other.
            while len(path) < length and (cell := self._next_free_cell(path)):
                path.append(cell)
                self.free.remove(cell)
            path.reverse()
        return path

    def _next_free_cell(self, path: Path) -> Cell | None:
        row, column = path[-1]
        # The last step, taken once more.
        ahead = (2 * row - path[-2][0], 2 * column - path[-2][1]) if len(path) > 1 else None
        if ahead and not self.curved:
            return ahead if ahead in self.free else None
        if ahead in self.free and self.rng.random() > _TURN_CHANCE:
            return ahead
        options = [cell for cell in _neighbours(path[-1]) if cell in self.free]
        turns = [cell for cell in options if cell != ahead]
        return self.rng.choice(turns or options) if options else None

    def _place(self, path: Path) -> None:
        self.path_at.update(dict.fromkeys(path, path))
        if len(path) == 1:
            self.singles.append(path[0])

    def _attach(self, single: Cell) -> None:
        """Join a single cell to a neighbouring path, and split that path if necessary.

        The path is followed from either end up to the neighbour, and goes on into the single cell.
        The rest is cut off. If that would bend a straight path, the part before the neighbour is
        cut off as well.
        """
        options = []
        for neighbour in filter(self.path_at.__contains__, _neighbours(single)):
            for path in self.path_at[neighbour], self.path_at[neighbour][::-1]:
                cut = path.index(neighbour) + 1
                in_line = cut == 1 or path[cut - 2][0] == single[0] or path[cut - 2][1] == single[1]
                keep = 0 if self.curved or in_line else cut - 1
                pieces = [path[:keep], [*path[keep:cut], single], path[cut:]]
                pieces = [piece for piece in pieces if piece]
                # Each piece costs 1, and a new single cell 2. The noise keeps those from cycling.
                # One piece means that the path has only grown, which is always best.
                cost = sum(2 if len(piece) == 1 else 1 for piece in pieces)
                options.append((0 if cost == 1 else cost + _COST_NOISE * self.rng.random(), pieces))
        self.rng.shuffle(options)
        _, cheapest = min(options, key=lambda option: option[0])  # By cost alone.
        for piece in cheapest:
            self._place(piece)


def _neighbours(cell: Cell) -> list[Cell]:
    return [(cell[0] + down, cell[1] + right) for down, right in _HEADINGS]


def _hamiltonian_path(
    height: int, width: int, rng: Random, check_deadline: Callable[[], None]
) -> Path:
    """Return a random path through every cell, made from a zigzag by backbite moves.

    A backbite move joins an end of the path to a neighbouring cell, and cuts the loop that this
    closes. See Mansfield, "Unbiased sampling of lattice Hamilton path ensembles", J. Chem. Phys.
    125, 2006.
    """
    import numpy as np

    order = np.arange(height * width)
    snake = order.reshape(height, width).copy()
    snake[1::2] = snake[1::2, ::-1]  # Every second row runs backwards.
    path = snake.ravel()  # Each cell is its index in reading order.
    position = np.argsort(path)  # Where each cell is in the path.
    for move in range(_BACKBITES_PER_CELL * len(path)):
        if move % 1000 == 0:
            check_deadline()
        at_head = rng.random() < 0.5
        end = divmod(int(path[0 if at_head else -1]), width)
        row, column = rng.choice(_neighbours(end))
        if 0 <= row < height and 0 <= column < width:
            bitten = int(position[row * width + column])
            loop = slice(0, bitten) if at_head else slice(bitten + 1, None)
            path[loop] = reversal = path[loop][::-1].copy()
            position[reversal] = order[loop]
    return [divmod(cell, width) for cell in path.tolist()]


def _cut(path: Path, pieces: int, rng: Random) -> list[Path]:
    """Cut a path into pieces of at least two cells, most of them near the mean length."""
    # Each piece gets two cells, and a share of the spare ones in proportion to a random weight.
    weights = [rng.gammavariate(3, 1) for _ in range(pieces)]
    spare, total = len(path) - 2 * pieces, sum(weights)
    running = accumulate(weights, initial=0.0)
    cuts = [2 * number + round(spare * weight / total) for number, weight in enumerate(running)]
    return [path[start:stop] for start, stop in pairwise(cuts)]
