"""The backends for PySAT's SAT solvers, made from one table of what each can do."""

import signal
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from math import inf
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from thermosat.backends.base import Ability, Backend, Solver
from thermosat.backends.cadical_propagators import ExternalPropagator
from thermosat.formula.base import Kind
from thermosat.formula.cnf import Clauses, Cnf, blocking_clause, truth_values
from thermosat.formula.lazy import LazyCnf
from thermosat.support.errors import SolverError
from thermosat.support.options import Option, Value

_FULL: set[Ability] = {"incremental", "assumptions", "budgets", "counters", "proofs", "hints"}
_NO_PROOFS = _FULL - {"proofs"}
# Native cardinality constraints. A propagator that is written in Python does not count.
_CARDINALITY: tuple[Kind, ...] = ("cnf+cardinality",)
_PROPAGATORS: tuple[Kind, ...] = ("cnf+propagator",)  # Through IPASIR-UP.


class Capabilities(NamedTuple):
    """A row of the table: one solver, and the features of PySAT that work with it."""

    title: str
    wrapper: str  # The class in pysat.solvers.
    abilities: set[Ability]
    more_kinds: tuple[Kind, ...] = ()  # The kinds of formula that it takes beside plain CNF.
    dead_counters: tuple[str, ...] = ()  # These always read 0.
    module: str = ""  # What it needs beside PySAT.


_TABLE = {
    "minicard": Capabilities("MiniCard 1.2", "Minicard", _NO_PROOFS, _CARDINALITY),
    "gluecard3": Capabilities("Gluecard 3", "Gluecard3", _FULL, _CARDINALITY),
    "gluecard4": Capabilities("Gluecard 4.1", "Gluecard4", _FULL, _CARDINALITY),
    "cadical103": Capabilities("CaDiCaL 1.0.3", "Cadical103", _FULL - {"hints"}),
    "cadical153": Capabilities("CaDiCaL 1.5.3", "Cadical153", _FULL),
    "cadical195": Capabilities("CaDiCaL 1.9.5", "Cadical195", _FULL, _PROPAGATORS),
    "cadical300": Capabilities("CaDiCaL 3.0.0", "Cadical300", _FULL, _PROPAGATORS),
    # Kissat ignores assumptions, and aborts the process if it is asked to solve twice.
    "kissat404": Capabilities("Kissat 4.0.4", "Kissat404", set()),
    "ergo": Capabilities("Ergo", "Ergo", _FULL),
    "glucose3": Capabilities("Glucose 3", "Glucose3", _FULL),
    "glucose4": Capabilities("Glucose 4.1", "Glucose4", _FULL),
    "glucose42": Capabilities("Glucose 4.2.1", "Glucose42", _FULL),
    "lingeling": Capabilities("Lingeling", "Lingeling", _FULL - {"budgets"}),
    "maplechrono": Capabilities("MapleLCMDistChronoBT", "MapleChrono", _FULL),
    "maplecm": Capabilities("MapleCM", "MapleCM", _FULL, dead_counters=("propagations",)),
    # MapleSAT writes proofs, but invalid ones.
    "maplesat": Capabilities("MapleSAT", "Maplesat", _NO_PROOFS, dead_counters=("propagations",)),
    "mergesat3": Capabilities("MergeSat 3", "Mergesat3", _NO_PROOFS),
    "minisat22": Capabilities("MiniSat 2.2", "Minisat22", _NO_PROOFS),
    "minisat-gh": Capabilities("MiniSat, GitHub version", "MinisatGH", _NO_PROOFS),
    "minisatep": Capabilities("MiniSat with external propagators", "MinisatEP", _NO_PROOFS),
    "cryptominisat": Capabilities(
        "CryptoMiniSat", "CryptoMinisat", {"incremental"}, module="pycryptosat"
    ),
}


_GLUCOSE_OPTIONS = [  # The seed matters only where one of the others adds randomness.
    Option("rnd-seed", default=None, type=int, bounds=(1, 2**31 - 2)),
    Option("rnd-freq", default=None, type=float, bounds=(0, 1)),
    *[
        Option(f"rnd-{name}", default=None, choices=(False, True))
        for name in ("pol", "init-act", "first-descent")
    ],
]


class PysatSolver(Solver[int]):
    """One of PySAT's solvers with a CNF formula loaded."""

    def __init__(
        self, row: Capabilities, cnf: Clauses, proof: bool, options: Mapping[str, Value]
    ) -> None:
        from pysat import solvers

        self._row = row
        wrapper = getattr(solvers, row.wrapper)
        self._native: Any = wrapper(with_proof=True) if proof else wrapper()
        for name, value in options.items():  # Glucose takes only one a call.
            self._native.configure({name: value})
        if options.get("factor"):  # CaDiCaL then adds variables, so ours are declared first.
            from pysat.formula import IDPool

            cnf.recount()
            self._native.attach_vpool(IDPool(start_from=cnf.variable_count + 1))
        add_clause = self._native.add_clause
        for clause in cnf.clauses:
            add_clause(clause)
        if isinstance(cnf, Cnf):
            for literals, bound in cnf.at_mosts:
                self._native.add_atmost(literals, bound)
        if not cnf.clauses:
            add_clause([1, -1])  # MapleSAT crashes on a formula with no variables.
        if cnf.hints and "hints" in row.abilities:
            self._native.set_phases(cnf.phases())

    def solve(self) -> bool:
        answer = self._call(self._native.solve)
        if answer is None:
            raise SolverError(f"{self._row.title} stopped without an answer")
        return answer

    def solve_within(self, conflicts: int, assumptions: Sequence[int] = ()) -> bool | None:
        if "budgets" not in self._row.abilities:  # Then only the assumptions can be wanted.
            return self._call(self._native.solve, assumptions)
        self._native.conf_budget(conflicts)
        return self._call(self._native.solve_limited, assumptions)

    def _call(
        self, method: Callable[..., bool | None], assumptions: Sequence[int] = ()
    ) -> bool | None:
        self._assumptions = assumptions  # Those of the last search.
        try:
            return method(assumptions)
        except Exception as error:
            if "keyboard interrupt" not in str(error).lower():
                raise
        # PySAT jumps out of its own handler for Ctrl-C, which leaves that handler installed, the
        # signal blocked, and the solver in a state that can crash whatever frees it.
        signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        self._native.delete = lambda: None
        raise KeyboardInterrupt

    def values(self, terms: Sequence[int]) -> list[bool]:
        return truth_values(terms, self._native.get_model())

    def forbid(self, terms: Sequence[int], values: Sequence[bool]) -> None:
        self._native.add_clause(blocking_clause(terms, values))

    def core(self) -> list[int]:
        return self._native.get_core() or []

    def counters(self) -> dict[str, int]:
        if "counters" not in self._row.abilities:
            return {}
        counters: dict[str, int] = self._native.accum_stats()
        for name in self._row.dead_counters:
            del counters[name]
        return counters

    def proof(self) -> bytes:
        return "\n".join(self._native.get_proof()).encode()

    def close(self) -> None:
        self._native.delete()


class _LazyCadical(PysatSolver):
    """CaDiCaL with the propagators of a formula connected.

    Its `proof` holds the learned clauses. They are no proof alone, since reasons are not logged.
    """

    def __init__(
        self, row: Capabilities, cnf: LazyCnf, proof: bool, options: Mapping[str, Value]
    ) -> None:
        super().__init__(row, cnf, proof, options)
        self._external = ExternalPropagator(cnf)
        cnf.recount()
        self._last_variable = cnf.variable_count
        self._native.connect_propagator(self._external)
        for variable in cnf.watched_variables:
            self._native.observe(variable)

    def _call(
        self, method: Callable[..., bool | None], assumptions: Sequence[int] = ()
    ) -> bool | None:
        return self._external.search(partial(super()._call, method, assumptions))

    def solve_within(self, conflicts: int, assumptions: Sequence[int] = ()) -> bool | None:
        """Split what is left of the budget between the two kinds of conflict, until it is spent.

        CaDiCaL's own count cannot be read while it searches, so the two cannot share one limit.
        """
        limit = self.counters()["conflicts"] + conflicts
        while (left := limit - self.counters()["conflicts"]) > 0:
            if (answer := self._solve_slice((left + 1) // 2, assumptions)) is not None:
                return answer
        return None

    def _solve_slice(self, conflicts: int, assumptions: Sequence[int]) -> bool | None:
        """Search under an activation literal, which a unit clause denies to stop the search."""
        external = self._external
        if external.activation is None:
            self._last_variable += 1
            external.activation = self._last_variable
            self._native.observe(external.activation)
        activation = external.activation  # The propagator forgets it once it has denied it.
        external.conflict_limit = external.conflicts + conflicts
        answer = super().solve_within(conflicts, [activation, *assumptions])
        external.conflict_limit = inf
        return None if answer is False and activation in self.core() else answer

    def counters(self) -> dict[str, Any]:
        counters = super().counters()
        counters["conflicts"] += self._external.conflicts
        return counters | self._external.counters()


class _FactoringCadical(PysatSolver):
    """CaDiCaL 3 with bounded variable addition, which its option `factor` turns on.

    PySAT's `get_model` reads the added variables too, and CaDiCaL aborts at that. So the values
    are read through IPASIR-UP instead, in a second call that starts from the model's phases.
    """

    def values(self, terms: Sequence[int]) -> list[bool]:
        assumptions = self._assumptions
        model: list[int] = []

        def record(literals: Sequence[int]) -> bool:
            model[:] = literals
            return True

        # An eliminated variable cannot be observed. Assuming both its signs brings it back.
        self._call(self._native.solve, [sign * term for term in terms for sign in (1, -1)])
        self._native.connect_propagator(SimpleNamespace(**_IDLE_CALLBACKS, check_model=record))
        for term in terms:
            self._native.observe(abs(term))
        self._call(self._native.solve, assumptions)
        self._native.disconnect_propagator()
        return truth_values(terms, model)


_IDLE_CALLBACKS = {  # Those of a propagator that infers nothing and decides nothing.
    **dict.fromkeys(["on_assignment", "on_new_level", "on_backtrack"], lambda *_: None),
    **dict.fromkeys(["propagate", "add_clause"], lambda *_: []),
    "decide": lambda: 0,
}


@cache
def _options(name: str) -> dict[str, Option]:
    """Return a solver's options. None has a default, so what is not set is left to the solver."""
    options = _GLUCOSE_OPTIONS if name == "glucose42" else []
    if name.startswith("cadical"):
        import tomllib

        table = tomllib.loads(Path(__file__).with_name("cadical_options.toml").read_text())
        for ends, names in table.get(name, {}).items():
            low, high = map(int, ends.split())
            # A range of at most five values is listed, so that `*` can sweep it.
            choices = tuple(range(low, high + 1)) if high - low < 5 else ()
            options += [
                Option(each, default=None, choices=choices, type=int, bounds=(low, high))
                for each in names.split()
            ]
    return {option.name: option for option in sorted(options, key=lambda option: option.name)}


def _backend(name: str, row: Capabilities) -> Backend:
    def load(cnf: Clauses, /, proof: bool = False, **options: Value) -> Solver[int]:
        if not isinstance(cnf, LazyCnf):
            solver_class = _FactoringCadical if options.get("factor") else PysatSolver
            return solver_class(row, cnf, proof, options)
        if options.get("factor"):
            raise SolverError("CaDiCaL's option factor cannot be used with propagators")
        return _LazyCadical(row, cnf, proof, options)

    more = [row.module] if row.module else []
    return Backend(
        name,
        f"{row.title}, through PySAT",
        load,
        formulas=["cnf", *row.more_kinds],
        abilities=row.abilities,
        modules=["pysat.solvers", *more],
        distributions=["python-sat", *more],
        extra=name if more else "",
        listed_options=partial(_options, name),
    )


BACKENDS = [_backend(name, row) for name, row in _TABLE.items()]
