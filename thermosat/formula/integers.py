"""Linear equations over bounded integers, and clauses over their bounds."""

from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Self

from thermosat.formula.base import Formula, Kind, Size, permuted
from thermosat.formula.linear import Constraint, Relation, by_variable

Bound = tuple[int, int]  # (x, k) says x >= k, and (-x, -k) says x <= k.


class Integers(Formula[Bound]):
    """A constraint program. Variables are numbered from 1, and a term is a bound on one.

    >>> program = Integers()
    >>> level = program.integer(0, 4)
    >>> program.negated(program.reaches(level, 3)) == (-level, -2)
    True
    """

    def __init__(self) -> None:
        super().__init__()
        self.ranges: list[tuple[int, int]] = []
        self.constraints: list[Constraint] = []
        self.clauses: list[list[Bound]] = []
        self.ties: list[tuple[Bound, Bound]] = []  # Pairs of terms that are equivalent.

    def integer(self, low: int, high: int) -> int:
        """Return a new variable with this inclusive range. An empty range raises ValueError."""
        if low > high:
            raise ValueError(f"no integer is from {low} to {high}")
        self.ranges.append((low, high))
        return len(self.ranges)

    @staticmethod
    def reaches(variable: int, value: int) -> Bound:
        """Return the term which says that the variable is at least the value."""
        return variable, value

    def add(self, coefficients: Mapping[int, int], relation: Relation, bound: int) -> None:
        """Require that the sum of each variable times its coefficient is in `relation` to `bound`.

        As in a bound, `-x` stands for the negative of the variable `x`.
        """
        if min(coefficients, default=1) < 1:  # Some term is negative, or is 0 by mistake.
            coefficients = by_variable(coefficients)
        self.constraints.append(Constraint.of(coefficients, relation, bound))

    def either(self, terms: Iterable[Bound]) -> None:
        """Require that at least one of the terms is true."""
        self.clauses.append(list(terms))

    def tie(self, one: Bound, other: Bound) -> None:
        """Require that the two terms are both true or both false."""
        self.ties.append((one, other))

    def negated(self, term: Bound) -> Bound:
        return -term[0], 1 - term[1]  # The opposite of (x, k) is x <= k - 1, which is (-x, 1 - k).

    @staticmethod
    def truth_values(terms: Sequence[Bound], found: Sequence[int]) -> list[bool]:
        """Return the truth of each term, where `found[v]` is the value of the variable v."""
        return [(found[v] if v > 0 else -found[-v]) >= value for v, value in terms]

    def all_clauses(self) -> list[list[Bound]]:
        """Return the clauses, including two for each tie."""
        pairs = [pair for one, other in self.ties for pair in ((one, other), (other, one))]
        return self.clauses + [[self.negated(one), other] for one, other in pairs]

    @property
    def kind(self) -> Kind:
        return "integer"

    def size(self) -> Size:
        constraints = len(self.constraints) + len(self.clauses) + len(self.ties)
        return {"variables": len(self.ranges), "constraints": constraints}

    def forbid(self, terms: Sequence[Bound], values: Sequence[bool]) -> None:
        self.either(self.literal(term, not value) for term, value in zip(terms, values))

    def shuffled(self, terms: Sequence[Bound], rng: Random) -> tuple[Self, list[Bound]]:
        order = permuted(range(1, len(self.ranges) + 1), rng)
        names = {sign * old: sign * new for new, old in enumerate(order, 1) for sign in (1, -1)}

        def rename(term: Bound) -> Bound:
            return names[term[0]], term[1]  # The variable changes, and the value stays.

        other = self._renamed(rename, Integers)
        other.ranges = [self.ranges[old - 1] for old in order]
        other.constraints = [c.renamed(names.__getitem__) for c in permuted(self.constraints, rng)]
        other.clauses = [list(map(rename, clause)) for clause in permuted(self.clauses, rng)]
        other.ties = [(rename(a), rename(b)) for a, b in permuted(self.ties, rng)]
        return other, list(map(rename, terms))

    def content(self) -> object:
        return self.ranges, list(map(tuple, self.constraints)), self.clauses, self.ties
