"""The last step of a bundle's script: says whether a rerun has reproduced the stored runs."""

import sys
from collections.abc import Sequence

from thermosat.analysis.costs import reached_conflict_limit
from thermosat.measuring.merging import merge
from thermosat.measuring.records import Run
from thermosat.support.errors import plural, printable

MAX_LISTED = 10


def verdict(stored: Sequence[Run], rerun: Sequence[Run]) -> tuple[bool, list[str]]:
    """Return whether the rerun is the same in all that does not depend on the machine, and why."""
    again = {(run.config.label, *run.slot): run for run in rerun}
    differences, untested = [], 0
    for old in stored:
        new, differing = again.get((old.config.label, *old.slot)), []
        if new is None:
            differing.append("it is missing")
        elif _stopped_by_the_machine(old) or _stopped_by_the_machine(new):
            untested += 1
        else:
            before, after = _facts(old), _facts(new)
            differing = [f"the {name} changed" for name in before if before[name] != after[name]]
        if differing:
            differences.append(f"{old.config.label} on {old.puzzle.name}: {', '.join(differing)}")
    if differences:
        summary = f"NOT REPRODUCED: {len(differences):,} of {plural(len(stored), 'run')} differ"
        return False, [*differences[:MAX_LISTED], summary]
    if untested == len(stored):
        return False, ["NOT REPRODUCED: every run reached a limit on time or memory"]
    tested = plural(len(stored) - untested, "run")
    summary = f"Reproduced: the answers, formulas and counters of {tested} are as stored"
    return True, [
        summary + (f"; {untested:,} more reached a limit on time or memory" if untested else "")
    ]


def _stopped_by_the_machine(run: Run) -> bool:
    return run.verdict.status in ("timeout", "memout") and not reached_conflict_limit(run)


def _facts(run: Run) -> dict[str, object]:
    seen = run.measurement
    counters = seen.repeatable_counters if run.config.counters_repeat else None
    return {"answer": (seen.status, seen.unique), "formula": seen.formula, "counters": counters}


if __name__ == "__main__":
    is_reproduced, lines = verdict(merge(sys.argv[1]).runs, merge(sys.argv[2]).runs)
    print(*map(printable, lines), sep="\n")
    sys.exit(0 if is_reproduced else 1)
