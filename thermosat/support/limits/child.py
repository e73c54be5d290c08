"""The processes behind a `Worker`: a supervisor, and the process that it forks for each call.

The supervisor does the imports once and never solves anything, so a new process costs one fork.
It waits on its socket, which closes when the parent dies in any way, and it then kills the call
with all its descendants. A thread in the call's process could not do that, since solvers hold the
GIL.

This file is run by path and imports nothing of thermosat, so that it can serve another revision.
"""

import ctypes
import errno
import gc
import importlib.util
import os
import resource
import runpy
import shutil
import signal
import socket
import sys
import time
import traceback
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or __package__:
    from thermosat.support.limits import messages
else:
    import messages

    del sys.modules["messages"]  # The name is free for a user's module.

MB = 2**20
_OWN_PATH = sys.path[1:]  # The interpreter's own, without the folder of this file.
_PR_SET_CHILD_SUBREAPER = 36
_BACKSTOP_SECONDS = 5  # A call that nobody has killed ends itself this long after its deadline.


def _supervise(control: socket.socket, lifeline: int) -> None:
    """Set up, and then obey the parent's orders until it closes `control`.

    While `lifeline` is open, the parent's death kills this process; see `kill_when_closed`.
    """
    scratch = os.environ["TMPDIR"]
    orders = Connection(os.dup(control.fileno()))  # The same socket, for pickled messages.
    running_call = 0  # Its process id, if there is one.
    control.set_inheritable(False)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        ready = _set_up(orders)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A crash leaves no core file.
        with suppress(AttributeError):  # Descendants that lose their parent are handed to us.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        gc.collect()
        gc.freeze()  # A full collection would otherwise cost some run 18 ms.
        os.close(lifeline)  # From here on, we must outlive the parent in order to kill the call.
        messages.send(orders, ready)
        while True:
            order, descriptors, _, _ = socket.recv_fds(control, bufsize=1, maxfds=3)
            if not order:  # The parent has closed the socket, or has died.
                return
            if order == messages.KILL:
                ended, running_call = _end(running_call), 0
                for leftover in os.scandir(scratch):
                    if leftover.name.startswith("thermosat-"):
                        shutil.rmtree(leftover, ignore_errors=True)
                messages.send(orders, ended)
                continue
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            if not (forked := os.fork()):  # The new process never leaves this block.
                try:
                    control.close()
                    orders.close()
                    if order == messages.CLONE:
                        _become_a_clone(*descriptors)
                    else:
                        _serve_one_call(*map(Connection, descriptors))
                except BaseException:
                    traceback.print_exc()
                finally:
                    os._exit(1)
            running_call = 0 if order == messages.CLONE else forked
            messages.send(orders, messages.News(forked))
            for descriptor in descriptors:
                os.close(descriptor)
    except (EOFError, OSError):
        return
    finally:
        if running_call:
            _end(running_call)


def _set_up(orders: Connection) -> messages.Finished:
    """Run the set-up call. The path arrives before it, because unpickling already imports."""
    launch = messages.receive(orders)
    sys.path[:] = [*launch.front, *(_OWN_PATH if launch.path is None else launch.path)]
    os.chdir(launch.folder)
    if launch.is_verbose and "logging" not in sys.modules:
        import logging

        logging.getLogger("thermosat").addHandler(logging.StreamHandler())
        logging.getLogger("thermosat").setLevel(logging.DEBUG)
    try:
        if launch.package and (
            spec := importlib.util.spec_from_file_location("thermosat", launch.package)
        ):
            assert spec.loader
            sys.modules["thermosat"] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules["thermosat"])
        value = _carry_out(messages.receive(orders))
    except BaseException as error:
        return _raised(error, usage=(0, 0))
    sys.stdout.flush()
    return messages.Finished(value, usage=(_resident_mb(), 0))


def _become_a_clone(control: int, lifeline: int, output: int) -> None:
    """Go on as the supervisor of another worker, which keeps all that this one has loaded."""
    for stream in 1, 2:  # Standard output and standard error.
        os.dup2(output, stream)
    _supervise(socket.socket(fileno=control), lifeline)


def _serve_one_call(urgent: Connection, quiet: Connection) -> None:
    os.setpgid(0, 0)  # A process group of its own, which `_end` kills as a whole.
    # A blocked SIGCONT stays pending, which shows at the end that the call was suspended.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT])
    link = Link(urgent, quiet)
    deadline, call = messages.receive(urgent), messages.receive(urgent)
    link.allow(deadline.seconds)
    sys.addaudithook(link.excuse_loading)
    try:
        outcome = messages.Finished(_carry_out(call, link), link.usage())
    except BaseException as error:
        outcome = _raised(error, link.usage())
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    messages.send(urgent, outcome._replace(was_stopped=signal.SIGCONT in signal.sigpending()))


def _end(process: int) -> messages.Ended:
    """Kill a call's process and all it started."""
    changed, status, usage = os.wait4(process, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
    was_stopped = bool(changed) and (os.WIFSTOPPED(status) or os.WIFCONTINUED(status))
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process, signal.SIGKILL)
    if was_stopped or not changed:  # It had not exited, so it is yet to be reaped.
        os.kill(process, signal.SIGKILL)
        _, status, usage = os.wait4(process, 0)
    # Descendants that left the group become our children once their parents are dead.
    adopted = Path(f"/proc/self/task/{os.getpid()}/children")
    while _has_children() and adopted.exists():
        for stray in map(int, adopted.read_text().split()):
            os.kill(stray, signal.SIGKILL)
            os.waitpid(stray, 0)
    return messages.Ended(os.waitstatus_to_exitcode(status), _peak_mb(usage), was_stopped)


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


class Link:
    """The connection through which a call talks to the parent while it runs.

    A message on `urgent` wakes the parent. One on `quiet` waits until the parent next looks.
    """

    def __init__(self, urgent: Connection, quiet: Connection) -> None:
        self._urgent, self._quiet = urgent, quiet
        self._base_mb = _peak_mb(resource.getrusage(resource.RUSAGE_SELF))
        self._deadline = messages.Deadline(set_at=0, seconds=None)
        self._deadline_before_loading = self._deadline
        self._peak_before_loading = 0.0

    def allow(self, seconds: float | None, any_memory: bool = False) -> None:
        """Move the deadline to this many seconds from now, and lift the memory limit if asked."""
        self._set(
            messages.Deadline(time.monotonic(), seconds, any_memory, self._deadline.excused_mb)
        )

    def _set(self, deadline: messages.Deadline) -> None:
        backstop = 0 if deadline.seconds is None else max(0, deadline.seconds) + _BACKSTOP_SECONDS
        signal.setitimer(signal.ITIMER_REAL, backstop)  # 0 turns the timer off.
        messages.send(self._quiet, deadline)
        self._deadline = deadline

    def excuse_loading(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Keep the time and the memory of loading a `Kernel` out of the limits. An audit hook."""
        if event != "thermosat.loading":
            return
        peak_mb = _peak_mb(resource.getrusage(resource.RUSAGE_SELF))
        if arguments == (True,):  # Loading starts.
            self._deadline_before_loading, self._peak_before_loading = self._deadline, peak_mb
            self.allow(seconds=None, any_memory=True)
        else:  # Restore the deadline, later by the time that loading took.
            excused_mb = self._deadline.excused_mb + peak_mb - self._peak_before_loading
            set_at = self._deadline_before_loading.set_at + time.monotonic() - self._deadline.set_at
            self._set(self._deadline_before_loading._replace(set_at=set_at, excused_mb=excused_mb))

    def note(self, value: object) -> None:
        """Leave a value that survives a kill. The parent is not woken, so no timing is upset."""
        messages.send(self._quiet, messages.News(value))

    def tell(self, value: object) -> None:
        """Send a value that the parent receives at once."""
        messages.send(self._urgent, messages.News(value))

    def usage(self) -> tuple[float, float]:
        """Return the peak resident memory so far, and the part that the call added, in MB."""
        own, children = (
            _peak_mb(resource.getrusage(who))
            for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )
        # A child inherits our peak, so only a figure over 1 MB higher is known to be its own.
        program = children if children > own + 1 else 0
        added = max(own - self._base_mb - self._deadline.excused_mb, program)
        return round(max(own, program), 1), round(added, 1)


_globals_of_file = cache(runpy.run_path)  # Each file is run once.


def _carry_out(call: messages.Call, link: Link | None = None) -> Any:
    function = call.target
    if isinstance(function, str):
        file, _, name = function.rpartition(":")
        function = _globals_of_file(file)[name]
    return function(link, *call.arguments) if call.takes_link else function(*call.arguments)


def _resident_mb() -> float:
    try:
        status = Path("/proc/self/status").read_text()
    except OSError:
        return 0
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024  # The line is "VmRSS: 1234 kB".


def _peak_mb(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (MB if sys.platform == "darwin" else 1024)  # Bytes on macOS, else kB.


def _raised(error: BaseException, usage: tuple[float, float]) -> messages.Finished:
    no_memory = isinstance(error, MemoryError) or getattr(error, "errno", 0) == errno.ENOMEM
    message = " ".join(f"{type(error).__name__}: {error}".removesuffix(": ").split())
    return messages.Finished(
        value=None,
        usage=usage,
        error=("memout" if no_memory else "error", message, traceback.format_exc()),
    )


if __name__ == "__main__":
    _supervise(control=socket.socket(fileno=int(sys.argv[1])), lifeline=int(sys.argv[2]))
    with suppress(ChildProcessError):
        while True:  # Clones share our folder, and their CPU time counts only if we wait for them.
            os.wait()
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
    os._exit(0)  # Tearing the libraries down would only keep the parent waiting.
