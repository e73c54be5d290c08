"""The exceptions that thermosat raises on purpose."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, puzzle, configuration or argument is at fault. The message is for the user."""

    def at(self, place: object) -> "InputError":
        """The same complaint with its place in front."""
        return InputError(f"{place}: {self}")


class SolverError(RuntimeError):
    """A solver stopped without an answer."""


class NoAnswerError(SolverError):
    """A solver gave up at a limit of its own. That is no fault, and is costed as a timeout."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put the place in front of any complaint from inside the block."""
    try:
        yield
    except InputError as error:
        raise error.at(place) from None


def excerpt(value: object, limit: int = 40) -> str:
    """A user's value for a message: quoted, on one line, and short."""
    try:
        text = repr(value[: limit + 1] if isinstance(value, str | list | tuple) else value)
    except (RecursionError, ValueError):
        return "an enormous value"
    return text if len(text) <= limit else text[: limit - 3] + "..."


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones."""
    from difflib import get_close_matches

    names = sorted(known)
    close = get_close_matches(name, names, n=1)
    hint = f"did you mean {close[0]}?" if close else f"there are: {', '.join(names) or 'none'}"
    return InputError(f"unknown {kind} {excerpt(name)}; {hint}")


def needs_extra(purpose: str, extra: str) -> InputError:
    return InputError(f"{purpose} needs the {extra} extra: {install_hint(extra)}")


def install_hint(extra: str) -> str:
    return f"pip install '.[{extra}]' in a clone of thermosat"


def printable(text: str) -> str:
    """A user's text on one line, with no control character that a terminal would act on."""
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in text)
