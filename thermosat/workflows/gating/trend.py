"""Turns the comparisons along a range of commits into a trend, its steps and its creep."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from thermosat.analysis.rule import CPU_TIME, INSTRUCTIONS
from thermosat.measuring.repository import LogEntry
from thermosat.rendering.findings import Finding
from thermosat.rendering.histories import Commit, History, Move
from thermosat.support.lists import group_by

# Gives the findings on a base commit, a head commit and some configurations.
Compare = Callable[[str, str, Sequence[str]], list[Finding]]
_COSTS = (None, INSTRUCTIONS.name, CPU_TIME.name)  # An unchanged configuration has no measure.


class UnmeasurableError(Exception):
    """A commit cannot be built or run."""

    def __init__(self, commit: str, cause: str) -> None:
        super().__init__(cause)
        self.commit = commit


@dataclass
class _Trend:
    """The course of one configuration.

    Attributes:
        base: The last commit at which it worked, with which the next is compared.
        ratios: Its cost at each commit that was compared, over that at the first.
        stretches: The runs of commits without a step.
        fault: The step that broke it, if it is still broken.
    """

    base: str
    ratios: dict[str, float] = field(default_factory=dict)
    stretches: list[list[str]] = field(default_factory=list)
    fault: str = ""

    def follow(self, head: str, findings: Sequence[Finding]) -> list[Finding]:
        """Take in the findings on the next commit, and return those that are a step."""
        steps = [finding for finding in findings if _is_step(finding)]
        totals = [
            f.total for f in findings if f.layer == "time" and f.measure in _COSTS and f.total
        ]
        if broken := [f for f in steps if f.result == "fail" and f.ratio is None]:
            is_new, self.fault = self.fault != broken[0].message, broken[0].message
            return broken[:1] if is_new else []
        self.fault = ""
        if totals:
            self.ratios[head] = self.ratios.setdefault(self.base, 1.0) * totals[0]
            if steps or not self.stretches:
                self.stretches.append([] if steps else [self.base])
            self.stretches[-1].append(head)
        elif steps:  # The commits before it were wrong, so its cost is the first that counts.
            self.ratios, self.stretches = {head: 1.0}, [[head]]
        if totals or steps or not self.ratios:
            self.base = head
        return steps


def follow_trend(entries: Sequence[LogEntry], labels: Sequence[str], compare: Compare) -> History:
    """Compare each commit with the last one before it in which a configuration worked."""
    trends = {label: _Trend(entries[0].commit) for label in labels}
    faults: dict[str, str] = {}
    steps: list[Move] = []
    measures: set[str] = set()
    for head in [entry.commit for entry in entries[1:]]:
        for base, group in group_by(labels, lambda label: trends[label].base).items():
            try:
                findings = compare(base, head, group)
            except UnmeasurableError as error:
                faults[error.commit] = str(error)
                for label in group if error.commit == base else ():
                    trends[label].base = head
                continue
            measures.update(
                f.measure for f in findings if f.measure in _COSTS and f.measure and f.config
            )
            found = [finding for finding in findings if not finding.config and _is_step(finding)]
            for label in group:
                found += trends[label].follow(head, [f for f in findings if f.config == label])
            steps += [_move(base, head, finding) for finding in found]
    creep = [
        move
        for label, trend in trends.items()
        for stretch in trend.stretches
        for move in _creep(label, {commit: trend.ratios[commit] for commit in stretch}, compare)
    ]
    commits = [
        Commit(
            commit=entry.commit,
            date=entry.date,
            subject=entry.subject,
            ratios={
                k: t.ratios[entry.commit] for k, t in trends.items() if entry.commit in t.ratios
            },
            fault=faults.get(entry.commit, ""),
        )
        for entry in entries
    ]
    measure = CPU_TIME if CPU_TIME.name in measures else INSTRUCTIONS
    return History(measure.name, commits, steps, creep)


def _is_step(finding: Finding) -> bool:
    has_changed = finding.result == "fail" or finding.change in ("slower", "faster", "fixed")
    return has_changed and not finding.is_detail


def _move(base: str, head: str, found: Finding) -> Move:
    return Move(
        config=found.config,
        since=base,
        commit=head,
        ratio=found.ratio or 1,
        message=found.message,
        family=found.family,
        puzzle=found.puzzle,
        phase=found.phase,
        function=found.function,
        file=found.file,
    )


def _creep(label: str, ratios: dict[str, float], compare: Compare) -> Iterator[Move]:
    """Yield the greatest slowdown within a run of commits that has no step, if there is one.

    It tries the whole run, and the rise from its lowest cost to the highest cost after that.
    """
    commits = list(ratios)
    after_lowest = commits[commits.index(min(commits, key=ratios.__getitem__)) :]
    spans = [
        (after_lowest[0], max(after_lowest, key=ratios.__getitem__)),
        (commits[0], commits[-1]),
    ]
    moves = [
        _move(base, head, found)
        for base, head in dict.fromkeys(spans)
        if commits.index(head) - commits.index(base) > 1
        for found in compare(base, head, [label])
        if found.config == label and found.result == "fail"
    ]
    yield from sorted(moves, key=lambda move: -round(move.ratio, 2))[:1]
