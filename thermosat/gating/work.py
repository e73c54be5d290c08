"""The layers that need no clock: answers, and work held against the baseline."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from thermosat.benchmarking.intervals import paired_ratio
from thermosat.benchmarking.ranking import ANSWERED, by_field
from thermosat.benchmarking.results import Results
from thermosat.errors import plural
from thermosat.gating.baseline import Baseline, Profile, Work
from thermosat.gating.findings import Finding

Pairs = Sequence[tuple[Work, Work]]  # The baseline's, and then today's.

_DAMPING = 10  # Added to every counter: one conflict becoming two is not twice the work.


def judge_answers(results: Results) -> Iterator[Finding]:
    for label, runs in by_field(results.runs, "config").items():
        faults = [run for run in runs if run["status"] in ("wrong", "error")]
        answered = sum(run["status"] in ANSWERED for run in runs)
        if faults:
            first = faults[0]
            message = f"{first['status']} on {first['puzzle']}: {first['message']}"
            yield Finding(
                "answers", label, "fail", f"{message} ({len(faults)} of {len(runs)} runs)"
            )
        else:
            message = f"{answered} of {plural(len(runs), 'run')} answered, none wrongly"
            yield Finding("answers", label, "pass" if answered else "notice", message)


def judge_work(old: Baseline, new: Baseline, threshold: float) -> Iterator[Finding]:
    by_spec = {profile.spec: label for label, profile in old.items()}
    partners = {k: k if k in old else by_spec.get(profile.spec) for k, profile in new.items()}
    for label, partner in partners.items():
        if partner is None:
            yield Finding("work", label, "notice", "added: the baseline does not have it")
        else:
            yield from _judge(label, old[partner], new[label], threshold)
    for label in old:
        if label not in partners.values():
            yield Finding("work", label, "notice", "removed: the baseline has it, this run has not")


def _judge(label: str, old: Profile, new: Profile, threshold: float) -> Iterator[Finding]:
    def notice(message: str) -> Finding:
        return Finding("work", label, "notice", message)

    if old.task != new.task:
        yield notice(f"not comparable: the baseline's task is {old.task}")
        return
    if old.spec != new.spec:
        yield notice(f"it was {old.spec} and is {new.spec}")
    pairs = [(old.puzzles[key], work) for key, work in new.puzzles.items() if key in old.puzzles]
    if unpaired := len(old.puzzles) + len(new.puzzles) - 2 * len(pairs):
        yield notice(f"{plural(unpaired, 'puzzle')} in only one of the suite and the baseline")
    if lost := [now.name for was, now in pairs if was.answered and not now.answered]:
        yield Finding("work", label, "fail", f"a new timeout or failure on {', '.join(lost[:5])}")
    pairs = [(was, now) for was, now in pairs if was.answered and now.answered]
    if not pairs:
        yield notice("not comparable: no puzzle is answered in both")
        return
    if changed := sum(was.formula != now.formula for was, now in pairs):
        yield notice(f"the formula's hash changed on {changed} of {plural(len(pairs), 'puzzle')}")
    measures = list(_sizes(pairs, threshold))
    if old.solver == new.solver:
        measures += _counters(pairs, threshold)
    else:
        yield notice(f"counters are not comparable: {old.solver} then, {new.solver} now")
    if grown := [text for text, too_much in measures if too_much]:
        yield Finding("work", label, "fail", f"more work: {', '.join(grown)}")
    elif measures:
        moved = [text for text, _ in measures if text]
        steady = f"unchanged on {plural(len(pairs), 'puzzle')}"
        yield Finding("work", label, "pass", ", ".join(moved) or steady)


def _sizes(pairs: Pairs, threshold: float) -> Iterator[tuple[str, bool]]:
    """For each measure: how it moved, if at all, and whether that is too much."""
    old: Counter[str] = Counter()
    new: Counter[str] = Counter()
    for was, now in pairs:
        old.update(was.size)
        new.update(now.size)
    for name in sorted({*old, *new}):
        text = f"{name} {old[name]:,} to {new[name]:,}" if old[name] != new[name] else ""
        yield text, new[name] > old[name] * (1 + threshold / 100)


def _counters(pairs: Pairs, threshold: float) -> Iterator[tuple[str, bool]]:
    """Any reordering throws single counts about, so only the aggregate's interval is judged."""
    for name in sorted({name for was, _ in pairs for name in was.counters}):
        rows = [(was.counters.get(name), now.counters.get(name)) for was, now in pairs]
        shuffles = min(len(counts) for row in rows for counts in row if counts is not None)
        old, new = (
            np.array([(counts or [0] * shuffles)[:shuffles] for counts in side], float) + _DAMPING
            for side in zip(*rows)
        )
        if ratio := paired_ratio(new, old):
            text = f"{name} x{ratio.value:.2f} ({ratio.low:.2f}-{ratio.high:.2f})"
            yield "" if (old == new).all() else text, ratio.change(threshold) == "slower"
