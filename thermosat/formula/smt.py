"""Quantifier-free SMT formulas. A term is an SMT-LIB expression written as nested tuples."""

from collections.abc import Hashable, Iterable, Sequence
from random import Random
from typing import NamedTuple, Self, TypeAlias, TypeVar

from thermosat.formula.base import Formula, Kind, Size, permuted

K = TypeVar("K", bound=Hashable)

# A variable, a constant, or an operator followed by its arguments: ("<=", ("+", x, y), 3).
# An indexed operator is a tuple too: (("_", "extract", 3, 0), bits).
Term: TypeAlias = "str | int | tuple[Term, ...]"


class Declaration(NamedTuple):
    """A declared variable. Only a bit-vector has a width."""

    name: str
    sort: str  # Bool, Int or BitVec.
    width: int = 0


class Smt(Formula[Term]):
    """Assertions over Booleans, integers and bit-vectors.

    >>> smt = Smt()
    >>> level = smt.integer(0, 4)
    >>> to_text((">", level, 2))
    '(> v1 2)'
    """

    def __init__(self) -> None:
        super().__init__()
        self.declarations: list[Declaration] = []
        self.assertions: list[Term] = []
        self._pseudo_boolean = False

    def _declare(self, sort: str, width: int = 0) -> str:
        name = f"v{len(self.declarations) + 1}"
        self.declarations.append(Declaration(name, sort, width))
        return name

    def variables(self, keys: Iterable[K]) -> dict[K, Term]:
        """Return a new Boolean variable for each key."""
        return {key: self._declare("Bool") for key in keys}

    def integer(self, low: int, high: int) -> Term:
        """Return a new integer variable with this inclusive range."""
        name = self._declare("Int")
        self.assertions += [(">=", name, low), ("<=", name, high)]
        return name

    def bit_vector(self, width: int) -> Term:
        """Return a new bit-vector variable."""
        return self._declare("BitVec", width)

    @staticmethod
    def bits(value: int, width: int) -> Term:
        """Return a bit-vector constant."""
        return f"#b{value:0{width}b}"

    @staticmethod
    def sum(terms: Sequence[Term]) -> Term:
        """Return the sum of any number of integer terms, although SMT-LIB's `+` needs two."""
        if len(terms) > 1:
            return ("+", *terms)
        return terms[0] if terms else 0

    def add(self, term: Term) -> None:
        """Assert a Boolean term."""
        self.assertions.append(term)

    def implies(self, condition: Term, consequence: Term) -> None:
        """Require that `consequence` is true whenever `condition` is."""
        self.assertions.append(("=>", condition, consequence))

    def exactly(self, terms: Sequence[Term], bound: int) -> None:
        """Require that exactly `bound` terms are true, with z3's pseudo-Boolean extension."""
        self._weighted("pbeq", terms, [1] * len(terms), bound)

    def _weighted(
        self, operator: str, terms: Sequence[Term], weights: Sequence[int], bound: int
    ) -> None:
        self._pseudo_boolean = True
        if terms and bound >= 0:
            self.add((("_", operator, bound, *weights), *terms))
        else:  # With no terms or a negative bound, a sum of 0 gives the answer for every sum.
            self.add({"pbeq": bound == 0, "pble": bound >= 0, "pbge": bound <= 0}[operator])

    @property
    def kind(self) -> Kind:
        return "smt+pb" if self._pseudo_boolean else "smt"

    @property
    def logic(self) -> str:
        """The name of the SMT-LIB logic that the formula needs."""
        sorts = {declaration.sort for declaration in self.declarations}
        if self._pseudo_boolean:
            return "ALL" if "Int" in sorts else "QF_FD"
        if "BitVec" in sorts:
            return "ALL" if "Int" in sorts else "QF_BV"
        return "QF_LIA"

    def size(self) -> Size:
        return {"variables": len(self.declarations), "constraints": len(self.assertions)}

    def forbid(self, terms: Sequence[Term], values: Sequence[bool]) -> None:
        self.add(differs(terms, values))

    def negated(self, term: Term) -> Term:
        return "not", term

    def shuffled(self, terms: Sequence[Term], rng: Random) -> tuple[Self, list[Term]]:
        order = permuted(self.declarations, rng)
        names = {old.name: f"v{number}" for number, old in enumerate(order, 1)}

        def rename(term: Term) -> Term:
            if isinstance(term, tuple):
                return tuple(map(rename, term))
            return names.get(term, term) if isinstance(term, str) else term

        other = self._renamed(rename, Smt)
        other.declarations = [old._replace(name=names[old.name]) for old in order]
        other.assertions = list(map(rename, permuted(self.assertions, rng)))
        return other, list(map(rename, terms))

    def content(self) -> object:
        return [tuple(declaration) for declaration in self.declarations], self.assertions

    def commands(self, assertions: Iterable[Term]) -> str:
        """Return SMT-LIB text that declares the variables and makes the given assertions."""
        lines = [
            f"(declare-const {name} {f'(_ BitVec {width})' if width else sort})"
            for name, sort, width in self.declarations
        ]
        return "\n".join(lines + [f"(assert {to_text(term)})" for term in assertions]) + "\n"

    def smtlib(self) -> str:
        """Return a whole script. After `unsat`, z3 answers its `get-model` with an error."""
        header = f"(set-option :produce-models true)\n(set-logic {self.logic})\n"
        return header + self.commands(self.assertions) + "(check-sat)\n(get-model)\n"


def differs(terms: Sequence[Term], values: Sequence[bool]) -> Term:
    """Return the term which says that at least one of the terms differs from its value."""
    return any_of([("not", term) if value else term for term, value in zip(terms, values)])


def to_text(term: Term) -> str:
    """Return a term in SMT-LIB's syntax."""
    if isinstance(term, str):
        return term
    if isinstance(term, tuple):
        return f"({' '.join(map(to_text, term))})"
    if isinstance(term, bool):
        return "true" if term else "false"
    return str(term) if term >= 0 else f"(- {-term})"


def any_of(terms: list[Term]) -> Term:
    """Return the disjunction of any number of terms, although SMT-LIB's `or` needs two."""
    if len(terms) > 1:
        return ("or", *terms)
    return terms[0] if terms else False
