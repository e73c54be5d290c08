"""A draft of a puzzle, and the local search that makes it the kind that was requested.

Each `make_` function returns whether it succeeded within its budget. If it did not, the caller
restarts from a new draft.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping
from random import Random
from typing import Any, NamedTuple

from thermosat.play.searches import count_solutions
from thermosat.puzzle import Clue, Filling, Puzzle
from thermosat.puzzle.logic.bounds import Bounds, Layout, Tally

# How far the number of filled cells may be from its target, as a share of all cells and at least
# as a number of cells. Both were chosen by trial.
_FILL_TOLERANCE, MIN_FILL_TOLERANCE = 0.03, 1.5

DeadlineCheck = Callable[[], None]


class Draft(Tally):
    """A layout with a planted solution, whose levels a local search can change.

    Args:
        layout: The thermometers.
        blank: The lines that get no clue.
        fill: The share of cells to fill.
        trivial_allowed: How many clues may be 0 or a full line without a penalty.
        rng: The source of every random choice.
    """

    def __init__(
        self, layout: Layout, blank: Collection[int], fill: float, trivial_allowed: int, rng: Random
    ) -> None:
        super().__init__(layout)
        self.rng = rng
        self._blank, self._fill, self._trivial_allowed = blank, fill, trivial_allowed
        cells = sum(map(len, layout.tubes))
        self._target = fill * cells
        self._tolerance = max(MIN_FILL_TOLERANCE, _FILL_TOLERANCE * cells)
        # Start from random levels, and nudge them until about the right number of cells is filled.
        self.recount([self.random_level(index) for index in range(len(layout.tubes))])
        while abs(excess := sum(self.levels) - self._target) > self._tolerance:
            index = rng.randrange(len(self.levels))
            level = self.levels[index] + (-1 if excess > 0 else 1)
            if 0 <= level <= len(layout.tubes[index]):
                self.set_level(index, level)

    def random_level(self, index: int) -> int:
        """Return a random level: uniform if half is to be filled, and otherwise skewed to suit."""
        length = len(self.layout.tubes[index])
        # A uniform number to this power has the mean `fill`.
        share: float = self.rng.random() ** ((1 - self._fill) / self._fill) if self._fill else 0
        return min(length, int((length + 1) * share))

    @property
    def clues(self) -> list[Clue]:
        """The row clues, followed by the column clues."""
        return [None if line in self._blank else count for line, count in enumerate(self.counts)]

    @property
    def penalty(self) -> int:
        """The excess of trivial clues, plus the number of cells by which the fill is off target."""
        lines = zip(self.clues, self.layout.line_lengths)
        trivial = sum(clue == 0 or clue == length for clue, length in lines)
        off_target = abs(sum(self.levels) - self._target) - self._tolerance
        # Adding 0.999 rounds up, but unlike `ceil` it forgives a floating-point error.
        return max(0, trivial - self._trivial_allowed) + max(0, int(off_target + 0.999))

    @property
    def filled(self) -> Filling:
        """The cells of the planted solution."""
        tubes = zip(self.layout.tubes, self.levels)
        return frozenset(cell for tube, level in tubes for cell in tube[:level])

    def propagated(self) -> Bounds:
        """Return the bounds on the levels that propagation derives from the clues."""
        bounds = Bounds(self.layout, self.clues)
        bounds.propagate()
        return bounds

    def puzzle(self, name: str = "draft", notes: Mapping[str, Any] | None = None) -> Puzzle:
        """Return the draft as a puzzle."""
        clues, height = self.clues, self.layout.height
        return Puzzle(clues[:height], clues[height:], self.layout.tubes, name, notes)


class _Budget(NamedTuple):
    """A number of search steps, which grows with the number of thermometers."""

    base: int
    per_thermometer: int

    def steps(self, draft: Draft) -> int:
        return self.base + self.per_thermometer * len(draft.levels)


# These were all chosen by trial. Changing one changes the puzzles that a seed gives.
_EASY_PATIENCE = _Budget(base=100, per_thermometer=10)  # Steps in a row without an improvement.
_LOOKAHEAD_BUDGET = _Budget(base=40, per_thermometer=10)
_SEARCH_BUDGET = _Budget(base=100, per_thermometer=30)
_LOOKAHEAD_OPEN_SHARE = 0.25  # Of the cells, which propagation should leave undecided.
_TOURNAMENT_LINES = 12  # The tightest of this many random lines is tightened further.
_LINES_PER_MOVED_UNIT = 5
MAX_UNSOLVABLE_ROUNDS, MAX_MOVES_PER_ROUND = 30, 1000
MAX_PROOF_CONFLICTS = 300_000  # A limit on conflicts, unlike one on time, is reproducible.


def make_easy(draft: Draft, check_deadline: DeadlineCheck) -> bool:
    """Change levels until propagation alone solves the puzzle, which also proves it unique.

    This is hill climbing with sideways moves: change a level that propagation left open, and keep
    the change unless fewer cells get decided. Lowering the draft's penalty comes before that.
    """
    rng, bounds, penalty = draft.rng, draft.propagated(), draft.penalty
    stale, patience = 0, _EASY_PATIENCE.steps(draft)
    while bounds.open_cells or penalty:
        check_deadline()
        stale += 1
        if stale > patience:
            return False
        if penalty:
            index = rng.randrange(len(draft.levels))
            level = draft.random_level(index)
        else:
            index, level = _promising_change(draft, bounds)
        old = draft.set_level(index, level)
        if level != old and (new_penalty := draft.penalty) <= penalty:
            new_bounds = draft.propagated()
            if new_penalty < penalty or new_bounds.open_cells <= bounds.open_cells:
                if new_penalty < penalty or new_bounds.open_cells < bounds.open_cells:
                    stale = 0
                bounds, penalty = new_bounds, new_penalty
                continue
        draft.set_level(index, old)
    return True


def _promising_change(draft: Draft, bounds: Bounds) -> tuple[int, int]:
    """Return a thermometer and a new level for it.

    Half of the changes are random. The others move a clue towards the value at which its line can
    be decided. Without those, a large grid has no first deduction to build on.
    """
    rng = draft.rng
    index = rng.choice(bounds.open_thermometers)
    if rng.random() < 0.5:
        need, spare = bounds.need, bounds.spare
        live = [line for line in range(len(need)) if need[line] and spare[line]]
        sample = rng.sample(live, min(len(live), _TOURNAMENT_LINES))
        line = min(sample, key=lambda line: min(need[line], spare[line]), default=0)
        # A line is decided when its need or its spare is 0. So empty one of its open cells if the
        # need is nearer to that, and otherwise fill one.
        drain = need[line] < spare[line]
        options = []
        for other, depths in draft.layout.chains[line]:
            has = bisect_left(depths, draft.levels[other])  # The chain's filled cells.
            if drain and has > bisect_left(depths, bounds.low[other]):
                options.append((other, depths[has - 1]))
            elif not drain and has < bisect_left(depths, bounds.high[other]):
                options.append((other, depths[has] + 1))
        if options:
            return rng.choice(options)
    return index, draft.random_level(index)


def make_lookahead(draft: Draft, check_deadline: DeadlineCheck) -> bool:
    """Change levels until propagation leaves many cells open, but lookahead still decides them."""

    def lookahead_solves(bounds: Bounds) -> bool:
        return bounds.look_ahead() and not bounds.open_cells

    cells, still_open = sum(map(len, draft.layout.tubes)), 0
    for still_open, _ in _ever_harder(draft, check_deadline, _LOOKAHEAD_BUDGET, lookahead_solves):
        if still_open >= _LOOKAHEAD_OPEN_SHARE * cells:
            break
    return still_open > 0


def make_search(draft: Draft, check_deadline: DeadlineCheck) -> bool:
    """Change levels until lookahead stalls, with a solver proving uniqueness at each step."""

    def is_unique(bounds: Bounds) -> bool:
        return (
            not bounds.open_cells
            or count_solutions(draft.puzzle(), limit=2, conflicts=MAX_PROOF_CONFLICTS) == 1
        )

    steps = _ever_harder(draft, check_deadline, _SEARCH_BUDGET, is_unique)
    return any(bounds.look_ahead() and bounds.open_cells for _, bounds in steps)


def _ever_harder(
    draft: Draft,
    check_deadline: DeadlineCheck,
    budget: _Budget,
    is_acceptable: Callable[[Bounds], bool],
) -> Iterator[tuple[int, Bounds]]:
    """Make the draft easy, and then change one random level after another.

    A change is kept if it is acceptable and propagation leaves no fewer cells open than before.
    For each one that is kept, this yields the number of those cells and the bounds.
    """
    if not make_easy(draft, check_deadline):
        return
    still_open = 0
    for _ in range(budget.steps(draft)):
        check_deadline()
        index = draft.rng.randrange(len(draft.levels))
        old, length = draft.levels[index], len(draft.layout.tubes[index])
        # Any level but the old one.
        draft.set_level(index, (old + draft.rng.randint(1, length)) % (length + 1))
        bounds = draft.propagated()
        now_open = bounds.open_cells  # Read first, as `is_acceptable` may narrow the bounds.
        if draft.penalty or now_open < still_open or not is_acceptable(bounds):
            draft.set_level(index, old)
        else:
            still_open = now_open
            yield still_open, bounds


def make_unsolvable(draft: Draft, check_deadline: DeadlineCheck) -> bool:
    """Move units between clues, keeping both totals, until a solver proves there is no solution."""
    moves = 1
    for _ in range(MAX_UNSOLVABLE_ROUNDS):
        _move_units(draft, moves)
        check_deadline()
        if count_solutions(draft.puzzle(), limit=1, conflicts=MAX_PROOF_CONFLICTS) == 0:
            return True
        moves = min(2 * moves, MAX_MOVES_PER_ROUND)
    return False


def make_random(draft: Draft, check_deadline: DeadlineCheck) -> bool:
    """Move some units between clues. No solver is consulted, so none is favoured."""
    _move_units(draft, max(1, len(draft.counts) // _LINES_PER_MOVED_UNIT))
    return True


def _move_units(draft: Draft, moves: int) -> None:
    """Move single units from one clue to another of the same axis, which keeps both totals."""
    clues, height = draft.clues, draft.layout.height
    axes = [range(height), range(height, len(clues))]
    for _ in range(moves):
        lines = [line for line in draft.rng.choice(axes) if clues[line] is not None]
        if len(lines) > 1:
            giver, taker = draft.rng.sample(lines, 2)
            if draft.counts[giver] and draft.counts[taker] < draft.layout.line_lengths[taker]:
                draft.counts[giver] -= 1
                draft.counts[taker] += 1


def make_mismatched(draft: Draft, check_deadline: DeadlineCheck) -> bool:
    """Move one clue by 1 towards half of its line, so that the row and column totals differ."""
    line = draft.rng.randrange(len(draft.counts))
    draft.counts[line] += -1 if draft.counts[line] > draft.layout.line_lengths[line] / 2 else 1
    return True
