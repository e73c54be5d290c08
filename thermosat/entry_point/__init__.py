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
from collections.abc import Callable
from typing import Any

from thermosat.entry_point.describing import describe_all, refusal
from thermosat.entry_point.run import run_once
from thermosat.puzzle import Puzzle
from thermosat.solving.config import Config, configure
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import Registry, registry_for
from thermosat.solving.usage import preload
from thermosat.support.errors import InputError

VERSION = 1

_configs: dict[str, Config] = {}
_warm_ups: list[Puzzle] = []
_built_ahead: list[Puzzle] = []


def describe(job: dict[str, Any]) -> dict[str, Any]:
    """Return a description of each configuration, and the refusals as `prepare` gives them."""
    return describe_all(_registry(job), job["configs"], job["added"])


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
            refused[label] = refusal(error)
    _warm_ups[:] = map(_build, job["warm_ups"])
    return refused


def solve(request: dict[str, Any], report: Callable[[str, Any], None]) -> dict[str, Any]:
    """Solve one puzzle once, and return the fields of a run in a results file."""
    given = request["puzzle"]
    if (upcoming := request.get("upcoming")) and not _built_ahead:
        _built_ahead.append(_build(upcoming))
    if isinstance(given, int):
        puzzle = _warm_ups[given]
    else:
        puzzle = _built_ahead.pop() if _built_ahead else _build(given)
    return run_once(puzzle, _configs[request["config"]], request, report)


def _registry(job: dict[str, Any]) -> Registry:
    if job.get("snapshot"):
        return registry_for(pickle.loads(job["snapshot"]))
    return registry_for(Extensions.read(job["plugins"], job["solvers"]))


def _build(arguments: list[Any]) -> Puzzle:
    """Return the puzzle with its cached views computed, so that no run is charged for them."""
    puzzle = Puzzle(*arguments)
    for view in ("steps", "places", "clued_lines"):
        getattr(puzzle, view)
    return puzzle
