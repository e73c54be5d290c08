"""What `check` runs in its worker, where an encoding can crash or hang without harm.

`find_fault` tests a configuration on one case: the solutions that it lists, its answers under
assumptions, and the reason clauses of a lazy encoding.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import closing
from itertools import compress
from random import Random

from thermosat.formula.cnf import Cnf
from thermosat.formula.lazy import LazyCnf, Propagator
from thermosat.formula.propagation import UnitPropagator
from thermosat.puzzle import Cell, Puzzle, violations
from thermosat.solving.attempt import Attempt, RunOptions
from thermosat.solving.config import Config
from thermosat.solving.encoder import Problem
from thermosat.solving.result import solve_and_verify
from thermosat.support.limits.child import Link
from thermosat.workflows.conformance.cases import Case, Fault
from thermosat.workflows.conformance.propagating import RootPropagation

# Up to this many cells, solutions are listed a second time with the short blocking clauses of an
# ordinary run. Chosen by trial, as is the number of solves under assumptions for each puzzle.
MAX_CELLS_LISTED_TWICE = 12
ASSUMPTION_TRIALS = 4

# All chosen by trial, to catch a literal missing from a reason at a small share of `check`'s cost.
DIVES = 4  # For each puzzle.
MAX_DECISIONS = 60  # In one dive.
MAX_CLAUSES = 200  # Verified for each large puzzle. On a small puzzle, all are verified.
MAX_CONFLICTS = 2000  # For one search. Only a large puzzle can need more.


def first_fault(link: Link, config: Config, cases: Sequence[Case], seconds: float) -> Fault | None:
    """Return the first fault on these cases, each of which gets `seconds`.

    The index of each case is noted before it starts, so the parent knows it even after a crash.
    """
    for index, case in enumerate(cases):
        link.note(index)
        link.allow(seconds)
        if fault := find_fault(config, case):
            return fault
    return None


def find_fault(config: Config, case: Case) -> Fault | None:
    """Run every test that applies to this configuration on one case, and return any fault."""
    if not config.method.is_complete:
        return _search_fault(config, case)
    is_encoding = config.method.encoder is not None
    if is_encoding and "cnf+propagator" in config.backend.formulas:
        # This comes first, because an unsound reason is the cause of any solution that is lost.
        problem = config.problem(case.puzzle)
        if isinstance(problem.formula, LazyCnf) and (
            fault := unsound_reason(config, case, problem)
        ):
            return fault
    fault = solution_fault(config, case)
    if not fault and len(case.puzzle.cells) <= MAX_CELLS_LISTED_TWICE:
        fault = solution_fault(config, case, every_cell=False)
    if (
        not fault
        and is_encoding
        and not case.is_large
        and "assumptions" in config.backend.abilities
    ):
        fault = _assumption_fault(config, case)
    return fault


def solution_fault(config: Config, case: Case, every_cell: bool = True) -> Fault | None:
    """Return a fault unless the configuration lists exactly the case's solutions.

    With `every_cell`, blocking clauses name every cell, so no filling with a gap can hide behind
    a solution that has the same levels.
    """
    puzzle, seen = case.puzzle, set()
    options = RunOptions(board=case.board, every_cell=every_cell)
    with Attempt(puzzle, config, options=options) as attempt:
        for filling in attempt.fillings():
            if filling not in case.solutions:
                reason = violations(puzzle, filling)[0]
                return Fault("allowed", f"an illegal filling is allowed: {reason}", filling)
            if filling in seen:
                return Fault("repeated", "a solution comes again after it was ruled out", filling)
            seen.add(filling)
    if lost := case.solutions - seen:
        message = f"a solution is lost: {len(seen)} found of {len(case.solutions)}"
        return Fault("lost", message, min(lost, key=sorted))
    return None


def _search_fault(config: Config, case: Case) -> Fault | None:
    """Return a fault if an incomplete method gives an illegal filling. It is free to give up."""
    with Attempt(case.puzzle, config, options=RunOptions(board=case.board)) as attempt:
        result = solve_and_verify(attempt)
    return Fault("allowed", result.message) if result.status == "wrong" else None


def _assumption_fault(config: Config, case: Case) -> Fault | None:
    """Return a fault if a model breaks its assumptions, or if a core is satisfiable."""
    puzzle, rng = case.puzzle, Random(case.puzzle.id)

    def is_satisfiable(cells: dict[Cell, bool]) -> bool:
        return any(all((c in s) == value for c, value in cells.items()) for s in case.solutions)

    with Attempt(puzzle, config) as attempt:
        search = attempt.search({})
        for _ in range(ASSUMPTION_TRIALS):
            assumed = {cell: rng.random() < 0.5 for cell in rng.sample(puzzle.cells, 2)}
            _, filling, core = search.solve(assuming=assumed)
            if filling is None and is_satisfiable({cell: assumed[cell] for cell in core}):
                message = f"under the assumptions {assumed}, its core {core} is no contradiction"
                return Fault("assumptions", message)
            if filling is not None and any((c in filling) != v for c, v in assumed.items()):
                return Fault("assumptions", f"its model breaks the assumptions {assumed}")
    return None


def unsound_reason(config: Config, case: Case, problem: Problem) -> Fault | None:
    """Return a fault if a propagator gives a clause that some solution of the puzzle breaks.

    Comparing solution sets is not enough, because an unsound clause loses a solution only if the
    search happens to need it. So clauses are collected from a real search and from random dives,
    and for each one a separate solver looks for a solution of the puzzle that makes it false.
    """
    assert isinstance(problem.formula, LazyCnf)
    puzzle, formula, rng = case.puzzle, problem.formula.copy(), Random(case.puzzle.id)
    recorded: dict[frozenset[int], str] = {}
    formula.propagators = [_Recorder(each, recorded) for each in formula.propagators]
    if not case.is_large and "budgets" in config.backend.abilities:
        with closing(config.backend.load(formula, **config.target.options)) as solver:
            solver.solve_within(MAX_CONFLICTS)
    for _ in range(1 if case.is_large else DIVES):
        _dive(formula, rng)
    clauses = list(recorded)
    if case.is_large:
        clauses = rng.sample(clauses, min(len(clauses), MAX_CLAUSES))

    rules = _rules(puzzle, formula, problem.terms)
    with closing(config.registry.backend("minicard").load(rules)) as oracle:
        for clause in sorted(clauses, key=len):
            if not oracle.solve_within(MAX_CONFLICTS, [-literal for literal in clause]):
                continue
            values = oracle.values(problem.terms)
            solution = frozenset(compress(puzzle.cells, values))
            # The oracle may set an auxiliary variable freely, so the cells must force it false.
            units = UnitPropagator(rules)
            for term, value in zip(problem.terms, values):
                units.add([rules.literal(term, value)])
            if units.true.issuperset(-x for x in clause) and not violations(puzzle, solution):
                message = (
                    f"the propagator {recorded[clause]} gives an unsound reason: its clause "
                    f"[{_in_words(clause, puzzle, problem.terms)}] is false in a solution"
                )
                return Fault("excluded", message, solution)
    return None


class _Recorder(Propagator):
    """Passes on the clauses of another propagator, and keeps each with that one's class name."""

    def __init__(self, propagator: Propagator, clauses: dict[frozenset[int], str]) -> None:
        super().__init__(propagator.watched)
        self._propagator, self._clauses = propagator, clauses

    def propagate(self, true: Set[int]) -> Iterator[Sequence[int]]:
        for clause in map(list, self._propagator.propagate(true)):
            self._clauses[frozenset(clause)] = type(self._propagator).__name__
            yield clause


def _dive(formula: LazyCnf, rng: Random) -> None:
    """Assign watched variables at random and propagate, until there is a conflict."""
    state, variables = RootPropagation(formula), formula.watched_variables
    for variable in rng.sample(variables, min(len(variables), MAX_DECISIONS)):
        if state.true.isdisjoint([variable, -variable]):
            state.decide(rng.choice([variable, -variable]))
        if state.refuted:
            return


def _rules(puzzle: Puzzle, formula: LazyCnf, terms: Sequence[int]) -> Cnf:
    """Return the rules over the cells' terms, with the clauses that define other variables."""
    rules, filled = Cnf(), dict(zip(puzzle.cells, terms))
    # A tautology makes a watched variable known to the solver even if no clause has it.
    rules.clauses = [*formula.clauses, *[[v, -v] for v in formula.watched_variables]]
    for before, after in puzzle.steps:
        rules.implies(filled[after], filled[before])
    for line in puzzle.clued_lines:
        literals = [filled[cell] for cell in line.cells]
        rules.at_most(literals, line.clue)
        rules.at_least(literals, line.clue)
    return rules


def _in_words(clause: Iterable[int], puzzle: Puzzle, terms: Sequence[int]) -> str:
    words = {
        sign * term: f"{cell} {state}"
        for cell, term in zip(puzzle.cells, terms)
        for sign, state in ((1, "filled"), (-1, "empty"))
    }
    return " or ".join(words.get(x, f"literal {x}") for x in sorted(clause, key=abs))
