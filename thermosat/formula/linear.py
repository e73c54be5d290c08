"""Linear constraints over variables that are 0 or 1."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from random import Random
from typing import Literal, NamedTuple, Self

from thermosat.formula.base import Kind, Size, permuted
from thermosat.formula.cnf import Cnf, Numbered, blocking_clause

Relation = Literal["<=", "=", ">="]


class Constraint(NamedTuple):
    """The sum of each variable times its coefficient stands in `relation` to `bound`."""

    coefficients: dict[int, int]  # By variable.
    relation: Relation
    bound: int

    @classmethod
    def of(cls, coefficients: Mapping[int, int], relation: Relation, bound: int) -> "Constraint":
        if relation not in ("<=", "=", ">="):
            raise ValueError(f"a relation is <=, = or >=, not {relation!r}")
        return cls(dict(coefficients), relation, bound)

    def renamed(self, rename: Callable[[int], int]) -> "Constraint":
        return self._replace(coefficients={rename(v): c for v, c in self.coefficients.items()})

    def interval(self, infinity: float) -> tuple[float, float]:
        low = -infinity if self.relation == "<=" else self.bound
        return low, (infinity if self.relation == ">=" else self.bound)

    def positive(self) -> tuple[dict[int, int], int]:
        """The same weights and bound over literals, so that every weight is above 0."""
        weights = {v if c > 0 else -v: abs(c) for v, c in self.coefficients.items() if c}
        return weights, self.bound - sum(c for c in self.coefficients.values() if c < 0)

    def clause(self) -> list[int] | None:
        """The literals of which one must hold, if that is all that it says."""
        weights, bound = self.positive()
        if self.relation == "=" or set(weights.values()) != {1}:
            return None
        if self.relation == ">=":
            return list(weights) if bound == 1 else None
        # "At most all but one are true" says that one is false.
        return [-literal for literal in weights] if bound == len(weights) - 1 else None


class Linear(Numbered):
    """A 0-1 program with no objective. A term is a variable, or minus it for "it is 0"."""

    def __init__(self) -> None:
        super().__init__()
        self.constraints: list[Constraint] = []

    def add(self, coefficients: Mapping[int, int], relation: Relation, bound: int) -> None:
        """Require that the sum of each term times its coefficient is in `relation` to `bound`.

        Args:
            coefficients: A coefficient for each term. The term `-x` stands for `1 - x`.
            relation: `<=`, `=` or `>=`.
            bound: The right-hand side.

        Raises:
            ValueError: If a term is 0, or the relation is none of those three.
        """
        constraint = Constraint.of(coefficients, relation, bound)
        if min(coefficients, default=1) < 1:  # Some term is negative, or is 0 by mistake.
            constant = sum(value for term, value in coefficients.items() if term < 0)
            constraint = Constraint(by_variable(coefficients), relation, bound - constant)
        self.constraints.append(constraint)

    def implies(self, condition: int, consequence: int) -> None:
        """Require that `consequence` is true whenever `condition` is."""
        if condition > 0 and consequence > 0:  # The usual case needs none of the checks of `add`.
            self.constraints.append(Constraint({condition: 1, consequence: -1}, "<=", 0))
        else:
            self.add({condition: 1, consequence: -1}, "<=", 0)

    @property
    def kind(self) -> Kind:
        return "linear"

    def size(self) -> Size:
        return {"variables": self.variable_count, "constraints": len(self.constraints)}

    def forbid(self, terms: Sequence[int], values: Sequence[bool]) -> None:
        self.constraints.append(no_good(terms, values))

    def shuffled(self, terms: Sequence[int], rng: Random) -> tuple[Self, list[int]]:
        rename = self._renaming(rng)
        other = self._renamed(rename, Linear)
        other.constraints = [row.renamed(rename) for row in permuted(self.constraints, rng)]
        return other, list(map(rename, terms))

    def _literals(self) -> Iterable[int]:
        return chain.from_iterable(constraint.coefficients for constraint in self.constraints)

    def content(self) -> object:
        return [tuple(constraint) for constraint in self.constraints]

    def lp(self) -> str:
        """The CPLEX LP format."""
        self.recount()
        names = [f"x{variable}" for variable in range(1, self.variable_count + 1)]
        lines = ["Minimize", " nothing: 0 x1", "Subject To"]
        for number, (coefficients, relation, bound) in enumerate(self.constraints, 1):
            # 20 products go on a line, since some readers limit its length.
            parts = _products(coefficients)
            rows = [" ".join(parts[start : start + 20]) for start in range(0, len(parts), 20)]
            lines.append(f" c{number}: " + "\n   ".join(rows) + f" {relation} {bound}")
        return "\n".join([*lines, "Binary", *[f" {name}" for name in names], "End"]) + "\n"

    def opb(self) -> str:
        """The format of the Pseudo-Boolean Competition, which has no `<=`."""
        self.recount()
        rows = self.constraints
        equations = sum(row.relation == "=" for row in rows)
        # `intsize` is the number of bits of the largest sum of absolute values in one constraint.
        sums = [abs(row.bound) + sum(map(abs, row.coefficients.values())) for row in rows]
        # clasp 3.3.5 rejects the fields that the 2024 competition added, unless a `*` comes first.
        # RoundingSat reads the header as pairs of words, so the `*` needs a second word after it.
        lines = [
            f"* #variable= {self.variable_count} #constraint= {len(rows)} "
            f"* PB24: #equal= {equations} intsize= {max([1, *sums]).bit_length()}"
        ]
        for coefficients, relation, bound in self.constraints:
            if relation == "<=":
                coefficients = {variable: -value for variable, value in coefficients.items()}
                relation, bound = ">=", -bound
            lines.append(f"{' '.join(_products(coefficients))} {relation} {bound} ;")
        return "\n".join(lines) + "\n"


def by_variable(coefficients: Mapping[int, int]) -> dict[int, int]:
    """Return the coefficients by variable, with that of a negative term moved and negated."""
    if 0 in coefficients:
        raise ValueError("0 is not a variable: they are numbered from 1")
    merged = dict.fromkeys(map(abs, coefficients), 0)
    for term, value in coefficients.items():
        merged[abs(term)] += value if term > 0 else -value
    return merged


def no_good(variables: Sequence[int], values: Sequence[bool]) -> Constraint:
    """At least one variable differs from its value."""
    return counting(blocking_clause(variables, values), ">=", 1)


def counting(literals: Iterable[int], relation: Relation, bound: int) -> Constraint:
    """The number of true literals stands in `relation` to `bound`."""
    coefficients: dict[int, int] = {}
    for literal in literals:
        coefficients[abs(literal)] = coefficients.get(abs(literal), 0) + (1 if literal > 0 else -1)
        bound -= 1 if literal < 0 else 0  # -x is 1 - x, and the 1 moves to the other side.
    return Constraint(coefficients, relation, bound)


def cardinalities(cnf: Cnf) -> list[Constraint]:
    """Return the at-most constraints as linear ones. Two opposite bounds become one equation."""
    rows: dict[object, Constraint] = {}  # By their coefficients and bound.
    for literals, bound in cnf.at_mosts:
        row = counting(literals, "<=", bound)
        opposite = frozenset((v, -c) for v, c in row.coefficients.items()), -row.bound
        if opposite in rows:
            rows[opposite] = rows[opposite]._replace(relation="=")
        else:
            rows.setdefault((frozenset(row.coefficients.items()), row.bound), row)
    return list(rows.values())


def _products(coefficients: Mapping[int, int]) -> list[str]:
    # Neither format allows an empty sum.
    return [f"{value:+} x{variable}" for variable, value in coefficients.items()] or ["+0 x1"]
