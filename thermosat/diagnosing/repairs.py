"""The clues of a puzzle with no solution: some that conflict, and the fewest to change."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from random import Random
from typing import Any, NamedTuple

from thermosat.backends.base import Solver
from thermosat.diagnosing.counts import Counts, GaveUpError, ask
from thermosat.diagnosing.twins import Twins
from thermosat.errors import SolverError
from thermosat.puzzle import Clue, Puzzle, QuickCheck
from thermosat.solving.engine import solve

EFFORT = 1_000_000  # In conflicts, for the conflict and again for the repairs.

_EFFORT_BESIDE_AN_EXCHANGE = 10_000
_FIRST_STINT = 3000
_MOST_REPAIRS = 20_000


class LineClue(NamedTuple):
    axis: str
    number: int
    clue: Clue


class Repair(NamedTuple):
    """`kind` is `swap` for two clues that trade places, and `exchange` for rows with columns."""

    changes: list[LineClue]
    unique: bool
    kind: str


def _named(puzzle: Puzzle, line: int, clue: Clue) -> LineClue:
    is_row = line < puzzle.height
    return LineClue("row", line, clue) if is_row else LineClue("column", line - puzzle.height, clue)


def conflict(puzzle: Puzzle) -> list[LineClue]:
    """Clues that cannot all hold, though they can without any one of them."""
    counts, rng, stint, spent = Counts(puzzle), Random(0), _FIRST_STINT, 0
    order = sorted(counts.holds, key=counts.room_to_even_the_totals)
    # One order can take a hundred times as long as another, so a slow one is dropped.
    while (spent := spent + stint) < EFFORT:
        with counts.loaded() as solver, suppress(GaveUpError):
            needed = _needed(order, counts, solver, stint)
            return [_named(puzzle, line, counts.clues[line]) for line in sorted(needed)]
        rng.shuffle(order)
        stint += stint // 5
    raise GaveUpError


def _needed(lines: Sequence[int], counts: Counts, solver: Solver[Any], effort: int) -> list[int]:
    """Leave out each line, the last first, and put it back if the others can then hold."""
    needed: list[int] = []
    untried = list(lines)
    while untried:
        line = untried.pop()
        if ask(solver, effort, [counts.holds[other] for other in needed + untried]):
            needed.append(line)
        else:
            core = set(solver.core())
            untried = [other for other in untried if counts.holds[other] in core]
    return needed


def exchange(puzzle: Puzzle) -> Repair | None:
    """If the row clues and the column clues were given in each other's place."""
    if puzzle.height != puzzle.width:
        return None
    result = solve(puzzle.replace(row_sums=puzzle.col_sums, col_sums=puzzle.row_sums), limit=2)
    if result.status not in ("solved", "unsolvable"):
        raise SolverError(result.message)
    clues = [*puzzle.col_sums, *puzzle.row_sums]
    return _repair(puzzle, clues, bool(result.unique)) if result.count else None


def _repair(puzzle: Puzzle, clues: Sequence[Clue], unique: bool) -> Repair:
    old = [*puzzle.row_sums, *puzzle.col_sums]
    lines = [line for line, clue in enumerate(clues) if clue != old[line]]
    kind = "change"
    if len(lines) == 2 and [clues[line] for line in lines] == [old[line] for line in lines[::-1]]:
        kind = "swap"
    elif puzzle.height == puzzle.width and list(clues) == [*puzzle.col_sums, *puzzle.row_sums]:
        kind = "exchange"
    return Repair([_named(puzzle, line, clues[line]) for line in lines], unique, kind)


def smallest_repairs(puzzle: Puzzle, has_exchange: bool) -> list[Repair]:
    """Every way to mend it that changes as few clues as can be, the likeliest first."""
    counts = Counts(puzzle)
    old: dict[tuple[str, int], int] = {(x.axis, x.number): x.clue for x in puzzle.clued_lines}
    effort = _EFFORT_BESIDE_AN_EXCHANGE if has_exchange else EFFORT
    for size in count(1):
        with counts.loaded(size) as solver:
            found = list(_repairs_of_size(size, counts, solver, effort))
            effort -= solver.counters()["conflicts"]
        if found:
            break

    def unlikeliness(repair: Repair) -> tuple[object, ...]:
        distance = sum(
            abs((clue or 0) - old[axis, number]) for axis, number, clue in repair.changes
        )
        return not repair.unique, repair.kind == "change", distance, repair.changes

    return sorted(found, key=unlikeliness)


def _repairs_of_size(
    size: int, counts: Counts, solver: Solver[Any], effort: int
) -> Iterator[Repair]:
    puzzle, width = counts.puzzle, counts.puzzle.width
    no_gaps = QuickCheck(puzzle.replace(row_sums=[None] * puzzle.height, col_sums=[None] * width))

    twins = Twins(puzzle)

    def clues_of(marks: bytes) -> list[Clue]:
        """Counted from the filling, and not taken on trust."""
        if not no_gaps.passes(marks, marks.count(1)):
            raise SolverError("the solver gave an illegal filling for a repair")
        lines = [marks[start : start + width] for start in range(0, len(marks), width)]
        lines += [marks[column::width] for column in range(width)]
        return [None if c is None else x.count(1) for x, c in zip(lines, counts.clues)]

    changed: list[int] = []
    for _ in range(_MOST_REPAIRS):
        # The next repair is found twice as soon among those that change the same lines.
        same = [-counts.holds[line] for line in changed]
        if not any(ask(solver, effort, same[:kept]) for kept in range(len(same), -1, -1)):
            return
        clues = clues_of(marks := bytes(solver.values(counts.cells)))
        changed = [line for line in counts.holds if clues[line] != counts.clues[line]]
        literals = [x for line in changed for x in counts.equals(line, clues[line] or 0)]
        if (other := twins.recall(marks)) is None:
            solver.forbid(counts.cells, list(map(bool, marks)))
            if ask(solver, effort, literals):
                twins.learn(marks, other := bytes(solver.values(counts.cells)))
        if len(changed) != size or (other and (other == marks or clues_of(other) != clues)):
            raise SolverError("the solver gave a filling that does not fit its repair")
        yield _repair(puzzle, clues, unique=other is None)
        solver.forbid(literals, [True] * len(literals))
    raise GaveUpError
