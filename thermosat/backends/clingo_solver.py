"""The backend for clingo, on one thread unless `cores` asks for more. Grounding counts as loading.

A program goes straight to `ClingoSolver`. A lazy encoding becomes a program with a choice atom for
each variable and an integrity constraint for each clause, and its propagators run through clingo's
propagator interface (Gebser et al., "Theory Solving Made Easy with Clingo 5", ICLP 2016).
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
    from clingo import SolveHandle, Symbol

Preset = Literal["auto", "frumpy", "jumpy", "tweety", "handy", "crafty", "trendy"]

_RESTARTS = {"luby": "L,{}", "geometric": "x,{},1.5", "dynamic": "D,{},0.7", "none": "no"}

# Parallel search (Gebser, Kaufmann and Schaub, "Multi-threaded ASP solving with clasp", TPLP 2012).
# The threads pass on every nogood whose LBD is at most `_SHARED_LBD`, and each keeps the last
# `_KEPT_NOGOODS` that it received. Both were chosen by trial on unsolvable puzzles.
_SHARED_LBD = 30
_KEPT_NOGOODS = 2000
_SIGNAL_CHECK_SECONDS = 0.05  # How long Ctrl-C may go unnoticed during a search.

if TYPE_CHECKING:
    from clingo import PropagateControl, PropagateInit, SolveHandle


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
        self._literals: dict[Any, int] = {}
        self._solved = False
        self._running: SolveHandle | None = None  # Between `start` and `stop`.
        try:
            self._control.add("base", [], program.program())
            self._control.ground([("base", [])])
        except RuntimeError as error:
            raise SolverError(f"clingo: {' '.join(messages) or error}") from None
        if program.hints:
            modifiers = {"sign": clingo.HeuristicType.Sign, "factor": clingo.HeuristicType.Factor}
            atoms = self._atoms(list(program.hints))
            with self._control.backend() as backend:
                for atom, modifier, bias in program.heuristics():
                    backend.add_heuristic(atoms[atom], modifiers[modifier], bias, 1, [])

    @staticmethod
    def _text(term: Any) -> str:
        """Return a term as clingo writes it, which is an atom with or without `not`."""
        return str(term)

    def _atoms(self, terms: Sequence[Any]) -> dict[Any, int]:
        import clingo

        if new := [term for term in terms if term not in self._literals]:
            with self._control.backend() as backend:
                for term, text in zip(new, map(self._text, new)):
                    atom = backend.add_atom(clingo.parse_term(text.removeprefix("not ")))
                    self._literals[term] = -atom if text.startswith("not ") else atom
        return self._literals

    def solve(self) -> bool:
        answer = self._search("umax", ())
        if answer is None:
            raise SolverError("clingo stopped without an answer")
        return answer

    def solve_within(self, conflicts: int, assumptions: Sequence[Any] = ()) -> bool | None:
        return self._search(str(conflicts), assumptions)

    def _search(self, conflicts: str, assumptions: Sequence[Any]) -> bool | None:
        atoms = self._atoms(assumptions)
        assumed = {atoms[term]: term for term in assumptions}
        self._limit(conflicts, self._cores)
        # An exception in one of clingo's callbacks ends the process, so a handler of signals
        # must run while Python waits for the search.
        waits = bool(_python_handlers())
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
        self._limit(str(conflicts or "umax"), self._cores - 1)
        with closing(_DeferredSignals()) as deferred, deferred:  # The handle must not get lost.
            self._running = self._control.solve(yield_=True, async_=True)
            self._solved = True

    def wait(self, seconds: float) -> bool:
        return self._running is None or self._running.wait(seconds)

    def stop(self) -> bool | None:
        if self._running is None:
            return None
        with closing(_DeferredSignals()) as deferred, deferred, self._running as search:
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
                # clingo's own array of numbers: a Python object for each is most of the time.
                shown: Any = model.symbols(shown=True)
                yield filter(None, map(named.get, shown._p_symbols[0 : len(shown)]))
            if not search.get().exhausted:
                raise SolverError("clingo stopped without an answer")
        finally:
            with closing(deferred), deferred, search:
                pass

    def core(self) -> list[Any]:
        return self._core

    def values(self, terms: Sequence[Any]) -> list[bool]:
        true = set(map(str, self._shown))
        return [term in true for term in terms]

    def forbid(self, terms: Sequence[Any], values: Sequence[bool]) -> None:
        atoms = self._atoms(terms)
        with self._control.backend() as backend:
            backend.add_rule(
                [], [atoms[t] if value else -atoms[t] for t, value in zip(terms, values)]
            )

    def counters(self) -> dict[str, int]:
        if not self._solved:
            return {"conflicts": 0, "decisions": 0}
        search = self._control.statistics["accu"]["solving"]["solvers"]
        return {"conflicts": int(search["conflicts"]), "decisions": int(search["choices"])}

    def close(self) -> None:
        self.stop()
        del self._control


def _python_handlers() -> dict[int, Any]:
    if threading.current_thread() is not threading.main_thread():
        return {}
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    return {number: handler for number, handler in handlers.items() if callable(handler)}


class _DeferredSignals:
    """For calls too short and too many to wait for from another thread."""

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


def _atom(literal: int) -> str:
    return f"x({literal})" if literal > 0 else f"not x({-literal})"


def _program(formula: LazyCnf) -> Asp:
    formula.recount()
    program = Asp()
    program.add(f"{{ x(1..{formula.variable_count}) }}.")
    for clause in formula.clauses:
        program.add(f":- {', '.join([_atom(-literal) for literal in clause])}.")
    for literal, (value, priority) in formula.hints.items():
        preferred = None if value is None else value == (literal > 0)
        program.hints[_atom(abs(literal))] = Hint(preferred, priority)
    return program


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
