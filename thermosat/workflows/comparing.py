"""`compare`: how each configuration's cost changed between two sets of results."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import asdict

from thermosat.analysis.comparison import Difference, difference, partners
from thermosat.analysis.costs import METRICS, check_metric, default_metric
from thermosat.analysis.ratios import ALPHA
from thermosat.analysis.rule import DEFAULT_THRESHOLD, check_threshold
from thermosat.measuring.merging import Source, Study, by_label, merge
from thermosat.rendering.findings import figures
from thermosat.rendering.tables import Entry, Table, cost_entry, listing, with_interval
from thermosat.support.errors import InputError, plural

MAX_FAULTS_LISTED, MAX_MESSAGE_LENGTH = 10, 200


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes:
        differences: One for each configuration that both sides ran.
        notes: Warnings, and what lies behind each verdict.
        rank_by: The measure that was compared.
    """

    differences: list[Difference]
    notes: list[str]
    rank_by: str = "total"

    def table(self) -> Table:
        """Return the differences as a table."""
        rows: list[list[Entry]] = []
        for each in self.differences:
            costs = [
                cost_entry(s.typical, self.rank_by, censored=s.censored_runs > 0)
                for s in (each.base, each.head)
            ]
            solved = f"{each.base.solved} to {each.head.solved}"
            rows.append([each.config, each.verdict, solved, *costs, with_interval(each.ratio)])
        headers = ["configuration", "verdict", "solved", "base", "head", "ratio (95% CI)"]
        return Table(
            f"Head against base, by {METRICS[self.rank_by].noun}", headers, rows, text_columns=2
        )


def compare(
    base: Source, head: Source, *, threshold: float = DEFAULT_THRESHOLD, rank_by: str | None = None
) -> Comparison:
    """Compare two sets of results by the gate's rule. The runs of each are evidence on the other.

    Args:
        base: The results from before, as a file or as `bench` returned them.
        head: The results from after.
        threshold: A change of less than this many percent counts as the same.
        rank_by: The measure, with the same default as in `report`.

    Raises:
        InputError: A file cannot be read, or an argument does not fit the results.
    """
    check_threshold(threshold)
    counted = None if rank_by is None else rank_by == "instructions"
    after = merge(head, counted=counted, witnesses=[base])
    before = merge(
        base,
        task=after.runs[0].trial.task if after.runs else None,
        counted=counted,
        witnesses=[head],
    )
    metric = rank_by or default_metric(before.runs + after.runs)
    check_metric(metric, [run.config for run in before.runs + after.runs])
    notes = [f"base: {note}" for note in before.notes] + [f"head: {note}" for note in after.notes]
    notes += _warnings(before, after)
    old, new = by_label(before.runs), by_label(after.runs)
    matches = partners(
        old={label: runs[0].config.spec for label, runs in old.items()},
        new={label: runs[0].config.spec for label, runs in new.items()},
    )
    # A Bonferroni correction for the number of configurations that are compared.
    alpha = ALPHA / max(1, sum(partner is not None for partner in matches.values()))
    differences = []
    for label, partner in matches.items():
        if partner is None:
            notes.append(f"{label} is only in the head")
            continue
        was, now = old[partner][0].config, new[label][0].config
        if was.backend != now.backend and METRICS[metric].kind == "counter":
            raise InputError(f"{label} changed its solver, so its {metric} do not compare")
        if was.spec != now.spec:
            notes.append(f"{label} was {was.spec} and is {now.spec}")
        found = difference(old[partner], new[label], metric, threshold, alpha)
        paired = len(found.head.runs) if found else 0
        if unpaired := (len(old[partner]) - paired) + (len(new[label]) - paired):
            notes.append(f"{label}: {plural(unpaired, 'run')} had no partner")
        if found:
            differences.append(found)
            notes += [f"{label}: {reason}" for reason in _reasons(found, threshold)]
    notes += [f"{label} is only in the base" for label in old if label not in matches.values()]
    return Comparison(differences, notes, metric)


def _reasons(found: Difference, threshold: float) -> Iterator[str]:
    for run in found.faults[:MAX_FAULTS_LISTED]:
        cause = run.verdict.message[:MAX_MESSAGE_LENGTH] or "the base answered it"
        yield f"{run.verdict.status} on {run.puzzle.name}: {cause}"
    if wrong := found.base.statuses["wrong"]:
        verb = "has too" if found.verdict == "wrong" else "fixes"
        runs = plural(wrong, "wrong run")
        yield f"the base has {runs}, which the head {verb}, so no cost is compared"
    if unconfirmed := int(found.head.unconfirmed.sum()):
        yield f"the head has {plural(unconfirmed, 'unconfirmed claim')}"
    if assessment := found.assessment:
        if names := found.head.without_ratio(found.base):
            yield (
                f"the ratio leaves out {plural(len(names), 'puzzle')} with a fault, or with no "
                f"answer on either side: {listing(names)}"
            )
        if parts := [change for change in assessment.slower(threshold) if change.family]:
            worst = figures("time", found.config, assessment, assessment.most_telling(parts))
            yield f"slower: {worst.message}"


def _warnings(base: Study, head: Study) -> list[str]:
    """Return a warning for each fact about the machines, versions or settings that differs."""

    def facts(study: Study) -> dict[tuple[str, str], Any]:
        return {
            (section, key): value
            for plan in study.plans
            for section, values in (
                ("machines", plan.machine),
                ("versions", plan.versions),
                ("settings", asdict(plan.settings) | {"jobs": plan.jobs}),
            )
            for key, value in values.items()
        }

    old, new = facts(base), facts(head)
    return [
        f"warning: the {section} differ in {key}: {value} and {new[section, key]}"
        for (section, key), value in old.items()
        if new.get((section, key), value) != value
    ]
