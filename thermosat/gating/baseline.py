"""The baseline file: for each configuration and puzzle, the work that noise cannot touch."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from thermosat.benchmarking.ranking import ANSWERED, by_field
from thermosat.benchmarking.results import Results
from thermosat.benchmarking.store import Record, check_version
from thermosat.errors import InputError, excerpt
from thermosat.files import PathLike, write_file
from thermosat.formats.text import display_name, located, read_text
from thermosat.solving.registry import digest

FORMAT = "thermosat-baseline"
VERSION = 1


class Work(NamedTuple):
    """One configuration on one puzzle. Each list has an entry for each shuffle."""

    name: str
    answered: bool  # In every shuffle.
    size: dict[str, int]
    formula: str
    counters: dict[str, list[int]]


class Profile(NamedTuple):
    spec: str
    task: str
    solver: str  # Its version.
    puzzles: dict[str, Work]  # By the puzzle's id.


Baseline = dict[str, Profile]  # By the configuration's label.


def profiles(results: Results) -> Baseline:
    versions = results.plans[-1]["versions"]
    return {
        label: Profile(
            runs[0]["spec"],
            runs[0]["task"],
            versions[runs[0]["backend"]],
            {puzzle: _work(group) for puzzle, group in by_field(runs, "puzzle_id").items()},
        )
        for label, runs in by_field(results.runs, "config").items()
    }


def _work(runs: Sequence[Record]) -> Work:
    runs = sorted(runs, key=lambda run: run["repeat"])
    answered = all(run["status"] in ANSWERED for run in runs)
    names = sorted({name for run in runs for name in run["counters"]}) if answered else []
    return Work(
        runs[0]["puzzle"],
        answered,
        runs[0]["size"],
        digest(repr([run["formula"] for run in runs])) if answered else "",
        {name: [run["counters"].get(name, 0) for run in runs] for name in names},
    )


def repeatable(first: Baseline, second: Baseline) -> tuple[Baseline, dict[str, list[str]]]:
    """The baseline without the counters that differed between two passes, and their names."""
    kept, dropped = {}, {}
    for label, profile in first.items():
        pairs = [(work, second[label].puzzles[key]) for key, work in profile.puzzles.items()]
        unsteady = {
            name
            for one, other in pairs
            for name, counts in one.counters.items()
            if other.answered and other.counters.get(name) != counts
        }
        dropped[label] = sorted(unsteady)
        puzzles = {
            key: one._replace(
                answered=one.answered and other.answered,
                counters={name: n for name, n in one.counters.items() if name not in unsteady},
            )
            for key, (one, other) in zip(profile.puzzles, pairs)
        }
        kept[label] = profile._replace(puzzles=puzzles)
    return kept, dropped


def write_baseline(path: PathLike, baseline: Baseline) -> None:
    """JSON with a line for each puzzle, so that a diff shows what moved."""
    blocks = []
    for label, profile in baseline.items():
        about = json.dumps({name: getattr(profile, name) for name in ("spec", "task", "solver")})
        lines = [
            f'  "{key}": {json.dumps(work._asdict())}' for key, work in profile.puzzles.items()
        ]
        blocks.append(f' {json.dumps(label)}: {about[:-1]}, "puzzles": {{\n' + ",\n".join(lines))
    header = f'{{"format": "{FORMAT}", "version": {VERSION}, "configs": {{\n'
    write_file(path, header + "}},\n".join(blocks) + "}}\n}}\n")


def read_baseline(path: PathLike) -> Baseline:
    with located(display_name(path)):
        text = read_text(path)
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            ours = FORMAT in text[:200]
            raise InputError(
                f"the baseline is damaged ({error}); delete it and run gate --update"
                if ours
                else "this is not a thermosat baseline"
            ) from None
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise InputError("this is not a thermosat baseline")
        check_version(data.get("version"), VERSION)
        try:
            return {label: _profile(entry) for label, entry in data["configs"].items()}
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"the baseline is damaged ({error!r}); delete it and run gate --update"
            ) from None


def _profile(entry: Mapping[str, Any]) -> Profile:
    def count(value: Any) -> int:
        if type(value) is not int or not 0 <= value < 2**63:
            raise ValueError(f"{excerpt(value)} is not a count")
        return value

    puzzles = {
        key: Work(
            str(work["name"]),
            bool(work["answered"]),
            {name: count(value) for name, value in work["size"].items()},
            str(work["formula"]),
            {name: list(map(count, values)) for name, values in work["counters"].items()},
        )
        for key, work in entry["puzzles"].items()
    }
    return Profile(str(entry["spec"]), str(entry["task"]), str(entry["solver"]), puzzles)
