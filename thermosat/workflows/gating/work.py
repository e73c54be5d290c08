"""Compares today's formula sizes and solver counters with those that a baseline has recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from thermosat.analysis.comparison import partners
from thermosat.analysis.ratios import ALPHA
from thermosat.analysis.rule import COUNTER_FLOOR, Assessment, Measure, Rounds, assess
from thermosat.measuring.baseline import Baseline, RecordedConfig, RecordedWork
from thermosat.measuring.suites import Entry
from thermosat.rendering.findings import Finding, cost_finding
from thermosat.rendering.tables import listing
from thermosat.support.errors import plural
from thermosat.support.lists import group_by
from thermosat.workflows.gating.costs import Thresholds

Works = Sequence[tuple[str, RecordedWork, RecordedWork]]  # A family, the baseline's and today's.
_WORDS = {"slower": "more work", "faster": "less work"}


def work_findings(
    old: Baseline, new: Baseline, entries: Sequence[Entry], thresholds: Thresholds
) -> Iterator[Finding]:
    """Yield the findings on each of today's configurations."""
    families = {entry.info.id: entry.info.family for entry in entries}
    specs = [{label: each.spec for label, each in side.items()} for side in (old, new)]
    for label, partner in partners(*specs).items():
        if partner is None:
            yield Finding("work", label, "notice", "added: the baseline does not have it")
            continue
        was, now = old[partner], new[label]
        if was.task != now.task:
            yield Finding(
                "work", label, "warning", f"not compared: the baseline's task is {was.task}"
            )
            continue
        yield from _what_differs(label, was, now)
        works = [
            (families[key], was.puzzles[key], today)
            for key, today in now.puzzles.items()
            if key in was.puzzles
        ]
        if lost := [
            today.name for _, before, today in works if before.answered and not today.answered
        ]:
            yield Finding("work", label, "fail", f"a new timeout or failure on {listing(lost)}")
        works = [
            (family, before, today)
            for family, before, today in works
            if before.answered and today.answered
        ]
        sizes = [name for _, before, today in works for name in before.size | today.size]
        assessments = [_size(works, name) for name in dict.fromkeys(sizes)]
        if was.solver == now.solver:
            names = sorted({name for _, before, _ in works for name in before.counters})
            # Bonferroni's correction, for all the counters of all the configurations.
            assessments += [_counter(works, name, ALPHA / len(new) / len(names)) for name in names]
        if assessments:
            yield from _judged(label, assessments, works, thresholds)


def _what_differs(label: str, was: RecordedConfig, now: RecordedConfig) -> Iterator[Finding]:
    if was.spec != now.spec:
        yield Finding("work", label, "notice", f"it was {was.spec} and is {now.spec}")
    if dropped := [work.name for key, work in was.puzzles.items() if key not in now.puzzles]:
        message = f"no longer gated: {listing(dropped)}, which the baseline has"
        yield Finding("work", label, "warning", message)
    if added := len(now.puzzles.keys() - was.puzzles.keys()):
        yield Finding("work", label, "notice", f"the baseline lacks {plural(added, 'puzzle')}")
    if was.solver != now.solver:
        message = f"counters are not comparable: {was.solver} then, {now.solver} now"
        yield Finding("work", label, "notice", message)


def _size(works: Works, name: str) -> Assessment:
    # A size of zero counts as 1, so that it has a ratio.
    suite = [
        Rounds(now.name, family, [was.size.get(name) or 1], [now.size.get(name) or 1], repeats=True)
        for family, was, now in works
    ]
    return assess(Measure(name, floor=1), suite)


def _counter(works: Works, name: str, alpha: float) -> Assessment:
    """Assess one counter, with each shuffle as a round. Some solvers leave out a count of zero."""
    suite = []
    for family, was, now in works:
        recorded = was.counters.get(name, []), now.counters.get(name, [])
        shuffles = min([len(counts) for counts in recorded if counts], default=1)
        base, head = (_per_shuffle(counts, shuffles) for counts in recorded)
        suite.append(Rounds(now.name, family, base, head))
    return assess(Measure(name, COUNTER_FLOOR), suite, alpha)


def _per_shuffle(counts: Sequence[float], shuffles: int) -> list[float]:
    """Return this many counts, each raised by the floor so that a count of zero has a ratio."""
    if not counts:
        counts = [0] * shuffles
    return [max(0, count) + COUNTER_FLOOR for count in counts[:shuffles]]


def _judged(
    label: str, assessments: Sequence[Assessment], works: Works, thresholds: Thresholds
) -> Iterator[Finding]:
    """Yield one finding for each kind of verdict, which lists the counts that have it."""
    every = [
        cost_finding("work", label, each, thresholds.fail_at, thresholds.warn_at)
        for each in assessments
    ]
    moved = [found for found in every if found.change in ("slower", "faster", "inconclusive")]
    groups = group_by(moved, lambda found: (found.result, found.change))
    for (_, change), findings in groups.items():
        # Each message is its verdict, a colon and its figures. Only the figures are joined.
        counts = "; ".join(found.message.partition(": ")[2] for found in findings)
        yield replace(findings[0], message=f"{_WORDS.get(str(change), change)}: {counts}")
    if not groups:
        is_equal = all(was.is_like(now) for _, was, now in works)
        state = "unchanged" if is_equal else "changed within the threshold"
        yield Finding("work", label, "pass", f"{state} on {plural(len(works), 'puzzle')}")
