"""How a file declares encodings and backends."""

import inspect
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, get_args

from thermosat.backends.base import Ability, Backend, Solver
from thermosat.errors import InputError, unknown
from thermosat.formula.base import Formula, Kind
from thermosat.options import Option, options_of, valid_name
from thermosat.puzzle import Cell

DECLARED = "__thermosat__"  # The module attribute that collects a file's declarations.

PRESOLVE = Option("presolve", "off", ("off", "bounds", "lookahead"))


class Encoded(NamedTuple):
    """A formula, and for each cell the term that is true when the cell is filled."""

    formula: Formula[Any]
    filled: Mapping[Cell, Any]


class Encoding(NamedTuple):
    """An entry of the registry: an encoding, or a strategy that makes its own solver calls."""

    name: str
    function: Callable[..., Any]
    backend: str
    formula: Kind | None  # None: the most general kind that the default backend takes.
    options: Mapping[str, Option]
    builds_on: str = ""  # For a strategy: the encoding whose formula it searches.
    is_portfolio: bool = False  # It picks among methods, so the virtual best solver leaves it out.
    needs: Collection[Ability] = ()
    modules: Sequence[str] = ()  # What it imports late, and a benchmark imports beforehand.
    file: str = ""
    source: str = ""

    @property
    def is_strategy(self) -> bool:
        return bool(self.builds_on)

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.function) or ""


Encoder = TypeVar("Encoder", bound=Callable[..., Encoded])
SolverClass = TypeVar("SolverClass", bound=type[Solver[Any]])


def encoding(
    name: str, *, backend: str = "cadical195", formula: Kind | None = None
) -> Callable[[Encoder], Encoder]:
    """Declare a function from a puzzle to an `Encoded`. Its other parameters are its options.

    `formula` is the kind of formula that it makes. Without it, only backends that take all
    that the default backend takes are accepted.
    """
    declared = sys._getframe(1).f_globals.setdefault(DECLARED, [])
    valid_name(name)
    _check("formula kind", [formula] if formula else [], Kind)

    def declare(function: Encoder) -> Encoder:
        options = options_of(function)
        if PRESOLVE.name in options:
            raise InputError(f"the option {PRESOLVE.name} is reserved: every encoding has it")
        declared.append(Encoding(name, function, backend, formula, options))
        return function

    return declare


def backend(
    name: str,
    *,
    formulas: Sequence[Kind] = ("cnf",),
    abilities: Collection[Ability] = (),
    version: str = "",
) -> Callable[[SolverClass], SolverClass]:
    """Declare a `Solver` subclass. Its constructor takes a formula, and then its options."""
    declared = sys._getframe(1).f_globals.setdefault(DECLARED, [])
    valid_name(name)
    _check("formula kind", formulas, Kind)
    _check("ability", abilities, Ability)

    def declare(solver: SolverClass) -> SolverClass:
        summary = inspect.cleandoc(solver.__doc__ or name).partition("\n")[0]
        kinds = sorted(formulas, key=len)
        entry = Backend(name, summary, solver, kinds, set(abilities), fingerprint=version)
        entry.options  # noqa: B018  # Refuses a bad signature now.
        declared.append(entry)
        return solver

    return declare


def _check(what: str, names: Collection[str], choices: object) -> None:
    for name in names:
        if name not in get_args(choices):
            raise unknown(what, name, get_args(choices))
