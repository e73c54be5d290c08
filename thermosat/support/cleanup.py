"""Processes and temporary folders that do not outlive the command, even after `kill -9`."""

import fcntl
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def kill_when_closed(reader: int, process: int) -> None:
    """Have Linux kill a process once the other end of a pipe closes.

    The process must hold `reader`, and it lifts the order by closing that. A negative number stands
    for a process group.
    """
    with suppress(AttributeError, OSError):  # Only Linux has `F_SETSIG`.
        fcntl.fcntl(reader, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(reader, fcntl.F_SETOWN, process)
        fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Make a temporary folder for the block, which `remove_abandoned_folders` can recognise."""
    import tempfile

    prefix = f"thermosat-{os.getpid()}-"
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as folder:
        lock = os.open(folder, os.O_RDONLY)
        try:
            with suppress(OSError):  # Some file systems have no locks.
                fcntl.flock(lock, fcntl.LOCK_SH)
            yield Path(folder).resolve()
        finally:
            os.close(lock)


def remove_abandoned_folders() -> None:
    """Remove this user's temporary folders whose command was killed before it could.

    The lock protects those of another container, whose processes we cannot see.
    """
    import shutil
    import tempfile

    # A name is thermosat-PID-, and then eight random characters from `tempfile`.
    for folder in Path(tempfile.gettempdir()).glob("thermosat-[0-9]*-????????"):
        with suppress(OSError, ValueError, OverflowError):
            if folder.lstat().st_uid == os.getuid() and _has_ended(int(folder.name.split("-")[1])):
                lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder, ignore_errors=True)
                finally:
                    os.close(lock)


def _has_ended(process: int) -> bool:
    try:
        os.kill(process, 0)  # Signal 0 only asks whether it exists.
    except ProcessLookupError:
        return True
    status = Path(f"/proc/{process}/status")
    return status.exists() and "State:\tZ" in status.read_text()  # A zombie, not yet reaped.
