"""Stopping, from one thread, the processes that other threads are waiting for."""

from collections.abc import Callable


class Brake:
    """Once it is pulled, whatever is added later is stopped at once."""

    def __init__(self) -> None:
        self._stops: list[Callable[[], None]] = []
        self._is_pulled = False

    def add(self, stop: Callable[[], None]) -> None:
        """`stop` may be called twice, and after its process has ended."""
        self._stops.append(stop)
        if self._is_pulled:
            stop()

    def pull(self) -> None:
        self._is_pulled = True
        for stop in self._stops:
            stop()
