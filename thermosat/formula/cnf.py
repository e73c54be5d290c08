"""Clauses, with optional native cardinality constraints. Literals are signed integers."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, count
from random import Random
from typing import Self, TypeVar

from thermosat.formula.base import Formula, Kind, Size, permuted

K = TypeVar("K", bound=Hashable)


class Numbered(Formula[int]):
    """A formula that hands out its own variables, numbered from 1."""

    def __init__(self) -> None:
        super().__init__()
        self.variable_count = 0

    def variable(self) -> int:
        """Return a new variable."""
        self.variable_count += 1
        return self.variable_count

    def block(self, size: int) -> list[int]:
        """Return a list of `size` new variables."""
        first = self.variable_count + 1
        self.variable_count += size
        return list(range(first, first + size))

    def variables(self, keys: Iterable[K]) -> dict[K, int]:
        """Return a new variable for each key."""
        named = dict(zip(keys, count(self.variable_count + 1)))
        self.variable_count = max(named.values(), default=self.variable_count)
        return named

    def negated(self, term: int) -> int:
        return -term

    def recount(self) -> None:
        self.variable_count = max(self.variable_count, max(map(abs, self._literals()), default=0))

    def phases(self) -> list[int]:
        """Return the literals that the hints prefer to be true."""
        return [self.literal(t, value) for t, (value, _) in self.hints.items() if value is not None]

    @abstractmethod
    def _literals(self) -> Iterable[int]:
        """Return every literal that a constraint mentions."""

    def _renaming(self, rng: Random) -> Callable[[int], int]:
        """Return a random permutation of the variables, as a function on literals."""
        self.recount()
        names = permuted(range(1, self.variable_count + 1), rng)
        # The literal is the index. A negative one counts from the end, and finds the negated name.
        return [0, *names, *[-name for name in reversed(names)]].__getitem__


class Clauses(Numbered):
    """The base of the formulas that hold clauses. The builders of clauses accept any of them."""

    def __init__(self) -> None:
        super().__init__()
        self.clauses: list[list[int]] = []

    def add(self, clause: Iterable[int]) -> None:
        """Require that at least one of the literals is true."""
        self.clauses.append(list(clause))

    def implies(self, condition: int, consequence: int) -> None:
        """Require that `consequence` is true whenever `condition` is."""
        self.clauses.append([-condition, consequence])

    def forbid(self, terms: Sequence[int], values: Sequence[bool]) -> None:
        self.clauses.append(blocking_clause(terms, values))


class Cnf(Clauses):
    """A conjunction of clauses and of native "at most k of these literals" constraints.

    >>> cnf = Cnf()
    >>> rain, wet = cnf.block(2)
    >>> cnf.implies(rain, wet)
    >>> cnf.clauses
    [[-1, 2]]
    """

    def __init__(self) -> None:
        super().__init__()
        self.at_mosts: list[tuple[list[int], int]] = []

    def at_most(self, literals: Iterable[int], bound: int) -> None:
        """Require natively, with no clauses, that at most `bound` of the literals are true."""
        literals = list(literals)
        if bound < 0:
            self.clauses.append([])
        elif bound < len(literals):
            self.at_mosts.append((literals, bound))

    def at_least(self, literals: Iterable[int], bound: int) -> None:
        """Require natively, with no clauses, that at least `bound` of the literals are true."""
        negated = [-literal for literal in literals]
        self.at_most(negated, len(negated) - bound)

    @property
    def kind(self) -> Kind:
        return "cnf+cardinality" if self.at_mosts else "cnf"

    def size(self) -> Size:
        size = {"variables": self.variable_count, "clauses": len(self.clauses)}
        if self.at_mosts:
            size["cardinalities"] = len(self.at_mosts)
        return size

    def shuffled(self, terms: Sequence[int], rng: Random) -> tuple[Self, list[int]]:
        rename = self._renaming(rng)
        other = self._renamed(rename, Cnf)
        other.clauses = [list(map(rename, clause)) for clause in permuted(self.clauses, rng)]
        other.at_mosts = [
            (list(map(rename, literals)), bound) for literals, bound in permuted(self.at_mosts, rng)
        ]
        return other, list(map(rename, terms))

    def _literals(self) -> Iterable[int]:
        return chain(*self.clauses, *[literals for literals, _ in self.at_mosts])

    def content(self) -> object:
        return self.clauses, self.at_mosts

    def dimacs(self) -> str:
        """Return the clauses in the DIMACS format. Native constraints must be lowered first."""
        self.recount()
        lines = [f"p cnf {self.variable_count} {len(self.clauses)}"]
        lines += [" ".join(map(str, [*clause, 0])) for clause in self.clauses]
        return "\n".join(lines) + "\n"


def blocking_clause(literals: Sequence[int], values: Sequence[bool]) -> list[int]:
    """Return the clause that is false exactly when every literal has its value."""
    return [-literal if value else literal for literal, value in zip(literals, values)]


def truth_values(literals: Sequence[int], model: Iterable[int]) -> list[bool]:
    """Return each literal's value in a model. A variable that the model lacks counts as false."""
    true = set(model)
    return [literal in true if literal > 0 else -literal not in true for literal in literals]
