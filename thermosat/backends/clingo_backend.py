"""The backend `clingo`, which takes answer set programs and lazy encodings.

A program goes straight to `ClingoSolver`. A lazy encoding becomes a program with a choice atom for
each variable and an integrity constraint for each clause, and its propagators run through clingo's
propagator interface (Gebser et al., "Theory Solving Made Easy with Clingo 5", ICLP 2016).
"""

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any, cast

from thermosat.backends.base import Ability, Backend
from thermosat.backends.callbacks import Callbacks, guarded
from thermosat.backends.clingo_solver import ClingoSolver
from thermosat.formula.asp import Asp
from thermosat.formula.base import Hint
from thermosat.formula.cnf import truth_values
from thermosat.formula.lazy import LazyCnf
from thermosat.support.errors import SolverError
from thermosat.support.options import Value, options_of

if TYPE_CHECKING:
    from clingo import PropagateControl, PropagateInit, SolveHandle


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
