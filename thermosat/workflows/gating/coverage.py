"""Compares what is gated, so that a change cannot pass by dropping puzzles, methods or limits."""

from collections.abc import Iterator

from thermosat.measuring.plan import Plan
from thermosat.measuring.records import Settings
from thermosat.measuring.suites import Selection
from thermosat.rendering.findings import Finding, from_to
from thermosat.rendering.tables import listing
from thermosat.support.errors import plural
from thermosat.workflows.sides import Side


def coverage_findings(old: Selection, plan: Plan, base: Side, head: Side) -> Iterator[Finding]:
    """Yield a warning for each thing that the base's suite had, and that is gone or altered."""
    kept = {entry.info.id for entry in plan.entries}
    if dropped := [entry.info.name for entry in old.entries if entry.info.id not in kept]:
        count = f"{len(dropped)} of {plural(len(old.entries), 'puzzle')}"
        yield _warning(f"no longer gated: {count} ({listing(dropped)})")
    if base.others:
        yield _warning(f"no longer gated: {listing(base.others)}")
    before, after = Settings(**old.settings), Settings(**plan.suite_settings)
    settings = {
        name: (getattr(before, name), getattr(after, name)) for name in before.__struct_fields__
    }
    if altered := {name: (was, now) for name, (was, now) in settings.items() if was != now}:
        yield _warning(f"the suite's settings have changed: {from_to(altered)}")
    for label, subject in head.subjects.items():
        if (was := base.subjects.get(label, subject).record.spec) != subject.record.spec:
            yield _warning(f"it was {was} and is {subject.record.spec}", label)


def _warning(message: str, config: str = "") -> Finding:
    return Finding("time", config, "warning", message)
