"""The backend for Exact, a pseudo-Boolean solver that learns by cutting planes."""

import signal
import threading
from collections.abc import Sequence
from typing import Any

from thermosat.backends.base import Backend, Solver
from thermosat.formula.linear import Constraint, Linear, no_good
from thermosat.support.errors import SolverError
from thermosat.support.options import Seed

_COUNTERS = ("conflicts", "decisions", "propagations", "restarts")
_LEARNED = ("learned clauses", "learned cardinalities", "learned general constraints")


def _take_back_signals() -> None:
    """Restore Python's signal handlers, which Exact replaces for the whole process."""
    if threading.current_thread() is threading.main_thread():
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, signal.getsignal(number) or signal.SIG_DFL)


class ExactSolver(Solver[int]):
    """Exact with a 0-1 linear program loaded."""

    def __init__(self, program: Linear, seed: Seed | None = None) -> None:
        import exact

        seeded = [] if seed is None else [("seed", str(seed + 1))]  # Its seeds start at 1.
        self._solver: Any = exact.Exact([("verbosity", "0"), *seeded])
        _take_back_signals()
        for variable in range(1, program.variable_count + 1):
            self._solver.addVariable(str(variable))
        for constraint in program.constraints:
            self._add(constraint)
        if phases := program.phases():
            self._solver.setSolutionHints([(str(abs(x)), int(x > 0)) for x in phases])

    def _add(self, constraint: Constraint) -> None:
        coefficients, relation, bound = constraint
        terms = [(value, str(variable)) for variable, value in coefficients.items()]
        has_lower, has_upper = relation != "<=", relation != ">="
        self._solver.addConstraint(terms, has_lower, bound, has_upper, bound)

    def solve(self) -> bool:
        status = self._solver.runFull(False)  # Do not optimise: stop at the first model.
        if status not in ("SAT", "UNSAT"):
            raise SolverError(f"Exact stopped with status {status}")
        return bool(status == "SAT")

    def values(self, terms: Sequence[int]) -> list[bool]:
        found = self._solver.getLastSolutionFor([str(abs(term)) for term in terms])
        return [value == (term > 0) for term, value in zip(terms, found)]

    def forbid(self, terms: Sequence[int], values: Sequence[bool]) -> None:
        self._add(no_good(terms, values))

    def counters(self) -> dict[str, int]:
        """Return Exact's counters. Its `conflicts` leave out those met while probing.

        `learned` counts every constraint that it has learned, in the search or in probing.
        """
        statistics = dict(self._solver.getStats())
        counters = {name: int(statistics[name]) for name in _COUNTERS}
        return counters | {"learned": sum(int(statistics[name]) for name in _LEARNED)}


BACKENDS = [
    Backend(
        "exact",
        "Exact: pseudo-Boolean, with cutting planes",
        ExactSolver,
        formulas=["linear"],
        abilities={"incremental", "counters", "hints"},
        modules=["exact"],
        distributions=["exact"],
        extra="exact",
    )
]
