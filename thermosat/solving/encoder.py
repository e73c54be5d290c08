"""Runs an encoding, and prepares its formula for a solver."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from random import Random
from typing import Any, NamedTuple

from thermosat.formula.base import Formula
from thermosat.formula.kinds import Route, lower
from thermosat.puzzle import Cell, Puzzle
from thermosat.solving.declarations import Encoded
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import Registry, registry_for
from thermosat.support.errors import InputError, SolverError, excerpt
from thermosat.support.options import Value, resolve, spell

# The registry of the encoding that is running, in which its calls of `encode` look names up.
_in_use: ContextVar[Registry | None] = ContextVar("registry", default=None)


def encode(name: str, puzzle: Puzzle, /, **options: Value) -> Encoded:
    """Return the formula of another encoding, so that it can be added to or transformed.

    Args:
        name: An encoding that is built in or comes from a loaded plug-in.
        puzzle: The puzzle to encode.
        options: Values for that encoding's options.

    Raises:
        InputError: If the name or an option is unknown, or if the name is that of a strategy.
    """
    encoded = run_encoder(_in_use.get() or registry_for(Extensions()), name, puzzle, options)
    encoded.formula.recount()
    return encoded


def run_encoder(
    registry: Registry, name: str, puzzle: Puzzle, options: Mapping[str, Value]
) -> Encoded:
    """Call an encoding from this registry, and check the type of what it returns."""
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
    """Turn the garbage collector off inside the block.

    A formula is very many small lists and no garbage, so collecting would double its cost.
    """
    if not gc.isenabled():  # Whoever turned it off, perhaps in another thread, turns it on.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class Problem(NamedTuple):
    """A formula, its cell variables, and the formula kinds through which it was lowered."""

    formula: Formula[Any]
    terms: Sequence[Any]  # One for each cell, in reading order.
    lowering: Route = ()

    @classmethod
    def of(cls, encoded: Encoded, puzzle: Puzzle, settled: Mapping[Cell, bool]) -> "Problem":
        """Return the problem of an encoding, with the settled cells fixed.

        They are fixed in a copy of the formula, since a strategy may load it twice.
        """
        formula, filled = encoded
        try:
            terms = list(map(filled.__getitem__, puzzle.cells))
        except KeyError as error:
            raise SolverError(f"the encoding gives no term for cell {error}") from None
        if settled:
            formula = formula.copy()
            with formula.group("presolve"):
                for cell, value in settled.items():
                    formula.forbid([filled[cell]], [not value])
        return cls(formula, terms)

    def lowered(self, way: Route, options: Mapping[str, Value]) -> "Problem":
        """Return the problem translated along a route of formula kinds."""
        if len(way) <= 1:  # A route starts with the formula's own kind.
            return self
        return Problem(*lower(self.formula, self.terms, way, options), lowering=way)

    def shuffled(self, seed: int) -> "Problem":
        """Return the problem with its variables and constraints permuted by this seed."""
        return Problem(*self.formula.shuffled(self.terms, Random(seed)), self.lowering)
