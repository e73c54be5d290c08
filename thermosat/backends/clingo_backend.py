"""The backend `clingo`, which takes answer set programs and lazy encodings.

A program goes straight to `ClingoSolver`. A lazy encoding becomes a program with a choice atom for
each variable and an integrity constraint for each clause, and its propagators run through clingo's
propagator interface (Gebser et al., "Theory Solving Made Easy with Clingo 5", ICLP 2016).
"""

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

from thermosat.backends import clingo_solver
from thermosat.backends.base import Ability, Backend, Solver
from thermosat.backends.callbacks import CallbackGuard
from thermosat.formula.asp import Asp
from thermosat.formula.base import Hint
from thermosat.formula.cnf import truth_values
from thermosat.formula.lazy import LazyCnf, PropagatorQueue
from thermosat.support.errors import SolverError
from thermosat.support.options import Value

if TYPE_CHECKING:
    from clingo import PropagateControl, PropagateInit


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


class _TheoryPropagator:
    """The object that clingo calls. clingo fixes the names of its public methods."""

    def __init__(self, formula: LazyCnf) -> None:
        self.guard = CallbackGuard()
        self.queues: list[PropagatorQueue] = []  # One for each solver thread.
        self._formula = formula
        self._to_clingo: dict[int, int] = {}
        self._from_clingo: dict[int, list[int]] = {}  # clingo merges equivalent literals.

    def init(self, init: "PropagateInit") -> None:
        self.guard.run(self._init, init)

    def _init(self, init: "PropagateInit") -> None:
        """Set up the watches. clingo calls this before every search, and keeps them between."""
        import clingo

        init.check_mode = clingo.PropagatorCheckMode.Both
        if self.queues:
            return
        self.queues = [PropagatorQueue(self._formula) for _ in range(init.number_of_threads)]
        for variable in self._formula.watched_variables:
            atom = init.symbolic_atoms[clingo.Function("x", [clingo.Number(variable)])]
            assert atom is not None
            for sign in 1, -1:
                theirs = self._to_clingo[sign * variable] = sign * init.solver_literal(atom.literal)
                self._from_clingo.setdefault(theirs, []).append(sign * variable)
        for theirs, ours in self._from_clingo.items():
            init.add_watch(theirs)
            if init.assignment.is_true(theirs):
                for queue in self.queues:
                    for literal in ours:
                        queue.assign(literal)

    def propagate(self, control: "PropagateControl", changes: Sequence[int]) -> None:
        self.guard.run(self._assign, self.queues[control.thread_id], changes)

    def _assign(self, queue: PropagatorQueue, changes: Sequence[int]) -> None:
        for theirs in changes:
            for literal in self._from_clingo[theirs]:
                queue.assign(literal)

    def undo(self, thread: int, assignment: object, changes: Sequence[int]) -> None:
        undone = (literal for theirs in changes for literal in self._from_clingo[theirs])
        self.guard.run(self.queues[thread].unassign, undone)

    def check(self, control: "PropagateControl") -> None:
        """Run the propagators. clingo calls this at each fixed point of its own propagation."""
        self.guard.run(self._check, control)
        if self.guard.error is not None:
            control.add_clause([])  # The empty clause ends the search.

    def _check(self, control: "PropagateControl") -> None:
        queue = self.queues[control.thread_id]
        if control.assignment.is_total:
            queue.wake_all()
        for reason in queue.next_reasons():
            if not control.add_clause([self._to_clingo[literal] for literal in reason]):
                return


class _WithPropagator(clingo_solver.ClingoSolver):
    def register(self, propagator: Any) -> None:
        self._control.register_propagator(propagator)


class LazyClingo(Solver[int]):
    """clingo with the propagators of a formula registered. It takes `ClingoSolver`'s options."""

    def __init__(self, formula: LazyCnf, options: Mapping[str, Any]) -> None:
        if options.get("cores", 1) > 1:  # The propagators are Python, so they would take turns.
            raise SolverError("clingo runs propagators on one core only")
        self._solver = _WithPropagator(_program(formula), **options)
        self._theory = _TheoryPropagator(formula)
        self._solver.register(self._theory)
        self._assumed: dict[str, int] = {}

    def solve(self) -> bool:
        answer = self._solver.solve()
        self._theory.guard.raise_error()
        return answer

    def solve_within(self, conflicts: int, assumptions: Sequence[int] = ()) -> bool | None:
        self._assumed = {_atom(literal): literal for literal in assumptions}
        answer = self._solver.solve_within(conflicts, list(self._assumed))
        self._theory.guard.raise_error()
        return answer

    def start(self, conflicts: int | None) -> None:
        self._solver.start(conflicts)

    def wait(self, seconds: float) -> bool:
        return self._solver.wait(seconds)

    def stop(self) -> bool | None:
        answer = self._solver.stop()
        self._theory.guard.raise_error()
        return answer

    def models(self, terms: Sequence[int]) -> Generator[Iterable[int], None, None]:
        variables = {_atom(abs(term)): abs(term) for term in terms}
        with closing(self._solver.models(list(variables))) as models:
            for atoms in models:
                values = truth_values(terms, map(variables.__getitem__, atoms))
                yield [term for term, value in zip(terms, values) if value]
        self._theory.guard.raise_error()

    def values(self, terms: Sequence[int]) -> list[bool]:
        values = self._solver.values([_atom(abs(term)) for term in terms])
        return [value == (term > 0) for term, value in zip(terms, values)]

    def forbid(self, terms: Sequence[int], values: Sequence[bool]) -> None:
        self._solver.forbid(list(map(_atom, terms)), values)

    def core(self) -> list[int]:
        return [self._assumed[atom] for atom in self._solver.core()]

    def counters(self) -> dict[str, Any]:
        return {**self._solver.counters(), **self._theory.guard.counters(self._theory.queues)}

    def close(self) -> None:
        self._solver.close()


def _disabled(options: Mapping[str, Value]) -> dict[Ability, str]:
    heuristic = options.get("heuristic", "domain")
    reason = f"clingo follows hints only with heuristic=domain, not {heuristic}"
    return {} if heuristic == "domain" else {"hints": reason, "priorities": reason}


def _with_propagators(plain: Backend) -> Backend:
    def load(formula: Asp | LazyCnf, /, **options: Any) -> Solver[Any]:
        if isinstance(formula, LazyCnf):
            return LazyClingo(formula, options)
        return plain.load(formula, **options)

    return plain._replace(
        load=load,
        formulas=[*plain.formulas, "cnf+propagator"],
        listed_options=lambda: plain.options,
        disabled=_disabled,
    )


BACKENDS = [_with_propagators(backend) for backend in clingo_solver.BACKENDS]
