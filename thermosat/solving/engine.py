"""Solve a puzzle in the caller's process, or in a worker process if a limit is given."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING

from thermosat.puzzle import Board, Filling, Puzzle, totals_conflict
from thermosat.solving.attempt import Attempt, RunOptions
from thermosat.solving.config import (
    DEFAULT,
    Config,
    configured,
    incomplete_refusal,
    require_cores,
)
from thermosat.solving.result import Result, solve_and_verify
from thermosat.support import log
from thermosat.support.errors import InputError, plural, reraise_interrupt

if TYPE_CHECKING:
    from thermosat.support.limits import Worker
    from thermosat.support.limits.child import Link

MAX_TIMEOUT = 10**6  # Seconds. The timers of the operating system overflow not far above this.
MAX_MEMORY = 2**32  # MB. Any more is a slip, such as a number of bytes.

# The reference solver, which tests another method's claim, gets this many seconds or this many
# times as long as the claim took, whichever is more.
REFERENCE_SECONDS, REFERENCE_FACTOR = 10, 3

SolutionCallback = Callable[[Filling], None]


class Engine(ExitStack):
    """A solver for one configuration under given limits. All its puzzles share one worker."""

    def __init__(
        self, config: Config, timeout: float | None = None, memory: int | None = None
    ) -> None:
        super().__init__()
        check_limits(timeout, memory)
        self._config, self.timeout, self.memory = require_cores(config), timeout, memory

    @cached_property
    def _worker(self) -> "Worker":
        return self.enter_context(start_worker([self._config], echo=True))

    @cached_property
    def _reference(self) -> "Engine":
        config = configured(reference_for(self._config.method.name))
        return self.enter_context(Engine(config, timeout=None, memory=self.memory))

    def solve(
        self, puzzle: Puzzle, limit: int | None, each: SolutionCallback | None, board: Board
    ) -> Result:
        """Find up to `limit` solutions that agree with the board, and pass each to `each`."""
        if limit is not None and limit < 1:
            raise InputError(f"limit is at least 1, not {limit}")
        if limit != 1 and not self._config.method.is_complete:
            raise InputError(incomplete_refusal(self._config.label))
        if reason := totals_conflict(puzzle):
            return Result("unsolvable", complete=True, message=reason)
        first, count = None, 0

        def keep(filling: Filling) -> None:
            nonlocal first, count
            first = filling if first is None else first
            count += 1
            if each:
                each(filling)

        has_limits = self.timeout is not None or self.memory is not None
        run = self._solve_in_worker if has_limits else self._solve_in_process
        result = run(puzzle, limit, board, keep)
        result.first, result.count = first, count  # They are reported even if the solver failed.
        if result.complete and not self._config.is_built_in:
            self._test_claim(result, puzzle, board)
        return result

    def _test_claim(self, result: Result, puzzle: Puzzle, board: Board) -> None:
        """Ask the reference solver whether the puzzle has more solutions than the result says."""
        label = reference_for(self._config.method.name)
        if hasattr(os, "fork"):  # Elsewhere, no time limit can be enforced.
            self._reference.timeout = min(
                reference_seconds(result.seconds), self.timeout or MAX_TIMEOUT
            )
        other = self._reference.solve(puzzle, limit=result.count + 1, each=None, board=board)
        log.debug(f"{puzzle.name}: {label} found {other.count}, and ended {other.status}")
        result.confirmed = other.complete and other.count == result.count
        if other.count > result.count:
            claim = plural(result.count, "solution") if result.count else "no solution"
            result.status, result.complete = "wrong", False
            result.message = (
                f"it claims {claim}, but {label} found {'another' if result.count else 'one'}"
            )
        elif not result.confirmed:
            result.notes.append(f"the answer is unconfirmed: {label} ended in {other.status}")

    def _solve_in_process(
        self, puzzle: Puzzle, limit: int | None, board: Board, keep: SolutionCallback
    ) -> Result:
        in_callback, start = False, perf_counter()

        def guarded(filling: Filling) -> None:
            nonlocal in_callback
            in_callback = True
            keep(filling)
            in_callback = False

        try:
            return _run(puzzle, self._config, limit, board, guarded)
        except (Exception, SystemExit) as error:
            if in_callback:  # The caller's own exception is not the solver's failure.
                raise
            reraise_interrupt(error)
            return Result(
                "memout" if isinstance(error, MemoryError) else "error",
                message=f"{type(error).__name__}: {error}".removesuffix(": "),
                seconds=perf_counter() - start,
            )

    def _solve_in_worker(
        self, puzzle: Puzzle, limit: int | None, board: Board, keep: SolutionCallback
    ) -> Result:
        from thermosat.support.limits import Call

        call = Call(_serve, (puzzle, self._config, limit, board), takes_link=True)
        reply = self._worker.call(call, self.timeout, self.memory, on_news=keep)
        if isinstance(reply.value, Result):
            return reply.value
        return Result(reply.value.status, message=reply.value.message, seconds=reply.seconds)


def reference_for(method: str) -> str:
    """Return the built-in method that tests the claims of this one."""
    return "asp" if method == DEFAULT else DEFAULT


def reference_seconds(claimed_in: float) -> float:
    """Return the time limit for testing a claim that took this many seconds to make."""
    return min(MAX_TIMEOUT, max(REFERENCE_SECONDS, round(REFERENCE_FACTOR * claimed_in)))


def check_limits(timeout: float | None, memory: int | None) -> None:
    """Raise `InputError` unless each limit is None or within its range."""
    if timeout is not None and not 0 < timeout <= MAX_TIMEOUT:
        raise InputError(f"timeout is above 0 and at most {MAX_TIMEOUT:,} s, not {timeout}")
    if memory is not None and not 0 < memory < MAX_MEMORY:
        raise InputError(f"memory is a positive number of MB, not {memory}")


def start_worker(configs: Sequence[Config], echo: bool = False) -> "Worker":
    """Start a worker that has imported everything that these configurations need."""
    from thermosat.solving.usage import preload
    from thermosat.support.limits import Call, Worker

    return Worker(Call(preload, configs), echo=echo)


def _run(
    puzzle: Puzzle, config: Config, limit: int | None, board: Board, each: SolutionCallback
) -> Result:
    with Attempt(puzzle, config, options=RunOptions(board=board)) as attempt:
        return solve_and_verify(attempt, limit, each)


def _serve(link: "Link", puzzle: Puzzle, config: Config, limit: int | None, board: Board) -> Result:
    """Solve inside the worker, and send each solution to the parent as it is found."""
    return _run(puzzle, config, limit, board, link.tell)
