"""The clues of a puzzle with no solution: some that conflict, and the fewest to change."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import compress, count, pairwise
from typing import Any, NamedTuple

from thermosat.backends.base import Solver
from thermosat.errors import SolverError
from thermosat.formula.cnf import Cnf
from thermosat.puzzle import Clue, Puzzle, violations
from thermosat.solving.engine import solve
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import registry_for

EFFORT = 1_000_000  # In conflicts, for the conflict and again for the repairs.

_EFFORT_BESIDE_AN_EXCHANGE = 20_000
_MOST_REPAIRS = 5000


class LineClue(NamedTuple):
    axis: str
    number: int
    clue: Clue


class Repair(NamedTuple):
    """`kind` is `swap` for two clues that trade places, and `exchange` for rows with columns."""

    changes: list[LineClue]
    unique: bool
    kind: str


class GaveUpError(Exception):
    """The effort allowed has been spent."""


class _Counts:
    """The grid with each line's count as a unary number, and a switch that ties it to its clue."""

    def __init__(self, puzzle: Puzzle) -> None:
        self.puzzle, self.clues = puzzle, [*puzzle.row_sums, *puzzle.col_sums]
        self.cnf = cnf = Cnf()
        filled = cnf.variables(puzzle.cells)
        for before, after in puzzle.steps:
            cnf.implies(filled[after], filled[before])
        self.cells, width = list(filled.values()), puzzle.width
        lines = [self.cells[r * width : (r + 1) * width] for r in range(puzzle.height)]
        lines += [self.cells[column::width] for column in range(width)]
        self.digits = [cnf.block(len(line)) for line in lines]
        for line, digits in zip(lines, self.digits):
            cnf.clauses += [[lower, -higher] for lower, higher in pairwise(digits)]
            self._as_many(line, digits)
        # Both axes count the same cells. A solver would take for ever to learn that.
        axes = self.digits[: puzzle.height], self.digits[puzzle.height :]
        self._as_many(*[[digit for digits in axis for digit in digits] for axis in axes])
        self.holds = cnf.variables(n for n, clue in enumerate(self.clues) if clue is not None)
        for number, switch in self.holds.items():
            equal = self.equals(number, self.clues[number] or 0)
            cnf.clauses += [[-switch, literal] for literal in equal]
            cnf.add([switch, *[-literal for literal in equal]])

    def _as_many(self, some: Sequence[int], others: Sequence[int]) -> None:
        literals = [*some, *[-other for other in others]]
        self.cnf.at_most(literals, len(others))
        self.cnf.at_least(literals, len(others))

    def equals(self, line: int, value: int) -> list[int]:
        digits = self.digits[line]
        return digits[max(0, value - 1) : value] + [-digit for digit in digits[value : value + 1]]

    def loaded(self, most_changes: int | None = None) -> "closing[Solver[Any]]":
        cnf = self.cnf.copy()
        if most_changes is not None:
            cnf.at_most([-switch for switch in self.holds.values()], most_changes)
        return closing(registry_for(Extensions()).backend("minicard").load(cnf))


def _ask(solver: Solver[Any], effort: int, assumptions: Sequence[int] = ()) -> bool:
    left = effort - solver.counters()["conflicts"]
    if left <= 0 or (answer := solver.solve_within(left, assumptions)) is None:
        raise GaveUpError
    return answer


def _named(puzzle: Puzzle, line: int, clue: Clue) -> LineClue:
    is_row = line < puzzle.height
    return LineClue("row", line, clue) if is_row else LineClue("column", line - puzzle.height, clue)


def _with_clues(puzzle: Puzzle, clues: Sequence[Clue]) -> Puzzle:
    return puzzle.replace(row_sums=clues[: puzzle.height], col_sums=clues[puzzle.height :])


def conflict(puzzle: Puzzle) -> list[LineClue]:
    """Clues that cannot all hold, though they can without any one of them."""
    counts = _Counts(puzzle)
    needed: list[int] = []
    untried = list(counts.holds)
    with counts.loaded() as solver:
        while untried:
            line = untried.pop()
            if _ask(solver, EFFORT, [counts.holds[other] for other in needed + untried]):
                needed.append(line)
            else:
                core = set(solver.core())
                untried = [other for other in untried if counts.holds[other] in core]
    return [_named(puzzle, line, counts.clues[line]) for line in sorted(needed)]


def exchange(puzzle: Puzzle) -> Repair | None:
    """If the row clues and the column clues were given in each other's place."""
    if puzzle.height != puzzle.width:
        return None
    return _tried(puzzle, [*puzzle.col_sums, *puzzle.row_sums])


def _tried(puzzle: Puzzle, clues: Sequence[Clue]) -> Repair | None:
    result = solve(_with_clues(puzzle, clues), limit=2)
    if result.status not in ("solved", "unsolvable"):
        raise SolverError(result.message)
    old = [*puzzle.row_sums, *puzzle.col_sums]
    lines = [line for line, clue in enumerate(clues) if clue != old[line]]
    kind = "change"
    if len(lines) == 2 and [clues[line] for line in lines] == [old[line] for line in lines[::-1]]:
        kind = "swap"
    elif puzzle.height == puzzle.width and list(clues) == [*puzzle.col_sums, *puzzle.row_sums]:
        kind = "exchange"
    changes = [_named(puzzle, line, clues[line]) for line in lines]
    return Repair(changes, bool(result.unique), kind) if result.count else None


def smallest_repairs(puzzle: Puzzle, has_exchange: bool) -> list[Repair]:
    """Every way to mend it that changes as few clues as can be, the likeliest first."""
    counts = _Counts(puzzle)
    old: dict[tuple[str, int], int] = {(x.axis, x.number): x.clue for x in puzzle.clued_lines}
    effort = _EFFORT_BESIDE_AN_EXCHANGE if has_exchange else EFFORT
    for size in count(1):
        with counts.loaded(size) as solver:
            found = list(_mended_clues(counts, solver, effort))
            effort -= solver.counters()["conflicts"]
        if found:
            break

    def unlikeliness(repair: Repair) -> tuple[object, ...]:
        distance = sum(
            abs((clue or 0) - old[axis, number]) for axis, number, clue in repair.changes
        )
        return not repair.unique, repair.kind == "change", distance, repair.changes

    return sorted(filter(None, [_tried(puzzle, clues) for clues in found]), key=unlikeliness)


def _mended_clues(counts: _Counts, solver: Solver[Any], effort: int) -> Iterator[list[Clue]]:
    for _ in range(_MOST_REPAIRS):
        if not _ask(solver, effort):
            return
        filled = frozenset(compress(counts.puzzle.cells, solver.values(counts.cells)))
        clues, literals = list(counts.clues), []
        for line, holds in zip(counts.holds, solver.values(list(counts.holds.values()))):
            if not holds:
                clues[line] = value = sum(solver.values(counts.digits[line]))
                literals += counts.equals(line, value)
        if not literals or violations(_with_clues(counts.puzzle, clues), filled):
            raise SolverError("the solver gave an illegal filling for a repair")
        yield clues
        solver.forbid(literals, [True] * len(literals))
    raise GaveUpError
