"""The calls that a worker process carries out: above all, measuring a run."""

import gc
import importlib.util
import os
import random
import subprocess
import time
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thermosat.support.limits.child import Link

Data = dict[str, Any]

ENTRY_POINT, ENTRY_POINT_VERSION = "thermosat.entry_point", 1
UNTIMED_SECONDS = 120  # The allowance for our own work off the clock, such as shuffling.
GRACE_SECONDS = 0.05  # A run is killed this long after its limit. Chosen by trial.
# Warming up stops after this long, since only a very short run feels the caches that are still
# cold. Chosen by trial, as the point at which `native` comes close to a warm loop.
WARM_UP_SECONDS = 0.008


@cache
def _sibling(name: str) -> Any:
    """Load a module that lies beside this file, whichever thermosat is on the path."""
    spec = importlib.util.spec_from_file_location(name, Path(__file__).with_name(f"{name}.py"))
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@cache
def _entry_point() -> Any:
    if importlib.util.find_spec(ENTRY_POINT) is None:
        raise RuntimeError("its thermosat has no entry point; only 0.3.0 and later can be measured")
    entry = import_module(ENTRY_POINT)
    if entry.VERSION != ENTRY_POINT_VERSION:
        raise RuntimeError(f"its entry point has version {entry.VERSION}; upgrade thermosat")
    return entry


@cache
def _recorder() -> Any:
    return _sibling("audit").Recorder()


def _new_meter(name: str, profile: Data | None) -> Any:
    """Return a meter by phase, or a profiler if `profile` gives its `reading` and its `folders`."""
    meters, readings = _sibling("meters"), _sibling("meters").READINGS
    if profile is None:
        is_counting = name == "instructions"
        return meters.InstructionMeter() if is_counting else meters.PhaseMeter(readings[name])
    backends = Path(import_module("thermosat").__file__ or "").with_name("backends")
    folders = [*profile["folders"], f"{backends}/"]
    return _sibling("profiler").Profiler(readings[profile["reading"]], folders)


def import_standard_modules() -> None:
    """Load what every revision needs and none can change."""
    _sibling("meters")
    _sibling("audit")
    import_module("ast").parse(Path(__file__).read_text())


def describe(job: Data) -> Data:
    """Return what the entry point says of some configurations. Release 0.3.0 says nothing."""
    return dict(_entry_point().describe(job)) if hasattr(_entry_point(), "describe") else {}


def installed_versions() -> dict[str, str]:
    installed = import_module("importlib.metadata").distributions()
    return {each.name: each.version for each in installed if each.name}


def prepare(job: Data) -> Data:
    """Get the process ready from which every run is forked, and return what it has loaded."""
    recorder, readings = _recorder(), []
    read = _sibling("meters").READINGS["instructions" if job["counts"] else "process"]
    # The only event is `loaded`, so this reads the meter once, when the plug-ins are in.
    refused = _entry_point().prepare(job, lambda *event: readings.append(read()))
    if not job["counts"]:
        # Such a run ends by hashing its formula. Loading OpenSSL each time would cost 6 ms a run.
        import_module("hashlib").sha256(b"").digest()
    recorder.add_imported_modules()
    return {
        "refused": refused,
        "loading_cost": readings[0],
        "inputs": sorted(recorder.inputs),
        "uncalled": recorder.uncalled,
    }


def measure(link: "Link", request: Data) -> list[Data]:
    """Warm the process up, and then measure each run of the request with the request's meter."""
    solve, warm_up_seconds = _entry_point().solve, 0.0
    _recorder().watched = request["watched"]
    _recorder().on_new = link.note  # Notes survive a kill at the time limit.
    if request["core"] is not None and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[request["core"] % len(cores)]])
    quiet = request | {"shuffle": None, "phases": False, "describe": False, "proof": None}
    if request["meter"] == "wall":
        # Built after the warm-up, the real puzzle would use up the pages that were faulted in.
        quiet["upcoming"] = request["runs"][0]["puzzle"]
    for puzzle in request["warm_ups"]:
        start = time.perf_counter()
        with suppress(Exception):  # The real run will report any fault.
            solve(quiet | {"puzzle": puzzle}, lambda *event: None)
        warm_up_seconds += time.perf_counter() - start
        if warm_up_seconds > WARM_UP_SECONDS:
            break
    results = []
    for run in request["runs"]:
        random.seed(run["seed"])  # For plug-ins that use the global generator.
        if request["disable_gc"]:
            gc.collect()
            gc.disable()
        observer = _Observer(link, request, warm_up_seconds)
        results.append(observer.completed(solve(request | run, observer.report)))
    return results


class _Observer:
    """Follows the events of one run: it moves the deadline, and reads the meter and the memory."""

    def __init__(self, link: "Link", request: Data, warm_up_seconds: float) -> None:
        self._link, self._timeout, self._meters = link, request["timeout"], _sibling("meters")
        self._is_profiling, self._has_searched = request["profile"] is not None, False
        self._measures = {"warm_up_seconds": warm_up_seconds}
        # The CPU time of child processes, by whether they have been waited for.
        self._reaped_at_start = self._meters.reaped_cpu_seconds()
        self._unreaped_at_start = self._meters.unreaped_cpu_seconds()
        self._reaped_seconds = self._unreaped_seconds = 0.0
        self._queued_at_start = self._meters.queued_seconds()
        self._meter = _new_meter(request["meter"], request["profile"])

    def report(self, event: str, value: Any) -> None:
        # The docstring of `entry_point` lists the events and their values.
        link = self._link
        if event == "phase":
            # What a strategy encodes after its first search depends on the course of that search.
            self._has_searched |= value == "load"
            self._meter.switch("solve" if value == "encode" and self._has_searched else value)
        elif event == "resume":
            if not value:  # No seconds are used yet, so this is the start.
                link.note({})  # The parent learns that the warm-up is over.
            link.allow(self._timeout - value + GRACE_SECONDS)
        elif event == "pause":
            link.allow(UNTIMED_SECONDS)
        elif event == "finish":
            link.allow(UNTIMED_SECONDS)
            self._measures["peak_mb"], self._measures["memory_mb"] = link.usage()
            self._measures["queued_seconds"] = self._meters.queued_seconds() - self._queued_at_start
            self._reaped_seconds = self._meters.reaped_cpu_seconds() - self._reaped_at_start
            self._unreaped_seconds = self._meters.unreaped_cpu_seconds() - self._unreaped_at_start
        elif event == "partial":
            # A result with a status is whole, and only the check of its proof is still to come.
            link.note(self.completed(value) if "observed" in value else value)
        elif event == "check":
            link.allow(value + 1, any_memory=True)

    def completed(self, fields: Data) -> Data:
        """Return the fields that the revision gave, together with our own measures."""
        measures = fields["measures"] | self._measures
        for name in "peak_mb", "memory_mb":  # A solver program has its memory to itself.
            measures[name] = round(max(measures[name], measures.get("program_mb", 0)), 1)
        if (children := self._reaped_seconds + self._unreaped_seconds) > 0:
            measures["child_cpu_seconds"] = children
            # The revision's clock already counts the children that were waited for.
            measures["cpu_seconds"] += self._unreaped_seconds
        functions = self._meter.functions() if self._is_profiling else []
        return fields | {"measures": measures, "costs": self._meter.costs, "functions": functions}


def first_fault(label: str, keywords: Data) -> str:
    """Return what the revision's own `check` finds wrong with a configuration, if anything."""
    [report] = import_module("thermosat").check([label], **keywords)
    return "" if report.passed else str(report.finding.message)


def measure_command(meter: str, command: list[str], stdin: str) -> float:
    """Return the cost of a whole command. For instructions, it must start with cachegrind."""
    meters = _sibling("meters")
    before = meters.reaped_cpu_seconds()
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError(done.stderr.strip().split("\n")[-1])
    if meter == "instructions":  # A forked child continues its parent's count.
        files = Path(os.environ["TMPDIR"]).glob("*.count")
        return float(max(meters.read_count(str(file)) for file in files))
    return float(meters.reaped_cpu_seconds() - before)
