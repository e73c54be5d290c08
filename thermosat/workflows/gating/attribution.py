"""Explains a slowdown: the phase that added most, and the function, by profiling both revisions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from time import monotonic

from thermosat.analysis.comparison import count_changes
from thermosat.analysis.costs import starts_programs
from thermosat.analysis.profiles import SOLVER, ProfiledFunction, by_function, compare_functions
from thermosat.measuring.records import FunctionCost, Run
from thermosat.measuring.requests import Conditions, Request
from thermosat.measuring.revision import Subject
from thermosat.measuring.scheduler import Scheduler
from thermosat.measuring.suites import Entry
from thermosat.rendering.findings import Finding, from_to, with_function, with_remark
from thermosat.workflows.gating.sampling import Pair, Sampler, run_back_to_back

PROFILER_SLOWDOWN = 10  # The most by which the profiler is expected to slow a run.
# A profile is repeated up to 31 times within 4 seconds, and at least 3 times. Chosen by trial.
REPEATS, MIN_REPEATS, REPEAT_SECONDS = 31, 3, 4
PATIENCE = 6  # If no function is seen to have grown, a second try takes this many times as long.


def profiles(
    scheduler: Scheduler,
    subjects: Sequence[Subject],
    entry: Entry,
    conditions: Conditions,
    phase: str | None = None,
    patience: int = 1,
) -> list[list[ProfiledFunction]]:
    """Profile some subjects in turns, and return the functions of each, in one phase or in all."""
    conditions = conditions.with_settings(timeout=PROFILER_SLOWDOWN * conditions.settings.timeout)
    requests = [Request(subject, entry, conditions) for subject in subjects]
    rounds: list[list[list[FunctionCost]]] = []  # In each round, the profile of each subject.
    deadline = monotonic() + patience * REPEAT_SECONDS
    while len(rounds) < patience * REPEATS:
        if len(rounds) >= MIN_REPEATS and monotonic() >= deadline:
            break
        # The one that goes second finds the caches warmer, so they take turns at that.
        runs = run_back_to_back(scheduler, requests, reverse=len(rounds) % 2 == 1)
        rounds.append([run.measurement.functions for run in runs])
    # A round is left out if one of its runs failed, and so has no profile.
    return [
        by_function([each[side] for each in rounds if all(each)], subject.revision.roots, phase)
        for side, subject in enumerate(subjects)
    ]


def profiler_clock(runs: Iterable[Run]) -> str:
    """Return the clock on which the profiler sees these runs' work, even a child process's."""
    return "wall" if any(map(starts_programs, runs)) else "process"


def with_cause(finding: Finding, sampler: Sampler, index: int, reading: str) -> Finding:
    """Return the finding with what a profile of both sides shows on one puzzle.

    `reading` is what the profiler measures: one of its clocks, or memory.
    """
    first_runs, entry = sampler.first[index], sampler.entries[index]
    conditions = replace(sampler.conditions, profile=reading)
    subjects = sampler.base, sampler.head
    for patience in 1, PATIENCE:
        both = profiles(sampler.scheduler, subjects, entry, conditions, finding.phase, patience)
        functions = compare_functions(*both)
        if any(function.share for function in functions):  # A share is one of the added cost.
            break
    if functions:
        top = functions[0]
        # If thermosat itself is profiled, the solver's time lands in its backend's wrapper.
        if first_runs.search_differs and (top.file or "").startswith("thermosat/backends/"):
            top = ProfiledFunction(SOLVER, file=None, line=None, share=top.share)
        if top.share:
            finding = with_function(finding, top)
    if changes := search_changes(first_runs):
        finding = with_remark(finding, f"on {entry.info.name}: {from_to(changes)}")
    # This is only the filter. `gate` knows the other arguments, and completes the command.
    return replace(finding, profile_command=f"id={entry.info.id}")


def search_changes(pair: Pair) -> dict[str, tuple[int, int]]:
    """Return the sizes of the formula and the solver's counters that differ within a pair."""
    old, new = (run.measurement.size | run.measurement.repeatable_counters for run in pair)
    return count_changes([(old, new)])
