"""Solves one puzzle on the clock, and describes the run as plain data."""

from collections.abc import Callable
from functools import partial
from typing import Any

from thermosat.puzzle import Puzzle, to_rows
from thermosat.solving.attempt import Attempt, RunOptions
from thermosat.solving.clock import PHASES, Clock
from thermosat.solving.config import Config
from thermosat.solving.encoder import Problem
from thermosat.solving.result import Result, solve_and_verify

MAX_COUNT = 1e18  # A results file holds no larger number, so a larger counter is left out.


def run_once(
    puzzle: Puzzle, config: Config, request: dict[str, Any], report: Callable[[str, Any], None]
) -> dict[str, Any]:
    """Carry out a request of the entry point, whose module describes the arguments."""

    def report_size(problem: Problem) -> None:
        report("partial", {"size": problem.formula.size()})

    clock: Clock = Clock(
        on_pause=lambda: report("pause", None),
        on_resume=lambda: report("resume", clock.seconds),
        on_phase=partial(report, "phase") if request["phases"] else None,
    )
    gives_proofs = "proofs" in config.backend.abilities and config.method.encoder is not None
    options = RunOptions(
        shuffle=request["shuffle"],
        proof=gives_proofs and bool(request.get("proof")),
        conflict_limit=request.get("conflicts"),
        on_first_problem=report_size if request["describe"] else None,
    )
    with Attempt(puzzle, config, clock, options) as attempt:
        report("resume", 0.0)
        result = solve_and_verify(attempt, request["solutions"])
        report("finish", None)
        measures = {f"{phase}_seconds": clock.phases.get(phase, 0.0) for phase in PHASES}
        measures |= {"seconds": result.seconds, "cpu_seconds": result.cpu_seconds}
        if config.backend.is_program:
            from thermosat.backends.process import take_peak_mb

            measures["program_mb"] = take_peak_mb()
        fields = {"observed": result.status, "message": result.message, "measures": measures}
        if request["describe"]:
            fields |= _description(attempt, result, request["solutions"])
        if options.proof and result.status == "unsolvable":
            from thermosat.entry_point.proofs import check_solver_proof

            report("partial", fields)
            report("check", request["proof"]["seconds"])
            fields["proof"], fields["proof_reason"] = check_solver_proof(
                attempt, **request["proof"]
            )
    return fields


def _description(attempt: Attempt, result: Result, solutions: int) -> dict[str, Any]:
    """Return the counters, the filling and the formula of a run that has ended."""
    fields: dict[str, Any] = {"notes": result.notes}
    fields["counters"] = {
        str(name): count if isinstance(count, float) else int(count)
        for name, count in attempt.counters().items()
        if abs(count) < MAX_COUNT
    }
    if result.first is not None:
        fields["cells"] = "".join(to_rows(attempt.puzzle, result.first))
    if solutions > 1:
        fields["unique"] = result.unique
    if problem := attempt.problem:
        problem.formula.recount()
        fields["size"] = problem.formula.size()
        fields["lowering"] = list(problem.lowering)
        fields["formula"] = problem.formula.digest()
    return fields
