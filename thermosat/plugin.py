"""All that an encoding or a backend imports. See docs/plugins.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from thermosat.backends.base import Solver
from thermosat.formula.cnf import Cnf
from thermosat.puzzle import Cell, Line, Puzzle
from thermosat.solving.declarations import Encoded, backend, encoding
from thermosat.solving.sums import Implied, InputOrder, implied_lines, sum_inputs

if TYPE_CHECKING:
    from thermosat.formula.asp import Asp
    from thermosat.formula.cardinality import CardType, exactly
    from thermosat.formula.integers import Representation, integer
    from thermosat.formula.linear import Linear
    from thermosat.formula.smt import Smt, Term
    from thermosat.formula.sums import SumMethod, unary_sum

__all__ = [
    "Asp",
    "CardType",
    "Cell",
    "Cnf",
    "Encoded",
    "Implied",
    "InputOrder",
    "Line",
    "Linear",
    "Puzzle",
    "Representation",
    "Smt",
    "Solver",
    "SumMethod",
    "Term",
    "backend",
    "encoding",
    "exactly",
    "implied_lines",
    "integer",
    "sum_inputs",
    "unary_sum",
]

# Start-up is felt, so an encoding pays only for the builders that it imports.
_LAZY = {
    "Asp": "asp",
    "CardType": "cardinality",
    "exactly": "cardinality",
    "Representation": "integers",
    "integer": "integers",
    "Linear": "linear",
    "Smt": "smt",
    "Term": "smt",
    "SumMethod": "sums",
    "unary_sum": "sums",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"thermosat.formula.{_LAZY[name]}"), name)
