"""The runs that currently count, out of one results file or several."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from thermosat.benchmarking.judge import Judge, corpus_errors
from thermosat.benchmarking.plan import command_line
from thermosat.benchmarking.store import Contents, Record, read_results
from thermosat.errors import InputError, excerpt, plural
from thermosat.files import PathLike


@dataclass
class Results:
    """`runs` and `plans` are lines of a results file. `notes` are what a reader should know."""

    runs: list[Record]
    plans: list[Record]
    notes: list[str] = field(default_factory=list)

    @property
    def faults(self) -> list[Record]:
        """The runs that were `wrong` or ended in an `error`."""
        return [run for run in self.runs if run["status"] in ("wrong", "error")]


Source = PathLike | Results


def merge(sources: Source | Iterable[Source], task: str | None = None) -> Results:
    """Read and combine results. Where files overlap, the later one counts."""
    if isinstance(sources, str | os.PathLike | Results):
        sources = [sources]
    merged, evidence = Results([], []), Judge()
    slots: dict[tuple[object, ...], Record] = {}
    overlap = 0
    for source in sources:
        if isinstance(source, Results):
            contents = Contents(source.plans, source.runs)
        else:
            contents = read_results(source)
            merged.notes += [f"{source}: left out a torn last line"] if contents.torn else []
        for run in contents.runs:
            evidence.learn(run)
        current = _current(contents)
        if old := len(contents.runs) - len(current):
            merged.notes.append(f"left out {plural(old, 'superseded run')}")
        overlap += len(current.keys() & slots.keys())
        slots |= current
        merged.plans += contents.plans
    if overlap:
        merged.notes.append(f"overlap: {plural(overlap, 'run')} in several files; the last counts")
    task = task or (merged.plans[-1]["settings"].get("task") if merged.plans else None)
    merged.runs = [dict(run) for run in slots.values() if run["task"] == task]
    if others := len(slots) - len(merged.runs):
        merged.notes.append(f"left out {plural(others, 'run')} of a task other than {task}")
    for run in merged.runs:
        evidence.convict(run)
    _relabel(merged.runs)
    merged.notes += [*_gaps(merged, task), *_mixtures(merged), *corpus_errors(merged.runs)]
    return merged


def _current(contents: Contents) -> dict[tuple[object, ...], Record]:
    """The latest plan that names a configuration says what its code and options now are.

    A run under other limits stays until one under the latest limits replaces it.
    """
    recency: dict[str, int] = {}
    code_of: dict[tuple[object, str], str] = {}
    spec_of: dict[tuple[object, str], str] = {}
    for number, plan in enumerate(contents.plans):
        task = plan["settings"].get("task")
        for config in plan["configs"]:
            recency[config["setup"]] = number
            code_of[task, config["spec"]] = config["code"]
            spec_of[task, config["config"]] = config["spec"]
    wanted = {(task, spec) for (task, _), spec in spec_of.items()}
    current: dict[tuple[object, ...], Record] = {}
    for run in sorted(contents.runs, key=lambda run: recency.get(run["setup"], -1)):
        config = run["task"], run["spec"]
        if config in wanted and code_of[config] == run["code"]:
            current[(*config, run["puzzle_id"], run["repeat"])] = run
    return current


def _relabel(runs: Sequence[Record]) -> None:
    """One label for each resolved configuration, and the long form where two share a label."""
    labels = {run["spec"]: run["config"] for run in runs}
    taken = list(labels.values())
    for run in runs:
        label = labels[run["spec"]]
        run["config"] = label if taken.count(label) == 1 else run["spec"]


def _gaps(results: Results, task: str | None) -> list[str]:
    present = {(run["spec"], run["puzzle_id"], run["repeat"]) for run in results.runs}
    specs = {spec for spec, _, _ in present}
    shards: defaultdict[tuple[str, int], set[int]] = defaultdict(set)
    latest: dict[str, Record] = {}
    for plan in results.plans:
        if plan["settings"].get("task") == task:
            shards[plan["command"], plan["shard"][1]].add(plan["shard"][0])
            latest[plan["command"]] = plan
    planned = {
        (config["spec"], puzzle, repeat)
        for plan in latest.values()
        for config in plan["configs"]
        if config["spec"] in specs or plan is results.plans[-1]
        for puzzle in plan["puzzles"]
        for repeat in range(plan["settings"]["repeats"])
    }
    if not (missing := len(planned - present)):
        return []
    absent = [
        f"{i}/{n}" for (_, n), seen in shards.items() for i in range(1, n + 1) if i not in seen
    ]
    which = f"; no file holds shard {', '.join(absent[:20])}" if absent else ""
    return [f"gap: {missing:,} of {plural(len(planned), 'planned run')} are missing{which}"]


def _mixtures(results: Results) -> list[str]:
    codes: defaultdict[str, set[str]] = defaultdict(set)
    hosts: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
    for run in results.runs:
        codes[run["config"]].add(run["code"])
        hosts[run["puzzle_id"], run["repeat"]].add(run["host"])
    notes = [f"{label} ran under several versions" for label in codes if len(codes[label]) > 1]
    if len({run["timeout"] for run in results.runs}) > 1:
        notes.append("the runs had different time limits, which makes PAR-2 unfair")
    if any(len(group) > 1 for group in hosts.values()):
        notes.append("on some puzzles the configurations ran on different hosts")
    return notes


def replay(results: PathLike | Iterable[PathLike], wanted: str) -> list[str]:
    """For each run with this key (or its start) or puzzle name, the command that repeats it."""
    commands = []
    files = [results] if isinstance(results, str | os.PathLike) else results
    for contents in map(read_results, files):
        plans = {config["setup"]: plan for plan in contents.plans for config in plan["configs"]}
        for run in contents.runs:
            by_key = len(wanted) >= 6 and run["key"].startswith(wanted)
            if (by_key or run["puzzle"] == wanted) and run["setup"] in plans:
                plan = plans[run["setup"]]
                settings = plan["settings"] | {"repeats": 1, "seed": run["seed"]}
                commands.append(
                    command_line(
                        [run["origin"] or "-"],
                        [run["spec"]],
                        settings,
                        plan["plugins"],
                        plan["solvers"],
                        f"id={run['puzzle_id']}",
                    )
                )
    if not commands:
        raise InputError(f"no run has the key or puzzle name {excerpt(wanted)}")
    return commands
