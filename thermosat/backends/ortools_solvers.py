"""The 0-1 solvers of OR-Tools: SCIP and its kin, and CP-SAT. Each runs on one thread."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from thermosat.backends.base import Backend, Solver
from thermosat.errors import InputError, SolverError
from thermosat.formula.linear import Constraint, Linear, no_good

_UNBOUNDED = 2**40


def _interval(constraint: Constraint, infinity: float) -> tuple[float, float]:
    low = -infinity if constraint.relation == "<=" else constraint.bound
    high = infinity if constraint.relation == ">=" else constraint.bound
    return low, high


class MipSolver(Solver[int]):
    """Any solver that `pywraplp` can create."""

    def __init__(
        self, program: Linear, solver_type: str, names: Mapping[int, str] | None = None
    ) -> None:
        from ortools.linear_solver import pywraplp

        self.solver: Any = pywraplp.Solver.CreateSolver(solver_type)
        if self.solver is None:
            raise InputError(f"OR-Tools could not create a solver of type {solver_type!r}")
        if "SCIP" in self.solver.SolverVersion():  # Or it swallows Ctrl-C.
            self.solver.SetSolverSpecificParametersAsString("misc/catchctrlc = FALSE")
        self.variables = [
            self.solver.BoolVar(names[number] if names else "")
            for number in range(1, program.variable_count + 1)
        ]
        self._work = {"nodes": 0, "iterations": 0}
        for constraint in program.constraints:
            self._add(constraint)

    def _add(self, constraint: Constraint) -> None:
        row = self.solver.Constraint(*_interval(constraint, float("inf")))
        for variable, coefficient in constraint.coefficients.items():
            row.SetCoefficient(self.variables[variable - 1], coefficient)

    def solve(self) -> bool:
        status = self.solver.Solve()
        if status not in (self.solver.OPTIMAL, self.solver.FEASIBLE, self.solver.INFEASIBLE):
            raise SolverError(f"{self.solver.SolverVersion()} stopped with status {status}")
        return bool(status != self.solver.INFEASIBLE)

    def values(self, terms: Sequence[int]) -> list[bool]:
        return [self.variables[term - 1].solution_value() > 0.5 for term in terms]

    def forbid(self, terms: Sequence[int], values: Sequence[bool]) -> None:
        self._work = self.counters()  # Changing the model resets the solver's own.
        self._add(no_good(terms, values))

    def counters(self) -> dict[str, int]:
        last = {"nodes": self.solver.nodes(), "iterations": self.solver.iterations()}
        return {name: self._work[name] + max(0, count) for name, count in last.items()}


def _scip(program: Linear) -> MipSolver:
    return MipSolver(program, "SCIP")


class CpSatSolver(Solver[int]):
    """`linearization` is how much of the model goes into CP-SAT's linear relaxation."""

    def __init__(self, program: Linear, linearization: Literal[0, 1, 2] = 0, seed: int = 1) -> None:
        from ortools.sat.python import cp_model

        self._model = cp_model.CpModel()
        for _ in range(program.variable_count):
            self._model.new_bool_var("")
        for constraint in program.constraints:
            self._add(constraint)
        self._solver = cp_model.CpSolver()
        parameters = self._solver.parameters
        parameters.num_workers = 1
        parameters.random_seed = seed
        parameters.linearization_level = linearization
        parameters.catch_sigint_signal = False  # Or Ctrl-C kills Python ever after.
        self._work = {"conflicts": 0, "decisions": 0}

    def _add(self, constraint: Constraint) -> None:
        added = self._model.proto.constraints.add()
        if constraint[1:] == ("<=", 0) and list(constraint.coefficients.values()) == [1, -1]:
            condition, consequence = constraint.coefficients
            added.bool_or.literals.extend([-condition, consequence - 1])  # An implication.
            return
        linear = added.linear
        linear.vars.extend([variable - 1 for variable in constraint.coefficients])
        linear.coeffs.extend(list(constraint.coefficients.values()))
        linear.domain.extend(_interval(constraint, _UNBOUNDED))

    def solve(self) -> bool:
        status = self._solver.status_name(self._solver.solve(self._model))
        if status not in ("OPTIMAL", "FEASIBLE", "INFEASIBLE"):
            raise SolverError(f"CP-SAT stopped with status {status}")
        self._work["conflicts"] += self._solver.num_conflicts
        self._work["decisions"] += self._solver.num_branches
        return bool(status != "INFEASIBLE")

    def values(self, terms: Sequence[int]) -> list[bool]:
        solution = list(self._solver.response_proto.solution)
        return [solution[term - 1] == 1 for term in terms]

    def forbid(self, terms: Sequence[int], values: Sequence[bool]) -> None:
        self._add(no_good(terms, values))

    def counters(self) -> dict[str, int]:
        return dict(self._work)


BACKENDS = [
    Backend(
        name,
        f"{title}, through OR-Tools",
        load,
        formulas=["linear"],
        abilities={"incremental", "counters"},
        modules=[module],
        distributions=["ortools"],
        extra="ortools",
    )
    for name, title, load, module in (
        ("scip", "SCIP", _scip, "ortools.linear_solver.pywraplp"),
        ("cpsat", "CP-SAT with one worker", CpSatSolver, "ortools.sat.python.cp_model"),
    )
]
