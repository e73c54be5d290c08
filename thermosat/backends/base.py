"""What a backend declares, and what its live solver can be asked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Generic, Literal, NamedTuple, TypeVar

from thermosat.errors import install_hint
from thermosat.formula.base import Kind
from thermosat.options import Option, options_of

T = TypeVar("T")

Ability = Literal["incremental", "assumptions", "budgets", "counters", "proofs"]


class Solver(ABC, Generic[T]):
    """A solver with a formula loaded. The methods after `values` go with an ability each."""

    @abstractmethod
    def solve(self) -> bool:
        """Whether there is a model. Raises rather than guess."""

    @abstractmethod
    def values(self, terms: Sequence[T]) -> Sequence[bool]:
        """The truth of each term in the model just found."""

    def forbid(self, terms: Sequence[T], values: Sequence[bool]) -> None:
        """`incremental`: from now on, rule out models in which every term has its value."""
        raise NotImplementedError

    def solve_within(self, conflicts: int, assumptions: Sequence[T] = ()) -> bool | None:
        """`budgets`, and `assumptions` if any are given: as `solve`, or None if it gave up."""
        raise NotImplementedError

    def core(self) -> Sequence[T]:
        """`assumptions`: some of the last assumptions, which cannot all hold."""
        raise NotImplementedError

    def counters(self) -> dict[str, int]:
        """`counters`: the work done so far, such as conflicts and decisions."""
        return {}

    def proof(self) -> bytes:
        """`proofs`: the DRAT proof that there is no model, if loaded with `proof=True`."""
        raise NotImplementedError

    def close(self) -> None:
        """Free what the solver holds."""


class Backend(NamedTuple):
    name: str
    summary: str
    load: Callable[..., Solver]  # type: ignore[type-arg]  # Formula and options in, solver out.
    formulas: Sequence[Kind]  # The most general last.
    abilities: Collection[Ability] = ()
    modules: Sequence[str] = ()  # What must be importable.
    distributions: Sequence[str] = ()  # Whose versions are this backend's version.
    extra: str = ""  # The extra that installs it.
    fingerprint: str = ""  # Its version, where no distribution tells.

    @property
    def options(self) -> dict[str, Option]:
        return options_of(self.load, skip=["proof"])

    @property
    def available(self) -> bool:
        return all(find_spec(module.partition(".")[0]) for module in self.modules)

    @property
    def install(self) -> str:
        return install_hint(self.extra or "all")

    @property
    def version(self) -> str:
        from importlib.metadata import version

        parts = [f"{name} {version(name)}" for name in self.distributions]
        return ", ".join(filter(None, [*parts, self.fingerprint]))

    def preload(self) -> None:
        """Import the library now, so that no clock sees it."""
        for module in self.modules:
            import_module(module)
