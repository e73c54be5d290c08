"""The program as a process: it ends promptly on a signal, and its exit status is always ours.

A solver may hold the interpreter for hours, catch Ctrl-C itself, or end the process with any
status. So the work is done in a forked child, and the process that the user started only waits.
"""

import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from thermosat.cli.common import NO_ANSWER, complain

_GRACE_SECONDS = 0.6  # The child's chance to end in order.


def guarded(work: Callable[[], int]) -> NoReturn:
    if not hasattr(os, "fork"):
        sys.exit(work())
    # A job in the background was started with Ctrl-C ignored, and stays so.
    stops = {s for s in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(s) != signal.SIG_IGN}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, [*stops, signal.SIGCHLD, signal.SIGALRM])
    told, telling = os.pipe()
    lifeline, held = os.pipe()
    if child := os.fork():
        os.close(telling)
        os._exit(_wait(child, stops, told))
    os.close(held)
    _end_with_parent(lifeline)
    signal.signal(signal.SIGTERM, _interrupt)
    # Ctrl-C stays blocked here, so that no library's own handler ever sees it.
    signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGINT])
    status = work()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(OSError):
        os.write(telling, bytes([status]))
    gc.freeze()  # A last collection would cost more than the fork did.
    sys.exit(status)


def _interrupt(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Clearing up is not interrupted again.
    raise KeyboardInterrupt


def _end_with_parent(lifeline: int) -> None:
    """When the parent's end of the pipe closes, as after `kill -9`, Linux sends SIGKILL."""
    import fcntl

    with suppress(AttributeError, OSError):
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _wait(child: int, stops: set[signal.Signals], told: int) -> int:
    signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS drops one that nothing would handle.
    stopped_by = None
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        received = signal.sigwait([*stops, signal.SIGCHLD, signal.SIGALRM])
        if received == signal.SIGALRM:
            os.kill(child, signal.SIGKILL)
        elif received in stops and stopped_by is None:
            stopped_by = received
            os.kill(child, signal.SIGTERM)
            signal.setitimer(signal.ITIMER_REAL, _GRACE_SECONDS)
    os.set_blocking(told, False)
    status = b""
    with suppress(BlockingIOError):
        status = os.read(told, 1)
    if stopped_by or not status:  # A signal can come between making a folder and minding it.
        _remove_leftovers(child)
    if not status:
        code = os.waitstatus_to_exitcode(ended[1])
        how = (
            f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
        )
        with suppress(OSError):
            complain(
                "interrupted"
                if stopped_by
                else f"no answer: a library {how}; it crashed, or memory ran out"
            )
            sys.stderr.flush()
    return 128 + stopped_by if stopped_by else status[0] if status else NO_ANSWER


def _remove_leftovers(child: int) -> None:
    import shutil
    import tempfile
    from pathlib import Path

    for folder in Path(tempfile.gettempdir()).glob(f"thermosat-{child}-*"):
        shutil.rmtree(folder, ignore_errors=True)
