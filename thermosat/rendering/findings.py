"""The findings of the gate, and the sentences that say what a comparison of costs has found."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from thermosat.analysis.profiles import SOLVER, ProfiledFunction
from thermosat.analysis.rule import Assessment, Change
from thermosat.measuring.records import Run
from thermosat.rendering.tables import listing
from thermosat.support.errors import plural

Layer = Literal["answers", "work", "time", "memory"]
Result = Literal["pass", "fail", "warning", "notice"]
Outcome = Literal["passed", "failed", "inconclusive", "nothing comparable", "updated"]

START_UP = "start-up"
_EXIT_STATUSES = {"failed": 1, "nothing comparable": 3}


@dataclass(frozen=True)
class Finding:
    """One thing that the gate found. Attributes that do not apply are None.

    Attributes:
        layer: What was judged: `answers`, `work`, `time` or `memory`.
        config: The configuration, or an empty string if the finding concerns them all.
        result: `pass`, `fail`, `warning` or `notice`.
        message: The finding as a sentence.
        ratio: The new total cost over the old, on the suite or where `family` and `puzzle` say.
        low: The lower end of the ratio's confidence interval.
        high: Its upper end.
        total: The ratio on the whole suite.
        phase: The phase that added most to a slowdown, or `start-up`. In a warning about one phase
            alone, `ratio` is that phase's.
        measure: What was compared, such as `instructions` or `CPU time`.
        change: `slower`, `faster`, `same`, `no slower`, `unchanged`, `inconclusive`, `wrong` or
            `fixed`.
        function: For a slowdown, the function whose own cost grew most.
        file: That function's file, relative to the root of the repository.
        line: The line on which it starts.
        share: Its part of all the growth in the profile, from 0 to 1.
        calls_before: How often the base revision called it, on the worst puzzle.
        calls_after: How often the working tree calls it there.
        caller: The function whose calls to it have grown most.
        command: A shell command that reproduces a failure.
        profile_command: One that profiles it.
        waiver: The line of `.gate-allow` that accepts it.
        update_command: The command that accepts it, if it is a failure against the baseline.
        is_detail: Whether it only gives further figures, and is shown in JSON alone.
    """

    layer: Layer
    config: str
    result: Result
    message: str
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    total: float | None = None
    family: str | None = None
    puzzle: str | None = None
    phase: str | None = None
    measure: str | None = None
    change: str | None = None
    function: str | None = None
    file: str | None = None
    line: int | None = None
    share: float | None = None
    calls_before: int | None = None
    calls_after: int | None = None
    caller: str | None = None
    command: str | None = None
    profile_command: str | None = None
    waiver: str | None = None
    update_command: str | None = None
    is_detail: bool = False

    @property
    def subject(self) -> str:
        """The configuration, or `start-up`."""
        return self.config or self.phase or ""

    def to_data(self) -> dict[str, Any]:
        """Return the finding as it stands in the JSON output."""
        data = asdict(self)
        data["detail"] = data.pop("is_detail") or None
        return {name: value for name, value in data.items() if value is not None}


@dataclass(frozen=True)
class Ruling:
    """The result of `gate`.

    Attributes:
        outcome: `passed`, `failed`, `inconclusive`, `nothing comparable` or `updated`.
        findings: All that was found. The first failing finding is the one to read first.
        fail_on: The value of `--fail-on`, which is `fail`, `inconclusive` or `never`.
    """

    outcome: Outcome
    findings: list[Finding]
    fail_on: str = "fail"

    @property
    def exit_status(self) -> int:
        """The exit status of the command `gate`."""
        if self.fail_on == "never":
            return 0
        if self.outcome == "inconclusive" and self.fail_on == "inconclusive":
            return 1
        return _EXIT_STATUSES.get(self.outcome, 0)

    def with_result(self, result: Result) -> list[Finding]:
        """Return the findings that have this result."""
        return [finding for finding in self.findings if finding.result == result]


def answers_finding(config: str, runs: Sequence[Run]) -> Finding:
    """Return the finding on a configuration's answers, which fails if any is wrong or a crash."""
    if faults := [run for run in runs if run.verdict.status in ("wrong", "error")]:
        puzzle, verdict = faults[0].puzzle, faults[0].verdict
        message = f"{verdict.status} on {puzzle.name}: {verdict.message}"
        return Finding(
            layer="answers",
            config=config,
            result="fail",
            message=f"{message} ({len(faults)} of {plural(len(runs), 'run')})",
            family=puzzle.family,
            puzzle=puzzle.name,
            change="wrong",
        )
    if names := sorted({run.puzzle.name for run in runs if run.is_unconfirmed}):
        message = f"nothing confirms its claim on {listing(names)}"
        return Finding("answers", config, "warning", message, change="inconclusive")
    answered = sum(run.answered for run in runs)
    message = f"{answered} of {plural(len(runs), 'run')} answered, none wrongly"
    return Finding("answers", config, "pass" if answered else "notice", message)


def cost_finding(
    layer: Layer, config: str, assessment: Assessment, fail_at: float, warn_at: float
) -> Finding:
    """Return the verdict of the rule on one measure. Growth between the two thresholds warns."""
    verdict = assessment.verdict(fail_at)
    result: Result = "fail" if verdict == "slower" else "warning"
    word: str = verdict
    if changes := assessment.slower(fail_at):
        word = "slower"
    elif verdict == "inconclusive":
        changes = assessment.undecided(fail_at)
    elif changes := assessment.slower(warn_at):
        word = "slower"
    else:
        result = "pass"
        changes = assessment.faster(warn_at) if verdict == "faster" else [assessment.suite]
    change = assessment.most_telling(changes)
    found = figures(layer, config, assessment, change)
    message = f"{word}: {found.message}"
    worst = max(changes, key=lambda each: each.measured)
    if word == "slower" and worst.puzzle and round(worst.measured, 2) > round(change.measured, 2):
        message += f", up to x{worst.measured:.2f} on {worst.puzzle}"
    if len(change.members) < len(assessment.suite.members):
        remark = ", which is faster" if verdict == "slower in part" else ""
        message += f"; x{assessment.suite.measured:.2f} on the whole suite{remark}"
    return replace(found, result=result, message=message, change=word, is_detail=False)


def figures(layer: Layer, config: str, assessment: Assessment, change: Change) -> Finding:
    """Return the figures of one change, as a detail that decides nothing."""
    ratio, text = change.ratio, f"{assessment.measure.name} x{change.measured:.2f}"
    # The interval ignores differences below the floor, so it may have to widen to the value.
    low, high = min(ratio.low, change.measured), max(ratio.high, change.measured)
    if ratio.low < ratio.high < math.inf:
        text += f" ({low:.2f}-{high:.2f})"
    if not config:
        text += f" in {START_UP}"
    elif change.puzzle is not None:
        text += f" on {change.puzzle}"
    elif change.family is not None:
        text += f" on the family {change.family}"
    return Finding(
        layer=layer,
        config=config,
        result="pass",
        message=text,
        ratio=change.measured,
        low=low if high < math.inf else None,
        high=high if high < math.inf else None,
        total=assessment.suite.measured,
        family=change.family if config else None,
        puzzle=change.puzzle if config else None,
        phase=None if config else START_UP,
        measure=assessment.measure.name,
        is_detail=True,
    )


def with_remark(finding: Finding, remark: str, **changes: Any) -> Finding:
    """Return the finding with a further clause, if there is one, and with other fields changed."""
    return replace(finding, message="; ".join(filter(None, [finding.message, remark])), **changes)


def with_function(finding: Finding, function: ProfiledFunction) -> Finding:
    """Return the finding with the function whose own cost grew most."""
    if function.file is None:
        where = "the solver" if function.name == SOLVER else "thermosat or a library"
        remark = f"{function.share:.0%} of the increase is inside {where}"
        return with_remark(finding, remark, share=function.share)
    calls = f"calls: {function.base_calls:,} to {function.calls:,}"
    if function.caller:
        calls += f", the new ones from {function.caller}"
    where = f"{function.name} in {function.file}:{function.line}"
    return with_remark(
        finding,
        f"{where} has {function.share:.0%} of the increase ({calls})",
        function=function.name,
        file=function.file,
        line=function.line,
        share=function.share,
        calls_before=function.base_calls,
        calls_after=function.calls,
        caller=function.caller,
    )


def from_to(changes: Mapping[str, tuple[object, object]]) -> str:
    """Return old and new values in words.

    >>> from_to({"clauses": (1200, 800), "task": ("unique", "solve")})
    'clauses 1,200 to 800, task unique to solve'
    """

    def shown(values: Iterable[object]) -> str:
        return " to ".join(f"{v:,}" if type(v) is int else str(v) for v in values)

    return ", ".join(f"{name} {shown(values)}" for name, values in changes.items())
