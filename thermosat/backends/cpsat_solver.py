"""CP-SAT, with one worker unless `cores` asks for more."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from thermosat.backends.base import Backend, Solver
from thermosat.formula.integers import Bound, Integers
from thermosat.formula.linear import Constraint, Linear
from thermosat.support.errors import SolverError
from thermosat.support.options import Seed

_UNBOUNDED = 2**40
_SUBSOLVERS = ("no_lp", "default_lp", "max_lp")  # CP-SAT's names, by `linearization`.
_SEARCHES = {
    "automatic": "AUTOMATIC_SEARCH",
    "fixed": "FIXED_SEARCH",
    "portfolio": "PORTFOLIO_SEARCH",
    "quick-restart": "PORTFOLIO_WITH_QUICK_RESTART_SEARCH",
}


class CpSatSolver(Solver[Any]):
    """CP-SAT with a linear or integer program loaded.

    `linearization` is how much of the model goes into its linear relaxation, and `simplify` is its
    own presolve. CP-SAT numbers variables from 0, and the negation of its literal x is -x - 1. So
    our variable v is its v - 1, and our -v is its -v.
    """

    def __init__(
        self,
        program: Linear | Integers,
        linearization: Literal[0, 1, 2] = 0,
        seed: Seed = 1,
        search: Literal["automatic", "fixed", "portfolio", "quick-restart"] | None = None,
        simplify: bool | None = None,
        probing: Literal[0, 1, 2] | None = None,
        symmetry: Literal[0, 1, 2, 3, 4] | None = None,
        phase_saving: bool | None = None,
        cores: Annotated[int, 1, 64] | None = None,
    ) -> None:
        from ortools.sat.python import cp_model

        self._program, self._model = program, cp_model.CpModel()
        self._proto = self._model.proto
        self._booleans: dict[Bound, int] = {}  # The variable that stands for each bound.
        if isinstance(program, Integers):
            self._load_integers(program)
        else:
            self._load_linear(program)
        hinted = {self._literal(t): v for t, (v, _) in program.hints.items() if v is not None}
        # CP-SAT takes hints on variables, so one on a negative literal is turned round.
        values = {max(x, -x - 1): int(v if x >= 0 else not v) for x, v in hinted.items()}
        if values:
            self._proto.solution_hint.vars.extend(list(values))
            self._proto.solution_hint.values.extend(list(values.values()))
        self._solver = cp_model.CpSolver()
        parameters = {
            "num_workers": cores or 1,
            "catch_sigint_signal": False,  # Or Ctrl-C kills Python ever after.
            "random_seed": seed,
            "linearization_level": linearization,
            "search_branching": getattr(cp_model, _SEARCHES[search]) if search else None,
            "cp_model_presolve": simplify,
            "cp_model_probing_level": probing,
            "symmetry_level": symmetry,
            "use_phase_saving": phase_saving,
        }
        for name, value in parameters.items():
            if value is not None:
                setattr(self._solver.parameters, name, value)
        if cores and cores > 1:
            # CP-SAT's own small portfolio ignores `linearization`, and gives a core to local
            # search. On hard puzzles that is far slower than one worker.
            self._solver.parameters.subsolvers.extend([_SUBSOLVERS[linearization]] * cores)
            self._solver.parameters.num_full_subsolvers = cores
        self._work = {"conflicts": 0, "decisions": 0}

    def _load_linear(self, program: Linear) -> None:
        for _ in range(program.variable_count):
            self._variable(0, 1)
        for constraint in program.constraints:
            if (
                constraint.relation == "<="
                and constraint.bound == 0
                and list(constraint.coefficients.values()) == [1, -1]
            ):
                # Most constraints are implications, so this is the next case without its calls.
                condition, consequence = constraint.coefficients
                self._clause([-condition, consequence - 1])
            elif constraint.relation != "=" and (clause := constraint.clause()):
                self._clause(list(map(self._literal, clause)))
            else:
                self._linear(constraint)

    def _load_integers(self, program: Integers) -> None:
        for low, high in program.ranges:
            self._variable(low, high)
        for constraint in program.constraints:
            self._linear(constraint)
        for one, other in program.ties:
            self._define(one, self._literal(other))
        for clause in program.clauses:
            self._clause(list(map(self._literal, clause)))

    def _variable(self, low: int, high: int) -> int:
        self._proto.variables.add().domain.extend([low, high])
        return len(self._proto.variables) - 1

    def _clause(self, literals: list[int]) -> None:
        self._proto.constraints.add().bool_or.literals.extend(literals)

    def _linear(self, constraint: Constraint) -> Any:
        added = self._proto.constraints.add()
        added.linear.vars.extend([variable - 1 for variable in constraint.coefficients])
        added.linear.coeffs.extend(list(constraint.coefficients.values()))
        added.linear.domain.extend(constraint.interval(_UNBOUNDED))
        return added

    def _literal(self, term: int | Bound) -> int:
        if isinstance(term, int):
            return term - 1 if term > 0 else term
        if term not in self._booleans:
            self._booleans[term] = self._variable(0, 1)
            self._define(term, self._booleans[term])
        return self._booleans[term]

    def _define(self, term: Bound, literal: int) -> None:
        """Make the literal true exactly when the bound holds."""
        variable, value = term
        side = {abs(variable): 1 if variable > 0 else -1}
        self._linear(Constraint(side, ">=", value)).enforcement_literal.append(literal)
        self._linear(Constraint(side, "<=", value - 1)).enforcement_literal.append(-literal - 1)

    def solve(self) -> bool:
        status = self._solver.status_name(self._solver.solve(self._model))
        if status not in ("OPTIMAL", "FEASIBLE", "INFEASIBLE"):
            raise SolverError(f"CP-SAT stopped with status {status}")
        self._work["conflicts"] += self._solver.num_conflicts
        self._work["decisions"] += self._solver.num_branches
        return bool(status != "INFEASIBLE")

    def values(self, terms: Sequence[Any]) -> list[bool]:
        found = [0, *self._solver.response_proto.solution]  # Padded, so that ours count from 1.
        if isinstance(self._program, Integers):
            return Integers.truth_values(terms, found)
        return [found[abs(term)] == (term > 0) for term in terms]

    def forbid(self, terms: Sequence[Any], values: Sequence[bool]) -> None:
        literals = map(self._literal, terms)
        self._clause([-x - 1 if value else x for x, value in zip(literals, values)])

    def counters(self) -> dict[str, int]:
        return dict(self._work)


BACKENDS = [
    Backend(
        "cpsat",
        "CP-SAT, through OR-Tools",
        CpSatSolver,
        formulas=["linear", "integer"],
        abilities={"incremental", "counters", "hints"},
        modules=["ortools.sat.python.cp_model"],
        distributions=["ortools"],
        extra="ortools",
    )
]
