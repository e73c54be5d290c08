"""The backend for SCIP, and a wrapper for the other mixed-integer solvers of OR-Tools."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Annotated, Any

from thermosat.backends.base import Backend, Solver
from thermosat.formula.linear import Constraint, Linear, no_good
from thermosat.support.errors import InputError, SolverError

# SCIP adds a small offset to the seed for each of its sub-solvers, and fails if that overflows.
# The margin was chosen by trial: 2**31 - 2 fails, and 2**31 - 1000 does not.
ScipSeed = Annotated[int, 0, 2**31 - 2**20]

_SWITCHES = {  # What turns each part of SCIP off.
    "simplify": "presolving/maxrounds = 0",
    "cuts": "separating/maxrounds = 0\nseparating/maxroundsroot = 0",
    "relaxation": "lp/solvefreq = -1",
    "learning": "conflict/enable = FALSE",
}


class MipSolver(Solver[int]):
    """Any solver that `pywraplp` can create, with a 0-1 linear program loaded."""

    def __init__(
        self,
        program: Linear,
        solver_type: str,
        names: Mapping[int, str] | None = None,
        settings: Sequence[str] = (),
    ) -> None:
        from ortools.linear_solver import pywraplp

        self.solver: Any = pywraplp.Solver.CreateSolver(solver_type)
        if self.solver is None:
            raise InputError(f"OR-Tools could not create a solver of type {solver_type!r}")
        if "SCIP" in self.solver.SolverVersion():  # Or it swallows Ctrl-C.
            self.solver.SetSolverSpecificParametersAsString(
                "\n".join(["misc/catchctrlc = FALSE", *settings])
            )
        self.variables = [
            self.solver.BoolVar(names[number] if names else "")
            for number in range(1, program.variable_count + 1)
        ]
        self._work = {"nodes": 0, "iterations": 0}
        for constraint in program.constraints:
            self._add(constraint)

    def _add(self, constraint: Constraint) -> None:
        row = self.solver.Constraint(*constraint.interval(inf))
        for variable, coefficient in constraint.coefficients.items():
            row.SetCoefficient(self.variables[variable - 1], coefficient)

    def solve(self) -> bool:
        status = self.solver.Solve()
        if status not in (self.solver.OPTIMAL, self.solver.FEASIBLE, self.solver.INFEASIBLE):
            raise SolverError(f"{self.solver.SolverVersion()} stopped with status {status}")
        return bool(status != self.solver.INFEASIBLE)

    def values(self, terms: Sequence[int]) -> list[bool]:
        # The values are floats that are close to 0 or 1.
        return [(self.variables[abs(t) - 1].solution_value() > 0.5) == (t > 0) for t in terms]

    def forbid(self, terms: Sequence[int], values: Sequence[bool]) -> None:
        self._work = self.counters()  # Changing the model resets the solver's own.
        self._add(no_good(terms, values))

    def counters(self) -> dict[str, int]:
        last = {"nodes": self.solver.nodes(), "iterations": self.solver.iterations()}
        return {name: self._work[name] + max(0, count) for name, count in last.items()}


def _scip(
    program: Linear,
    seed: ScipSeed | None = None,
    simplify: bool | None = None,
    cuts: bool | None = None,
    relaxation: bool | None = None,
    learning: bool | None = None,
) -> MipSolver:
    wanted = {"simplify": simplify, "cuts": cuts, "relaxation": relaxation, "learning": learning}
    settings = [switch for part, switch in _SWITCHES.items() if wanted[part] is False]
    if seed is not None:
        names = "randomseedshift", "permutationseed"
        settings += [f"randomization/{name} = {seed}" for name in names]
        settings.append("randomization/permutevars = TRUE")
    return MipSolver(program, "SCIP", settings=settings)


BACKENDS = [
    Backend(
        "scip",
        "SCIP, through OR-Tools",
        _scip,
        formulas=["linear"],
        abilities={"incremental", "counters"},
        counter_names=["nodes", "iterations"],
        modules=["ortools.linear_solver.pywraplp"],
        distributions=["ortools"],
        extra="ortools",
    )
]
