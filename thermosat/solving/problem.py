"""A formula together with its cell variables, as it is prepared for a solver."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from thermosat.formula.base import Formula
from thermosat.formula.kinds import Route, lower
from thermosat.puzzle import Cell, Puzzle
from thermosat.solving.declarations import Encoded
from thermosat.support.errors import SolverError
from thermosat.support.options import Value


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
        if len(way) == 1:
            return self
        return Problem(*lower(self.formula, self.terms, way, options), way)

    def shuffled(self, seed: int) -> "Problem":
        """Return the problem with its variables and constraints permuted by this seed."""
        return Problem(*self.formula.shuffled(self.terms, Random(seed)), self.lowering)
