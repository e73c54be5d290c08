"""The parent's side: start a worker, hold it to its deadline, and say truthfully how it ended."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from thermosat.errors import InputError, SolverError

_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # So that sets of strings iterate alike in every worker.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
}
_OUT_OF_MEMORY = re.compile(
    r"bad_alloc|out[ -]?of[ -]?memory|MemoryError|cannot allocate|no memory|insufficient memory",
    re.IGNORECASE,
)


class Call(NamedTuple):
    target: str  # `module:function` or `/path/file.py:function`.
    arguments: Sequence[Any] = ()


class Failure(NamedTuple):
    """How a call ended, if it did not return."""

    status: Literal["timeout", "memout", "error"]
    message: str
    traceback: str = ""


class Worker:
    """Runs one call at a time. A call that fails costs its process, and the next gets a new one.

    `setup` runs once, before any limit applies. A call gets a `child.Link` and then its arguments.
    `path` goes in front of the module search path.
    """

    def __init__(self, setup: Call, path: Sequence[str] = ()) -> None:
        if os.name != "posix":
            raise InputError("time and memory limits need Linux or macOS (on Windows, use WSL)")
        self.peak_mb = self.base_mb = 0.0  # Of the last call.
        self._deadline_set = self.seconds = 0.0  # From its last deadline being set to its end.
        self._connection: Connection | None = None
        self._output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._control, theirs = socket.socketpair()
        self._orders = Connection(os.dup(self._control.fileno()))
        with theirs:
            self._supervisor = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("child.py"), str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                env=os.environ | _ENVIRONMENT | {"TMPDIR": tempfile.mkdtemp(prefix="thermosat-")},
                start_new_session=True,  # Ctrl-C is the parent's business.
            )
        try:
            self._orders.send(([*path, *sys.path], *setup))
            kind, self.setup_result, self._fresh_mb = self._orders.recv()
        except (EOFError, OSError):
            kind, self.setup_result = "died", self._last_words()
        except BaseException:
            self.close()
            raise
        if kind != "ready":
            self.close()
            raise SolverError(f"a worker could not start: {self.setup_result}")

    def call(
        self,
        call: Call,
        seconds: float | None,
        memory: int | None = None,
        on_news: Callable[[Any], None] = lambda news: None,
    ) -> Any:
        """What the call returns, or a `Failure`. `memory` is in MB, beyond the warm worker's."""
        connection = self._connection or self._fork()
        self._output.truncate(0)
        deadline = self._after(seconds)
        with suppress(OSError):  # If it has died, the next read says so.
            connection.send((*call, seconds, memory))
        while True:
            # A worker that keeps sending news must still meet its deadline.
            remaining = None if deadline is None else deadline - time.monotonic()
            if (remaining is not None and remaining < 0) or not connection.poll(remaining):
                return self._bury(memory, overdue=True)
            try:
                kind, detail, value = connection.recv()
            except (EOFError, OSError):
                return self._bury(memory, overdue=False)
            if kind not in ("allow", "news"):
                break
            if kind == "allow":
                deadline = self._after(detail)
            if value is not None:
                on_news(value)
        self.peak_mb, self.base_mb = detail["peak_mb"], detail["base_mb"]
        self.seconds = time.monotonic() - self._deadline_set
        if detail["retire"]:
            self._kill()
        if kind == "returned":
            return value
        message = _exception_line(value)
        if kind == "memout" or _OUT_OF_MEMORY.search(message + self._last_words()):
            return Failure("memout", _over(memory), value)
        return Failure("error", message, value)

    @property
    def is_warm(self) -> bool:
        """Whether the next call goes to the same process as the last."""
        return self._connection is not None

    def _after(self, seconds: float | None) -> float | None:
        self._deadline_set = time.monotonic()
        return None if seconds is None else self._deadline_set + seconds

    def _fork(self) -> Connection:
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                socket.send_fds(self._control, [b"f"], [theirs.fileno()])
            except OSError:
                raise SolverError("the process that supervises the workers was killed") from None
        self._connection = Connection(ours.detach())
        return self._connection

    def _kill(self) -> tuple[int, float]:
        assert self._connection is not None
        try:
            self._control.sendall(b"k")
            ended: tuple[int, float] = self._orders.recv()
        except (EOFError, OSError):
            raise SolverError("the process that supervises the workers was killed") from None
        finally:
            self._connection.close()
            self._connection = None
        return ended

    def _bury(self, memory: int | None, overdue: bool) -> Failure:
        self.seconds = time.monotonic() - self._deadline_set
        code, self.peak_mb = self._kill()
        self.base_mb = self._fresh_mb
        if (overdue and code == -signal.SIGKILL) or code == -signal.SIGALRM:
            return Failure("timeout", "the time limit was reached")
        how = f"was killed by {_signal_name(-code)}" if code < 0 else f"exited with status {code}"
        words = self._last_words()
        # Some solvers die silently when an allocation fails. Arrays grow by doubling, so that
        # can happen from half the limit on.
        if _OUT_OF_MEMORY.search(words) or (memory and self.peak_mb - self.base_mb > memory / 2):
            return Failure("memout", f"{_over(memory)}: the worker {how}", words)
        return Failure("error", f"the worker {how} without an answer", words)

    def _last_words(self) -> str:
        size = os.fstat(self._output.fileno()).st_size
        return os.pread(self._output.fileno(), 4000, max(0, size - 4000)).decode(errors="replace")

    def interrupt(self) -> None:
        """End the processes from another thread. A call in progress raises `SolverError`."""
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.interrupt()
        try:
            self._supervisor.wait(timeout=2)
        except subprocess.TimeoutExpired:  # Still importing, so there is no worker to orphan.
            self._supervisor.kill()
            self._supervisor.wait()
        for resource in (self._connection, self._orders, self._control, self._output):
            if resource is not None:
                resource.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _over(memory: int | None) -> str:
    return f"the memory limit of {memory} MB was reached" if memory else "memory ran out"


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def _exception_line(traceback: str) -> str:
    """What follows the last frame of a traceback."""
    after_frames = re.split(r"(?m)^  File .*\n(?:    .*\n)*", traceback)[-1]
    return re.sub(r"^(\w+\.)+", "", " ".join(after_frames.split()))
