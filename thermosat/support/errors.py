"""The exceptions that thermosat raises on purpose, and helpers for writing their messages."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, puzzle, configuration or argument is at fault. The message is for the user."""


class SolverError(RuntimeError):
    """A solver stopped without an answer."""


class WrongAnswerError(SolverError):
    """A command has no result, because an answer that it needed was wrong."""


class NoAnswerError(SolverError):
    """A solver gave up at a limit of its own. This counts as a timeout, not as an error."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` before the message of any `InputError` that the block raises."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise


def is_interrupt(error: BaseException | None) -> bool:
    """Return whether an exception is Ctrl-C, or an error that a library has made out of it."""
    if error is None:
        return False
    # ctypes keeps only the name of an exception that is raised while it converts an argument.
    from_ctypes = type(error).__module__ == "ctypes" and "KeyboardInterrupt" in str(error)
    return isinstance(error, KeyboardInterrupt) or from_ctypes or is_interrupt(error.__cause__)


def reraise_interrupt(error: BaseException) -> None:
    """Raise `KeyboardInterrupt` if that is what `error` stands for, since it is not a failure."""
    if is_interrupt(error):
        raise KeyboardInterrupt from None


def excerpt(value: object, limit: int = 40) -> str:
    """Return a user's value for use in a message: quoted, on one line, and shortened."""
    try:  # A long value is cut first, so that `repr` does not go through all of it.
        text = repr(value[: limit + 1] if isinstance(value, str | list | tuple) else value)
    except (RecursionError, ValueError):
        return "an enormous value"
    return text if len(text) <= limit else text[: limit - len("...")] + "..."


def plural(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 puzzle" or "2 puzzles"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for an unknown name, which suggests the closest known one."""
    from difflib import get_close_matches

    names = sorted(known)
    close = get_close_matches(name, names, n=1)
    hint = f"did you mean {close[0]}?" if close else f"there are: {', '.join(names) or 'none'}"
    return InputError(f"unknown {kind} {excerpt(name)}; {hint}")


def needs_extra(purpose: str, extra: str) -> InputError:
    """Return the error for a feature whose optional dependencies are not installed."""
    return InputError(f"{purpose} needs the {extra} extra: {install_hint(extra)}")


def require_posix(purpose: str) -> None:
    """Raise `InputError` on a system that cannot fork, since `purpose` needs worker processes."""
    if not hasattr(os, "fork"):
        raise InputError(f"{purpose} needs Linux or macOS (on Windows, use WSL)")


def install_hint(extra: str) -> str:
    """Return the command that installs an extra."""
    return f"pip install '.[{extra}]' in a clone of thermosat"


def printable(text: str) -> str:
    """Return the text on one line, with control characters written as escapes."""
    return "".join(mark if mark.isprintable() else ascii(mark).strip("'") for mark in text)
