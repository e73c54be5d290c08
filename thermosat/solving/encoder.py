"""Calling an encoding by name, for a strategy or for another encoding."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from thermosat.errors import InputError, SolverError, excerpt
from thermosat.formula.base import Formula
from thermosat.options import Value, resolve, spell
from thermosat.puzzle import Puzzle
from thermosat.solving.declarations import Encoded
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import Registry, registry_for

_in_use: ContextVar[Registry | None] = ContextVar("registry", default=None)


def encode(name: str, puzzle: Puzzle, /, **options: Value) -> Encoded:
    """The formula of another encoding, built-in or from a plug-in, to add to or to transform."""
    encoded = run_encoder(_in_use.get() or registry_for(Extensions()), name, puzzle, options)
    encoded.formula.recount()
    return encoded


def run_encoder(
    registry: Registry, name: str, puzzle: Puzzle, options: Mapping[str, Value]
) -> Encoded:
    method = registry.method(name)
    if method.encoder is None:
        raise InputError(
            f"{name} is a strategy, which makes its own solver calls and has no single formula"
        )
    values = resolve(method.options, {key: spell(value) for key, value in options.items()})
    token = _in_use.set(registry)
    try:
        with no_collections():
            encoded = method.encoder(puzzle, **values)
    finally:
        _in_use.reset(token)
    if not isinstance(encoded, Encoded) or not isinstance(encoded.formula, Formula):
        raise SolverError(f"an encoding returns Encoded(formula, filled): {excerpt(encoded)}")
    return encoded


@contextmanager
def no_collections() -> Iterator[None]:
    """A formula is a great many small lists and no garbage: collecting would double its cost."""
    if not gc.isenabled():  # Whoever turned it off, perhaps in another thread, turns it on.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
