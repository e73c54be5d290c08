"""The backends for z3 and cvc5 through pysmt."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from importlib import import_module
from threading import RLock
from typing import Any

from thermosat.backends.base import Backend, Solver
from thermosat.backends.z3_solver import no_answer, z3_counters
from thermosat.formula.smt import Smt, Term, differs
from thermosat.support.errors import SolverError

# SMT-LIB's operators, and the methods of pysmt's formula manager that build them.
_OPERATORS = {
    "not": "Not",
    "and": "And",
    "or": "Or",
    "=>": "Implies",
    "xor": "Xor",
    "ite": "Ite",
    "=": "EqualsOrIff",
    "distinct": "AllDifferent",
    "<": "LT",
    "<=": "LE",
    ">": "GT",
    ">=": "GE",
    "+": "Plus",
    "-": "Minus",
    "*": "Times",
    "concat": "BVConcat",
    "bvnot": "BVNot",
    "bvand": "BVAnd",
    "bvor": "BVOr",
    "bvxor": "BVXor",
    "bvadd": "BVAdd",
    "bvsub": "BVSub",
    "bvmul": "BVMul",
    "bvshl": "BVLShl",
    "bvlshr": "BVLShr",
    "bvult": "BVULT",
    "bvule": "BVULE",
    "bvugt": "BVUGT",
    "bvuge": "BVUGE",
}
_BINARY_IN_PYSMT = {"-", "bvand", "bvor", "bvxor", "bvadd", "bvmul"}


_globals = RLock()  # pysmt has one current environment, and z3 one main context, for all threads.


class _PysmtSolver(Solver[Term]):
    """A pysmt solver with a formula loaded, in an environment of its own."""

    def __init__(self, smt: Smt, module: str, wrapper: str) -> None:
        from pysmt import environment, logics, typing

        with _globals:
            self._environment = environment.Environment()  # The global one never frees a formula.
        self._manager = self._environment.formula_manager
        with self._current():
            sorts = {"Bool": typing.BOOL, "Int": typing.INT}
            self._symbols = {
                name: self._manager.Symbol(name, typing.BVType(width) if width else sorts[sort])
                for name, sort, width in smt.declarations
            }
            logic = logics.get_logic_by_name("QF_AUFBVLIRA" if smt.logic == "ALL" else smt.logic)
            self._solver = getattr(import_module(module), wrapper)(self._environment, logic)
            if smt.logic != "QF_BV":
                self._solver.push()  # Or z3 turns bounded integers into a SAT problem.
            self._solver.add_assertion(self._manager.And(map(self._build, smt.assertions)))

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Make our environment the global one inside the block, since much of pysmt reads that."""
        with _globals, self._environment:
            yield

    def _build(self, term: Term) -> Any:
        manager = self._manager
        if isinstance(term, str):
            return manager.BV(term) if term.startswith("#b") else self._symbols[term]
        if not isinstance(term, tuple):
            return manager.Bool(term) if isinstance(term, bool) else manager.Int(term)
        arguments = [self._build(argument) for argument in term[1:]]
        match term[0]:
            case ("_", "extract", high, low):
                return manager.BVExtract(arguments[0], low, high)
            case ("_", "zero_extend", more):
                return manager.BVZExt(arguments[0], more)
            case "-" if len(arguments) == 1:
                return manager.Minus(manager.Int(0), arguments[0])
            case str(operator) if operator in _OPERATORS:
                build = getattr(manager, _OPERATORS[operator])
                binary = operator in _BINARY_IN_PYSMT
                return reduce(build, arguments) if binary else build(*arguments)
        raise SolverError(f"the pysmt backends do not take the operator {term[0]}")

    def solve(self) -> bool:
        with self._current():
            return bool(self._solver.solve())

    def values(self, terms: Sequence[Term]) -> list[bool]:
        with self._current():
            model = self._solver.get_model()
            return [model.get_py_value(self._build(term)) for term in terms]

    def forbid(self, terms: Sequence[Term], values: Sequence[bool]) -> None:
        with self._current():
            self._solver.add_assertion(self._build(differs(terms, values)))

    def close(self) -> None:
        with self._current():
            self._solver.exit()


class _PysmtZ3(_PysmtSolver):
    """z3 through pysmt, in a z3 context of its own.

    A pysmt converter frees its z3 terms when it is collected, in whichever thread that happens. So
    no converter may become garbage while its context is still in use.
    """

    def __init__(self, smt: Smt) -> None:
        import z3

        self._context = z3.Context()
        super().__init__(smt, "pysmt.solvers.z3", "Z3Solver")
        self._converter = self._solver.converter
        # Without a `push`, z3 answers the first call with a one-shot engine, and forgets that
        # engine's statistics when a later call starts its incremental one.
        self._is_one_shot, self._was_added_to = smt.logic == "QF_BV", False
        self._has_solved = False
        self._forgotten: dict[str, int] = {}

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Also make our context z3's global one, so earlier formulas cannot change the search."""
        from z3 import z3

        with super()._current():
            shared, z3._main_ctx = z3._main_ctx, self._context
            try:
                yield
            finally:
                z3._main_ctx = shared

    def solve(self) -> bool:
        from pysmt.exceptions import SolverReturnedUnknownResultError

        if self._is_one_shot and self._was_added_to:
            self._forgotten, self._is_one_shot = self.counters(), False
        self._has_solved = True
        try:
            return super().solve()
        except SolverReturnedUnknownResultError:
            raise no_answer(self._solver.z3) from None

    def forbid(self, terms: Sequence[Term], values: Sequence[bool]) -> None:
        self._was_added_to = self._has_solved  # Adding before the first call changes no engine.
        super().forbid(terms, values)

    def values(self, terms: Sequence[Term]) -> list[bool]:
        import z3

        with self._current():
            model = self._solver.z3.model()  # pysmt's own model would make another converter.
            converted = map(self._converter.convert, map(self._build, terms))
            return [z3.is_true(model.eval(term, model_completion=True)) for term in converted]

    def counters(self) -> dict[str, int]:
        with self._current():
            counters = z3_counters(self._solver.z3)
        return {name: count + self._forgotten.get(name, 0) for name, count in counters.items()}


def _cvc5(smt: Smt) -> _PysmtSolver:
    return _PysmtSolver(smt, "pysmt.solvers.cvcfive", "CVC5Solver")


BACKENDS = [
    Backend(
        "pysmt-z3",
        "z3, through pysmt",
        _PysmtZ3,
        formulas=["smt"],
        abilities={"incremental", "counters"},
        modules=["z3", "pysmt.environment", "pysmt.solvers.z3"],
        distributions=["pysmt", "z3-solver"],
    ),
    Backend(
        "pysmt-cvc5",
        "cvc5, through pysmt",
        _cvc5,
        formulas=["smt"],
        abilities={"incremental"},
        modules=["cvc5", "pysmt.environment", "pysmt.solvers.cvcfive"],
        distributions=["pysmt", "cvc5"],
        extra="cvc5",
    ),
]
