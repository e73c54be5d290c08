"""The backend for z3. It is given SMT-LIB text, which is ten times faster than its Python API."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from thermosat.backends.base import Backend, Solver
from thermosat.formula.smt import Smt, Term, differs
from thermosat.support.errors import NoAnswerError, SolverError

# z3 reports one quantity under a different name for each engine.
_COUNTERS = {
    "conflicts": ("conflicts", "sat conflicts"),
    "decisions": ("decisions", "sat decisions"),
    "propagations": ("propagations", "sat propagations 2ary", "sat propagations nary"),
    "arith-pivots": ("arith-pivots", "arith pivots"),
}


# For each choice of `phase` or `restarts`, the parameter and its value in each engine.
_SETTINGS = {
    "false": {"smt": ("phase_selection", 0), "sat": ("phase", "always_false")},
    "true": {"smt": ("phase_selection", 1), "sat": ("phase", "always_true")},
    "caching": {"smt": ("phase_selection", 3), "sat": ("phase", "caching")},
    "random": {"smt": ("phase_selection", 5), "sat": ("phase", "random")},
    "geometric": {"smt": ("restart_strategy", 0), "sat": ("restart", "geometric")},
    "luby": {"smt": ("restart_strategy", 2), "sat": ("restart", "luby")},
}
_NO_LIMITS = {"timeout": str(2**32 - 1), "rlimit": "0"}  # z3's defaults.


class Z3Solver(Solver[Term]):
    """z3 with a formula loaded.

    The engine `smt` is the DPLL(T) core. It is the only one that does arithmetic, since z3's usual
    entry points turn bounded integers into a SAT problem. The engine `sat` is the finite-domain
    one, and `by-logic` chooses it for bit-vectors only. `arithmetic` sets z3's `arith.solver`.
    """

    def __init__(
        self,
        smt: Smt,
        engine: Literal["by-logic", "smt", "sat"] = "by-logic",
        arithmetic: Literal[2, 6] = 2,
        seed: Annotated[int, 0, 2**32 - 1] = 0,
        phase: Literal["false", "true", "caching", "random"] | None = None,
        restarts: Literal["geometric", "luby"] | None = None,
    ) -> None:
        import z3

        if engine == "by-logic":
            engine = "sat" if smt.logic == "QF_BV" else "smt"
        self._smt = smt
        self._asked: Sequence[Term] | None = None  # `values` often gets the same terms again.
        self._parsed: Any = None
        self._context = z3.Context()  # In a shared one, earlier formulas change the search.
        if engine == "smt":
            self._solver = z3.SimpleSolver(ctx=self._context)
            self._solver.set("arith.solver", arithmetic)
        else:
            self._solver = z3.SolverFor("QF_FD", ctx=self._context)
        if seed:
            self._solver.set(random_seed=seed)
        for choice in filter(None, [phase, restarts]):
            self._solver.set(*_SETTINGS[choice][engine])
        # One Python object is much cheaper than one for each assertion. `and` may not be empty.
        self._solver.add(self._parse([("and", True, *smt.assertions)]))

    def _parse(self, terms: Sequence[Term]) -> Any:
        import z3

        return z3.parse_smt2_string(self._smt.commands(terms), ctx=self._context)

    def solve(self) -> bool:
        answer = str(self._solver.check())
        if answer == "unknown":
            raise no_answer(self._solver)
        return answer == "sat"

    def values(self, terms: Sequence[Term]) -> list[bool]:
        import z3

        if terms is not self._asked:
            self._asked, self._parsed = terms, self._parse(terms)
        # The C interface avoids building a Python object for each term.
        context, model, parsed = self._context.ref(), self._solver.model(), self._parsed.vector
        value = (z3.Ast * 1)()  # A C array of one term, which z3 fills in.
        values = []
        for index in range(len(terms)):
            term = z3.Z3_ast_vector_get(context, parsed, index)
            # `True` is model completion: a variable that the model omits gets a value too.
            if not z3.Z3_model_eval(context, model.model, term, True, value):
                raise SolverError("z3 could not evaluate its model")
            values.append(z3.Z3_get_bool_value(context, value[0]) == z3.Z3_L_TRUE)
        return values

    def forbid(self, terms: Sequence[Term], values: Sequence[bool]) -> None:
        self._solver.add(self._parse([differs(terms, values)]))

    def counters(self) -> dict[str, int]:
        return z3_counters(self._solver)


def z3_counters(solver: Any) -> dict[str, int]:
    """Return a z3 solver's statistics under the usual names, summed over its engines."""
    statistics = dict(iter(solver.statistics()))
    return {name: sum(statistics.get(key, 0) for key in keys) for name, keys in _COUNTERS.items()}


def no_answer(solver: Any) -> BaseException:
    """Return the exception that matches the reason why z3 answered `unknown`."""
    import z3

    reason = solver.reason_unknown()
    if "memory" in reason:
        return MemoryError(reason)
    limited = any(z3.get_param(name) != value for name, value in _NO_LIMITS.items())
    if "keyboard" in reason or ("cancel" in reason and not limited):  # Ctrl-C or a limit.
        return KeyboardInterrupt()
    return NoAnswerError(f"z3 gave up: {reason}")


BACKENDS = [
    Backend(
        "z3",
        "z3, directly",
        Z3Solver,
        formulas=["smt", "smt+pb"],
        abilities={"incremental", "counters"},
        modules=["z3"],
        distributions=["z3-solver"],
    )
]
