"""Linear constraints over variables that are 0 or 1."""

from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Literal, NamedTuple

from thermosat.formula.base import Kind, Size, permuted
from thermosat.formula.cnf import Cnf, Numbered

Relation = Literal["<=", "=", ">="]


class Constraint(NamedTuple):
    coefficients: dict[int, int]  # By variable.
    relation: Relation
    bound: int


class Linear(Numbered):
    """A 0-1 program with no objective. A term is a variable, true when it is 1."""

    def __init__(self) -> None:
        super().__init__()
        self.constraints: list[Constraint] = []

    def add(self, coefficients: Mapping[int, int], relation: Relation, bound: int) -> None:
        """The sum of each variable times its coefficient stands in `relation` to `bound`."""
        if relation not in ("<=", "=", ">="):
            raise ValueError(f"a relation is <=, = or >=, not {relation!r}")
        self.constraints.append(Constraint(dict(coefficients), relation, bound))

    def implies(self, condition: int, consequence: int) -> None:
        self.constraints.append(Constraint({condition: 1, consequence: -1}, "<=", 0))

    @property
    def kind(self) -> Kind:
        return "linear"

    def size(self) -> Size:
        return {"variables": self.variable_count, "constraints": len(self.constraints)}

    def forbid(self, terms: Sequence[int], values: Sequence[bool]) -> None:
        self.constraints.append(no_good(terms, values))

    def shuffled(self, terms: Sequence[int], rng: Random) -> tuple["Linear", list[int]]:
        names = self._renaming(rng)
        other = Linear()
        other.variable_count = self.variable_count
        for coefficients, relation, bound in permuted(self.constraints, rng):
            other.add({names[old]: value for old, value in coefficients.items()}, relation, bound)
        return other, [names[term] for term in terms]

    def content(self) -> object:
        return [tuple(constraint) for constraint in self.constraints]

    @classmethod
    def from_cnf(cls, cnf: Cnf) -> "Linear":
        linear = cls()
        linear.variable_count = cnf.variable_count
        linear.constraints += [_count(clause, ">=", 1) for clause in cnf.clauses]
        linear.constraints += [_count(literals, "<=", bound) for literals, bound in cnf.at_mosts]
        return linear

    def lp(self) -> str:
        """The CPLEX LP format."""
        names = [f"x{variable}" for variable in range(1, self.variable_count + 1)]
        lines = ["Minimize", " nothing: 0 x1", "Subject To"]
        for number, (coefficients, relation, bound) in enumerate(self.constraints, 1):
            # Some readers limit the length of a line.
            parts = _products(coefficients)
            rows = [" ".join(parts[start : start + 20]) for start in range(0, len(parts), 20)]
            lines.append(f" c{number}: " + "\n   ".join(rows) + f" {relation} {bound}")
        return "\n".join([*lines, "Binary", *[f" {name}" for name in names], "End"]) + "\n"

    def opb(self) -> str:
        """The format of the Pseudo-Boolean Competition, which has no `<=`."""
        lines = [f"* #variable= {self.variable_count} #constraint= {len(self.constraints)}"]
        for coefficients, relation, bound in self.constraints:
            if relation == "<=":
                coefficients = {variable: -value for variable, value in coefficients.items()}
                relation, bound = ">=", -bound
            lines.append(f"{' '.join(_products(coefficients))} {relation} {bound} ;")
        return "\n".join(lines) + "\n"


def no_good(variables: Sequence[int], values: Sequence[bool]) -> Constraint:
    """At least one variable differs from its value."""
    return _count((-v if value else v for v, value in zip(variables, values)), ">=", 1)


def _count(literals: Iterable[int], relation: Relation, bound: int) -> Constraint:
    coefficients: dict[int, int] = {}
    for literal in literals:
        coefficients[abs(literal)] = coefficients.get(abs(literal), 0) + (1 if literal > 0 else -1)
        bound -= literal < 0
    return Constraint(coefficients, relation, bound)


def _products(coefficients: Mapping[int, int]) -> list[str]:
    return [f"{value:+} x{variable}" for variable, value in coefficients.items()] or ["+0 x1"]
