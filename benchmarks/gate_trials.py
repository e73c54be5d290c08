"""Count the gate's misses and false alarms on a busy machine.

    python benchmarks/gate_trials.py [STUDY...]

Each trial commits one change to a scratch repository and runs the whole gate on it. Several gates
run at once, which keeps every core busy.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from time import perf_counter

import trial_changes as changes
from trial_project import ROOT, Change, Project, Verdict

import thermosat

Outcome = tuple[bool, str]  # Whether the gate was right, and what it said.
Trial = Callable[[Path], Outcome]

# The encoder is about this share of the instructions of a run on the puzzle that is slowed down.
ENCODING_SHARE = 0.39


def _gated(change: Change, folder: Path, *flags: str, seed: int = 0) -> tuple[Project, Verdict]:
    project = Project(folder, change.is_to_library)
    if seed:
        project.use_seed(seed)
    change.apply(project)
    return project, project.gate(*flags)


def _summary(verdict: Verdict) -> str:
    notable = [f["message"] for f in verdict.findings if f["result"] in ("fail", "warning")]
    return ": ".join([verdict.outcome, *notable[:1]])


def is_caught(name: str, folder: Path) -> Outcome:
    """Return whether the gate fails a slowdown, or warns if its total is under 10%."""
    verdict = _gated(changes.SLOWDOWNS[name], folder)[1]
    warned = [f for f in verdict.findings if f["result"] == "warning" and "total" in f]
    is_right = verdict.outcome in ("failed", "refused") or any(f["total"] < 1.1 for f in warned)
    return is_right, f"{name}: {_summary(verdict)}"


def matches_history(change: Change, folder: Path) -> Outcome:
    """Return whether `history` has a step for the worse exactly if the gate fails."""
    project, verdict = _gated(change, folder)
    steps = [step for step in project.history("HEAD~1..HEAD")["steps"] if step["ratio"] > 1]
    return bool(steps) == (verdict.outcome == "failed"), f"{verdict.outcome}, {len(steps)} steps"


def creep_is_found(folder: Path) -> Outcome:
    project = Project(folder)
    for _ in range(5):
        project.slow_down(0.05)
        project.commit()
    found = project.history("HEAD~5..HEAD")
    return bool(found["creep"]) and not found["steps"], f"Five commits of 5%: {found['creep']}"


def function_is_named(name: str, folder: Path) -> Outcome:
    change = changes.NAMED_SLOWDOWNS[name]
    verdict = _gated(change, folder)[1]
    named = [finding.get("function") for finding in verdict.failures[:1]]
    return named == [change.function], f"{name}: {_summary(verdict)}"


def net_gain_passes(folder: Path) -> Outcome:
    verdict = _gated(Change(changes.presolve), folder)[1]
    gains = [f["message"] for f in verdict.findings if f.get("change") == "faster"]
    return verdict.outcome == "passed" and bool(gains), f"{verdict.outcome}: {gains[:1]}"


def docs_branch_passes(folder: Path) -> Outcome:
    project = Project(folder)
    changes.faster_trunk(project)
    verdict = project.gate(against="trunk...")
    return verdict.outcome == "passed", f"A branch of docs: {_summary(verdict)}"


def long_lines_are_named(seed: int, folder: Path) -> Outcome:
    verdict = _gated(Change(changes.worse_on_long_lines), folder, seed=seed)[1]
    families = [finding.get("family") for finding in verdict.failures[:1]]
    return families == [changes.LONG_LINE_FAMILY], _summary(verdict)


def small_slowdown_is_named(seed: int, folder: Path) -> Outcome:
    """Return whether 4% more on one puzzle fails at a threshold of 2, with its function."""
    puzzle = thermosat.load(ROOT / "benchmarks/corpus/ci.jsonl")[seed % 2]
    condition = f"puzzle.row_sums == {puzzle.row_sums}"
    change = Change(partial(Project.slow_down, share=0.04 / ENCODING_SHARE, condition=condition))
    verdict = _gated(change, folder, "--threshold", "2", seed=seed)[1]
    places = [(f.get("puzzle"), f.get("function")) for f in verdict.failures]
    return places == [(puzzle.name, "counter")], _summary(verdict)


def passes(harmless: list[Change], flags: list[str], seed: int, folder: Path) -> Outcome:
    verdict = _gated(harmless[seed % len(harmless)], folder, *flags, seed=seed)[1]
    return verdict.outcome in ("passed", "inconclusive"), _summary(verdict)


def is_caught_on_cpu_time(folder: Path) -> Outcome:
    verdict = _gated(Change(changes.a_fifth_more_cpu_time), folder, "--measure", "time")[1]
    return verdict.outcome == "failed", _summary(verdict)


def _seeds(count: int, trial: Callable[..., Outcome], *arguments: object) -> list[Trial]:
    return [partial(trial, *arguments, seed) for seed in range(1, count + 1)]


HARMLESS = changes.SAME_FORMULA + changes.REORDERED
OTHER_CHANGES = [*HARMLESS, Change(changes.worse_on_long_lines), Change(changes.presolve)]
STUDIES: dict[str, list[Trial]] = {
    "slowdowns": [*[partial(is_caught, name) for name in changes.SLOWDOWNS], creep_is_found],
    "functions": [partial(function_is_named, name) for name in changes.NAMED_SLOWDOWNS],
    "reviews": [net_gain_passes, docs_branch_passes],
    "long-lines": _seeds(20, long_lines_are_named),
    "history": [partial(matches_history, change) for change in OTHER_CHANGES],
    "small": _seeds(20, small_slowdown_is_named),
    "harmless": _seeds(60, passes, HARMLESS, []),
    "harmless-at-2": _seeds(60, passes, changes.SAME_FORMULA, ["--threshold", "2"]),
    "harmless-on-time": _seeds(40, passes, changes.SAME_FORMULA, ["--measure", "time"]),
    "slower-on-time": [is_caught_on_cpu_time] * 20,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES), help=", ".join(STUDIES))
    parser.add_argument("--most", type=int, help="run at most this many trials of each study")
    parser.add_argument("--jobs", type=int, default=(os.cpu_count() or 1) + 1, help="gates at once")
    options, right, total = parser.parse_args(), Counter[str](), Counter[str]()

    def run(study: str, trial: Trial) -> None:
        start = perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            is_right, words = trial(Path(folder))
        right[study] += is_right
        total[study] += 1
        mark = "right" if is_right else "WRONG"
        print(f"{study}, {mark}, {perf_counter() - start:.0f} s: {words}", flush=True)

    jobs = [(name, trial) for name in options.studies for trial in STUDIES[name][: options.most]]
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(run, *zip(*jobs)))
    for name in options.studies:
        print(f"{name}: {right[name]} of {total[name]} right")
    return int(right != total)


if __name__ == "__main__":
    sys.exit(main())
