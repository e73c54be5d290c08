"""What is shared by the objects through which solvers call propagators."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeVar

from thermosat.formula.lazy import LazyCnf, PropagatorQueue

T = TypeVar("T")


class Callbacks:
    """The base of an object that a solver calls during its search, to run propagators."""

    def __init__(self, formula: LazyCnf) -> None:
        self.queue = PropagatorQueue(formula)
        self.error: BaseException | None = None
        self._calls, self._seconds = 0, 0.0

    def raise_error(self) -> None:
        """Raise the exception that was held back, if there is one."""
        if self.error is not None:
            raise self.error

    def counters(self) -> dict[str, float]:
        """Return the work of the callbacks, and of the propagators that they ran."""
        return {
            "callbacks": self._calls,
            "callback_seconds": self._seconds,
            "propagator_calls": self.queue.calls,
            "reasons": self.queue.reasons,
        }


def guarded(callback: Callable[..., T]) -> Callable[..., T | None]:
    """Count and time a method of `Callbacks`, and hold its exception back for `raise_error`.

    An exception must not unwind through a solver's C++ code, which may lose it or abort. Once
    there is one, every guarded method does nothing and returns None.
    """

    def run(self: Callbacks, *arguments: Any) -> T | None:
        if self.error is not None:
            return None
        self._calls += 1
        start = perf_counter()
        try:
            return callback(self, *arguments)
        except BaseException as error:
            self.error = error
            return None
        finally:
            self._seconds += perf_counter() - start

    return run
