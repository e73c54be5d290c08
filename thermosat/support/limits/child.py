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


class Link:
    """The connection through which a call talks to the parent while it runs."""

    def __init__(self, urgent: Connection, quiet: Connection) -> None:
        self._urgent, self._quiet = urgent, quiet
        self._base_mb = _peak_mb(resource.getrusage(resource.RUSAGE_SELF))
        self._deadline = self._suspended = messages.Deadline(0, None)
        self._peak_before_loading = 0.0

    def allow(self, seconds: float | None, any_memory: bool = False) -> None:
        """Move the deadline to this many seconds from now, and lift the memory limit if asked."""
        self._set(
            messages.Deadline(time.monotonic(), seconds, any_memory, self._deadline.excused_mb)
        )

    def _set(self, deadline: messages.Deadline) -> None:
        backstop = 0 if deadline.seconds is None else max(0, deadline.seconds) + _BACKSTOP_SECONDS
        signal.setitimer(signal.ITIMER_REAL, backstop)
        messages.send(self._quiet, deadline)
        self._deadline = deadline

    def excuse_loading(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Keep the time and the memory of loading a `Kernel` out of the limits. An audit hook."""
        if event != "thermosat.loading":
            return
        peak_mb = _peak_mb(resource.getrusage(resource.RUSAGE_SELF))
        if arguments[0]:
            self._suspended, self._peak_before_loading = self._deadline, peak_mb
            self.allow(None, any_memory=True)
        else:
            excused_mb = self._deadline.excused_mb + peak_mb - self._peak_before_loading
            set_at = self._suspended.set_at + time.monotonic() - self._deadline.set_at
            self._set(self._suspended._replace(set_at=set_at, excused_mb=excused_mb))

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
        # A child inherits our peak, so only a clearly higher figure is known to be its own.
        program = children if children > own + 1 else 0
        added = max(own - self._base_mb - self._deadline.excused_mb, program)
        return round(max(own, program), 1), round(added, 1)


_namespace = cache(runpy.run_path)


def _carry_out(call: messages.Call, link: Link | None = None) -> Any:
    function = call.target
    if isinstance(function, str):
        file, _, name = function.rpartition(":")
        function = _namespace(file)[name]
    return function(link, *call.arguments) if call.takes_link else function(*call.arguments)


def _resident_mb() -> float:
    try:
        status = Path("/proc/self/status").read_text()
    except OSError:
        return 0
    return int(status.partition("VmRSS:")[2].split(None, 1)[0]) / 1024


def _peak_mb(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (MB if sys.platform == "darwin" else 1024)


def _raised(error: BaseException, usage: tuple[float, float]) -> messages.Finished:
    no_memory = isinstance(error, MemoryError) or getattr(error, "errno", 0) == errno.ENOMEM
    message = " ".join(f"{type(error).__name__}: {error}".removesuffix(": ").split())
    return messages.Finished(
        None, usage, ("memout" if no_memory else "error", message, traceback.format_exc())
    )


def _serve(urgent: Connection, quiet: Connection) -> None:
    os.setpgid(0, 0)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT])  # It is then seen to be pending.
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
    if was_stopped or not changed:
        os.kill(process, signal.SIGKILL)
        _, status, usage = os.wait4(process, 0)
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
        return _raised(error, (0, 0))
    sys.stdout.flush()
    return messages.Finished(value, (_resident_mb(), 0))


def _become_a_clone(control: int, lifeline: int, output: int) -> None:
    """Go on as the supervisor of another worker, which keeps all that this one has loaded."""
    for stream in 1, 2:
        os.dup2(output, stream)
    _supervise(socket.socket(fileno=control), lifeline)


def _supervise(control: socket.socket, lifeline: int) -> None:
    scratch = os.environ["TMPDIR"]
    orders, process = Connection(os.dup(control.fileno())), 0
    control.set_inheritable(False)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        ready = _set_up(orders)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(AttributeError):  # Descendants that lose their parent are handed to us.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        gc.collect()
        gc.freeze()  # A full collection would otherwise cost some run 18 ms.
        os.close(lifeline)  # From here on, we must outlive the parent in order to kill the call.
        messages.send(orders, ready)
        while (received := socket.recv_fds(control, 1, 3))[0]:
            if not (descriptors := received[1]):
                ended, process = _end(process), 0
                for leftover in os.scandir(scratch):
                    if leftover.name.startswith("thermosat-"):
                        shutil.rmtree(leftover, ignore_errors=True)
                messages.send(orders, ended)
                continue
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            if not (forked := os.fork()):
                try:
                    control.close()
                    orders.close()
                    if received[0] == b"c":
                        _become_a_clone(*descriptors)
                    else:
                        _serve(*map(Connection, descriptors))
                except BaseException:
                    traceback.print_exc()
                finally:
                    os._exit(1)
            process = 0 if received[0] == b"c" else forked
            messages.send(orders, messages.News(forked))
            for descriptor in descriptors:
                os.close(descriptor)
    except (EOFError, OSError):
        return
    finally:
        if process:
            _end(process)


if __name__ == "__main__":
    _supervise(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
    with suppress(ChildProcessError):
        while True:  # Clones share our folder, and their CPU time counts only if we wait for them.
            os.wait()
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
    os._exit(0)  # Tearing the libraries down would only keep the parent waiting.
