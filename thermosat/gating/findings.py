"""What the gate found."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Layer = Literal["answers", "work", "time"]


class Finding(NamedTuple):
    """`pass` and `fail` mean that something was compared; a `notice` never decides."""

    layer: Layer
    config: str  # Empty if it concerns them all.
    result: Literal["pass", "fail", "notice"]
    message: str


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["passed", "failed", "nothing comparable", "updated"]
    findings: list[Finding]
