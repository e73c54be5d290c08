"""Lagrangian local search over the levels of the thermometers.

A line's excess e is its count minus its clue. Its pull p is e less a share of the excess of the two
lines beside it: a thermometer runs through neighbouring lines, so their errors tend to go together.
Each line also has a multiplier m, and the energy is the sum over the lines of (beta * p + m) * e.

A sweep draws a new level for each thermometer, with a probability proportional to exp(-energy), and
then adds the pull to each multiplier. A line that stays wrong is thus pushed harder and harder,
which is what drives the search.

`sweep` is the compiled inner loop, `local` is the strategy, and `LocalSearch` runs the restarts.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, compress
from typing import Annotated, NamedTuple

import numpy as np
from numpy import float32, uint32, uint64
from numpy.typing import NDArray

from thermosat.plugin import Context, Filling, kernel, strategy

Floats = NDArray[float32]
Levels = NDArray[np.int64]

# Each restart anneals. At these fractions of its length, beta and the multipliers' step are these
# multiples of their options, with straight lines between. Tight puzzles are solved in the long
# middle part, and loose ones in the cold end. Chosen by trial on generated puzzles.
STAGES = (0, 0.03, 0.9, 1)
BETA_FACTORS = (0, 0.8, 1, 1.7)
STEP_FACTORS = (0, 0.8, 1, 0.5)
FIRST_RESTART, LONGEST_RESTART, RESTART_GROWTH = 500, 120_000, 1.5  # The first two in sweeps.

VISITS_PER_CALL = 100_000  # To thermometers. That is a few milliseconds, so Ctrl-C is prompt.
NOISE_OFFSETS = 4096  # A visit reads the table of noise from one of this many places.


class Settings(NamedTuple):
    """The options of `local`, with defaults that were tuned on generated puzzles."""

    beta: float = 5.0
    step: float = 3.7
    coupling: float = 0.25
    decay: float = 0.035
    cutoff: float = 44.0


DEFAULTS = Settings()


# The types of the arguments in Numba's notation: `u4[::1]` is a contiguous array of uint32.
@kernel(
    "(i8[:,::1], u4[::1], u4[::1], f4[::1], f4[::1], f4[::1], i8[::1], f4[::1], f4[::1], f4[::1],"
    " f4, f4, f4, u8)"
)
def sweep(
    ranges: NDArray[np.int64],
    rows: NDArray[uint32],
    columns: NDArray[uint32],
    is_clued: Floats,
    excess: Floats,
    multipliers: Floats,
    levels: Levels,
    noise: Floats,
    betas: Floats,
    steps: Floats,
    coupling: float32,
    decay: float32,
    cutoff: float32,
    random: uint64,
) -> int:
    """Make one sweep for each beta, or stop at a solution. Return the number of sweeps begun.

    Cells are numbered along the thermometers, and a level is the number of the first empty cell.
    Lines are numbered with a spare one, which has no clue, before and after the rows and columns.
    Indices are unsigned where they can be, since Numba then emits no test for negative ones.

    `ranges` has each thermometer's lowest and highest level, and `rows` and `columns` each cell's
    two lines. `is_clued` is 1 or 0 for each line. `excess`, `multipliers` and `levels` are the
    state, and are changed in place. `betas` and `steps` have one value for each sweep.
    """
    pull = np.zeros_like(excess)
    flipped = np.zeros_like(excess)  # The cells of each line that the present scan has passed.
    wrong = 0  # The number of lines that miss their clues.
    for line in range(len(excess)):
        wrong += excess[line] != 0
    for turn in range(len(betas)):
        beta = betas[turn]
        for line in range(1, len(excess) - 1):
            pull[line] = excess[line] - coupling * (excess[line - 1] + excess[line + 1])
            multipliers[line] += steps[turn] * pull[line] - decay * multipliers[line]
        for tube in range(len(levels)):
            random ^= random << uint64(13)  # Marsaglia's xorshift generator.
            random ^= random >> uint64(7)
            random ^= random << uint64(17)
            old = levels[tube]
            offset = np.int64(random % uint64(NOISE_OFFSETS)) - ranges[tube, 0]
            # The least of energy plus Gumbel noise is a draw from the Gibbs distribution.
            new, least = old, noise[uint32(offset + old)]
            # Scan down and then up from the old level, and add each cell's change of the energy.
            for direction, end in (-1, ranges[tube, 0]), (1, ranges[tube, 1]):
                level, energy, sign = old, float32(0), float32(direction)
                while level != end and energy < cutoff:
                    cell = uint32(min(level, level + direction))
                    for line in rows[cell], columns[cell]:
                        beside = flipped[uint32(line - 1)] + flipped[uint32(line + 1)]
                        pulled = sign * pull[line] + flipped[line] - coupling * beside
                        # The energy is quadratic, so one cell changes it by beta * (2p + 1) + m,
                        # with p and m negated on the way down, and p as the scan has left it.
                        change = beta * (pulled + pulled + float32(1)) + sign * multipliers[line]
                        energy += is_clued[line] * change
                        flipped[line] += is_clued[line]
                    level += direction
                    drawn = energy + noise[uint32(offset + level)]
                    if drawn < least:
                        new, least = level, drawn
                for passed in range(min(old, level), max(old, level)):
                    flipped[rows[uint32(passed)]] = flipped[columns[uint32(passed)]] = 0

            if new != old:  # Make the move, and update the lines of the cells between.
                levels[tube], sign = new, float32(1 if new > old else -1)
                for passed in range(min(old, new), max(old, new)):
                    for line in rows[uint32(passed)], columns[uint32(passed)]:
                        change = sign * is_clued[line]
                        wrong -= excess[line] != 0
                        excess[line] += change
                        wrong += excess[line] != 0
                        pull[line] += change
                        pull[uint32(line - 1)] -= coupling * change
                        pull[uint32(line + 1)] -= coupling * change
                if wrong == 0:
                    return turn + 1
    return len(betas)


@strategy("local", backend="none", complete=False, kernels=[sweep])
def local(
    context: Context,
    sweeps: Annotated[int, 1, 10**15] = 10_000_000,
    seed: Annotated[int, 0, 2**32] = 0,
    beta: Annotated[float, 0, 100] = DEFAULTS.beta,
    step: Annotated[float, 0, 100] = DEFAULTS.step,
    coupling: Annotated[float, 0, 0.5] = DEFAULTS.coupling,
    decay: Annotated[float, 0, 1] = DEFAULTS.decay,
    cutoff: Annotated[float, 1, 10**9] = DEFAULTS.cutoff,
) -> Iterator[Filling]:
    """Local search, which finds solutions of hard puzzles but never shows that there is none.

    It gives up after `sweeps` visits to every thermometer. `beta` weighs the squared errors of the
    lines, and `coupling` forgives those that neighbouring lines share. The multipliers grow by
    `step` times the error, and shrink by the share `decay`. A level is not considered if the
    energy rises by more than `cutoff` on the way to it.
    Source: the discrete Lagrangian method (Shang and Wah, Journal of Global Optimization, 1998),
    with Gibbs sampling and annealed restarts.
    Strength: none; it does not propagate.
    """
    settings = Settings(beta, step, coupling, decay, cutoff)
    yield from LocalSearch(context, settings, seeds=[seed]).fillings(sweeps)


class LocalSearch:
    """Independent walks, one for each seed and each on a core of its own."""

    def __init__(self, context: Context, settings: Settings, seeds: list[int]) -> None:
        self._context, self._settings, self._sweep = context, settings, context.compile(sweep)
        puzzle, settled = context.puzzle, context.settled
        self._cells = list(chain.from_iterable(puzzle.thermometers))
        self._lengths = np.array([len(tube) for tube in puzzle.thermometers])
        self._rows, self._columns = np.array(self._cells, uint32).T.copy()
        self._rows += 1  # Past the spare lines that `sweep` expects, which are None in `clues`.
        self._columns += puzzle.height + 2
        clues = [None, *puzzle.row_sums, None, *puzzle.col_sums, None]
        self._clues = np.array([clue or 0 for clue in clues])
        self._is_clued = np.array([clue is not None for clue in clues], float32)

        ends = self._lengths.cumsum()
        # The lowest and highest level of each thermometer, narrowed to fit the settled cells.
        self._ranges = np.column_stack([ends - self._lengths, ends])
        for cell, is_filled in settled.items():
            tube, depth = puzzle.places[cell]
            number, (lowest, highest) = ends[tube] - self._lengths[tube] + depth, self._ranges[tube]
            if is_filled:
                self._ranges[tube, 0] = min(highest, max(lowest, number + 1))
            else:
                self._ranges[tube, 1] = max(lowest, min(highest, number))
        self._allowed = 0  # The most sweeps that a walk may make in its next call.
        self._walks = [self._walk(np.random.default_rng([context.seed, seed])) for seed in seeds]
        self._seen: set[bytes] = set()

    def fillings(self, sweeps: int) -> Iterator[Filling]:
        """Go on for this many sweeps in all, and yield each solution that is new."""
        with ThreadPoolExecutor(len(self._walks)) as pool:  # It starts threads only when used.
            on_each = map if len(self._walks) == 1 else pool.map
            while sweeps > 0:
                self._allowed = min(sweeps, 1 + VISITS_PER_CALL // len(self._lengths))
                # Each walk makes one call of the kernel, and all finish before anything is yielded.
                for made, solution in list(on_each(next, self._walks)):
                    sweeps -= made
                    self._context.count("sweeps", made)
                    if solution is not None and solution.tobytes() not in self._seen:
                        self._seen.add(solution.tobytes())
                        filling = frozenset(compress(self._cells, self._is_filled(solution)))
                        if self._context.is_new(filling):
                            yield filling

    def _is_filled(self, levels: Levels) -> NDArray[np.bool_]:
        return np.arange(len(self._cells)) < levels.repeat(self._lengths)

    def _walk(self, rng: np.random.Generator) -> Iterator[tuple[int, Levels | None]]:
        """Yield the sweeps of each call of the kernel, and the levels if they are a solution."""
        settings, lines = self._settings, len(self._clues)
        noise = -rng.gumbel(size=NOISE_OFFSETS + self._lengths.max()).astype(float32)
        length = FIRST_RESTART  # Each round of the loop is a restart from random levels.
        while True:
            levels = rng.integers(self._ranges[:, 0], self._ranges[:, 1], endpoint=True)
            is_filled = self._is_filled(levels)
            counts = sum(np.bincount(at, is_filled, lines) for at in (self._rows, self._columns))
            excess = ((counts - self._clues) * self._is_clued).astype(float32)
            multipliers = np.zeros(lines, float32)
            progress = np.linspace(0, 1, length)
            betas = settings.beta * np.interp(progress, STAGES, BETA_FACTORS).astype(float32)
            steps = settings.step * np.interp(progress, STAGES, STEP_FACTORS).astype(float32)
            done = 0
            while done < length:
                turns = slice(done, done + self._allowed)
                made = self._sweep(
                    self._ranges,
                    self._rows,
                    self._columns,
                    self._is_clued,
                    excess,
                    multipliers,
                    levels,
                    noise,
                    betas[turns],
                    steps[turns],
                    settings.coupling,
                    settings.decay,
                    settings.cutoff,
                    rng.integers(1, 2**63),
                )
                done += made
                yield made, None if excess.any() else levels
            length = min(LONGEST_RESTART, int(length * RESTART_GROWTH))
