"""What `check` runs in its worker, where an encoding can crash or hang without harm."""

from collections.abc import Sequence
from random import Random

from thermosat.formula.lazy import LazyCnf
from thermosat.puzzle import Cell, violations
from thermosat.solving.attempt import Attempt, RunOptions
from thermosat.solving.config import Config
from thermosat.solving.result import solve_and_verify
from thermosat.support.limits.child import Link
from thermosat.workflows.conformance.cases import Case, Fault
from thermosat.workflows.conformance.reasons import unsound_reason

# Up to this many cells, solutions are listed a second time with the short blocking clauses of an
# ordinary run. Chosen by trial, as is the number of solves under assumptions for each puzzle.
MAX_CELLS_LISTED_TWICE = 12
ASSUMPTION_TRIALS = 4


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
    if not fault and is_encoding and not case.board and "assumptions" in config.backend.abilities:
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
