"""`compare`: the same configurations in two sets of results."""

from dataclasses import dataclass

from thermosat.benchmarking.intervals import Ratio
from thermosat.benchmarking.ranking import Standing, by_field, cost_matrices
from thermosat.benchmarking.results import Results, Source, merge
from thermosat.benchmarking.store import Record
from thermosat.errors import InputError, plural

DEFAULT_THRESHOLD = 10.0


@dataclass(frozen=True)
class Difference:
    config: str
    verdict: str  # faster, slower, same, inconclusive, or wrong.
    ratio: Ratio  # Head over base.
    base: Standing
    head: Standing


@dataclass(frozen=True)
class Comparison:
    differences: list[Difference]
    notes: list[str]


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold < 10**6:
        raise InputError(f"the threshold is a percentage from 0, not {threshold}")


def compare(base: Source, head: Source, *, threshold: float = DEFAULT_THRESHOLD) -> Comparison:
    """Pair the runs by configuration, puzzle and repeat. `threshold` is in percent."""
    check_threshold(threshold)
    after = merge(head)
    before = merge(base, task=after.runs[0]["task"] if after.runs else None)
    notes = [f"base: {note}" for note in before.notes] + [f"head: {note}" for note in after.notes]
    notes += _warnings(before, after)
    old, new = by_field(before.runs, "config"), by_field(after.runs, "config")
    old_by_spec = {runs[0]["spec"]: label for label, runs in old.items()}
    differences, matched = [], set()
    for label, runs in new.items():
        partner = label if label in old else old_by_spec.get(runs[0]["spec"])
        if partner is None:
            notes.append(f"{label} is only in the head")
            continue
        matched.add(partner)
        if old[partner][0]["spec"] != runs[0]["spec"]:
            notes.append(f"{label} was {old[partner][0]['spec']} and is {runs[0]['spec']}")
        groups = _paired(old[partner], runs)
        if unpaired := len(old[partner]) + len(runs) - 2 * len(groups[0]):
            notes.append(f"{label}: {plural(unpaired, 'run')} had no partner")
        was, now = map(Standing, (partner, label), groups, cost_matrices(groups))
        if ratio := groups[0] and now.ratio_to(was):
            verdict: str = ratio.change(threshold)
            if any(run["status"] == "wrong" for run in runs):
                verdict = "wrong"
            elif was.statuses["wrong"] or not was.solved + now.solved:
                verdict = "inconclusive"
            differences.append(Difference(label, verdict, ratio, was, now))
    notes += [f"{label} is only in the base" for label in old if label not in matched]
    return Comparison(differences, notes)


def _paired(old: list[Record], new: list[Record]) -> list[list[Record]]:
    slots = [{(run["puzzle_id"], run["repeat"]): run for run in runs} for runs in (old, new)]
    return [[side[slot] for slot in slots[0] if slot in slots[1]] for side in slots]


def _warnings(base: Results, head: Results) -> list[str]:
    warnings = []
    for section in ("machine", "versions", "settings"):
        old, new = (
            {key: value for plan in side.plans for key, value in plan[section].items()}
            | ({"jobs": side.plans[-1].get("jobs")} if side.plans and section == "settings" else {})
            for side in (base, head)
        )
        warnings += [
            f"warning: the {section.rstrip('s')}s differ in {key}: {old[key]} and {new[key]}"
            for key in old
            if key in new and old[key] != new[key]
        ]
    return warnings
