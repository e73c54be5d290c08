"""The messages between a `Worker` and its processes. Like `child`, this needs no thermosat."""

from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple


class Start(NamedTuple):
    """Where the supervisor imports from."""

    front: Sequence[str]  # Goes before the module search path.
    path: Sequence[str] | None  # None keeps the interpreter's own.
    package: str | None  # The `__init__.py` of the thermosat to use, whatever the path says.
    folder: str | None  # The working folder. None keeps the parent's.
    is_verbose: bool  # Whether to print what thermosat logs.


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


class Returned(NamedTuple):
    """A call has returned a value."""

    value: Any
    usage: tuple[float, float]
    was_stopped: bool = False


class Raised(NamedTuple):
    """A call has raised an exception."""

    message: str
    traceback: str
    out_of_memory: bool
    usage: tuple[float, float]
    was_stopped: bool = False


class Ended(NamedTuple):
    """A call's process has ended, with this exit code."""

    code: int
    peak_mb: float
    was_stopped: bool


_TYPES = {t.__name__: t for t in (Start, Call, Deadline, News, Returned, Raised, Ended)}


def send(connection: Connection, message: tuple[Any, ...]) -> None:
    """Send a message by its type's name, since the two ends import this module differently."""
    connection.send((type(message).__name__, *message))


def receive(connection: Connection) -> Any:
    name, *fields = connection.recv()
    return _TYPES[name](*fields)
