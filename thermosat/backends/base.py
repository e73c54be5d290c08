"""The description of a backend, and the interface of a solver that has a formula loaded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from thermosat.formula.base import Hint, Kind
from thermosat.formula.kinds import Route, route
from thermosat.support.errors import install_hint
from thermosat.support.options import Option, Value, options_of

T = TypeVar("T")

Ability = Literal[
    "incremental",
    "assumptions",
    "budgets",
    "counters",
    "proofs",
    "hints",
    "priorities",
    "enumeration",
    "background",
]


class Solver(ABC, Generic[T]):
    """A solver with a formula loaded.

    Every solver implements `solve` and `values`. Each of the other methods is needed only if the
    backend declares the ability that its docstring names.
    """

    @abstractmethod
    def solve(self) -> bool:
        """Return whether there is a model. Raise an exception if that is not known."""

    @abstractmethod
    def values(self, terms: Sequence[T]) -> Sequence[bool]:
        """Return the truth value of each term in the model that was just found."""

    def forbid(self, terms: Sequence[T], values: Sequence[bool]) -> None:
        """Rule out the models in which every term has its value (ability `incremental`)."""
        raise NotImplementedError

    def solve_within(self, conflicts: int, assumptions: Sequence[T] = ()) -> bool | None:
        """Solve under a conflict budget and assumptions (abilities `budgets` and `assumptions`).

        Returns:
            Whether there is a model, or None if the budget ran out first.
        """
        raise NotImplementedError

    def models(self, terms: Sequence[T]) -> Generator[Iterable[T], None, None]:
        """Yield, for each model, those of the terms that are true in it (ability `enumeration`)."""
        raise NotImplementedError

    def start(self, conflicts: int | None) -> None:
        """Begin to solve on a thread of the solver's own, and return (ability `background`).

        A solver that has several cores leaves one of them to the caller.
        """
        raise NotImplementedError

    def wait(self, seconds: float) -> bool:
        """Wait at most this long, and return whether that search has ended."""
        return True

    def stop(self) -> bool | None:
        """End that search if there is one, and return what `solve_within` would."""

    def core(self) -> Sequence[T]:
        """Return an unsatisfiable subset of the last assumptions (ability `assumptions`)."""
        raise NotImplementedError

    def counters(self) -> dict[str, int]:
        """Return the work done so far, such as conflicts and decisions (ability `counters`)."""
        return {}

    def proof(self) -> bytes:
        """Return the DRAT log of a solver that was loaded with `proof=True` (ability `proofs`)."""
        raise NotImplementedError

    def close(self) -> None:
        """Free what the solver holds."""


class Backend(NamedTuple):
    """A named solver: the formulas that it accepts, its abilities, and how to load it."""

    name: str
    summary: str
    load: Callable[..., Solver]  # type: ignore[type-arg]  # Formula and options in, solver out.
    formulas: Sequence[Kind]
    abilities: Collection[Ability] = ()
    modules: Sequence[str] = ()  # The modules that must be importable.
    distributions: Sequence[str] = ()  # The packages whose versions identify the backend.
    extra: str = ""  # The extra that installs it.
    fingerprint: str = ""  # Identifies a solver that is not a Python package.
    module: str = ""  # The module that declares the backend.
    # Lists the options, if they are not the parameters of `load`.
    listed_options: Callable[[], dict[str, Option]] | None = None
    lowered_to: Sequence[Kind] = ()  # The targets of lowerings, if not all of `formulas`.
    # Names the part of a formula that the solver cannot accept, if there is one.
    objection: Callable[[Any], str | None] | None = None
    is_program: bool = False
    counter_names: Collection[str] = ()  # Given only if they are not those of a SAT solver.
    # From option values to the abilities that they switch off, each with the reason.
    disabled: Callable[[Mapping[str, Value]], Mapping[Ability, str]] = lambda options: {}

    @property
    def options(self) -> dict[str, Option]:
        """The options that a configuration can set, by name."""
        return (
            self.listed_options() if self.listed_options else options_of(self.load, skip=["proof"])
        )

    def counts(self, name: str) -> bool:
        """Return whether the solver reports the counter of this name."""
        return "counters" in self.abilities and (
            not self.counter_names or name in self.counter_names
        )

    def route(self, kind: Kind) -> Route | None:
        """Return the lowerings that bring a formula of this kind to the solver, or None."""
        return [kind] if kind in self.formulas else route(kind, self.lowered_to or self.formulas)

    def ignored(self, hints: Collection[Hint]) -> str:
        """Return, in words, the parts of these hints that the solver cannot use."""
        parts = []
        if "hints" not in self.abilities and any(hint.value is not None for hint in hints):
            parts.append("preferred values")
        if "priorities" not in self.abilities and any(hint.priority > 1 for hint in hints):
            parts.append("priorities")
        return " and ".join(parts)

    @property
    def available(self) -> bool:
        """Whether the solver's libraries are installed."""
        return all(find_spec(module.partition(".")[0]) for module in self.modules)

    @property
    def install(self) -> str:
        """The advice on how to install the solver."""
        return install_hint(self.extra or "all")

    @property
    def version(self) -> str:
        """The versions of the solver's libraries, or the fingerprint of its program."""
        from importlib.metadata import version

        parts = [f"{name} {version(name)}" for name in self.distributions]
        return ", ".join(filter(None, [*parts, self.fingerprint]))
