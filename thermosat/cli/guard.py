"""The program as a process: it ends promptly on a signal, and its exit status is always ours.

A solver may hold the interpreter for hours, catch Ctrl-C itself, or end the process with any
status. So the work is done in a forked child, and the process that the user started only waits.
"""

import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import NoReturn

from thermosat.cli.common import INTERRUPTED, NO_ANSWER, complain
from thermosat.support.errors import is_interrupt

_GRACE_SECONDS = 0.6  # How long the child has to clean up before it is killed; chosen by trial.
_REMINDER_SECONDS = 0.05  # How often the child is told again to stop; chosen by trial.
# A large puzzle is very many small objects and little garbage. At Python's default of 700,
# collecting takes up to half of a command's time. Timed runs are in other processes.
_OBJECTS_PER_COLLECTION = 100_000


def guarded(work: Callable[[], int]) -> NoReturn:
    """Run `work` in a child process and exit with its status, or with `NO_ANSWER` if it crashes."""
    if not hasattr(os, "fork"):
        sys.exit(interruptible(work))
    from thermosat.support.cleanup import kill_when_closed

    # A job in the background was started with Ctrl-C ignored, and stays so.
    stop_signals = {
        s for s in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(s) != signal.SIG_IGN
    }
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # These are blocked before the fork, so that `_wait` misses none of them.
    signal.pthread_sigmask(signal.SIG_BLOCK, [*stop_signals, signal.SIGCHLD, signal.SIGALRM])
    status_reader, status_writer = os.pipe()
    lifeline, parent_end = os.pipe()  # It closes if the parent dies, which kills the child.
    if child := os.fork():
        os.close(status_writer)
        os._exit(_wait(child, stop_signals, status_reader))
    # Only the child gets here.
    os.close(parent_end)
    kill_when_closed(lifeline, os.getpid())
    signal.signal(signal.SIGTERM, _interrupt)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        # Ctrl-C stays blocked here, so that no library's own handler ever sees it.
        signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGINT])
        status = work()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    except KeyboardInterrupt:
        status = INTERRUPTED
    with suppress(OSError):
        os.write(status_writer, bytes([status]))
    gc.freeze()  # The garbage collection at exit would cost more than the fork did.
    sys.exit(status)


def interruptible(work: Callable[[], int]) -> int:
    """Run `work` in this process, and return its status or that of an interrupt."""
    try:
        return work()
    except KeyboardInterrupt:
        complain("interrupted")
        return INTERRUPTED


def _interrupt(_signal: int, frame: FrameType | None) -> None:
    """Raise `KeyboardInterrupt`, or wait for the parent's next reminder if a finalizer is running.

    A finalizer that is cut short can leave a pointer to memory that it has freed, as z3's does.
    """
    while frame:
        if frame.f_code.co_name == "__del__":
            return
        frame = frame.f_back
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A second signal must not interrupt clean-up.
    sys.unraisablehook = _on_discarded_exception
    raise KeyboardInterrupt


def _on_discarded_exception(unraisable: "sys.UnraisableHookArgs") -> None:
    """Handle an exception that Python discards after a signal, without printing it.

    The interrupt can leave a library's object half built, and its finalizer then fails. The
    interrupt itself is discarded if it is raised in the callback of a weak reference. In that case
    the child listens again, and is stopped by the parent's next reminder.
    """
    if is_interrupt(unraisable.exc_value):
        signal.signal(signal.SIGTERM, _interrupt)


def _wait(child: int, stop_signals: set[signal.Signals], status_reader: int) -> int:
    """Wait for the child, passing on any signal to stop, and return the program's exit status.

    The child reports its status through a pipe, because a library could call `exit` with any value.
    """
    signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS discards a signal with no handler.
    stopped_by, deadline = None, float("inf")
    ended, wait_status = os.waitpid(child, os.WNOHANG)
    while not ended:
        received = signal.sigwait([*stop_signals, signal.SIGCHLD, signal.SIGALRM])
        if received == signal.SIGALRM:  # The timer below: remind the child, or kill it.
            os.kill(child, signal.SIGTERM if time.monotonic() < deadline else signal.SIGKILL)
        elif received in stop_signals and stopped_by is None:
            stopped_by, deadline = received, time.monotonic() + _GRACE_SECONDS
            os.kill(child, signal.SIGTERM)
            signal.setitimer(signal.ITIMER_REAL, _REMINDER_SECONDS, _REMINDER_SECONDS)
        ended, wait_status = os.waitpid(child, os.WNOHANG)
    os.set_blocking(status_reader, False)
    reported = b""  # One byte, or none if the child crashed.
    with suppress(BlockingIOError):
        reported = os.read(status_reader, 1)
    if stopped_by or not reported:  # The child may have ended before it removed its folders.
        from thermosat.support.cleanup import remove_abandoned_folders

        remove_abandoned_folders()
    with suppress(OSError):
        # Only the parent says this, because the child may be killed before or after it could.
        if stopped_by or reported == bytes([INTERRUPTED]):
            complain("interrupted")
        elif not reported:
            complain(f"no answer: a library {_ending(wait_status)}; it crashed, or memory ran out")
        sys.stderr.flush()
    if stopped_by:
        return 128 + stopped_by  # As a shell reports death by that signal.
    return reported[0] if reported else NO_ANSWER


def _ending(wait_status: int) -> str:
    code = os.waitstatus_to_exitcode(wait_status)
    return f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
