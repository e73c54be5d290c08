"""The far side of a `Worker`: a supervisor, and the worker processes that it forks.

The supervisor does the imports once and never solves anything, so a fresh worker costs one fork.
It also outlives nobody: it waits on its socket, sees that close when the parent dies in any way,
and kills the worker with all its descendants. A thread in the worker could not do that, since
solvers hold the GIL.

This file is run by path and imports nothing of thermosat, so that it can serve another revision.
"""

import ctypes
import gc
import importlib
import os
import resource
import runpy
import shutil
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

MB = 2**20
_PR_SET_CHILD_SUBREAPER = 36
_BACKSTOP_SECONDS = 5  # After its deadline a worker ends itself, should nobody be left to do it.
_SLACK_MB = 4
_BLOAT_MB = 150  # A worker that keeps this much more than it started with is replaced.


class Link:
    """What a call is given, to talk to the parent while it runs."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def allow(self, seconds: float | None, news: object = None) -> None:
        """Move the deadline to this many seconds from now, and pass on any news."""
        signal.setitimer(signal.ITIMER_REAL, 0 if seconds is None else seconds + _BACKSTOP_SECONDS)
        self._connection.send(("allow", seconds, news))

    def tell(self, news: object) -> None:
        self._connection.send(("news", None, news))


@cache
def _function(target: str) -> Callable[..., Any]:
    source, _, name = target.rpartition(":")
    is_file = source.endswith(".py")
    namespace = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    function: Callable[..., Any] = namespace[name]
    return function


def _memory() -> dict[str, float]:
    """Linux's Vm figures for this process, in MB. Empty elsewhere."""
    try:
        status = Path("/proc/self/status").read_bytes()
    except OSError:
        return {}
    return {
        name: int(status.partition(f"{name}:".encode())[2].split(None, 1)[0]) / 1024
        for name in ("VmSize", "VmRSS", "VmHWM")
    }


def _peak_mb(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (MB if sys.platform == "darwin" else 1024)


def _adopt_orphans() -> None:
    """Have descendants that lose their parent handed to us, even if they left the group."""
    with suppress(AttributeError):
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _work(connection: Connection) -> None:
    os.setpgid(0, 0)
    _adopt_orphans()
    link, fresh = Link(connection), _memory()
    after, resident = fresh, fresh.get("VmRSS", 0)
    unlimited, ceiling = resource.getrlimit(resource.RLIMIT_AS)
    while True:
        target, arguments, seconds, memory = connection.recv()
        signal.setitimer(signal.ITIMER_REAL, 0 if seconds is None else seconds + _BACKSTOP_SECONDS)
        gc.collect()
        if after.get("VmRSS", 0) > resident + _SLACK_MB:
            with suppress(AttributeError):  # Or this call would reuse, uncounted, what was freed.
                ctypes.CDLL(None).malloc_trim(0)
            resident = _memory()["VmRSS"]
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_bytes(b"5")  # Resets the peak.
        before = _memory()
        children_before = _peak_mb(resource.getrusage(resource.RUSAGE_CHILDREN))
        os.environ["THERMOSAT_MEMORY_MB"] = str(memory or "")
        if memory and before:  # On top of the libraries, whichever of them are loaded.
            with suppress(ValueError):  # An inherited limit is lower still.
                limit = int((before["VmSize"] + memory) * MB)
                resource.setrlimit(resource.RLIMIT_AS, (limit, ceiling))
        try:
            kind, value = "returned", _function(target)(link, *arguments)
        except BaseException as error:
            resource.setrlimit(resource.RLIMIT_AS, (unlimited, ceiling))
            kind = "memout" if isinstance(error, MemoryError) else "raised"
            value = traceback.format_exc()
        resource.setrlimit(resource.RLIMIT_AS, (unlimited, ceiling))
        signal.setitimer(signal.ITIMER_REAL, 0)
        after = _memory()
        children = _peak_mb(resource.getrusage(resource.RUSAGE_CHILDREN))
        usage = {
            "peak_mb": max(after.get("VmHWM", 0), children if children > children_before else 0),
            "base_mb": before.get("VmRSS", 0),
            "retire": kind != "returned"
            or children > 0  # That figure cannot be reset.
            or _has_children()
            or after.get("VmSize", 0) > fresh.get("VmSize", 0) + _BLOAT_MB,
        }
        connection.send((kind, usage, value))


def _end(worker: int) -> tuple[int, float]:
    """Kill a worker and all it started. Gives its exit code and its peak memory."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker, signal.SIGKILL)
    os.kill(worker, signal.SIGKILL)
    _, status, usage = os.wait4(worker, 0)
    adopted = Path(f"/proc/self/task/{os.getpid()}/children")
    while adopted.exists() and (strays := adopted.read_text().split()):
        for stray in map(int, strays):
            os.kill(stray, signal.SIGKILL)
            os.waitpid(stray, 0)
    return os.waitstatus_to_exitcode(status), _peak_mb(usage)


def _supervise(control: socket.socket, scratch: str) -> None:
    orders = Connection(os.dup(control.fileno()))
    worker = 0
    try:
        sys.path[:], target, arguments = orders.recv()
        try:
            ready = "ready", _function(target)(*arguments)
        except BaseException:
            ready = "raised", traceback.format_exc()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _adopt_orphans()
        gc.collect()
        gc.freeze()  # A full collection would otherwise cost some run 18 ms.
        orders.send((*ready, _memory().get("VmRSS", 0)))
        while True:
            order, descriptors, _, _ = socket.recv_fds(control, 1, 1)
            if order == b"f":
                worker = os.fork()
                if not worker:
                    try:
                        control.close()
                        orders.close()
                        os.set_inheritable(descriptors[0], False)
                        _work(Connection(descriptors[0]))
                    finally:
                        os._exit(1)
                os.close(descriptors[0])
            elif order == b"k":
                ended, worker = _end(worker), 0
                for leftover in Path(scratch).glob("thermosat-*"):
                    shutil.rmtree(leftover, ignore_errors=True)
                orders.send(ended)
            else:
                return
    except (EOFError, OSError):
        return
    finally:
        if worker:
            _end(worker)
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _supervise(socket.socket(fileno=int(sys.argv[1])), os.environ["TMPDIR"])
    os._exit(0)  # Tearing the libraries down would only keep the parent waiting.
