"""The findings on the costs of one configuration whose code differs between two revisions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from thermosat.analysis.rule import MEMORY, WAITING, Assessment, Measure
from thermosat.rendering.findings import Finding, Layer, cost_finding, figures, with_remark
from thermosat.workflows.gating.attribution import profiler_clock, with_cause
from thermosat.workflows.gating.sampling import Pair, Sampler, Taken, metered
from thermosat.workflows.gating.waivers import WAIVERS, Waiver

MIN_PHASE_SHARE = 0.05  # A phase below this share of every run gets no warning of its own.
# A suggested waiver is 110% of the growth and one point more, as room for the next run's noise.
WAIVED_PERCENT_OF_GROWTH = 110
# The costs beside the main measure, each with what the profiler reads to explain it.
_OTHER_COSTS: list[tuple[Layer, Measure, str]] = [
    ("memory", MEMORY, "memory"),
    ("time", WAITING, "wall"),
]


class Thresholds(NamedTuple):
    """The growth in percent at which a cost warns and at which it fails, and why they differ."""

    warn_at: float
    fail_at: float
    waiver: Waiver | None = None


def judged(layer: Layer, label: str, assessment: Assessment, thresholds: Thresholds) -> Finding:
    """Return the finding on one measure. A failure comes with the waiver that would accept it."""
    warn_at, fail_at, waiver = thresholds
    finding = cost_finding(layer, label, assessment, fail_at, warn_at)
    if finding.change != "slower":
        return finding
    if finding.result == "fail":
        growth = max(change.measured for change in assessment.slower(fail_at)) - 1
        percent = math.ceil(WAIVED_PERCENT_OF_GROWTH * growth) + 1
        beyond = f"that is beyond the {waiver.percent:g}% that {WAIVERS} grants" if waiver else ""
        return with_remark(finding, beyond, waiver=f"{finding.subject} {percent}% REASON")
    if waiver:
        return with_remark(finding, f"waived within {waiver.percent:g}%: {waiver.reason}")
    if not assessment.slower(fail_at):
        return with_remark(finding, f"that is under the {fail_at:g}% at which the gate fails")
    return finding


def cost_findings(
    sampler: Sampler, measure: Measure, taken: Taken, thresholds: Thresholds
) -> Iterator[Finding]:
    """Yield the findings on the pairs `taken`: in the measure, in memory and in waiting."""
    label, reading = sampler.head.label, profiler_clock(r for p in sampler.first for r in p)
    total = sampler.assess(measure, taken)
    phases = {name: sampler.assess(measure, taken, name) for name in _phases(taken)}
    finding = judged("time", label, total, thresholds)
    if finding.change == "slower":
        worst = _worst_puzzle(total, finding)
        phase = max(phases, key=lambda name: _added(taken[worst], name), default=None)
        finding = with_remark(finding, f"most of it in {phase}" if phase else "", phase=phase)
        yield with_cause(finding, sampler, worst, reading)
    else:
        yield finding
        yield from _slower_phase(sampler, total, phases, thresholds.warn_at, reading)
    yield from (figures("time", label, total, change) for change in total.changes)

    for layer, other, its_reading in _OTHER_COSTS:
        assessment = sampler.assess(other, sampler.sample(other, thresholds.fail_at))
        finding = judged(layer, label, assessment, thresholds)
        if finding.change == "slower":
            yield with_cause(finding, sampler, _worst_puzzle(assessment, finding), its_reading)
        else:
            yield replace(finding, is_detail=finding.change not in ("faster", "inconclusive"))


def _phases(taken: Taken) -> list[str]:
    """Return the phases that have a fair share of some run of the head."""
    of_each_run = [pair.head.measurement.costs for pairs in taken for pair in pairs]
    large = (
        phase
        for costs in of_each_run
        for phase, cost in costs.items()
        if cost >= MIN_PHASE_SHARE * sum(costs.values())
    )
    return list(dict.fromkeys(large))


def _added(pairs: Sequence[Pair], phase: str) -> float:
    return sum(metered(head, phase) - metered(base, phase) for base, head in pairs)


def _worst_puzzle(assessment: Assessment, finding: Finding) -> int:
    """Return the index of the puzzle that grew most, among those that the finding is about."""
    inside = [
        change
        for change in assessment.puzzles
        if finding.family in (None, change.family) and finding.puzzle in (None, change.puzzle)
    ]
    return max(inside, key=lambda change: change.measured).members[0]  # It has only one member.


def _slower_phase(
    sampler: Sampler,
    total: Assessment,
    phases: dict[str, Assessment],
    threshold: float,
    reading: str,
) -> Iterator[Finding]:
    """Yield a warning if a phase has grown past the threshold although the total has not."""
    slower = {
        name: assessment.most_telling(changes)
        for name, assessment in phases.items()
        if (changes := assessment.slower(threshold))
    }
    if slower:
        name = max(slower, key=lambda name: slower[name].measured)
        finding = figures("time", sampler.head.label, phases[name], slower[name])
        overall = total.suite.measured
        finding = replace(
            finding,
            result="warning",
            message=f"{name} alone is slower: {finding.message}; the total is x{overall:.2f}",
            phase=name,
            total=overall,
            is_detail=False,
        )
        yield with_cause(finding, sampler, _worst_puzzle(phases[name], finding), reading)
