"""Find the smallest repairs of a puzzle that has no solution.

A repair gives some clues new values with which the puzzle has a solution. The clues that a smallest
repair changes are a minimal correction set (MCS) of the least size. Such sets are enumerated by
increasing size under a cardinality constraint, as in Liffiton and Sakallah, "Algorithms for
computing minimal unsatisfiable subsets of constraints" (Journal of Automated Reasoning, 2008).

Lines are numbered rows first. Marks are a filling as one byte for each cell in reading order, which
is 1 if the cell is filled.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from thermosat.backends.base import Solver
from thermosat.play.diagnosing.by_logic import dive, suspects
from thermosat.play.diagnosing.relaxation import GaveUpError, RelaxedClues, is_satisfiable
from thermosat.play.searches import count_solutions
from thermosat.proofs.solving import solve
from thermosat.puzzle import Clue, Puzzle, QuickCheck
from thermosat.puzzle.geometry import line_slices
from thermosat.puzzle.logic.bounds import Bounds, Layout, Tally
from thermosat.support.errors import SolverError

# Budgets in conflicts, all chosen by trial on the puzzles of benchmarks/diagnosis.py.
MAX_CONFLICTS = 1_000_000
_MAX_CONFLICTS_WITH_EXCHANGE = 10_000  # An exchange of the axes already explains the fault.
_MAX_CONFLICTS_PER_CANDIDATE = 2000  # For a single change that propagation does not decide.

_MAX_REPAIRS = 20_000  # Several times the most that a generated 20x20 has shown.

_MAX_REMEMBERED = 500  # Switching components; by trial, more take longer than the solver does.


class LineClue(NamedTuple):
    """The clue of a line. `axis` is `row` or `column`, and `number` counts from 0."""

    axis: str
    number: int
    clue: Clue


class Repair(NamedTuple):
    """New clues with which a puzzle has a solution.

    Attributes:
        changes: The lines that change, with their new clues.
        unique: Whether the repaired puzzle has exactly one solution.
        kind: `swap` for two clues that trade places, `exchange` for the row clues and the column
            clues in each other's place, and otherwise `change`.
    """

    changes: list[LineClue]
    unique: bool
    kind: str


def smallest_repairs(puzzle: Puzzle, has_exchange: bool) -> list[Repair]:
    """Return every repair that changes as few clues as possible, the likeliest first.

    Raises:
        GaveUpError: If the search needs more than its budget of conflicts.
    """
    # Single changes are quicker to find by logic. If that gives up, the solver must try them too.
    found, min_size = [], 1
    with suppress(GaveUpError):
        found, min_size = list(_single_changes(puzzle)), 2
    if not found:
        budget = _MAX_CONFLICTS_WITH_EXCHANGE if has_exchange else MAX_CONFLICTS
        found = _smallest_by_solver(puzzle, min_size, budget)
    old = {"row": puzzle.row_sums, "column": puzzle.col_sums}

    def unlikeliness(repair: Repair) -> tuple[object, ...]:
        distance = sum(
            abs((clue or 0) - (old[axis][number] or 0)) for axis, number, clue in repair.changes
        )
        # Likeliest is a unique solution, then clues that were only misplaced, then a small change.
        return not repair.unique, repair.kind == "change", distance, repair.changes

    return sorted(found, key=unlikeliness)


def clues_by_line(puzzle: Puzzle) -> dict[int, int]:
    """Return the clue of each line that has one. Lines are numbered rows first."""
    clues = puzzle.row_sums + puzzle.col_sums
    return {line: clue for line, clue in enumerate(clues) if clue is not None}


def line_clue(puzzle: Puzzle, line: int, clue: Clue) -> LineClue:
    """Return a clue with the axis and number of its line."""
    is_row = line < puzzle.height
    return LineClue("row", line, clue) if is_row else LineClue("column", line - puzzle.height, clue)


def exchange(puzzle: Puzzle) -> Repair | None:
    """Return the repair that exchanges the row clues with the column clues, if that works."""
    if puzzle.height != puzzle.width:
        return None
    result = solve(puzzle.replace(row_sums=puzzle.col_sums, col_sums=puzzle.row_sums), limit=2)
    if result.status not in ("solved", "unsolvable"):
        raise SolverError(result.message)
    clues = [*puzzle.col_sums, *puzzle.row_sums]
    return _repair_to(puzzle, clues, unique=bool(result.unique)) if result.count else None


def _repair_to(puzzle: Puzzle, clues: Sequence[Clue], unique: bool) -> Repair:
    old = [*puzzle.row_sums, *puzzle.col_sums]
    lines = [line for line, clue in enumerate(clues) if clue != old[line]]
    kind = "change"
    if len(lines) == 2 and [clues[line] for line in lines] == [old[line] for line in lines[::-1]]:
        kind = "swap"
    elif puzzle.height == puzzle.width and list(clues) == [*puzzle.col_sums, *puzzle.row_sums]:
        kind = "exchange"
    return Repair([line_clue(puzzle, line, clues[line]) for line in lines], unique, kind)


def _single_changes(puzzle: Puzzle) -> Iterator[Repair]:
    """Yield every repair of one clue, by propagation and, where that stalls, a short search."""
    old, clues = [*puzzle.row_sums, *puzzle.col_sums], clues_by_line(puzzle)
    rows_lead = sum(clue if line < puzzle.height else -clue for line, clue in clues.items())
    layout = Layout(puzzle.thermometers, puzzle.height, puzzle.width)
    tally = Tally(layout)
    for line, others in suspects(layout, clues):
        values: Sequence[int] = others.possible_clues(line)
        if None not in old:  # Only one value makes the totals equal.
            balancing = clues[line] + (-rows_lead if line < puzzle.height else rows_lead)
            values = [balancing] if balancing in values else []
        for value in values:
            new = [*old[:line], value, *old[line + 1 :]]
            bounds = others.with_clues({line: value})
            if value != old[line] and (solutions := _count_to_two(puzzle, new, bounds, tally)):
                yield _repair_to(puzzle, new, unique=solutions == 1)


def _count_to_two(puzzle: Puzzle, clues: Sequence[Clue], bounds: Bounds, tally: Tally) -> int:
    """Return 0, 1 or 2 for how many solutions these clues have, given their propagated bounds."""
    if bounds.broken is not None:
        return 0
    if (first := dive(bounds, lowest=True)) and (last := dive(bounds, lowest=False)):
        for levels in first, last:
            if any(clue not in (None, n) for clue, n in zip(clues, tally.recount(levels))):
                raise SolverError("logic reached a filling that does not fit its repair")
        return 1 if first == last else 2  # Any other solution would lie between these two.
    repaired = puzzle.replace(row_sums=clues[: puzzle.height], col_sums=clues[puzzle.height :])
    solutions = count_solutions(
        repaired, limit=2, conflicts=_MAX_CONFLICTS_PER_CANDIDATE, settled=bounds.settled()
    )
    if solutions is None:
        raise GaveUpError
    return solutions


def _smallest_by_solver(puzzle: Puzzle, min_size: int, conflict_budget: int) -> list[Repair]:
    formula, size = RelaxedClues(puzzle), min_size
    while True:
        with formula.loaded(max_changes=size) as solver:
            if found := list(_repairs_of_size(size, formula, solver, conflict_budget)):
                return found
            conflict_budget -= solver.counters()["conflicts"]
        size += 1


def _repairs_of_size(
    size: int, formula: RelaxedClues, solver: Solver[Any], conflict_budget: int
) -> Iterator[Repair]:
    """Yield every repair of `size` clues, given that there is no smaller one."""
    puzzle, width = formula.puzzle, formula.puzzle.width
    no_gaps = QuickCheck(puzzle.replace(row_sums=[None] * puzzle.height, col_sums=[None] * width))
    lines = line_slices(puzzle.height, width)
    twins = Twins(puzzle)

    def clues_of(marks: bytes) -> list[Clue]:
        """Count the lines of a filling, so that the solver's own counts need not be trusted."""
        if not no_gaps.passes(marks, marks.count(1)):
            raise SolverError("the solver gave an illegal filling for a repair")
        return [
            None if clue is None else marks[line].count(1)
            for line, clue in zip(lines, formula.clues)
        ]

    changed: list[int] = []
    for _ in range(_MAX_REPAIRS):
        # The next repair is found twice as fast among those that change the same lines. So
        # assume that all of those change again, and then ever fewer, down to none.
        same = [-formula.selectors[line] for line in changed]
        if not any(
            is_satisfiable(solver, conflict_budget, same[:kept])
            for kept in range(len(same), -1, -1)
        ):
            return
        marks = bytes(solver.values(formula.cells))
        clues = clues_of(marks)
        changed = [line for line in formula.selectors if clues[line] != formula.clues[line]]
        this_repair = [
            literal for line in changed for literal in formula.equals(line, clues[line] or 0)
        ]
        # The repair is unique unless another filling has the same counts.
        if (other := twins.recall(marks)) is None:
            solver.forbid(formula.cells, list(map(bool, marks)))
            if is_satisfiable(solver, conflict_budget, this_repair):
                other = bytes(solver.values(formula.cells))
                twins.learn(marks, other)
        if len(changed) != size or (other and (other == marks or clues_of(other) != clues)):
            raise SolverError("the solver gave a filling that does not fit its repair")
        yield _repair_to(puzzle, clues, unique=other is None)
        solver.forbid(this_repair, [True] * len(this_repair))
    raise GaveUpError


class _Switch(NamedTuple):
    """A switching component. A set of cells is its marks read as one integer, for & and ^."""

    tubes: int  # The cells of the thermometers that take part.
    levels: tuple[int, int]  # The two ways to fill them.


class Twins:
    """A cache of switching components, as discrete tomography calls changes that keep all counts.

    Two fillings with the same counts differ on a few thermometers. Any other filling that has
    those at the same levels can make the same switch, which shows without a solver that its
    repair has a second solution.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        self._puzzle = puzzle
        self._switches: list[_Switch] = []

    def learn(self, marks: bytes, twin: bytes) -> None:
        """Remember how two fillings with the same counts differ."""
        puzzle = self._puzzle
        tube_at = [puzzle.places[cell][0] for cell in puzzle.cells]  # Each cell's thermometer.
        differing = {tube for tube, ours, theirs in zip(tube_at, marks, twin) if ours != theirs}
        tubes = int.from_bytes(map(differing.__contains__, tube_at))
        levels = int.from_bytes(marks) & tubes, int.from_bytes(twin) & tubes
        self._switches = [_Switch(tubes, levels), *self._switches[: _MAX_REMEMBERED - 1]]

    def recall(self, marks: bytes) -> bytes | None:
        """Return another filling with the same counts. After None, there may still be one."""
        filled = int.from_bytes(marks)
        for tubes, levels in self._switches:
            if (filled & tubes) in levels:  # Then the two XORs put the other way in its place.
                return (filled ^ levels[0] ^ levels[1]).to_bytes(len(marks))
        return None
