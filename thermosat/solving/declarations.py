"""How a file declares encodings, strategies and backends."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast, get_args

from thermosat.backends.base import Ability, Backend, Solver
from thermosat.formula.base import Formula, Kind
from thermosat.puzzle import Cell, Filling
from thermosat.support.errors import InputError, unknown
from thermosat.support.kernels import Kernel
from thermosat.support.options import Option, options_of, valid_name

DECLARED = "__thermosat__"  # The module attribute that collects a file's declarations.
METHOD = "__thermosat_method__"  # The attribute of a declared function that holds its `Method`.
PRESOLVE = Option("presolve", "off", ("off", "bounds", "lookahead"))


class Encoded(NamedTuple):
    """A formula, and for each cell the term that is true when the cell is filled."""

    formula: Formula[Any]
    filled: Mapping[Cell, Any]


class Method(NamedTuple):
    """An entry of the registry. All run as strategies: an encoding's only solves its formula."""

    name: str
    search: Callable[..., Iterable[Filling]]  # A context and options in, every solution out.
    encoder: Callable[..., Encoded] | None  # For a method that is one formula.
    backend: str  # The default one.
    formulas: Sequence[Kind]  # Those that it may make. Empty: whatever the default backend takes.
    options: Mapping[str, Option]
    needs: Collection[Ability] = ()
    is_portfolio: bool = False
    is_complete: bool = True  # Whether running out of solutions means that there are no others.
    kernels: Sequence[Kernel] = ()  # Those that it cannot run without.
    module: str = ""  # The one that declares it.

    @property
    def first_phase(self) -> str:
        return "encode" if self.encoder else "solve"

    @property
    def doc(self) -> str:
        from inspect import getdoc

        return getdoc(self.encoder or self.search) or ""


Encoder = TypeVar("Encoder", bound=Callable[..., Encoded])
Strategy = TypeVar("Strategy", bound=Callable[..., Iterable[Filling]])
Function = TypeVar("Function", bound=Callable[..., object])
SolverClass = TypeVar("SolverClass", bound=type[Solver[Any]])


def encoding(
    name: str, *, backend: str = "cadical195", formula: Kind | None = None
) -> Callable[[Encoder], Encoder]:
    """Declare a function from a puzzle to an `Encoded`. Its other parameters are its options.

    `formula` is the kind of formula that it makes; by default, what the backend takes.
    """
    kinds = [formula] if formula else []
    _check_names(name, kinds, abilities=())
    declared = _declarations_of_calling_module()

    def plain(context: Any, **options: Any) -> Iterable[Filling]:
        fillings: Iterable[Filling] = context.load(context.encode(name, **options)).fillings()
        return fillings

    def declare(function: Encoder) -> Encoder:
        encoder = _audited(name, function)
        method = Method(
            name,
            search=plain,
            encoder=encoder,
            backend=backend,
            formulas=kinds,
            options=_method_options(function),
        )
        declared.append(method)
        setattr(encoder, METHOD, method)
        return encoder

    return declare


def strategy(
    name: str,
    *,
    backend: str = "cadical195",
    formula: Kind | Sequence[Kind] = (),
    needs: Collection[Ability] = (),
    portfolio: bool = False,
    complete: bool = True,
    kernels: Sequence[Kernel] = (),
) -> Callable[[Strategy], Strategy]:
    """Declare a generator that takes a `Context`, and yields every solution once.

    `formula` is the kind that it loads, or those that it picks from, and `needs` the abilities
    that its backend must have. A `portfolio` picks among other methods, so the virtual best solver
    leaves it out. A strategy that is not `complete`, such as a local search, only looks for one
    solution: if it ends without one, it has given up. Its `kernels` are compiled before any run,
    and it is refused where they cannot be.
    """
    kinds = [formula] if isinstance(formula, str) else formula
    _check_names(name, kinds, needs)
    declared = _declarations_of_calling_module()

    def declare(function: Strategy) -> Strategy:
        search = _audited(name, function)
        method = Method(
            name,
            search=search,
            encoder=None,
            backend=backend,
            formulas=kinds,
            options=_method_options(function),
            needs=needs,
            is_portfolio=portfolio,
            is_complete=complete,
            kernels=kernels,
        )
        declared.append(method)
        setattr(search, METHOD, method)
        return search

    return declare


def backend(
    name: str,
    *,
    formulas: Sequence[Kind] = ("cnf",),
    abilities: Collection[Ability] = (),
    version: str = "",
) -> Callable[[SolverClass], SolverClass]:
    """Declare a `Solver` subclass. Its constructor takes a formula, and then its options."""
    _check_names(name, formulas, abilities)
    declared = _declarations_of_calling_module()
    if not formulas:
        raise InputError("a backend takes at least one kind of formula")

    def declare(solver: SolverClass) -> SolverClass:
        summary, _, _ = (solver.__doc__ or name).strip().partition("\n")
        entry = Backend(name, summary, solver, list(formulas), set(abilities), fingerprint=version)
        entry.options  # noqa: B018  # Refuses a bad signature now.
        declared.append(entry)
        return solver

    return declare


def _check_names(name: str, kinds: Collection[str], abilities: Collection[str]) -> None:
    valid_name(name)
    if unknown_kinds := set(kinds) - set(get_args(Kind)):
        raise unknown("formula kind", unknown_kinds.pop(), get_args(Kind))
    if unknown_abilities := set(abilities) - set(get_args(Ability)):
        raise unknown("ability", unknown_abilities.pop(), get_args(Ability))


def _declarations_of_calling_module() -> list[Method | Backend]:
    # Frame 0 is this function, 1 is `encoding`, `strategy` or `backend`, and 2 is their caller.
    declared: list[Method | Backend] = sys._getframe(2).f_globals.setdefault(DECLARED, [])
    return declared


def _method_options(function: Callable[..., object]) -> dict[str, Option]:
    options = options_of(function)
    if PRESOLVE.name in options:
        raise InputError(f"the option {PRESOLVE.name} is reserved: every method has it")
    return options


def _audited(name: str, function: Function) -> Function:
    """Return the function of a method, wrapped so that an audit hook sees its first call.

    The identity of a run can then leave out the bodies of the methods that it never calls.
    """
    if code := getattr(function, "__code__", None):
        sys.audit("thermosat.declare", name, code.co_filename, code.co_firstlineno)

    is_first_call = True

    @wraps(function)
    def audited(*arguments: Any, **options: Any) -> Any:
        nonlocal is_first_call
        if is_first_call:  # Later calls may be on the clock.
            is_first_call = False
            sys.audit("thermosat.call", name)
        return function(*arguments, **options)

    return cast(Function, audited)
