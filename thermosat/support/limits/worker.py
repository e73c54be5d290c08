"""Starts a worker process, enforces the deadline of each call, and reports how the call ended."""

import os
import re
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal, NamedTuple

from thermosat.support import log
from thermosat.support.cleanup import kill_when_closed, scratch_folder
from thermosat.support.errors import SolverError, require_posix
from thermosat.support.files import PACKAGE
from thermosat.support.limits import messages
from thermosat.support.limits.messages import Call, Deadline, Ended, Finished, Launch, News, Usage
from thermosat.support.memory import ANONYMOUS, children, own_mb, tree_mb

# A worker does not inherit the variables that tune the interpreter or an allocator, such as
# PYTHONMALLOC, so that it costs the same from any shell. Those that say where things are stay.
_WITHHELD = re.compile(
    r"PYTHON(?!(PATH|HOME|USERBASE|NOUSERSITE|PYCACHEPREFIX|DONTWRITEBYTECODE|UTF8)$)"
    r"|MALLOC_|GLIBC_TUNABLES"
)
_ENVIRONMENT = {
    "PYTHONUNBUFFERED": "1",  # What a call has printed then survives a kill.
    "PYTHONHASHSEED": "0",  # So that sets of strings iterate alike in every worker.
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
    "VECLIB_MAXIMUM_THREADS": "1",
}
# What libraries print as they abort on a failed allocation.
_DYING_OF_MEMORY = re.compile(
    r"bad_alloc|out[ -]of[ -]memory|cannot allocate|allocation.* failed", re.I
)
_LAST_WORDS = 300  # The characters at the end of its output that say why a process died.
POLL_SECONDS = 0.02  # How often the parent checks on a call, and on its memory.
SUSPENSION_SECONDS = 0.5  # A check that comes this late means that the parent was suspended.
KEPT_OUTPUT_BYTES, MAX_ECHOED_BYTES = 4000, 2**16  # Of what a call prints.


class StartError(SolverError):
    """A worker's set-up failed, for the reason in `cause`."""

    @property
    def cause(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        return f"a worker could not start: {self.cause}"


class Failure(NamedTuple):
    """How a call ended, if it did not return."""

    status: Literal["timeout", "memout", "error"]
    message: str
    traceback: str = ""
    signal: int = 0  # The signal that ended the process, if we did not send it.


class Reply(NamedTuple):
    """All that is known about a call that has ended."""

    value: Any  # What the call returned, or a `Failure`.
    notes: list[Any]  # What it left with `Link.note`.
    seconds: float  # Since its deadline was last set.
    usage: Usage
    was_suspended: bool  # The call or the parent was suspended meanwhile, as by Ctrl-Z.


class Worker(ExitStack):
    """Runs one call at a time, each in a new process.

    `setup` runs once, before any limit applies. A `launch` names another revision to run.
    With `echo`, the start of what a call prints goes to standard error. `prefix` is a command,
    such as valgrind, under which the worker's Python runs. With an `origin`, the worker is forked
    from that one instead of being started, and must be closed before it.
    """

    def __init__(
        self,
        setup: Call,
        launch: Launch | None = None,
        echo: bool = False,
        prefix: Sequence[str] = (),
        origin: "Worker | None" = None,
    ) -> None:
        require_posix("a limit on time or memory")
        super().__init__()
        launch = launch or Launch(
            sys.executable,
            front=(),
            path=tuple(sys.path),
            folder=Path(),
            package=str(PACKAGE / "__init__.py"),
        )
        self._echo, self._output_tail = echo, b""
        self._printed = MAX_ECHOED_BYTES  # As if at the limit, so that the set-up is not echoed.
        self._setup: Finished | None = None
        self._control, theirs = socket.socketpair()
        self._orders = Connection(os.dup(self._control.fileno()))
        self._output, printing = os.pipe()
        lifeline, our_end = os.pipe()
        self.callback(os.close, our_end)
        # Leaving the block closes our copies of the supervisor's three ends.
        with theirs, open(printing, "wb"), open(lifeline, "rb"):  # noqa: PTH123
            if origin:
                self._pid = origin._order(
                    messages.CLONE, [theirs.fileno(), lifeline, printing]
                ).value
            else:
                self._pid = self._start(launch, prefix, [theirs.fileno(), lifeline], printing)
            kill_when_closed(lifeline, self._pid)  # While it starts, it cannot listen.
        self.callback(os.close, self._output)
        self.enter_context(self._control)
        self.enter_context(self._orders)
        self.callback(self.interrupt)
        folder: Any = str(launch.folder)  # Another version of Python may not unpickle a path.
        with suppress(OSError):  # If it has died, the next read says so.
            messages.send(self._orders, launch._replace(folder=folder, is_verbose=log.is_verbose()))
            messages.send(self._orders, setup)

    def _start(
        self, launch: Launch, prefix: Sequence[str], descriptors: list[int], output: int
    ) -> int:
        """Start the supervisor, and return its process id."""
        scratch = self.enter_context(scratch_folder())
        environment = worker_environment() | {"TMPDIR": str(scratch)}
        environment[log.TERMINAL_VARIABLE] = log.terminal()
        if not launch.package:  # Compiling another revision's fresh source would be measured too.
            environment["PYTHONDONTWRITEBYTECODE"] = ""  # Empty means that bytecode is cached.
        supervisor = subprocess.Popen(
            [*prefix, launch.python, Path(__file__).with_name("child.py"), *map(str, descriptors)],
            pass_fds=descriptors,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=environment,
            start_new_session=True,  # Ctrl-C is the parent's business.
        )
        self.callback(supervisor.wait)
        return supervisor.pid

    @property
    def setup(self) -> Finished:
        """The outcome of the set-up call. Reading it waits until the worker is ready."""
        if self._setup is None:
            try:
                while not self._wait(self._orders, POLL_SECONDS):
                    pass
                outcome = messages.receive(self._orders)
            except (EOFError, OSError):
                raise StartError(self._recent_output().strip()[-_LAST_WORDS:]) from None
            if outcome.error:
                raise StartError(Failure(*outcome.error).message)
            self._setup = outcome
        return self._setup

    def call(
        self,
        call: Call,
        seconds: float | None,
        memory: int | None = None,
        on_news: Callable[[Any], None] = lambda news: None,
    ) -> Reply:
        """Run a call in a new process, and return how it ended.

        `memory` limits the resident MB beyond the warm worker's.
        `on_news` receives what `Link.tell` sends.
        """
        base_mb = Usage(*self.setup.usage).peak_mb
        self._printed, self._output_tail = 0, b""
        our_urgent, their_urgent = socket.socketpair()  # The two channels of a `child.Link`.
        our_quiet, their_quiet = socket.socketpair()
        urgent, quiet = Connection(our_urgent.detach()), Connection(our_quiet.detach())
        with their_urgent, their_quiet:
            self._order(messages.FORK, [their_urgent.fileno(), their_quiet.fileno()])
        with urgent, quiet:
            with suppress(OSError):  # If it has died, the next read says so.
                messages.send(urgent, Deadline(time.monotonic(), seconds))
                messages.send(urgent, call)
            watch = _Watch(quiet, seconds)
            outcome = self._await(urgent, watch, memory, on_news)
            elapsed = watch.elapsed()
            if isinstance(outcome, Finished):
                self._wait(urgent, seconds=1)  # Let it exit by itself, before the kill.
            ended: Ended = self._order(messages.KILL)
            watch.read_messages()
        if isinstance(outcome, Finished):
            usage = Usage(*outcome.usage)
        else:
            added_mb = max(0, ended.peak_mb - base_mb - watch.deadline.excused_mb)
            usage = Usage(round(ended.peak_mb, 1), round(added_mb, 1))
        stopped = ended.was_stopped or (isinstance(outcome, Finished) and outcome.was_stopped)
        if watch.exceeds(memory, usage.memory_mb):
            outcome = "too large"  # It may have been so only between two polls.
        value = self._value_or_failure(outcome, ended, memory)
        return Reply(value, watch.notes, elapsed, usage, stopped or watch.was_suspended)

    def _await(
        self,
        urgent: Connection,
        watch: "_Watch",
        memory: int | None,
        on_news: Callable[[Any], None],
    ) -> Finished | Literal["overdue", "too large", "died"]:
        next_look = time.monotonic() + POLL_SECONDS
        while True:
            is_readable = self._wait(urgent, min(POLL_SECONDS, max(0, watch.remaining())))
            watch.detect_suspension()
            if is_readable:
                try:
                    message: Finished | News = messages.receive(urgent)
                except (EOFError, OSError):
                    return "died"
                if not isinstance(message, News):
                    return message
                on_news(message.value)
            if time.monotonic() >= next_look or watch.remaining() < 0:
                next_look = time.monotonic() + POLL_SECONDS
                added_mb = self._added_mb() if memory else 0
                watch.read_messages()  # After the sample, so that all that excuses it is known.
                if watch.remaining() < 0:
                    return "overdue"
                if watch.exceeds(memory, added_mb - watch.deadline.excused_mb):
                    return "too large"

    def _added_mb(self) -> float:
        """Return the memory that the call and its descendants use beyond what they inherited."""
        used = sum(tree_mb(call, ANONYMOUS) for call in children(self._pid))
        return used - own_mb(self._pid, ANONYMOUS)

    def _value_or_failure(self, outcome: object, ended: Ended, memory: int | None) -> Any:
        over = f"the memory limit of {memory} MB was reached" if memory else "memory ran out"
        if outcome == "too large":
            return Failure("memout", over)
        if isinstance(outcome, Finished):
            if outcome.error is None:
                return outcome.value
            status, message, traceback = outcome.error
            return Failure(status, over if status == "memout" else message, traceback)
        code, words = ended.code, self._recent_output()
        # Either we killed it at its deadline, or its own backstop timer did.
        if (outcome == "overdue" and code == -signal.SIGKILL) or code == -signal.SIGALRM:
            return Failure("timeout", "the time limit was reached")
        how = f"was killed by {signal_name(-code)}" if code < 0 else f"exited with status {code}"
        # The dynamic loader exits with 127 if it cannot allocate.
        if code in (-signal.SIGABRT, 127) and _DYING_OF_MEMORY.search(words[-_LAST_WORDS:]):
            return Failure("memout", f"{over}: the worker {how}", words)
        return Failure("error", f"the worker {how} without an answer", words, signal=max(0, -code))

    def _wait(self, connection: Connection, seconds: float) -> bool:
        """Return whether the connection became readable, and read any printed output meanwhile."""
        streams = select.poll()
        for descriptor in connection.fileno(), self._output:
            streams.register(descriptor, select.POLLIN)
        ready = dict(streams.poll(1000 * seconds))  # It takes milliseconds.
        if self._output in ready:
            printed = os.read(self._output, 2**16)
            self._output_tail = (self._output_tail + printed)[-KEPT_OUTPUT_BYTES:]
            if self._echo and self._printed < MAX_ECHOED_BYTES:
                sys.stderr.write(printed.decode(errors="replace"))
            elif log.is_verbose():
                for line in printed.decode(errors="replace").splitlines():
                    log.debug(f"worker {self._pid}: {line}")
            self._printed += len(printed)
        return connection.fileno() in ready

    def _recent_output(self) -> str:
        self._wait(self._orders, seconds=0)  # Reads what is still in the pipe.
        return self._output_tail.decode(errors="replace")

    def _order(self, order: bytes, descriptors: Sequence[int] = ()) -> Any:
        """Give the supervisor an order, `FORK`, `CLONE` or `KILL`, and return its answer.

        Waiting for its answer keeps the descriptors open until they are received, as macOS needs
        (bpo-14669).
        """
        try:
            socket.send_fds(self._control, [order], descriptors)
            return messages.receive(self._orders)
        except (EOFError, OSError):
            raise SolverError("the process that supervises the workers was killed") from None

    def interrupt(self) -> None:
        """End the processes from another thread. A call in progress raises `SolverError`."""
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        is_importing = self._setup is None and not self._orders.closed
        if is_importing:  # Then there is no call to orphan.
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)


class _Watch:
    """Tracks a call's deadline and notes, and whether the parent has been suspended."""

    def __init__(self, quiet: Connection, seconds: float | None) -> None:
        self._quiet, self._looked = quiet, time.monotonic()
        self.deadline = Deadline(self._looked, seconds)
        self.notes: list[Any] = []
        self.was_suspended = False

    def detect_suspension(self) -> None:
        before, self._looked = self._looked, time.monotonic()
        self.was_suspended |= self._looked - before > POLL_SECONDS + SUSPENSION_SECONDS

    def read_messages(self) -> None:
        with suppress(EOFError, OSError):
            while self._quiet.poll():
                if isinstance(message := messages.receive(self._quiet), Deadline):
                    self.deadline = message
                else:
                    self.notes.append(message.value)

    def exceeds(self, limit_mb: int | None, used_mb: float) -> bool:
        """Return whether this much memory is over the limit, unless that is lifted for now."""
        return limit_mb is not None and used_mb > limit_mb and not self.deadline.any_memory

    def elapsed(self) -> float:
        self.read_messages()
        return time.monotonic() - self.deadline.set_at

    def remaining(self) -> float:
        set_at, seconds = self.deadline.set_at, self.deadline.seconds
        return POLL_SECONDS if seconds is None else set_at + seconds - time.monotonic()


def worker_environment() -> dict[str, str]:
    """Return the environment variables with which a worker starts."""
    return {k: v for k, v in os.environ.items() if not _WITHHELD.match(k)} | _ENVIRONMENT


def signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"
