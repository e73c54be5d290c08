"""How a file declares encodings, strategies and backends."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import wraps
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_args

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
    """An entry of the registry. Every method runs as a strategy; an encoding's is the plain one."""

    name: str
    search: Callable[..., Iterable[Filling]]  # A context and options in, every solution out.
    encoder: Callable[..., Encoded] | None  # For a method that is one formula.
    backend: str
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

    def plain(context: Any, **options: Any) -> Iterable[Filling]:
        fillings: Iterable[Filling] = context.load(context.encode(name, **options)).fillings()
        return fillings

    return _decorator(
        _declarations(name, kinds, ()),
        name,
        role="encoder",
        search=plain,
        backend=backend,
        formulas=kinds,
    )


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
    return _decorator(
        _declarations(name, kinds, needs),
        name,
        role="search",
        encoder=None,
        backend=backend,
        formulas=kinds,
        needs=needs,
        is_portfolio=portfolio,
        is_complete=complete,
        kernels=kernels,
    )


def backend(
    name: str,
    *,
    formulas: Sequence[Kind] = ("cnf",),
    abilities: Collection[Ability] = (),
    version: str = "",
) -> Callable[[SolverClass], SolverClass]:
    """Declare a `Solver` subclass. Its constructor takes a formula, and then its options."""
    declared = _declarations(name, formulas, abilities)
    if not formulas:
        raise InputError("a backend takes at least one kind of formula")

    def declare(solver: SolverClass) -> SolverClass:
        summary = (solver.__doc__ or name).strip().partition("\n")[0]
        entry = Backend(name, summary, solver, list(formulas), set(abilities), fingerprint=version)
        entry.options  # noqa: B018  # Refuses a bad signature now.
        declared.append(entry)
        return solver

    return declare


def _decorator(
    declared: list[Method | Backend], name: str, role: Literal["encoder", "search"], **fields: Any
) -> Callable[[Function], Function]:
    """Return a decorator that declares a `Method` with these fields, and its function as `role`."""

    def declare(function: Function) -> Function:
        options = options_of(function)
        if PRESOLVE.name in options:
            raise InputError(f"the option {PRESOLVE.name} is reserved: every method has it")
        audited = _audited(name, function)
        fields[role] = audited
        declared.append(Method(name, options=options, **fields))
        setattr(audited, METHOD, declared[-1])
        return audited

    return declare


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


def _declarations(
    name: str, kinds: Collection[str], abilities: Collection[str]
) -> list[Method | Backend]:
    """The list of the module that uses the decorator."""
    valid_name(name)
    for what, names, choices in ("formula kind", kinds, Kind), ("ability", abilities, Ability):
        for stranger in set(names) - set(get_args(choices)):
            raise unknown(what, stranger, get_args(choices))
    declared: list[Method | Backend] = sys._getframe(2).f_globals.setdefault(DECLARED, [])
    return declared
