"""What an edit has changed: how new runs differ from those that they supersede."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thermosat.measuring.merging import by_label
from thermosat.measuring.records import Run


class Edit(NamedTuple):
    """The change in one configuration, over the puzzles that it ran before and after.

    `counts` has the old and the new sum of each size of the formula, and of the conflicts.
    """

    config: str
    puzzles: int
    changed_formulas: int
    counts: dict[str, tuple[int, int]]


def edits(earlier: Sequence[Run], runs: Sequence[Run]) -> Iterator[Edit]:
    """Yield an edit for each configuration whose runs replace earlier ones of other code."""

    def slot(run: Run) -> tuple[object, ...]:
        config, trial = run.config, run.trial
        return config.spec, config.revision, run.puzzle.id, trial.task, trial.seed, trial.shuffled

    def version(run: Run) -> tuple[object, ...]:
        return run.config.code, run.measurement.inputs

    latest = {slot(run): run for run in earlier if run.trial.role == "run"}
    for label, its_runs in by_label(runs).items():
        pairs = [(latest.get(slot(run), run), run) for run in its_runs]
        if not (pairs := [(old, new) for old, new in pairs if version(old) != version(new)]):
            continue
        sums = Counter[str](), Counter[str]()
        for pair in pairs:
            for total, run in zip(sums, pair):
                total.update(run.measurement.size)
                if all("conflicts" in each.measurement.counters for each in pair):
                    total["conflicts"] += int(run.measurement.counters["conflicts"])
        changed = {
            new.puzzle.id
            for old, new in pairs
            if old.measurement.formula != new.measurement.formula
        }
        names = sorted({**sums[0], **sums[1]}, key=lambda name: name == "conflicts")
        counts = {name: (sums[0][name], sums[1][name]) for name in names}
        yield Edit(label, len({new.puzzle.id for _, new in pairs}), len(changed), counts)
