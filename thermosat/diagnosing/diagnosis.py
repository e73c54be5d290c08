"""`diagnose`: why a puzzle has no solution, or where its solutions differ."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from thermosat.diagnosing import repairs
from thermosat.diagnosing.counts import GaveUpError
from thermosat.diagnosing.repairs import LineClue, Repair
from thermosat.errors import SolverError
from thermosat.puzzle import Board, Cell, Filling, Puzzle, totals_conflict, violations
from thermosat.solving.attempt import Attempt
from thermosat.solving.config import DEFAULT, configure
from thermosat.solving.engine import check_limits, load_all, solve
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import registry_for
from thermosat.solving.search import Search

if TYPE_CHECKING:
    from thermosat.limits.child import Link

_GLANCE = 10**7  # Conflicts times cells.


@dataclass(frozen=True)
class Diagnosis:
    """`status` is `unique`, `multiple`, `unsolvable`, or a limit's. None means not known.

    `exchange` is the repair that gives the rows the columns' clues, if that mends it.
    """

    puzzle: Puzzle
    status: str
    open: list[Cell] | None = field(default_factory=list)
    conflict: list[LineClue] | None = field(default_factory=list)
    repairs: list[Repair] | None = field(default_factory=list)
    exchange: Repair | None = None
    filled: Filling | None = None  # One solution.
    message: str = ""


def diagnose(
    puzzle: Puzzle, *, timeout: float | None = None, memory: int | None = None
) -> Diagnosis:
    """With `timeout` (seconds) or `memory` (MB), what is not found in time stays None.

    >>> bars = [[(0, 0), (0, 1)], [(1, 0), (1, 1)]]
    >>> diagnose(Puzzle([None, None], [1, 0], bars)).open
    [(0, 0), (1, 0)]
    """
    check_limits(timeout, memory)
    if timeout is None and memory is None:
        *_, last = _stages(puzzle)
        return last
    from thermosat.limits import Call, Failure, Worker

    with Worker(Call(f"{__name__}:{load_all.__name__}", (Extensions(), [DEFAULT]))) as worker:
        reply = worker.call(Call(f"{__name__}:_serve", [puzzle]), timeout, memory)
    if not isinstance(reply.value, Failure):
        final: Diagnosis = reply.notes[-1]
        return final
    so_far: Diagnosis = reply.notes[-1] if reply.notes else _unknown(puzzle, reply.value.status)
    return replace(so_far, message=reply.value.message)


def _serve(link: "Link", puzzle: Puzzle) -> None:
    for stage in _stages(puzzle):
        link.note(stage)


def _unknown(puzzle: Puzzle, status: str) -> Diagnosis:
    return Diagnosis(puzzle, status, open=None, conflict=None, repairs=None)


def _stages(puzzle: Puzzle) -> Iterator[Diagnosis]:
    """Each says all that is known so far."""
    result = solve(puzzle, limit=2)
    if result.status not in ("solved", "unsolvable"):
        yield replace(_unknown(puzzle, result.status), message=result.message)
    elif result.unique:
        yield Diagnosis(puzzle, "unique", filled=result.first)
    elif result.first is not None:
        yield (known := Diagnosis(puzzle, "multiple", open=None, filled=result.first))
        yield replace(known, open=_open_cells(puzzle, result.first))
    else:
        yield from _without_solution(puzzle)


def _without_solution(puzzle: Puzzle) -> Iterator[Diagnosis]:
    reason = totals_conflict(puzzle) or ""
    yield (known := Diagnosis(puzzle, "unsolvable", conflict=None, repairs=None, message=reason))
    yield (known := replace(known, exchange=repairs.exchange(puzzle)))
    try:
        known = replace(known, repairs=repairs.smallest_repairs(puzzle, bool(known.exchange)))
    except GaveUpError:
        # No smaller one was found, and it leaves nothing else to explain.
        known = replace(known, repairs=known.exchange and [known.exchange])
        known = replace(known, message="the search for the smallest repairs gave up")
    yield known
    with suppress(GaveUpError):
        yield replace(known, conflict=repairs.conflict(puzzle))


@contextmanager
def _native_search(puzzle: Puzzle, board: Board) -> Iterator[Search]:
    with Attempt(puzzle, configure("native", registry_for(Extensions()))) as attempt:
        context = attempt.context(board)
        yield context.load(context.encode("native"))


def shows_another(puzzle: Puzzle, first: Filling, board: Board) -> bool:
    """Whether a short search finds a second solution. If not, there may still be one."""
    with _native_search(puzzle, board) as search:
        search.forbid({cell: cell in first for cell in puzzle.cells})
        other = search.solve(_GLANCE // len(puzzle.cells) + 100).filling
    return other is not None and not violations(puzzle, other)


def _open_cells(puzzle: Puzzle, first: Filling) -> list[Cell]:
    """Ask for a solution that differs on some cell not yet seen to differ, until there is none."""
    steady = {cell: cell in first for cell in puzzle.cells}
    with _native_search(puzzle, {}) as search:
        while steady:
            search.forbid(steady)
            if (other := search.solve().filling) is None:
                break
            if broken := violations(puzzle, other):
                raise SolverError(f"the solver gave an illegal filling: {broken[0]}")
            steady = {cell: value for cell, value in steady.items() if (cell in other) == value}
    return [cell for cell in puzzle.cells if cell not in steady]
