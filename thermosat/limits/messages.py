"""What a `Worker` and its processes say to each other. Like `child`, it needs no thermosat."""

from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple


class Start(NamedTuple):
    front: Sequence[str]  # Goes before the module search path.
    path: Sequence[str] | None  # None keeps the interpreter's own.
    package: str | None  # The `__init__.py` of the thermosat to use, whatever the path says.


class Call(NamedTuple):
    target: str  # `module:function` or `/path/file.py:function`.
    arguments: Sequence[Any] = ()


class Limits(NamedTuple):
    seconds: float | None
    memory: int | None


class Deadline(NamedTuple):
    set_at: float  # On the monotonic clock, which all processes share.
    seconds: float | None


class News(NamedTuple):
    value: Any


class Usage(NamedTuple):
    peak_mb: float
    base_mb: float  # Resident before the call.


class Returned(NamedTuple):
    value: Any
    usage: tuple[float, float]
    was_stopped: bool = False


class Raised(NamedTuple):
    message: str
    traceback: str
    out_of_memory: bool
    usage: tuple[float, float]
    was_stopped: bool = False


class Ended(NamedTuple):
    code: int
    peak_mb: float
    was_stopped: bool


_TYPES = {t.__name__: t for t in (Start, Call, Limits, Deadline, News, Returned, Raised, Ended)}


def send(connection: Connection, message: tuple[Any, ...]) -> None:
    """By the type's name, since the two ends know this module under different names."""
    connection.send((type(message).__name__, *message))


def receive(connection: Connection) -> Any:
    name, *fields = connection.recv()
    return _TYPES[name](*fields)
