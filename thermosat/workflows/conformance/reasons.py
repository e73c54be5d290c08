"""Verify that the reason clauses of a lazy encoding follow from the rules of the puzzle.

Comparing solution sets is not enough, because an unsound clause loses a solution only if the
search happens to need it. So clauses are collected from a real search and from random dives, and
for each one a separate solver looks for a solution of the puzzle that makes it false.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import closing
from itertools import compress
from random import Random

from thermosat.formula.cnf import Cnf
from thermosat.formula.lazy import LazyCnf, Propagator
from thermosat.formula.propagation import UnitPropagator
from thermosat.puzzle import Puzzle, violations
from thermosat.solving.config import Config
from thermosat.solving.encoder import Problem
from thermosat.workflows.conformance.cases import Case, Fault
from thermosat.workflows.conformance.propagating import RootPropagation

# All chosen by trial, to catch a literal missing from a reason at a small share of `check`'s cost.
DIVES = 4  # For each puzzle.
MAX_DECISIONS = 60  # In one dive.
MAX_CLAUSES = 200  # Verified for each large puzzle. On a small puzzle, all are verified.
MAX_CONFLICTS = 2000  # For one search. Only a large puzzle can need more.


class _Recorder(Propagator):
    """Passes on the clauses of another propagator, and keeps each with that one's class name."""

    def __init__(self, propagator: Propagator, clauses: dict[frozenset[int], str]) -> None:
        super().__init__(propagator.watched)
        self._propagator, self._clauses = propagator, clauses

    def propagate(self, true: Set[int]) -> Iterator[Sequence[int]]:
        for clause in map(list, self._propagator.propagate(true)):
            self._clauses[frozenset(clause)] = type(self._propagator).__name__
            yield clause


def unsound_reason(config: Config, case: Case, problem: Problem) -> Fault | None:
    """Return a fault if a propagator gives a clause that some solution of the puzzle breaks."""
    assert isinstance(problem.formula, LazyCnf)
    puzzle, formula, rng = case.puzzle, problem.formula.copy(), Random(case.puzzle.id)
    recorded: dict[frozenset[int], str] = {}
    formula.propagators = [_Recorder(each, recorded) for each in formula.propagators]
    if not case.board and "budgets" in config.backend.abilities:
        with closing(config.backend.load(formula, **config.target.options)) as solver:
            solver.solve_within(MAX_CONFLICTS)
    for _ in range(1 if case.board else DIVES):
        _dive(formula, rng)
    clauses = list(recorded)
    if case.board:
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
