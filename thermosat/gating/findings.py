"""What the gate found."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

Layer = Literal["answers", "work", "time", "memory"]
Result = Literal["pass", "fail", "warning", "notice"]
Outcome = Literal["passed", "failed", "inconclusive", "nothing comparable", "updated"]


class _Parts(NamedTuple):
    layer: Layer
    config: str  # Empty if it concerns them all.
    result: Result
    message: str


class Finding(_Parts):
    """`pass` and `fail` mean that something was compared, and a `warning` that it could not be.

    It unpacks as four parts. Its numbers and place are attributes, None where they do not apply.
    """

    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    family: str | None = None
    puzzle: str | None = None
    phase: str | None = None
    measure: str | None = None

    def having(self, **details: Any) -> Self:
        vars(self).update({name: value for name, value in details.items() if value is not None})
        return self

    def to_data(self) -> dict[str, Any]:
        return self._asdict() | vars(self)


@dataclass(frozen=True)
class Ruling:
    outcome: Outcome
    findings: list[Finding]

    def with_result(self, result: Result) -> list[Finding]:
        return [finding for finding in self.findings if finding.result == result]
