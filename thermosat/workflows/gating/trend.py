"""Turns the comparisons along a range of commits into a trend, its steps and its creep."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from thermosat.analysis.rule import CPU_TIME, INSTRUCTIONS
from thermosat.measuring.repository import LogEntry
from thermosat.rendering.findings import Finding
from thermosat.rendering.histories import Commit, History, Move
from thermosat.support.lists import group_by

# Gives the findings on a base commit, a head commit and some configurations.
Compare = Callable[[str, str, Sequence[str]], list[Finding]]
_MAIN_MEASURES = (INSTRUCTIONS.name, CPU_TIME.name)  # As opposed to memory and waiting.


class UnmeasurableError(Exception):
    """A commit cannot be built or run."""

    def __init__(self, commit: str, cause: str) -> None:
        super().__init__(cause)
        self.commit = commit


def follow_trend(entries: Sequence[LogEntry], labels: Sequence[str], compare: Compare) -> History:
    """Compare each commit with the last one before it in which a configuration worked.

    A step is a change that one such comparison finds. Creep is a slowdown over a stretch of commits
    that has no step.
    """
    trends = {label: _Trend(entries[0].commit) for label in labels}
    faults: dict[str, str] = {}  # By the commit.
    steps: list[Move] = []
    measure = INSTRUCTIONS  # Until some configuration is compared on CPU time.
    for head in [entry.commit for entry in entries[1:]]:
        for base, group in group_by(labels, lambda label: trends[label].base).items():
            try:
                findings = compare(base, head, group)
            except UnmeasurableError as error:
                faults[error.commit] = str(error)
                if error.commit == base:  # Nothing can be compared with it, so start afresh.
                    for label in group:
                        trends[label].base = head
                continue
            if any(f.config and f.measure == CPU_TIME.name for f in findings):
                measure = CPU_TIME
            # A finding that names no configuration is about start-up.
            found = [f for f in findings if not f.config and _is_step(f)]
            for label in group:
                found += trends[label].follow(head, [f for f in findings if f.config == label])
            steps += [_move(base, head, finding) for finding in found]
    creep = [
        move
        for label, trend in trends.items()
        for stretch in trend.stretches
        for move in _creep(label, stretch, trend.ratios, compare, faults)
    ]
    commits = [
        Commit(
            commit=entry.commit,
            date=entry.date,
            subject=entry.subject,
            ratios={
                label: trend.ratios[entry.commit]
                for label, trend in trends.items()
                if entry.commit in trend.ratios
            },
            fault=faults.get(entry.commit, ""),
        )
        for entry in entries
    ]
    return History(measure.name, commits, steps, creep)


@dataclass
class _Trend:
    """The course of one configuration.

    Attributes:
        base: The last commit at which it worked, with which the next is compared.
        ratios: Its cost at each commit that was compared, over that at the first.
        stretches: Those commits, split so that each step begins a new stretch.
        fault: The message of the step that broke it, if it is still broken.
    """

    base: str
    ratios: dict[str, float] = field(default_factory=dict)
    stretches: list[list[str]] = field(default_factory=list)
    fault: str = ""

    def follow(self, head: str, findings: Sequence[Finding]) -> list[Finding]:
        """Take in the findings on the next commit, and return those that are a step."""
        steps = [finding for finding in findings if _is_step(finding)]
        # A failure that has no ratio is a wrong answer, a lost answer or a refusal.
        if broken := next((f for f in steps if f.result == "fail" and f.ratio is None), None):
            if broken.message == self.fault:  # It is a step only where it first appears.
                return []
            self.fault = broken.message
            return [broken]
        self.fault = ""
        if ratio := _ratio_on_the_suite(findings):
            self.ratios[head] = self.ratios.setdefault(self.base, 1.0) * ratio
            if steps:
                self.stretches.append([head])
            elif self.stretches:
                self.stretches[-1].append(head)
            else:  # This is the first comparison.
                self.stretches = [[self.base, head]]
        elif steps and not self.ratios:  # It has never worked before, so the trend starts here.
            self.ratios, self.stretches = {head: 1.0}, [[head]]
        # A commit that gave no cost is passed over, unless no earlier one gave a cost either.
        if head in self.ratios or not self.ratios:
            self.base = head
        return steps


def _ratio_on_the_suite(findings: Sequence[Finding]) -> float | None:
    """Return the new cost over the old on the whole suite, if the two could be compared."""
    for finding in findings:
        # The finding on an unchanged configuration names no measure.
        is_main = finding.measure in _MAIN_MEASURES or finding.measure is None
        if finding.layer == "time" and is_main and finding.total:
            return finding.total  # Its `ratio` may be that of one family or puzzle.
    return None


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


def _creep(
    label: str,
    stretch: Sequence[str],
    ratios: Mapping[str, float],
    compare: Compare,
    faults: dict[str, str],
) -> list[Move]:
    """Return the greatest slowdown within a stretch of commits, or nothing if there is none.

    It tries the rise from the lowest cost to the highest cost after that, and the whole stretch. A
    comparison that cannot be made is added to the `faults`.
    """
    lowest = min(stretch, key=lambda commit: ratios[commit])
    highest = max(stretch[stretch.index(lowest) :], key=lambda commit: ratios[commit])
    moves = []
    for base, head in dict.fromkeys([(lowest, highest), (stretch[0], stretch[-1])]):
        if stretch.index(head) - stretch.index(base) > 1:  # Neighbours were compared already.
            try:
                failures = [f for f in compare(base, head, [label]) if f.result == "fail"]
                moves += [_move(base, head, f) for f in failures if f.config == label]
            except UnmeasurableError as error:
                faults[error.commit] = f"the creep from {base[:10]} to {head[:10]}: {error}"
    # Ratios that are printed alike are a tie, which goes to the shorter span.
    return [max(moves, key=lambda move: round(move.ratio, 2))] if moves else []
