"""All that an encoding, a strategy or a backend imports. See docs/plugins.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thermosat.backends.base import Solver
    from thermosat.formula.asp import Asp
    from thermosat.formula.cardinality import CardType, SumMethod, exactly, unary_sum
    from thermosat.formula.cnf import Cnf
    from thermosat.formula.digits import Representation, integer
    from thermosat.formula.integers import Integers
    from thermosat.formula.lazy import LazyCnf, Propagator
    from thermosat.formula.linear import Linear
    from thermosat.formula.smt import Smt, Term
    from thermosat.puzzle import Cell, Filling, Line, Puzzle
    from thermosat.puzzle.logic.bitwise import deduce
    from thermosat.puzzle.logic.bounds import settle
    from thermosat.puzzle.logic.joint import JointLikelihood
    from thermosat.puzzle.logic.likelihood import Likelihood
    from thermosat.solving.attempt import Context
    from thermosat.solving.declarations import Encoded, backend, encoding, strategy
    from thermosat.solving.encoder import encode
    from thermosat.solving.search import Answer, Search
    from thermosat.solving.sums import Implied, InputOrder, implied_lines, sum_inputs
    from thermosat.support.errors import NoAnswerError
    from thermosat.support.kernels import Kernel, kernel

# A plug-in pays at start-up, and in its identity, only for the modules whose names it imports.
_MODULES = {
    "thermosat.backends.base": ["Solver"],
    "thermosat.formula.asp": ["Asp"],
    "thermosat.formula.cardinality": ["CardType", "SumMethod", "exactly", "unary_sum"],
    "thermosat.formula.cnf": ["Cnf"],
    "thermosat.formula.digits": ["Representation", "integer"],
    "thermosat.formula.integers": ["Integers"],
    "thermosat.formula.lazy": ["LazyCnf", "Propagator"],
    "thermosat.formula.linear": ["Linear"],
    "thermosat.formula.smt": ["Smt", "Term"],
    "thermosat.puzzle": ["Cell", "Filling", "Line", "Puzzle"],
    "thermosat.puzzle.logic.bitwise": ["deduce"],
    "thermosat.puzzle.logic.bounds": ["settle"],
    "thermosat.puzzle.logic.joint": ["JointLikelihood"],
    "thermosat.puzzle.logic.likelihood": ["Likelihood"],
    "thermosat.solving.attempt": ["Context"],
    "thermosat.solving.declarations": ["Encoded", "backend", "encoding", "strategy"],
    "thermosat.solving.encoder": ["encode"],
    "thermosat.solving.search": ["Answer", "Search"],
    "thermosat.solving.sums": ["Implied", "InputOrder", "implied_lines", "sum_inputs"],
    "thermosat.support.errors": ["NoAnswerError"],
    "thermosat.support.kernels": ["Kernel", "kernel"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__all__ = [
    "Answer",
    "Asp",
    "CardType",
    "Cell",
    "Cnf",
    "Context",
    "Encoded",
    "Filling",
    "Implied",
    "InputOrder",
    "Integers",
    "JointLikelihood",
    "Kernel",
    "LazyCnf",
    "Likelihood",
    "Line",
    "Linear",
    "NoAnswerError",
    "Propagator",
    "Puzzle",
    "Representation",
    "Search",
    "Smt",
    "Solver",
    "SumMethod",
    "Term",
    "backend",
    "deduce",
    "encode",
    "encoding",
    "exactly",
    "implied_lines",
    "integer",
    "kernel",
    "settle",
    "strategy",
    "sum_inputs",
    "unary_sum",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
