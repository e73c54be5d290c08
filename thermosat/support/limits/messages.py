"""The messages between a `Worker` and its processes. Like `child`, this needs no thermosat."""

from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal, NamedTuple

Error = tuple[Literal["memout", "error"], str, str]  # With its message and its traceback.

# The orders that a supervisor takes: fork a call, fork a clone of itself, and kill its call.
FORK, CLONE, KILL = b"f", b"c", b"k"


class Launch(NamedTuple):
    """Which Python a worker runs, and where it imports from."""

    python: str
    front: tuple[str, ...]  # The folders to import from first.
    path: tuple[str, ...] | None  # The rest of the search path. None keeps that Python's own.
    folder: Path  # The working folder.
    package: str | None = None  # The `__init__.py` of the thermosat to use, whatever the path says.
    is_verbose: bool = False  # Whether to print what thermosat logs. The `Worker` sets this.


class Call(NamedTuple):
    """A function to call in another process, and its arguments."""

    target: Callable[..., Any] | str  # Or `/path/file.py:function`, which any revision can run.
    arguments: Sequence[Any] = ()
    takes_link: bool = False  # Whether a `child.Link` goes before the arguments.


class Deadline(NamedTuple):
    """A call's new time limit, counted from when it was set."""

    set_at: float  # On the monotonic clock, which all processes share.
    seconds: float | None
    any_memory: bool = False  # Whether the limit on memory is lifted meanwhile.
    excused_mb: float = 0  # The memory that loading kernels has taken, which no limit counts.


class News(NamedTuple):
    """A value that a call sends while it is still running."""

    value: Any


class Usage(NamedTuple):
    """The peak resident memory of a call's process, and the part of it that the call added."""

    peak_mb: float
    memory_mb: float


class Finished(NamedTuple):
    """A call has returned a value, or has raised an exception."""

    value: Any
    usage: tuple[float, float]  # The fields of `Usage`. Only plain data can be sent.
    error: Error | None = None
    was_stopped: bool = False  # Whether the process was suspended meanwhile.


class Ended(NamedTuple):
    """A call's process has ended, with this exit code."""

    code: int  # Minus the number of the signal, if one killed it.
    peak_mb: float
    was_stopped: bool


_TYPES = {t.__name__: t for t in (Launch, Call, Deadline, News, Finished, Ended)}


def send(connection: Connection, message: tuple[Any, ...]) -> None:
    """Send a message by its type's name, since the two ends import this module differently."""
    connection.send((type(message).__name__, *message))


def receive(connection: Connection) -> Any:
    name, *fields = connection.recv()
    return _TYPES[name](*fields)
