"""What every kind of formula can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from random import Random
from typing import Generic, Literal, Self, TypeVar

T = TypeVar("T")

Kind = Literal["cnf", "cnf+cardinality", "smt", "smt+pb", "linear", "asp"]
Size = dict[str, int]


class Formula(ABC, Generic[T]):
    """Constraints over terms of type T. A term is true or false in a model."""

    def __init__(self) -> None:
        self.groups: dict[str, Size] = {}

    @contextmanager
    def group(self, name: str) -> Iterator[None]:
        """Account for what is added inside the block under this name."""
        before = self.size()
        yield
        totals = self.groups.setdefault(name, {})
        for measure, count in self.size().items():
            totals[measure] = totals.get(measure, 0) + count - before.get(measure, 0)

    @property
    @abstractmethod
    def kind(self) -> Kind:
        """What a backend must take to load this formula."""

    @abstractmethod
    def size(self) -> Size:
        """Counts of variables and constraints, in constant time."""

    @abstractmethod
    def forbid(self, terms: Sequence[T], values: Sequence[bool]) -> None:
        """Rule out the models in which every term has its value."""

    @abstractmethod
    def shuffled(self, terms: Sequence[T], rng: Random) -> tuple[Self, list[T]]:
        """An equivalent formula in another order, and what the terms are called there."""

    @abstractmethod
    def content(self) -> object:
        """Plain data that determines the formula."""

    def digest(self) -> str:
        from hashlib import sha256

        return sha256(repr(self.content()).encode()).hexdigest()[:16]


def permuted(items: Sequence[T], rng: Random) -> list[T]:
    return rng.sample(items, len(items))
