"""One module a solver library. Each has a `BACKENDS` list, and imports its library late."""

from collections.abc import Iterator
from importlib import import_module

from thermosat.backends.base import Backend

_MODULES = ("pysat_solvers", "z3_solver", "pysmt_solvers", "clingo_solver", "ortools_solvers")


def builtin_backends() -> Iterator[Backend]:
    """Lazily, so that looking for a SAT solver imports one module."""
    for module in _MODULES:
        yield from import_module(f"{__name__}.{module}").BACKENDS
