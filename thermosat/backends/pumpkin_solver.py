"""The backend for Pumpkin, a constraint solver with lazy clause generation."""

from collections.abc import Sequence
from typing import Any

from thermosat.backends.base import Backend, Solver
from thermosat.formula.integers import Bound, Integers
from thermosat.formula.linear import Constraint
from thermosat.support.errors import SolverError
from thermosat.support.options import Seed


class PumpkinSolver(Solver[Bound]):
    """Pumpkin with a constraint program loaded."""

    def __init__(self, program: Integers, seed: Seed = 0) -> None:
        import pumpkin_solver
        from pumpkin_solver.constraints import Clause, Equals, LessThanOrEquals

        self._clause, self._equals, self._at_most = Clause, Equals, LessThanOrEquals

        self._library, self._model = pumpkin_solver, pumpkin_solver.Model(seed=seed)
        self._tag = self._model.new_constraint_tag()
        self._variables = [self._model.new_integer_variable(*ends) for ends in program.ranges]
        self._booleans: dict[Bound, Any] = {}
        self._refuted = False
        self._add_clauses(program.all_clauses())
        for constraint in program.constraints:
            self._add_linear(constraint)

    def _post(self, constraint: Any) -> None:
        """Add a constraint. Pumpkin propagates at once, and accepts nothing after a conflict."""
        if not self._refuted:
            try:
                self._model.add_constraint(constraint)
            except RuntimeError as error:
                if "inconsisten" not in str(error).lower():
                    raise
                self._refuted = True

    def _add_linear(self, constraint: Constraint) -> None:
        coefficients, relation, bound = constraint
        sign = -1 if relation == ">=" else 1  # A lower bound is posted as a negated upper one.
        terms = [self._variables[v - 1].scaled(sign * c) for v, c in coefficients.items() if c]
        if not terms:
            holds = bound == 0 if relation == "=" else sign * bound >= 0  # The empty sum is 0.
            self._refuted |= not holds
            return
        kind = self._equals if relation == "=" else self._at_most
        self._post(kind(terms, sign * bound, self._tag))

    def _add_clauses(self, clauses: Sequence[Sequence[Bound]]) -> None:
        for clause in clauses:
            if not self._refuted:
                literals = list(map(self._boolean, clause))
                self._post(self._clause(literals, self._tag))

    def _boolean(self, term: Bound) -> Any:
        variable, value = term
        if variable < 0:  # The bound is -x >= value, which is the negation of x >= 1 - value.
            return self._boolean((-variable, 1 - value)).negate()
        if term not in self._booleans:
            at_least = self._library.Comparator.GreaterThanOrEqual
            predicate = self._library.Predicate(self._variables[variable - 1], at_least, value)
            self._booleans[term] = self._model.predicate_as_boolean(predicate, self._tag)
        return self._booleans[term]

    def solve(self) -> bool:
        if self._refuted:
            return False
        result, kinds = self._model.satisfy(), self._library.SatisfactionResult
        if isinstance(result, kinds.Unknown):
            raise SolverError("Pumpkin stopped without an answer")
        if isinstance(result, kinds.Satisfiable):
            # `_0` is the solution. The padding lets variables count from 1.
            self._found = [0, *map(result._0.int_value, self._variables)]
        return isinstance(result, kinds.Satisfiable)

    def values(self, terms: Sequence[Bound]) -> list[bool]:
        return Integers.truth_values(terms, self._found)

    def forbid(self, terms: Sequence[Bound], values: Sequence[bool]) -> None:
        # Some term must differ from its value, so a true one is negated, as in `_boolean`.
        self._add_clauses(
            [[(-v, 1 - k) if true else (v, k) for (v, k), true in zip(terms, values)]]
        )


BACKENDS = [
    Backend(
        "pumpkin",
        "Pumpkin: lazy clause generation",
        PumpkinSolver,
        formulas=["integer"],
        abilities={"incremental"},
        modules=["pumpkin_solver"],
        distributions=["pumpkin-solver"],
        extra="pumpkin",
    )
]
