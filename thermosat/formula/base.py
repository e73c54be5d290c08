"""The interface that every kind of formula implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from random import Random
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, NoReturn, Self, TypeVar

from thermosat.support.errors import SolverError
from thermosat.support.files import digest

T = TypeVar("T")

Kind = Literal[
    "cnf", "cnf+cardinality", "cnf+propagator", "smt", "smt+pb", "linear", "integer", "asp", "none"
]
Size = dict[str, int]  # Counts by measure, such as "variables" and "clauses".

_WITHOUT_VARIABLES = (str, bool, float, type(None))  # Values that a shuffle leaves as they are.
MAX_PRIORITY = 2**15 - 1  # clingo stores the value of a heuristic modifier in 16 signed bits.


class Hint(NamedTuple):
    """Advice on one term: the value to try first, if any, and its branching priority."""

    value: bool | None
    priority: int


class Formula(ABC, Generic[T]):
    """Constraints over terms of type T. A term is true or false in a model."""

    def __init__(self) -> None:
        self.groups: dict[str, Size] = {}
        self._grouped: Size = {}  # The sum over `groups`.
        # The variables that each `group` block made, numbered from 1. Inner blocks come first.
        self.group_variables: list[tuple[str, range]] = []
        self.hints: dict[T, Hint] = {}

    @contextmanager
    def group(self, name: str) -> Iterator[None]:
        """Count the variables and constraints that are added inside the block under this name.

        A name can be used again. If blocks are nested, the innermost one gets what is added.
        """
        before, grouped_before = self.size(), self._grouped.copy()
        yield
        after, totals = self.size(), self.groups.setdefault(name, {})
        for measure, count in after.items():
            in_inner_groups = self._grouped.get(measure, 0) - grouped_before.get(measure, 0)
            own = count - before.get(measure, 0) - in_inner_groups
            totals[measure] = totals.get(measure, 0) + own
            self._grouped[measure] = self._grouped.get(measure, 0) + own
        made = range(before.get("variables", 0) + 1, after.get("variables", 0) + 1)
        self.group_variables.append((name, made))

    def hint(self, term: T, value: bool | None = None, priority: int = 1) -> None:
        """Advise the solver on how to branch. A hint never changes the set of models.

        Args:
            term: The term that the advice is about.
            value: The value to try first, or None to leave that to the solver.
            priority: Terms with a higher priority are branched on sooner.

        Raises:
            ValueError: If the priority is not from 1 to `MAX_PRIORITY`.
        """
        if not 1 <= priority <= MAX_PRIORITY:
            raise ValueError(f"a priority is from 1 to {MAX_PRIORITY}, not {priority}")
        self.hints[term] = Hint(None if value is None else bool(value), int(priority))

    @property
    @abstractmethod
    def kind(self) -> Kind:
        """The kind of formula that a backend must accept in order to load this one."""

    @abstractmethod
    def size(self) -> Size:
        """Return the numbers of variables and constraints, in constant time."""

    def recount(self) -> None:
        """Update the variable count to include variables that another library has numbered."""

    def negated(self, term: T) -> T:
        """Return the term that is true exactly when this one is false."""
        raise NotImplementedError

    def literal(self, term: T, value: bool) -> T:
        """Return the term that is true exactly when `term` has this value."""
        return term if value else self.negated(term)

    @abstractmethod
    def forbid(self, terms: Sequence[T], values: Sequence[bool]) -> None:
        """Rule out the models in which every term has its value."""

    @abstractmethod
    def shuffled(self, terms: Sequence[T], rng: Random) -> tuple[Self, list[T]]:
        """Return a copy with its variables and constraints permuted, and the renamed terms."""

    @abstractmethod
    def content(self) -> object:
        """Return plain data that determines the formula, from which its digest is made."""

    def digest(self) -> str:
        """Return a hash of the formula and its hints."""
        return digest(repr(self.content()) + (repr(self.hints) if self.hints else ""))

    def copy(self) -> Self:
        """Return a copy that can be added to without changing this formula."""
        other = object.__new__(type(self))
        for name, value in vars(self).items():
            vars(other)[name] = value.copy() if type(value) in (list, dict) else value
        other.groups = {name: size.copy() for name, size in self.groups.items()}
        return other

    def _renamed(self, rename: Callable[[T], T], plain: Callable[[], "Formula[T]"]) -> Self:
        """Return a copy with renamed hints, which is the first step of a shuffle.

        An attribute that a plug-in has added may hold variables under their old names. So each
        one that a new `plain()` formula lacks is made unreadable in the copy.
        """
        other = self.copy()
        other.hints = {rename(term): hint for term, hint in self.hints.items()}
        other.group_variables = []  # Renamed variables are no longer consecutive.
        # `__getattr__` reads `_withheld`, to explain why these attributes are gone.
        added = vars(self).keys() - vars(plain()).keys() - {"_withheld"}
        withheld = {n for n in added if not isinstance(vars(self)[n], _WITHOUT_VARIABLES)}
        for name in withheld:
            del vars(other)[name]
        vars(other)["_withheld"] = withheld
        return other

    if not TYPE_CHECKING:  # Or a type checker would accept any misspelt attribute.

        def __getattr__(self, name: str) -> NoReturn:
            if name in vars(self).get("_withheld", ()):
                raise SolverError(
                    f"--shuffle cannot rename the variables in the formula's attribute {name}; "
                    "override shuffled() to do so"
                )
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


def permuted(items: Sequence[T], rng: Random) -> list[T]:
    """Return the items in a random order."""
    return rng.sample(items, len(items))
