"""The entry point through which every revision of thermosat runs its own solvers to be measured.

`gate` and `history` call this module in other revisions, and import no other private name from
them. Its name, its functions and their plain data are therefore a contract. A key or a function may
be added if it is optional, and any other change needs a new `VERSION`.

`describe` is optional. It takes the `plugins`, `solvers` and `snapshot` of a job, and:
    configs     configurations or sweeps
    added       None, or names of solvers; those and the plug-ins' methods are described too

`prepare` takes a job:

    labels      the configurations to get ready
    plugins     paths of plug-ins
    solvers     the command of each solver program, by name
    snapshot    optional; the plug-ins as this very revision has pickled them, in place of those two
    warm_ups    puzzles to build now, each as the list of arguments of `Puzzle`

`solve` takes a request:

    config      one of the labels
    puzzle      the arguments of `Puzzle`, or the index of a warm-up puzzle
    upcoming    optional, with a warm-up puzzle; the arguments of the next puzzle that is not one
    solutions   how many solutions to look for
    shuffle     the seed with which to shuffle the formula, or None
    phases      whether to report each change of phase
    describe    whether to return the formula's size and digest, the counters and the filling
    conflicts   optional; a limit on the conflicts of all solver calls together
    proof       optional; `seconds` and `drat_trim` for checking the solver's own proof

While it runs, it calls `report(event, value)`:

    resume      the timed part starts or continues; the value is the seconds that it has used
    phase       a phase starts, or None if the clock stops
    pause       untimed work starts, such as shuffling
    finish      the timed part is over
    partial     fields of the result that should be kept if the process is killed
    check       a proof check starts, which may take this many seconds and any memory
"""

import pickle
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from thermosat.formula.cnf import Cnf
from thermosat.puzzle import Puzzle, to_rows
from thermosat.solving.attempt import Attempt, RunOptions
from thermosat.solving.clock import PHASES, Clock
from thermosat.solving.config import Config, NotInstalledError, configure
from thermosat.solving.declarations import Method
from thermosat.solving.encoder import Problem
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import Registry, registry_for
from thermosat.solving.result import Result, solve_and_verify
from thermosat.solving.sweeps import exercising, expand
from thermosat.solving.usage import Uses, preload, uses
from thermosat.support.errors import InputError

VERSION = 1

MAX_COUNT = 1e18  # A results file holds no larger number, so a larger counter is left out.

# What `prepare` leaves for `solve`.
_configs: dict[str, Config] = {}
_warm_ups: list[Puzzle] = []

# At most one puzzle: the real one, which is built before the warm-up. If it were built afterwards,
# it would use up the pages that the warm-up has faulted in for the timed run.
_built_ahead: list[Puzzle] = []


def describe(job: dict[str, Any]) -> dict[str, Any]:
    """Return a description of each configuration, and the refusals as `prepare` gives them."""
    registry, texts = _registry(job), list(job["configs"])
    if job["added"] is not None:
        entries = [e for e in registry.added if isinstance(e, Method) or e.name in job["added"]]
        texts += [exercising(entry)[0] for entry in entries]  # One configuration for each will do.
    configs: dict[str, Config] = {}
    refused = {}
    for text in texts:
        try:
            for config in expand([text], registry):
                configs.setdefault(config.spec, config)
        except InputError as error:
            refused[text] = _refusal(error)
    return {"configs": list(map(_description, configs.values())), "refused": refused}


def _description(config: Config) -> dict[str, Any]:
    """Return the fields of `thermosat.measuring.revision.Description`."""
    used, backend = uses(config), config.backend
    return {
        "record": {
            "config": config.label,
            "spec": config.spec,
            "encoding": config.method.name,
            "options": config.all_options,
            "backend": backend.name,
            "backend_options": config.backend_options,
            "portfolio": config.method.is_portfolio,
            "built_in": config.is_built_in,
        },
        "solver_version": backend.version,
        "counts_conflicts": backend.counts("conflicts"),
        "has_budgets": "budgets" in backend.abilities,
        "is_encoding": config.method.encoder is not None,
        "is_complete": config.method.is_complete,
        "methods": [
            config.method.name,
            *[m.name for m in used.entries if config.scope.is_built_in(m)],
        ],
        "imports": sorted(used.modules | used.files),
        "snapshot": pickle.dumps(_narrowed(config.registry.extensions, used)),
    }


def _narrowed(extensions: Extensions, used: Uses) -> Extensions:
    """Return the extensions, with those that a configuration is not seen to use made `spare`."""
    files = {sys.modules[entry.module].__file__ for entry in used.entries}
    names = {entry.name for entry in used.entries}
    plugins = tuple(
        plugin
        for plugin in extensions.plugins
        if any(str(Path(plugin.folder, name)) in files for name, _ in plugin.files)
    )
    solvers = tuple((name, command) for name, command in extensions.solvers if name in names)
    spare = Extensions(
        plugins=tuple(plugin for plugin in extensions.plugins if plugin not in plugins),
        solvers=tuple(solver for solver in extensions.solvers if solver not in solvers),
    )
    return Extensions(plugins, solvers, spare)


def prepare(job: dict[str, Any], report: Callable[[str, Any], None]) -> dict[str, Any]:
    """Import all that the configurations need, and report `loaded` once the plug-ins are in.

    Returns each refused label with its `message`, and whether a missing library is the cause.
    """
    registry = _registry(job)
    report("loaded", None)
    refused = {}
    for label in job["labels"]:
        try:
            _configs[label] = configure(label, registry)
            preload(_configs[label])
        except InputError as error:
            refused[label] = _refusal(error)
    _warm_ups[:] = map(_build, job["warm_ups"])
    return refused


def _registry(job: dict[str, Any]) -> Registry:
    if job.get("snapshot"):
        return registry_for(pickle.loads(job["snapshot"]))
    return registry_for(Extensions.read(job["plugins"], job["solvers"]))


def _refusal(error: InputError) -> dict[str, Any]:
    """Return why a configuration cannot run, and whether a missing library is the cause."""
    return {"message": str(error), "missing_library": isinstance(error, NotInstalledError)}


def _build(arguments: list[Any]) -> Puzzle:
    """Return the puzzle with its cached views computed, so that no run is charged for them."""
    puzzle = Puzzle(*arguments)
    for view in ("steps", "places", "clued_lines"):
        getattr(puzzle, view)
    return puzzle


def solve(request: dict[str, Any], report: Callable[[str, Any], None]) -> dict[str, Any]:
    """Solve one puzzle once, and return the fields of a run in a results file."""
    given = request["puzzle"]
    if (upcoming := request.get("upcoming")) and not _built_ahead:
        _built_ahead.append(_build(upcoming))
    if isinstance(given, int):  # The index of a warm-up puzzle.
        puzzle = _warm_ups[given]
    else:
        puzzle = _built_ahead.pop() if _built_ahead else _build(given)
    return _run_once(puzzle, _configs[request["config"]], request, report)


def _run_once(
    puzzle: Puzzle, config: Config, request: dict[str, Any], report: Callable[[str, Any], None]
) -> dict[str, Any]:
    """Time one attempt at the puzzle, and then add the details and the proof check, if wanted."""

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
            from thermosat.backends.external import take_peak_mb

            measures["program_mb"] = take_peak_mb()
        fields = {"observed": result.status, "message": result.message, "measures": measures}
        if request["describe"]:
            fields |= _run_details(attempt, result, request["solutions"])
        if options.proof and result.status == "unsolvable":
            report("partial", fields)
            report("check", request["proof"]["seconds"])
            fields["proof"], fields["proof_reason"] = _check_proof(attempt, **request["proof"])
    return fields


def _run_details(attempt: Attempt, result: Result, solutions: int) -> dict[str, Any]:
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


def _check_proof(attempt: Attempt, seconds: float, drat_trim: str) -> tuple[str, str]:
    """Return the verdict on the proof of an attempt's last solver, and why if it is unchecked."""
    from thermosat.formula.drat import checked_within

    problem = attempt.problem
    if problem is None:
        return "not checked", "propagation answered, and no solver was called"
    if not isinstance(cnf := problem.formula, Cnf) or cnf.kind != "cnf":
        return "not checked", "DRAT applies to plain clauses only"
    proof = attempt.searches[-1]._solver.proof()
    return checked_within(cnf, proof, seconds, drat_trim)
