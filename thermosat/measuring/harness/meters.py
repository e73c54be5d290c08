"""Meters that charge CPU time or instructions to the phases of a run."""

import ctypes
import os
import resource
import time
from collections.abc import Callable
from pathlib import Path

_libc = ctypes.PyDLL(None)


class PhaseMeter:
    """Adds up the growth of a reading, such as CPU time, separately for each phase."""

    def __init__(self, read: Callable[[], float]) -> None:
        self.costs: dict[str, float] = {}
        self._read, self._since = read, 0.0
        self._phase: str | None = None

    def switch(self, phase: str | None) -> None:
        """Charge what follows to this phase, or to none."""
        if phase != self._phase:
            now = self._read()
            if self._phase is not None:
                self.costs[self._phase] = self.costs.get(self._phase, 0) + now - self._since
            self._phase, self._since = phase, now


class InstructionMeter(PhaseMeter):
    """A `PhaseMeter` for instructions, whose run goes on while the latest count is being written.

    Writing a count takes longer than a short phase, so this saves time where a core is free. The
    costs are complete whenever no phase is running.
    """

    def __init__(self) -> None:
        self._writers: list[int] = []  # The children whose counts have not been read yet.
        self._running: str | None = None
        super().__init__(lambda: _await_count(self._writers.pop(0)))

    def switch(self, phase: str | None) -> None:
        if phase != self._running:
            self._writers.append(_start_count())
            super().switch(self._running)  # This reads the count from when that phase began.
            self._running = phase
            if phase is None:
                super().switch(None)


def instructions() -> int:
    """Return the number of instructions that this process has executed under cachegrind."""
    return _await_count(_start_count())


def _start_count() -> int:
    """Have cachegrind write the count so far, and return the id of the process that writes it.

    Cachegrind writes its count only at exit, so we fork a child that exits at once. The fork goes
    through libc, because Python's own would run hooks whose instructions would be counted.
    """
    child: int = _libc.fork()
    if not child:
        _libc._exit(0)
    return child


def _await_count(child: int) -> int:
    os.waitpid(child, 0)
    return read_count(f"{os.environ['TMPDIR']}/{child}.count")


def read_count(path: str) -> int:
    """Return the total on the last line of a cachegrind output file, and delete the file."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123  # pathlib would add to the count.
        file.seek(-40, os.SEEK_END)  # Far enough for the line `summary: COUNT`.
        count = int(file.read().rpartition(b"summary:")[2])
    os.unlink(path)  # noqa: PTH108
    return count


def cpu_seconds() -> float:
    """Return the CPU time of this process and of all its descendants."""
    return time.process_time() + reaped_cpu_seconds() + unreaped_cpu_seconds()


def reaped_cpu_seconds() -> float:
    """Return the CPU time of the child processes that have been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def unreaped_cpu_seconds() -> float:
    """Return the CPU time of the descendants that still run, or ended without being waited for."""
    try:  # This reaps nothing. It only asks, more cheaply than /proc, whether there is a child.
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (ChildProcessError, AttributeError):  # There is no child, or this is macOS.
        return 0.0
    return _ticks_below(os.getpid()) / os.sysconf("SC_CLK_TCK")


def _ticks_below(process: int) -> int:
    ticks = 0
    for listing in Path(f"/proc/{process}/task").glob("*/children"):
        try:
            for child in map(int, listing.read_text().split()):
                # After the name, these are utime, stime, cutime and cstime; see proc(5).
                times = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[11:15]
                ticks += sum(map(int, times)) + _ticks_below(child)
        except OSError:  # It has gone meanwhile.
            continue
    return ticks


def queued_seconds() -> float:
    """Return how long this thread has waited for a processor, or 0 where that is not recorded."""
    try:  # The file gives nanoseconds on a processor, and then nanoseconds waiting for one.
        return int(Path("/proc/thread-self/schedstat").read_bytes().split()[1]) / 1e9
    except OSError:
        return 0.0


def _peak_memory() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


READINGS: dict[str, Callable[[], float]] = {
    "wall": time.perf_counter,
    "cpu": cpu_seconds,
    "instructions": instructions,
    # These two serve only the profiler. The first leaves out children, and is much quicker to read.
    "process": time.process_time,
    "memory": _peak_memory,
}
