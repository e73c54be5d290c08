"""The backend for clingo, on one thread unless `cores` asks for more. Grounding counts as loading.

`ClingoSolver` takes an answer set program. `LazyClingo` takes a lazy encoding, which becomes a
program with a choice atom for each variable and an integrity constraint for each clause. Its
propagators run through clingo's propagator interface (Gebser et al., "Theory Solving Made Easy with
Clingo 5", ICLP 2016).

An exception in one of clingo's callbacks ends the process. So a handler of signals, such as that
for Ctrl-C, must never run inside one. Either the search has its own thread while Python waits, or
`_DeferredSignals` holds the signal back.
"""

import signal
import threading
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from thermosat.backends.base import Ability, Backend, Solver
from thermosat.backends.callbacks import Callbacks, guarded
from thermosat.formula.asp import Asp
from thermosat.formula.base import Hint
from thermosat.formula.cnf import truth_values
from thermosat.formula.lazy import LazyCnf
from thermosat.support.errors import SolverError
from thermosat.support.options import Seed, Value, options_of

if TYPE_CHECKING:
    from clingo import PropagateControl, PropagateInit, SolveHandle, Symbol

Preset = Literal["auto", "frumpy", "jumpy", "tweety", "handy", "crafty", "trendy"]

# Values of clingo's `--restarts`, with a gap for the interval.
_RESTARTS = {"luby": "L,{}", "geometric": "x,{},1.5", "dynamic": "D,{},0.7", "none": "no"}

# Parallel search (Gebser, Kaufmann and Schaub, "Multi-threaded ASP solving with clasp", TPLP 2012).
# The threads pass on every nogood whose LBD is at most `_SHARED_LBD`, and each keeps the last
# `_KEPT_NOGOODS` that it received. Both were chosen by trial on unsolvable puzzles.
_SHARED_LBD = 30
_KEPT_NOGOODS = 2000
_SIGNAL_CHECK_SECONDS = 0.05  # How long Ctrl-C may go unnoticed during a search.


class ClingoSolver(Solver[Any]):
    """clingo with a ground program loaded.

    `interval` is the unit of `restarts`, in conflicts, and `scoring` is clingo's `--score-res`.
    With several `cores`, the threads `split` the search space or `compete` on all of it, as
    `parallel` says. A conflict budget then applies to each thread.
    """

    def __init__(
        self,
        program: Asp,
        configuration: Preset = "auto",
        seed: Seed | None = None,
        heuristic: Literal["vsids", "berkmin", "vmtf", "domain"] | None = None,
        sign: Literal["asp", "pos", "neg", "rnd"] | None = None,
        random: Annotated[float, 0, 1] | None = None,
        restarts: Literal["luby", "geometric", "dynamic", "none"] | None = None,
        interval: Annotated[int, 1, 10**6] | None = None,
        scoring: Literal["min", "set", "multiset"] | None = None,
        cores: Annotated[int, 1, 64] | None = None,
        parallel: Literal["split", "compete"] | None = None,
    ) -> None:
        import clingo

        if program.hints and heuristic not in (None, "domain"):
            raise SolverError(f"clingo follows hints only with heuristic=domain, not {heuristic}")
        schedule = _RESTARTS[restarts or "luby"].format(interval or 100)
        flags = {
            "configuration": configuration,
            "seed": seed,
            "heuristic": "domain" if program.hints else heuristic,
            "sign-def": sign,
            "rand-freq": random,
            "restarts": schedule if restarts or interval else None,
            "score-res": scoring,
            "stats": 1,  # So that the counters add up over calls.
        }
        self._cores, self._parallel = cores or 1, parallel or "split"
        if self._cores > 1:
            if configuration == "auto" and parallel != "compete":
                flags["configuration"] = "tweety"  # What `auto` means on one thread.
            flags["parallel-mode"] = f"{self._cores},{self._parallel}"
            flags["distribute"] = f"conflict,global,{_SHARED_LBD}"
            flags["integrate"] = f"all,{_KEPT_NOGOODS}"
        messages: list[str] = []
        self._control = clingo.Control(
            [f"--{name}={value}" for name, value in flags.items() if value is not None],
            logger=lambda _, text: messages.append(text),
        )
        self._shown: Sequence[Symbol] = ()
        self._core: list[Any] = []
        self._literals: dict[Any, int] = {}  # clingo's literal for each term that was looked up.
        self._solved = False
        self._running: SolveHandle | None = None  # Between `start` and `stop`.
        try:
            self._control.add("base", [], program.program())
            self._control.ground([("base", [])])
        except RuntimeError as error:
            raise SolverError(f"clingo: {' '.join(messages) or error}") from None
        if program.hints:
            modifiers = {"sign": clingo.HeuristicType.Sign, "factor": clingo.HeuristicType.Factor}
            literals = self._literals_for(list(program.hints))
            with self._control.backend() as backend:
                for atom, modifier, bias in program.heuristics():
                    backend.add_heuristic(
                        literals[atom], modifiers[modifier], bias, priority=1, condition=[]
                    )

    @staticmethod
    def _text(term: Any) -> str:
        """Return a term as clingo writes it, which is an atom with or without `not`."""
        return str(term)

    def _literals_for(self, terms: Sequence[Any]) -> dict[Any, int]:
        import clingo

        if new := [term for term in terms if term not in self._literals]:
            with self._control.backend() as backend:
                for term, text in zip(new, map(self._text, new)):
                    atom = backend.add_atom(clingo.parse_term(text.removeprefix("not ")))
                    self._literals[term] = -atom if text.startswith("not ") else atom
        return self._literals

    def solve(self) -> bool:
        answer = self._search(conflicts="umax", assumptions=())  # clingo's word for no limit.
        if answer is None:
            raise SolverError("clingo stopped without an answer")
        return answer

    def solve_within(self, conflicts: int, assumptions: Sequence[Any] = ()) -> bool | None:
        return self._search(str(conflicts), assumptions)

    def _search(self, conflicts: str, assumptions: Sequence[Any]) -> bool | None:
        literals = self._literals_for(assumptions)
        assumed = {literals[term]: term for term in assumptions}
        self._limit(conflicts, self._cores)
        waits = bool(_python_handlers())  # If so, they run here while another thread searches.
        with self._control.solve(list(assumed), yield_=True, async_=waits) as search:
            self._solved = True
            while waits and not search.wait(_SIGNAL_CHECK_SECONDS):
                pass
            if (answer := self._outcome(search)) is False:
                self._core = [assumed[literal] for literal in search.core()] if assumed else []
            return answer

    def _outcome(self, search: "SolveHandle") -> bool | None:
        """Return the answer of a search that has ended, and keep its model."""
        if (model := search.model()) is not None:
            self._shown = model.symbols(shown=True)
            return True
        return False if search.get().unsatisfiable else None

    def _limit(self, conflicts: str, threads: int, models: str = "1") -> None:
        """Set the limits of the next search. `umax` conflicts and `0` models mean no limit."""
        settings: Any = self._control.configuration.solve
        settings.solve_limit, settings.models = conflicts, models
        if self._cores > 1:
            settings.parallel_mode = f"{threads},{self._parallel}"

    def start(self, conflicts: int | None) -> None:
        self._limit(str(conflicts or "umax"), threads=self._cores - 1)
        deferred = _DeferredSignals()
        with closing(deferred), deferred:  # Ctrl-C must not lose the handle.
            self._running = self._control.solve(yield_=True, async_=True)
            self._solved = True

    def wait(self, seconds: float) -> bool:
        return self._running is None or self._running.wait(seconds)

    def stop(self) -> bool | None:
        if self._running is None:
            return None
        deferred = _DeferredSignals()
        with closing(deferred), deferred, self._running as search:
            self._running = None
            if not search.wait(0):
                search.cancel()
                return None
            return self._outcome(search)

    def models(self, terms: Sequence[Any]) -> Generator[Iterable[Any], None, None]:
        """Enumerate by backtracking, so that no clause is added for each model.

        This takes one thread, because parallel enumeration has lost models (potassco/clasp#80).
        """
        import clingo

        # `_rep` and `_p_symbols` are the numbers that stand for symbols inside clingo. Making a
        # Python object for each symbol of each model would take most of the time.
        named = {clingo.parse_term(self._text(term))._rep: term for term in terms}
        deferred = _DeferredSignals()
        self._limit("umax", threads=1, models="0")
        search = self._control.solve(yield_=True)
        try:
            while True:
                with deferred:
                    search.resume()
                    model = search.model()
                if model is None:
                    break
                shown: Any = model.symbols(shown=True)
                yield filter(None, map(named.get, shown._p_symbols[0 : len(shown)]))
            if not search.get().exhausted:
                raise SolverError("clingo stopped without an answer")
        finally:
            with closing(deferred), deferred, search:
                pass  # Leaving the block ends the search, and then restores the handlers.

    def core(self) -> list[Any]:
        return self._core

    def values(self, terms: Sequence[Any]) -> list[bool]:
        true = set(map(str, self._shown))
        return [term in true for term in terms]

    def forbid(self, terms: Sequence[Any], values: Sequence[bool]) -> None:
        literals = self._literals_for(terms)
        with self._control.backend() as backend:
            body = [literals[t] if value else -literals[t] for t, value in zip(terms, values)]
            backend.add_rule(head=[], body=body)

    def counters(self) -> dict[str, int]:
        if not self._solved:
            return {"conflicts": 0, "decisions": 0}
        search = self._control.statistics["accu"]["solving"]["solvers"]
        return {"conflicts": int(search["conflicts"]), "decisions": int(search["choices"])}

    def close(self) -> None:
        self.stop()
        del self._control


class LazyClingo(ClingoSolver):
    """clingo with the propagators of a formula registered. A term is a literal of that formula."""

    def __init__(self, formula: LazyCnf, /, **options: Any) -> None:
        if options.get("cores", 1) > 1:  # The propagators are Python, so they would take turns.
            raise SolverError("clingo runs propagators on one core only")
        super().__init__(_program(formula), **options)
        self._theory = _TheoryPropagator(formula)
        self._control.register_propagator(cast(Any, self._theory))

    @staticmethod
    def _text(term: Any) -> str:
        return term if isinstance(term, str) else _atom(term)  # A hint is already an atom.

    def _outcome(self, search: "SolveHandle") -> bool | None:
        answer = super()._outcome(search)
        self._theory.raise_error()
        return answer

    def models(self, terms: Sequence[int]) -> Generator[Iterable[int], None, None]:
        with closing(super().models(list(map(abs, terms)))) as models:
            for true in models:
                yield compress(terms, truth_values(terms, true))
        self._theory.raise_error()

    def values(self, terms: Sequence[int]) -> list[bool]:
        values = super().values([_atom(abs(term)) for term in terms])
        return [value == (term > 0) for term, value in zip(terms, values)]

    def counters(self) -> dict[str, Any]:
        return super().counters() | self._theory.counters()


def _program(formula: LazyCnf) -> Asp:
    formula.recount()
    program = Asp()
    program.add(f"{{ x(1..{formula.variable_count}) }}.")
    for clause in formula.clauses:
        program.add(f":- {', '.join([_atom(-literal) for literal in clause])}.")
    for literal, (value, priority) in formula.hints.items():
        # A hint on a negative literal is the opposite hint on its atom.
        preferred = None if value is None else value == (literal > 0)
        program.hints[_atom(abs(literal))] = Hint(preferred, priority)
    return program


def _atom(literal: int) -> str:
    return f"x({literal})" if literal > 0 else f"not x({-literal})"


class _TheoryPropagator(Callbacks):
    """The object that clingo calls. clingo fixes the names of its callbacks."""

    def __init__(self, formula: LazyCnf) -> None:
        super().__init__(formula)
        self._formula = formula
        self._to_clingo: dict[int, int] = {}
        self._from_clingo: dict[int, list[int]] = {}  # clingo merges equivalent literals.

    @guarded
    def init(self, init: "PropagateInit") -> None:
        """Set up the watches. clingo calls this before every search, and keeps them between."""
        import clingo

        init.check_mode = clingo.PropagatorCheckMode.Both
        if self._to_clingo:
            return
        for variable in self._formula.watched_variables:
            atom = init.symbolic_atoms[clingo.Function("x", [clingo.Number(variable)])]
            assert atom is not None
            for sign in 1, -1:
                theirs = self._to_clingo[sign * variable] = sign * init.solver_literal(atom.literal)
                self._from_clingo.setdefault(theirs, []).append(sign * variable)
        for theirs in self._from_clingo:
            init.add_watch(theirs)
        self._assign(filter(init.assignment.is_true, self._from_clingo))

    def _assign(self, changes: Iterable[int]) -> None:
        for theirs in changes:
            for literal in self._from_clingo[theirs]:
                self.queue.assign(literal)

    @guarded
    def propagate(self, control: "PropagateControl", changes: Sequence[int]) -> None:
        self._assign(changes)

    @guarded
    def undo(self, thread: int, assignment: object, changes: Sequence[int]) -> None:
        self.queue.unassign(literal for theirs in changes for literal in self._from_clingo[theirs])

    def check(self, control: "PropagateControl") -> None:
        """Run the propagators. clingo calls this at each fixed point of its own propagation."""
        self._check(control)
        if self.error is not None:
            control.add_clause([])  # The empty clause ends the search.

    @guarded
    def _check(self, control: "PropagateControl") -> None:
        if control.assignment.is_total:
            self.queue.wake_all()
        for reason in self.queue.next_reasons():
            if not control.add_clause([self._to_clingo[literal] for literal in reason]):
                return


class _DeferredSignals:
    """Holds back Ctrl-C and SIGTERM inside each `with` block, and delivers them at its end.

    It replaces Python's handlers once, until `close`, so that a block costs little. That suits
    calls that are too short and too many to wait for from another thread.
    """

    def __init__(self) -> None:
        self._handlers, self._caught, self._is_inside = _python_handlers(), set[int](), False
        for number in self._handlers:
            signal.signal(number, self._catch)

    def _catch(self, number: int, frame: object) -> None:
        if self._is_inside:
            self._caught.add(number)
        else:
            self._handlers[number](number, frame)

    def __enter__(self) -> None:
        self._is_inside = True

    def __exit__(self, *exception: object) -> None:
        self._is_inside = False
        while self._caught:
            self._catch(self._caught.pop(), None)

    def close(self) -> None:
        for number, handler in self._handlers.items():
            if signal.getsignal(number) == self._catch:
                signal.signal(number, handler)


def _python_handlers() -> dict[int, Any]:
    if threading.current_thread() is not threading.main_thread():
        return {}  # Python runs handlers of signals only on the main thread.
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    return {number: handler for number, handler in handlers.items() if callable(handler)}


def _disabled(options: Mapping[str, Value]) -> dict[Ability, str]:
    heuristic = options.get("heuristic", "domain")
    reason = f"clingo follows hints only with heuristic=domain, not {heuristic}"
    return {} if heuristic == "domain" else {"hints": reason, "priorities": reason}


def _load(formula: Asp | LazyCnf, /, **options: Any) -> ClingoSolver:
    if isinstance(formula, LazyCnf):
        return LazyClingo(formula, **options)
    return ClingoSolver(formula, **options)


BACKENDS = [
    Backend(
        "clingo",
        "clingo",
        _load,
        formulas=["asp", "cnf+propagator"],
        abilities={
            "incremental",
            "assumptions",
            "budgets",
            "counters",
            "hints",
            "priorities",
            "enumeration",
            "background",
        },
        modules=["clingo"],
        distributions=["clingo"],
        listed_options=partial(options_of, ClingoSolver),
        disabled=_disabled,
    )
]
