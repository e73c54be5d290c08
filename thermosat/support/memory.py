"""Reads the resident memory of running processes from /proc. Without it, every figure is 0."""

import re
from pathlib import Path

# Patterns for the lines of /proc/PID/status that are added up.
PEAK = "VmHWM"
ANONYMOUS = "RssAnon|RssShmem"  # What is resident now, without mapped files.

_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC, among the kernel's flags of a process.


def own_mb(process: int, lines: str) -> float:
    """Return the memory of one process."""
    kilobytes = re.findall(rf"(?:{lines}):\s*(\d+) kB", _read(Path(f"/proc/{process}/status")))
    return sum(map(int, kilobytes)) / 1024


def tree_mb(process: int, lines: str) -> float:
    """Return the memory of a process and its descendants."""
    counted = [each for each in _descendants(process) if not _is_mere_copy(each)]
    return sum(own_mb(each, lines) for each in [process, *counted])


def children(process: int) -> list[int]:
    """Return the children of all the threads of a process."""
    try:
        threads = list(Path(f"/proc/{process}/task").iterdir())
    except OSError:
        return []
    return [int(child) for thread in threads for child in _read(thread / "children").split()]


def _descendants(process: int) -> list[int]:
    return [each for child in children(process) for each in (child, *_descendants(child))]


def _is_mere_copy(process: int) -> bool:
    """Return whether a process was forked and has not worked yet, as just before its `exec`.

    It then shows its parent's pages, which would be counted twice.
    """
    fields = _read(Path(f"/proc/{process}/stat")).rpartition(")")[2].split()
    if not fields:
        return False
    flags, user_ticks, system_ticks = int(fields[6]), int(fields[11]), int(fields[12])
    return bool(flags & _FORKED_WITHOUT_EXEC) and user_ticks + system_ticks == 0


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:  # The process has ended, or this is not Linux.
        return ""
