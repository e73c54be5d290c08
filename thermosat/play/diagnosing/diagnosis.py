"""`diagnose`: why a puzzle has no solution, or where its solutions differ."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from thermosat.play.diagnosing import conflicts, repairs
from thermosat.play.diagnosing.relaxation import GaveUpError
from thermosat.play.diagnosing.repairs import LineClue, Repair
from thermosat.play.searches import open_cells
from thermosat.proofs.solving import solve
from thermosat.puzzle import Cell, Filling, Puzzle, totals_conflict
from thermosat.solving.config import configured
from thermosat.solving.engine import check_limits, start_worker

if TYPE_CHECKING:
    from thermosat.support.limits.child import Link


@dataclass(frozen=True)
class Diagnosis:
    """What `diagnose` found. A list is None if a limit or a budget left it unknown.

    Attributes:
        puzzle: The puzzle that was diagnosed.
        status: `unique`, `multiple`, `unsolvable`, or the status of a limit, such as `timeout`.
        open: The cells on which the solutions differ.
        conflict: A minimal unsatisfiable subset (MUS) of the clues.
        repairs: Every repair that changes as few clues as possible, the likeliest first.
        exchange: The repair that exchanges the row clues with the column clues, if that works.
        filled: One solution, if there is one.
        message: Why there is no solution or no answer, where there is more to say.
    """

    puzzle: Puzzle
    status: str
    open: list[Cell] | None = field(default_factory=list)
    conflict: list[LineClue] | None = field(default_factory=list)
    repairs: list[Repair] | None = field(default_factory=list)
    exchange: Repair | None = None
    filled: Filling | None = None
    message: str = ""


def diagnose(
    puzzle: Puzzle, *, timeout: float | None = None, memory: int | None = None
) -> Diagnosis:
    """Say why a puzzle has no solution, or where its solutions differ.

    Args:
        puzzle: The puzzle.
        timeout: The seconds allowed. With either limit, the work is done in another process.
        memory: The megabytes allowed.

    Returns:
        A `Diagnosis`, in which whatever was not found within the limits is None.

    Raises:
        InputError: If a limit is out of range.
        SolverError: If a solver fails or gives an illegal filling.

    >>> bars = [[(0, 0), (0, 1)], [(1, 0), (1, 1)]]
    >>> diagnose(Puzzle([None, None], [1, 0], bars)).open
    [(0, 0), (1, 0)]
    """
    check_limits(timeout, memory)
    if timeout is None and memory is None:
        *_, last = _stages(puzzle)
        return last
    from thermosat.support.limits import Call, Failure

    with start_worker([configured()]) as worker:
        reply = worker.call(Call(_send_stages, [puzzle], takes_link=True), timeout, memory)
    # Each stage came as a note. If there is none, the call failed, and its status says how.
    known: Diagnosis = reply.notes[-1] if reply.notes else _unknown(puzzle, reply.value.status)
    if isinstance(reply.value, Failure):
        return replace(known, message=reply.value.message)
    return known


def _send_stages(link: "Link", puzzle: Puzzle) -> None:
    for stage in _stages(puzzle):
        link.note(stage)


def _unknown(puzzle: Puzzle, status: str) -> Diagnosis:
    return Diagnosis(puzzle, status, open=None, conflict=None, repairs=None)


def _stages(puzzle: Puzzle) -> Iterator[Diagnosis]:
    """Yield ever more complete diagnoses, so that a limit keeps all that was found before it."""
    result = solve(puzzle, limit=2)
    if result.status not in ("solved", "unsolvable"):
        yield replace(_unknown(puzzle, result.status), message=result.message)
    elif result.unique:
        yield Diagnosis(puzzle, "unique", filled=result.first)
    elif result.first is not None:
        known = Diagnosis(puzzle, "multiple", open=None, filled=result.first)
        yield known
        yield replace(known, open=open_cells(puzzle, result.first, board={}))
    else:
        yield from _without_solution(puzzle)


def _without_solution(puzzle: Puzzle) -> Iterator[Diagnosis]:
    known = Diagnosis(
        puzzle, "unsolvable", conflict=None, repairs=None, message=totals_conflict(puzzle) or ""
    )
    yield known
    known = replace(known, exchange=repairs.exchange(puzzle))
    yield known
    try:
        known = replace(
            known, repairs=repairs.smallest_repairs(puzzle, has_exchange=bool(known.exchange))
        )
    except GaveUpError:
        # An exchange explains the fault fully, and no smaller repair was found.
        known = replace(
            known,
            repairs=[known.exchange] if known.exchange else None,
            message="the search for the smallest repairs gave up",
        )
    yield known
    with suppress(GaveUpError):
        yield replace(known, conflict=conflicts.conflict(puzzle))
