"""The baseline file, which holds formula sizes and solver counters by configuration and puzzle."""

import json
from collections.abc import Sequence

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from thermosat.measuring.merging import grouped
from thermosat.measuring.records import Count, Number, Run, check_version, validated
from thermosat.support.errors import InputError, located
from thermosat.support.files import PathLike, digest, display_name, read_text, write_file

FORMAT = "thermosat-baseline"
VERSION = 1


class RecordedWork(Struct, frozen=True):
    """The work of one configuration on one puzzle. A counter has an entry for each shuffle."""

    name: str
    answered: bool  # In every shuffle.
    size: dict[str, Count]
    formula: str  # One digest of the formulas of all shuffles.
    counters: dict[str, list[Number]]

    def is_like(self, today: "RecordedWork") -> bool:
        """Return whether today's formulas are these, and so are the counters that were recorded."""
        counters = {name: today.counters.get(name) for name in self.counters}
        return (self.formula, self.counters) == (today.formula, counters)


class RecordedConfig(Struct, frozen=True):
    """The work of one configuration on all the puzzles."""

    spec: str
    task: str
    solver: str  # Its version.
    puzzles: dict[str, RecordedWork]  # By the puzzle's id.

    def does_the_work_of(self, today: "RecordedConfig") -> bool:
        """Return whether nothing shows that the configuration has changed since it was recorded."""
        return all(
            self.puzzles[key].is_like(work)
            for key, work in today.puzzles.items()
            if key in self.puzzles
        )


Baseline = dict[str, RecordedConfig]  # By the configuration's label.


def baseline_of(runs: Sequence[Run], solver_version: str) -> RecordedConfig:
    """Return the runs of one configuration in the form of a baseline."""
    puzzles = {key: _work(group) for key, group in grouped(runs, lambda r: r.puzzle.id).items()}
    return RecordedConfig(runs[0].config.spec, runs[0].trial.task, solver_version, puzzles)


def _counters(run: Run) -> dict[str, Number]:
    """Return the counters that can repeat, of which a run on several cores has none."""
    return run.measurement.repeatable_counters if run.config.counters_repeat else {}


def _work(runs: Sequence[Run]) -> RecordedWork:
    runs = sorted(runs, key=lambda run: run.trial.repeat)
    answered = all(run.answered for run in runs)
    names = sorted({name for run in runs for name in _counters(run)}) if answered else []
    return RecordedWork(
        name=runs[0].puzzle.name,
        answered=answered,
        size=runs[0].measurement.size,
        formula=digest(repr([run.measurement.formula for run in runs])) if answered else "",
        counters={name: [_counters(run).get(name, 0) for run in runs] for name in names},
    )


def repeatable(first: Baseline, second: Baseline) -> tuple[Baseline, dict[str, list[str]]]:
    """Return the baseline without the counters that differ between two passes, and their names."""
    kept, dropped = {}, {}
    for label, config in first.items():
        pairs = [(work, second[label].puzzles[key]) for key, work in config.puzzles.items()]
        unsteady = {
            name
            for one, other in pairs
            for name, counts in one.counters.items()
            if other.answered and other.counters.get(name) != counts
        }
        dropped[label] = sorted(unsteady)
        puzzles = {
            key: replace(
                one,
                answered=one.answered and other.answered,
                counters={name: n for name, n in one.counters.items() if name not in unsteady},
            )
            for key, (one, other) in zip(config.puzzles, pairs)
        }
        kept[label] = replace(config, puzzles=puzzles)
    return kept, dropped


def write_baseline(path: PathLike, baseline: Baseline) -> None:
    """Write JSON with a line for each puzzle, so that a diff shows what has changed."""
    blocks = []
    for label, config in baseline.items():
        about = ", ".join(
            f'"{name}": {json.dumps(getattr(config, name))}' for name in ("spec", "task", "solver")
        )
        puzzles = ",\n".join(
            f'  "{key}": {json.dumps(to_builtins(work))}' for key, work in config.puzzles.items()
        )
        blocks.append(f" {json.dumps(label)}: " + "{" + about + ', "puzzles": {\n' + puzzles + "}}")
    header = f'"format": "{FORMAT}", "version": {VERSION}, "configs": '
    write_file(path, "{" + header + "{\n" + ",\n".join(blocks) + "\n}}\n", updating=True)


def read_baseline(path: PathLike) -> Baseline:
    """Read a baseline file, or raise an `InputError` that says what is wrong with it."""
    with located(display_name(path)):
        text = read_text(path)
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            is_ours = FORMAT in text[:200]  # The first line names the format.
            raise InputError(
                f"the baseline is damaged ({error}); delete it and run gate --update"
                if is_ours
                else "this is not a thermosat baseline"
            ) from None
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise InputError("this is not a thermosat baseline")
        check_version(data.get("version"), VERSION)
        baseline = {}
        with located("the baseline is damaged (delete it and run gate --update)"):
            for label, entry in validated(data, _File).configs.items():
                with located(label):
                    baseline[label] = validated(entry, RecordedConfig)
        return baseline


class _File(Struct):
    configs: dict[str, object]  # Each is validated apart, so that an error names its label.
