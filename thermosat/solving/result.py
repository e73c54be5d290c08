"""Collects the solutions of an attempt, and checks each one against the rules."""

from collections.abc import Callable
from typing import Literal

from thermosat.puzzle import Filling, QuickCheck, violations
from thermosat.solving.attempt import Attempt
from thermosat.support.errors import NoAnswerError

Status = Literal["solved", "unsolvable", "timeout", "memout", "error", "wrong"]

QUICK_CHECK_AFTER = 3  # From this many solutions on, `QuickCheck` repays its set-up. By trial.


class Result:
    """The result of solving a puzzle.

    Attributes:
        status: `solved`, `unsolvable`, `timeout`, `memout`, `error` or `wrong`.
        first: The first solution that was found, as the set of its filled cells.
        count: The number of solutions that were found.
        complete: Whether it is known that there are no others.
        message: Why there is no solution or no answer, where there is more to say.
        seconds: The wall time of solving, without checking.
        cpu_seconds: The CPU time of the same.
        confirmed: Whether a built-in method agrees that there are no others. It is None unless a
            plug-in or an outside solver has claimed that.
        notes: Warnings, such as that the backend had no use for the formula's hints.
    """

    def __init__(
        self,
        status: Status,
        first: Filling | None = None,
        count: int = 0,
        complete: bool = False,
        message: str = "",
        seconds: float = 0.0,
        cpu_seconds: float = 0.0,
    ) -> None:
        self.status, self.first, self.count, self.complete = status, first, count, complete
        self.message, self.seconds, self.cpu_seconds = message, seconds, cpu_seconds
        self.confirmed: bool | None = None
        self.notes: list[str] = []

    @property
    def filled(self) -> Filling | None:
        """The solution, or None unless `status` is `solved`. The empty set is a real solution."""
        return self.first if self.status == "solved" else None

    @property
    def unique(self) -> bool | None:
        """Whether there is exactly one solution, or None if that is not known."""
        return (self.count == 1) if self.complete or self.count > 1 else None

    def __repr__(self) -> str:
        return f"<Result {self.status}: {self.count} found, complete={self.complete}>"


def solve_and_verify(
    attempt: Attempt, limit: int | None = 1, each: Callable[[Filling], None] | None = None
) -> Result:
    """Find up to `limit` solutions. Each is checked, off the clock, before `each` sees it."""
    clock, result = attempt.clock, Result("unsolvable", complete=True)
    try:
        _collect(attempt, limit, each, result)  # It updates the result with each filling.
    except NoAnswerError as error:
        result.status, result.complete, result.message = "timeout", False, str(error)
    clock.stop()
    result.seconds, result.cpu_seconds = clock.seconds, clock.cpu_seconds
    result.notes = list(attempt.notes)
    return result


def _collect(
    attempt: Attempt, limit: int | None, each: Callable[[Filling], None] | None, result: Result
) -> None:
    seen: set[bytes] = set()
    quick: QuickCheck | None = None
    for filling in attempt.fillings():
        attempt.clock.stop()
        # A byte for each cell. A single solution cannot be a repeat, so it needs none.
        marks = b"" if limit == 1 else attempt.blocked.marks(filling)
        if result.count == QUICK_CHECK_AFTER:
            quick = QuickCheck(attempt.puzzle)
        is_right = quick is not None and quick.passes(marks, len(filling))
        broken = [] if is_right else violations(attempt.puzzle, filling)
        if marks in seen:
            broken.append("it was given twice")
        seen.add(marks)
        if broken:
            result.status, result.complete = "wrong", False
            result.message = f"the solver gave an illegal filling: {broken[0]}"
            return
        result.status, result.count = "solved", result.count + 1
        if result.first is None:
            result.first = filling
        if each:
            each(filling)
        if result.count == limit:
            result.complete = False
            return
        attempt.clock.enter("solve")
