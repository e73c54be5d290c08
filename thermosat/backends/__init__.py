"""A module for each solver library. Each lists its `BACKENDS`, and imports its library lazily."""

from collections.abc import Iterator
from importlib import import_module
from typing import NoReturn

from thermosat.backends.base import Backend
from thermosat.support.errors import SolverError

_MODULES = (
    "pysat_solvers",
    "clingo_solver",
    "z3_solver",
    "pysmt_solvers",
    "scip_solver",
    "cpsat_solver",
    "highs_solver",
    "exact_solver",
    "pumpkin_solver",
    "bitwuzla_solver",
)


def builtin_backends() -> Iterator[Backend]:
    """Yield the built-in backends lazily, so that looking for a SAT solver imports one module."""
    for name in _MODULES:
        module = import_module(f"{__name__}.{name}")
        yield from (backend._replace(module=module.__name__) for backend in module.BACKENDS)
    yield Backend(
        "none",
        "no solver, for a strategy that searches by itself",
        load=_refuse,
        formulas=["none"],
        module=__name__,
    )


def _refuse(formula: object) -> NoReturn:
    raise SolverError("the backend none takes no formula")
