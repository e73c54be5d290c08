"""Sends requests to the worker of one revision, and turns its replies into measurements."""

import math
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from thermosat.measuring.records import ANSWERED, Measurement, Meter, Settings
from thermosat.measuring.warm_up import staircase, warm_up_order, warm_up_puzzles
from thermosat.puzzle import Puzzle
from thermosat.puzzle.formats import convert
from thermosat.support import log
from thermosat.support.limits import Call, Failure, Launch, Reply, Worker

Data = dict[str, Any]
HARNESS = Path(__file__).with_name("harness")
CACHEGRIND = (
    # glibc then keeps freed blocks for reuse. The cost of merging them depends on the layout of the
    # heap, and would move the count of a phase by up to 4% after a change as small as a comment.
    *("env", "GLIBC_TUNABLES=glibc.malloc.tcache_count=65535"),
    *("valgrind", "-q", "--tool=cachegrind", "--cache-sim=no", "--read-inline-info=no"),
    *("--demangle=no", "--cachegrind-out-file=%q{TMPDIR}/%p.count"),
    "--vex-iropt-level=1",  # It gives the same counts, and starts about a tenth sooner.
    "--vgdb=no",  # Its pipes for a debugger would outlast a kill.
)
MAX_SUSPENSIONS = 5  # If a run is suspended this often, it is probably suspending itself.
MAX_WARM_UPS = 8  # For wall time. The other meters are less sensitive, and get one.
HANG_SECONDS = 3600  # For a call that has no limit of its own. Only a hang should reach it.
START_UP_PUZZLE = staircase(20, ambiguous=False)
MIN_INSTRUCTIONS = 1000  # Starting and stopping the clock alone takes more than this.
METER_SLACK_SECONDS = 0.002  # A generous bound on the CPU time that reading the meter takes.


class Job(NamedTuple):
    """What a worker is prepared for: some configurations of one revision.

    Without `launch`, the revision is the running one. `snapshot` replaces `plugins` and `solvers`.
    """

    labels: tuple[str, ...]
    snapshot: bytes = b""
    launch: Launch | None = None
    plugins: tuple[str, ...] = ()
    solvers: tuple[tuple[str, str], ...] = ()
    counts: bool = False  # Whether it runs under valgrind, to count instructions.
    generation: int = 0  # Jobs that differ only in this get different processes.

    def to_data(self) -> Data:
        """Return the job as the entry point takes it."""
        return {
            "labels": list(self.labels),
            "plugins": list(self.plugins),
            "solvers": dict(self.solvers),
            "snapshot": self.snapshot,
            "counts": self.counts,
        }


class Batch(NamedTuple):
    """Runs of one configuration that are measured one after another in one new process."""

    label: str
    runs: Sequence[tuple[Puzzle, int]]  # Each puzzle with its seed.
    settings: Settings
    meter: Meter = "wall"
    watched: Mapping[str, str] = {}  # See `harness.audit.Recorder`.
    profile: Data | None = None  # See `harness.calls`.
    core: int | None = None  # The core to run on, modulo the number of cores.


def harness_call(function: str, *arguments: object) -> Call:
    """Return the call of a function in `harness/calls.py`."""
    return Call(f"{HARNESS / 'calls.py'}:{function}", arguments)


@contextmanager
def start_valgrind(launch: Launch | None) -> Iterator[Worker]:
    """Start a Python under valgrind, which takes seconds, to fork counting workers from."""
    # It has no revision on its path, so that the workers of any revision can be forked from it.
    bare = Launch(launch.python, front=(), path=None, folder=Path("/")) if launch else None
    with Worker(harness_call("import_standard_modules"), bare, prefix=CACHEGRIND) as worker:
        worker.setup  # noqa: B018  # This waits for it.
        yield worker


class Runner:
    """Measures one batch at a time, each in a process that is forked from a warm worker.

    A job that counts needs the worker that `start_valgrind` gives.
    """

    def __init__(self, job: Job, valgrind: Worker | None = None) -> None:
        self.job = job
        self.verified: set[str] = set()  # The digests of the code that it is known to have.
        self._cannot_warm_up: set[str] = set()
        data = job.to_data() | {
            "warm_ups": list(map(puzzle_arguments, warm_up_puzzles(small=job.counts)))
        }
        log.debug(f"starting a worker for {', '.join(job.labels)}")
        self.worker = Worker(harness_call("prepare", data), job.launch, origin=valgrind)

    def ready(self) -> Data:
        """Wait until the worker has imported everything, and return what it reports."""
        return dict(self.worker.setup.value)

    def measure(self, batch: Batch) -> list[Measurement]:
        """Return a measurement for each run, whose inputs have no digests yet.

        If the process dies, every run gets the same status. A suspended process is run again.
        """
        for _ in range(MAX_SUSPENSIONS):
            if not (reply := self._measure(batch)).was_suspended:
                break
        results = reply.value
        if isinstance(results, Failure):
            results = [_unfinished_run(reply)] * len(batch.runs)
        if reply.was_suspended:
            results[-1].setdefault("notes", []).append("it was suspended every time it was tried")
        # The process sends a text as a note for each input, and a dictionary for a partial result.
        inputs = {note: "" for note in reply.notes if isinstance(note, str)}
        return [_measurement(fields | {"inputs": inputs}, batch) for fields in results]

    def _measure(self, batch: Batch) -> Reply:
        settings, (first_puzzle, _seed) = batch.settings, batch.runs[0]
        turns = MAX_WARM_UPS if batch.meter == "wall" else 1
        if batch.label in self._cannot_warm_up:
            turns = 0
        proof = {"seconds": settings.certify_timeout, "drat_trim": settings.drat_trim}
        request = {
            "config": batch.label,
            "runs": [
                {
                    "puzzle": puzzle_arguments(puzzle),
                    "seed": seed,
                    "shuffle": seed if settings.shuffle else None,
                }
                for puzzle, seed in batch.runs
            ],
            "solutions": settings.limit,
            "timeout": settings.timeout,
            "conflicts": settings.conflicts,
            "proof": proof if settings.certify else None,
            "meter": batch.meter,
            "profile": batch.profile,
            "core": batch.core,
            "watched": dict(batch.watched),
            "phases": batch.meter != "wall",
            "describe": not self.job.counts,
            "warm_ups": warm_up_order(first_puzzle, turns, small=self.job.counts),
            # When a collection happens is a matter of chance, and its cost would land on one phase.
            "disable_gc": batch.meter != "wall",
        }
        call = harness_call("measure", request)._replace(takes_link=True)
        if self.job.counts:
            reply = self.worker.call(call, settings.timeout)
        else:
            # The time for warming up and building the puzzle. The figures are chosen by trial.
            allowance = min(max(settings.timeout, 2), 20) + len(first_puzzle.cells) / 20_000
            reply = self.worker.call(call, allowance, settings.memory)
        if turns and not _partial_results(reply) and not reply.was_suspended:
            self._cannot_warm_up.add(batch.label)  # It died in the warm-up, before its real run.
            return self._measure(batch)
        return reply

    def measure_start_up(self, command: Sequence[str], meter: Meter) -> Measurement:
        """Measure a whole command on an easy puzzle, or with none, how this worker has started."""
        if not command:
            cost = self.ready()["loading_cost"]
        else:
            puzzle = convert(START_UP_PUZZLE, "ascii")
            if meter == "instructions":
                command = [*CACHEGRIND, *command]
            call = harness_call("measure_command", meter, command, puzzle)
            cost = self.worker.call(call, HANG_SECONDS).value
        if isinstance(cost, Failure):
            return Measurement(status=cost.status, message=cost.message, measures={"seconds": 0})
        return Measurement(status="solved", measures={"seconds": 0}, costs={"start-up": cost})


def puzzle_arguments(puzzle: Puzzle) -> list[Any]:
    """Return the plain arguments from which any revision builds this puzzle."""
    clues = puzzle.row_sums, puzzle.col_sums
    return [*clues, puzzle.thermometer_waypoints, puzzle.name, dict(puzzle.notes)]


def _partial_results(reply: Reply) -> list[Data]:
    return [note for note in reply.notes if isinstance(note, dict)]


def _unfinished_run(reply: Reply) -> dict[str, Any]:
    """Return what is known of a run whose process did not return a result."""
    failure, notes = reply.value, _partial_results(reply)
    known = notes[-1] if notes else {}
    if "observed" in known:  # The run itself had ended, so only the check of its proof failed.
        return known | {"proof": "not checked", "proof_reason": unfinished_check(failure)}
    measures = {"seconds": max(0, reply.seconds), **reply.usage._asdict()}
    if failure.status == "timeout":
        measures["seconds"] = math.inf  # It is censored at the limit.
    return known | {
        "observed": failure.status,
        "message": failure.message,
        "traceback": failure.traceback,
        "measures": measures,
        "killed": failure.signal in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP),
    }


def unfinished_check(failure: Failure) -> str:
    """Return the reason to give for the check of a proof or certificate that did not finish."""
    if failure.status == "timeout":
        return "the check took longer than --certify-timeout"
    return f"the check failed: {failure.message}"


def _measurement(fields: Data, batch: Batch) -> Measurement:
    """Apply the limits to the fields that a worker gave, and refuse an implausible measurement."""
    meter, settings = batch.meter, batch.settings
    fields = fields | {"measures": {k: round(v, 9) for k, v in fields["measures"].items()}}
    measures, is_answer = fields["measures"], fields["observed"] in ANSWERED
    conflict_limit = settings.conflicts or math.inf
    if fields["observed"] in (*ANSWERED, "timeout") and measures["seconds"] > settings.timeout:
        fields["observed"], measures["seconds"] = "timeout", settings.timeout
    elif is_answer and fields.get("counters", {}).get("conflicts", 0) > conflict_limit:
        # Some solvers overshoot a budget, and that must not earn them an answer.
        fields |= {"observed": "timeout", "message": "the conflict limit was reached"}
    elif is_answer and not _is_plausible(fields, meter):
        fields |= {"observed": "error", "message": "the measurement is empty or implausible"}
    if fields["observed"] not in ANSWERED:
        fields.pop("unique", None)
    return msgspec.convert(fields, Measurement)


def _is_plausible(fields: dict[str, Any], meter: Meter) -> bool:
    """Return whether the meter has seen an answered run, and about as much of it as the clock."""
    measures, metered = fields["measures"], sum(fields["costs"].values())
    least = {
        "wall": -1,  # There is no other meter than the clock.
        "cpu": max(0, measures["cpu_seconds"] / 2 - METER_SLACK_SECONDS),
        "instructions": MIN_INSTRUCTIONS,
    }
    is_profile = bool(fields["functions"])  # The profiler leaves out its own large share.
    return bool(measures["seconds"] > 0 and (is_profile or metered > least[meter]))
