"""A stopwatch that splits a run into phases."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter, process_time

try:
    from resource import RUSAGE_CHILDREN, getrusage
except ImportError:  # Windows.
    _cpu_time: Callable[[], float] = process_time
else:

    def _cpu_time() -> float:
        """An external solver's time counts as ours."""
        children = getrusage(RUSAGE_CHILDREN)
        return process_time() + children.ru_utime + children.ru_stime


class Clock:
    """Whoever enforces a time limit passes `on_pause` and `on_resume`, to stop that clock too."""

    def __init__(
        self,
        on_pause: Callable[[], None] = lambda: None,
        on_resume: Callable[[], None] = lambda: None,
    ) -> None:
        self.phases: dict[str, float] = {}
        self.cpu_seconds = 0.0
        self._on_pause, self._on_resume = on_pause, on_resume
        self._phase: str | None = None
        self._since = self._cpu_since = 0.0

    @property
    def seconds(self) -> float:
        return sum(self.phases.values())

    def enter(self, phase: str) -> None:
        """Start the clock if it stands, and charge what follows to this phase."""
        if self._phase is None:
            self._cpu_since = _cpu_time()
        self._switch(phase)

    def stop(self) -> None:
        if self._phase is not None:
            self._switch(None)
            self.cpu_seconds += _cpu_time() - self._cpu_since

    def _switch(self, phase: str | None) -> None:
        now = perf_counter()
        if self._phase is not None:
            self.phases[self._phase] = self.phases.get(self._phase, 0.0) + now - self._since
        self._phase, self._since = phase, now

    @contextmanager
    def paused(self) -> Iterator[None]:
        phase = self._phase
        self.stop()
        self._on_pause()
        yield
        self._on_resume()
        if phase is not None:
            self.enter(phase)
