"""Merges results files into their current runs, and gives those as objects or as flat rows.

A configuration has a `label`, as the user spelled it, and a `Version`, which is what the label
stood for. Its `code` is a digest of what it loaded, and its `setup` one of that and the settings of
its runs. A run's `slot` is its puzzle and its repeat.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec.structs import replace

from thermosat.measuring.judge import Judge, corpus_errors, known_answers
from thermosat.measuring.records import ConfigRecord, Header, Line, Run
from thermosat.measuring.store import Contents, read_results
from thermosat.puzzle.logic.features import FEATURES
from thermosat.support.errors import plural
from thermosat.support.files import PathLike
from thermosat.support.lists import group_by, listed

K = TypeVar("K", str, float)
Version = tuple[str, str]  # A resolved configuration, and its revision.
Place = tuple[Version, tuple[str, int]]  # A version and a slot. A study has one run in each.

_COLUMNS = [
    *("puzzle", "family", "rows", "columns", "config", "repeat", "status", "seconds"),
    *("presolve_seconds", "encode_seconds", "load_seconds", "solve_seconds", "decode_seconds"),
    *("cpu_seconds", "memory_mb", "peak_mb", "variables", "clauses", "constraints", "conflicts"),
    *("decisions", "propagations", "unique", "certificate", "message", "spec", "task", "timeout"),
    *("seed", "host", "puzzle_id", "key", "expect", *FEATURES),
    *("conflict_limit", "certificate_reason", "proof", "proof_reason"),
    *("encoding", "backend", "answer", "confirmed", "revision", "invocation"),
]


@dataclass(repr=False)
class Results:
    """The results of `bench` or `load_results`.

    Attributes:
        runs: A dictionary for each run, as it would stand in a results file.
        plans: The same for each plan.
        notes: Warnings and remarks about the request and the corpus.
        references: The same for the runs by which claims were tested.
    """

    runs: list[Line]
    plans: list[Line]
    notes: list[str] = field(default_factory=list)
    references: list[Line] = field(default_factory=list)

    @property
    def faults(self) -> list[Line]:
        """The runs that were `wrong` or ended in an `error`."""
        return [run for run in self.runs if run["status"] in ("wrong", "error")]

    def rows(self) -> list[dict[str, Any]]:
        """Return a flat dictionary for each run, with the columns of a report's CSV file."""
        study = merge(self, task=self.runs[0]["task"] if self.runs else None)
        return flat_rows(study.runs, study.evidence)

    def __repr__(self) -> str:
        configs = plural(len({run["config"] for run in self.runs}), "configuration")
        puzzles = plural(len({run["puzzle_id"] for run in self.runs}), "puzzle")
        return f"<Results: {plural(len(self.runs), 'run')} of {configs} on {puzzles}>"


@dataclass
class Study:
    """Typed and judged results, with one run for each configuration, puzzle and repeat.

    `evidence` holds the other runs that a verdict rests on, such as the reference solver's.
    """

    runs: list[Run]
    plans: list[Header]
    notes: list[str] = field(default_factory=list)
    evidence: list[Run] = field(default_factory=list)
    wrong_elsewhere: frozenset[str] = frozenset()  # Labels with a wrong run that a filter hides.

    @property
    def faults(self) -> list[Run]:
        return [run for run in self.runs if run.verdict.status in ("wrong", "error")]

    def public(self) -> Results:
        return Results(
            runs=[run.to_line() for run in self.runs],
            plans=[plan.to_line() for plan in self.plans],
            notes=self.notes,
            references=[run.to_line() | {"type": "reference"} for run in self.evidence],
        )


Source = PathLike | Results


def grouped(runs: Iterable[Run], key: Callable[[Run], K]) -> dict[K, list[Run]]:
    return dict(sorted(group_by(runs, key).items()))


def by_label(runs: Iterable[Run]) -> dict[str, list[Run]]:
    return grouped(runs, lambda run: run.config.label)


def load_results(*paths: PathLike, task: str | None = None) -> Results:
    """Read results files, and return their current runs with today's verdicts.

    Args:
        paths: Results files, shards, caches or histories. Where they overlap, the later counts.
        task: `solve` or `unique`. The default is the task of the latest plan.

    Raises:
        InputError: If a file cannot be read.
    """
    return merge(paths, task).public()


def _contents(source: Source, notes: list[str]) -> Contents:
    if isinstance(source, Results):
        contents = Contents()
        for line in *source.plans, *source.references, *source.runs:
            contents.parse(line)
        return contents
    contents = read_results(source)
    if contents.torn:
        notes.append(f"{source}: left out a torn last line")
    return contents


def merge(
    sources: Source | Iterable[Source],
    task: str | None = None,
    counted: bool | None = None,
    witnesses: Iterable[Source] = (),
) -> Study:
    """Read, combine and judge results. Where files overlap or disagree, the later one counts.

    Args:
        sources: Files, or what `bench` returned.
        task: Which task's runs to keep. The default is that of the latest plan.
        counted: Whether to keep the runs that counted instructions, or else those that were timed.
            By default they are kept if every configuration has some.
        witnesses: Further results, which serve only as evidence.
    """
    study = Study(runs=[], plans=[])
    files = [_contents(source, study.notes) for source in listed(sources)]
    study.plans = [plan for file in files for plan in file.plans]
    witness_files = [_contents(source, notes=[]) for source in witnesses]
    at_hand = [run for file in witness_files + files for run in file.runs]
    judge = Judge(at_hand)
    expected = {run.puzzle.id: run.puzzle.expect for run in at_hand if run.puzzle.expect}
    task = task or (study.plans[-1].settings.task if study.plans else "solve")
    selected, left_out = _select(files, task, counted)
    for run in selected:
        puzzle = replace(run.puzzle, expect=expected.get(run.puzzle.id))
        study.runs.append(
            judge.judged(run if puzzle == run.puzzle else replace(run, puzzle=puzzle))
        )
    study.runs = _relabelled(study.runs)
    study.evidence = evidence_for(study.runs, at_hand)
    study.notes += _omissions(left_out, task) + _gaps(study, task) + mixtures(study.runs)
    study.notes += corpus_errors(study.runs)
    return study


def _select(
    files: Sequence[Contents], task: str, counted: bool | None
) -> tuple[list[Run], Counter[str]]:
    """Return the current runs of one task and meter, and the number left out for each reason."""
    ranked = [run for file in files for run in file.runs if run.trial.role == "run"]
    of_task = [run for run in ranked if run.trial.task == task]
    if counted is None:
        has_counts = {_version(run.config) for run in of_task if run.trial.meter == "instructions"}
        counted = has_counts == {_version(run.config) for run in of_task}
    left_out = Counter(task=len(ranked) - len(of_task))
    merged: dict[Place, Run] = {}
    code: dict[Version, str] = {}  # That which each version last ran.
    for file in files:
        runs = [run for run in file.runs if run.trial.role == "run" and run.trial.task == task]
        runs = [run for run in runs if (run.trial.meter == "instructions") == counted]
        uncapped = [run for run in runs if not run.trial.capped]
        plans = [plan for plan in file.plans if plan.settings.task == task]
        current = _best_in_each_place(_of_the_latest_versions(uncapped, plans), plans)
        left_out["capped"] += len(runs) - len(uncapped)
        left_out["superseded"] += len(uncapped) - len(current)
        left_out["overlap"] += len(current.keys() & merged.keys())
        merged |= current  # A later file's run replaces an earlier file's.
        code |= {_version(run.config): run.config.code for run in current.values()}
    same_code = [run for run in merged.values() if run.config.code == code[_version(run.config)]]
    selected = _with_the_latest_inputs(same_code)
    left_out["code"] = len(merged) - len(same_code)
    left_out["inputs"] = len(same_code) - len(selected)
    return selected, left_out


def evidence_for(runs: Sequence[Run], at_hand: Iterable[Run]) -> list[Run]:
    """Return one of each kind of other run that confirms or refutes a claim of these runs."""

    def testimony(run: Run) -> tuple[object, ...]:
        seen = run.measurement
        witness = run.config.encoding, run.config.built_in, seen.certificate
        # It matters who made a claim, but not who found a filling.
        return run.puzzle.id, seen.filling, seen.unique, witness if seen.claim else None

    claimed = {run.puzzle.id for run in runs if run.measurement.claim}
    found = {testimony(r): r for r in at_hand if r.puzzle.id in claimed and r.measurement.answered}
    given = {testimony(run) for run in runs if run.puzzle.id in claimed}
    return [run for kind, run in found.items() if kind not in given]


def _omissions(left_out: Counter[str], task: str | None) -> list[str]:
    runs = {why: plural(count, "run") for why, count in left_out.items()}
    words = {
        "superseded": f"left out {plural(left_out['superseded'], 'superseded run')}",
        "capped": f"left out {runs.get('capped')} that tune cut short",
        "overlap": f"overlap: {runs.get('overlap')} in several files; the last counts",
        "task": f"left out {runs.get('task')} of a task other than {task}",
        "inputs": f"left out {runs.get('inputs')} that read a file which has changed since",
        "code": (
            f"left out {runs.get('code')} of other code than the later file was made with; use "
            "`thermosat compare` to see both"
        ),
    }
    return [text for why, text in words.items() if left_out[why]]


def _version(config: ConfigRecord) -> Version:
    return config.spec, config.revision


def _of_the_latest_versions(runs: Sequence[Run], plans: Sequence[Header]) -> list[Run]:
    """Return the runs of the version that each label last stood for, with its latest code."""
    # In both dictionaries a later mention overwrites an earlier one, and the plans come last.
    named = [run.config for run in runs] + [config for plan in plans for config in plan.configs]
    version_of_label = {config.label: _version(config) for config in named}
    code_of_version = {_version(config): config.code for config in named}
    latest = {(version, code_of_version[version]) for version in version_of_label.values()}
    return [run for run in runs if (_version(run.config), run.config.code) in latest]


def _best_in_each_place(runs: Sequence[Run], plans: Sequence[Header]) -> dict[Place, Run]:
    """Return one run for each version and slot, in the order of the file.

    The run of the latest plan wins, then one that holds under that plan's limits, then the last.
    So a run under other limits or seeds stays until one under the latest replaces it.
    """
    last_plan = {config.setup: n for n, plan in enumerate(plans) for config in plan.configs}
    limits = {(config.setup, plan.settings.limits) for plan in plans for config in plan.configs}
    number_of_limits = Counter(setup for setup, _ in limits)
    candidates = []
    for line, run in enumerate(runs):
        plan_number = last_plan.get(run.config.setup, -1)
        restated = None  # The run under the latest limits, if it would have ended alike there.
        if number_of_limits[run.config.setup] > 1:
            restated = run.under(plans[plan_number].settings)
        merit = plan_number, restated is not None, line
        candidates.append((merit, line, restated or run))
    best = {(_version(run.config), run.slot): (line, run) for _, line, run in sorted(candidates)}
    return {(_version(run.config), run.slot): run for _, run in sorted(best.values())}


def _with_the_latest_inputs(runs: Sequence[Run]) -> list[Run]:
    """Leave out each run that read another version of a file than its configuration last did."""
    latest = {
        (_version(run.config), name): digest
        for run in runs
        for name, digest in run.measurement.inputs.items()
    }
    return [
        run
        for run in runs
        if all(latest[_version(run.config), k] == d for k, d in run.measurement.inputs.items())
    ]


def _relabelled(runs: Sequence[Run]) -> list[Run]:
    """Give each resolved configuration one label, or its full spec where two share a label."""
    latest = {_version(run.config): run.config.label for run in runs}
    taken = Counter(latest.values())
    for (spec, revision), label in latest.items():
        if taken[label] > 1:
            latest[spec, revision] = f"{spec}#{revision[:10]}" if revision else spec
    return [
        run
        if run.config.label == latest[_version(run.config)]
        else replace(run, config=replace(run.config, label=latest[_version(run.config)]))
        for run in runs
    ]


def _gaps(study: Study, task: str | None) -> list[str]:
    versions = {_version(run.config) for run in study.runs}
    # By the command and its number of shards, those that some file holds.
    shards: defaultdict[tuple[str, int], set[int]] = defaultdict(set)
    latest: dict[str, Header] = {}  # By the command.
    for plan in study.plans:
        if plan.settings.task == task and not plan.racing:
            shard, total = plan.shard
            shards[plan.command, total].add(shard)
            latest[plan.command] = plan
    repeats: dict[tuple[Version, str], int] = {}  # Planned for each configuration and puzzle.
    for plan in latest.values():
        for config in plan.configs:
            is_current = _version(config) in versions or plan is study.plans[-1]
            for puzzle in plan.puzzles if is_current else ():
                pair = _version(config), puzzle
                repeats[pair] = max(repeats.get(pair, 0), plan.settings.repeats)
    planned = sum(repeats.values())
    present = sum(
        r.trial.repeat < repeats.get((_version(r.config), r.puzzle.id), 0) for r in study.runs
    )
    if planned == present:
        return []
    absent = [
        f"{i}/{n}" for (_, n), seen in shards.items() for i in range(1, n + 1) if i not in seen
    ]
    which = f"; no file holds shard {', '.join(absent[:20])}" if absent else ""
    return [f"gap: {planned - present:,} of {plural(planned, 'planned run')} are missing{which}"]


def mixtures(runs: Sequence[Run]) -> list[str]:
    """Return warnings about runs that are compared although their limits or hosts differ."""
    notes = []
    if len({run.trial.timeout for run in runs}) > 1:
        notes.append("the runs had different time limits, which makes PAR-2 unfair")
    if len({run.trial.conflict_limit for run in runs}) > 1:
        notes.append("the runs had different conflict limits, which makes PAR-2 unfair")
    if len({(run.slot, run.trial.host) for run in runs}) > len({run.slot for run in runs}):
        notes.append("on some puzzles the configurations ran on different hosts")
    return notes


def flat_rows(runs: Sequence[Run], evidence: Sequence[Run] = ()) -> list[dict[str, Any]]:
    """Return a row for each run. All have the same keys, with None for a missing value.

    Other measures, sizes, counters and parameters follow the fixed columns.
    """
    rows, answers = [], known_answers([*runs, *evidence])
    for run in runs:
        row = {name: value for name, value in run.to_line().items() if name in _COLUMNS}
        row |= run.measurement.measures | {"answer": answers[run.puzzle.id]}
        row |= dict.fromkeys(FEATURES) | run.puzzle.features
        if run.trial.meter == "instructions":
            row["instructions"] = sum(run.measurement.costs.values())
        parts: dict[str, Mapping[str, float]] = {
            "size": run.measurement.size,
            "counter": run.measurement.counters,
            "parameter": run.puzzle.parameters,
        }
        for part, values in parts.items():
            for name, value in values.items():
                row[f"{part} {name}" if name in row else name] = value
        rows.append(row)
    columns = _COLUMNS + sorted({name for row in rows for name in row} - set(_COLUMNS))
    return [{name: row.get(name) for name in columns} for row in rows]
