"""Summarises the profiles of repeated runs by function, and compares those of two revisions."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from thermosat.measuring.records import FunctionCost

Profile = Sequence[FunctionCost]  # Of one run.

SOLVER, ELSEWHERE = "(solver)", "(thermosat and libraries)"
# A function counts as grown only if it cost more in three quarters of the paired repeats, or, with
# many repeats, in this many standard deviations more than half. Noise does that once in 400.
SIGN_TEST_DEVIATIONS = 2.8


@dataclass
class ProfiledFunction:
    """A function's own cost in a run, which includes its calls into libraries.

    Attributes:
        name: Its qualified name, or a name in brackets for the cost that no function has.
        file: Its file, relative to the folder that was profiled, or None for such a name.
        line: The line on which it starts, or None.
        seconds: Its cost, as the median over the repeats.
        share: Its part of the run's cost, or of the growth if a revision is compared against.
        calls: How often it was called. A generator counts once each time that it resumes.
        base_seconds: Its cost in the revision that is compared against, if there is one.
        base_calls: Its number of calls there.
        growth: How much its cost has grown from there, or 0 if that may be noise.
        caller: The function whose calls to it have grown most, if any have.
    """

    name: str
    file: str | None
    line: int | None
    seconds: float = 0.0
    share: float = 0.0
    calls: int = 0
    base_seconds: float | None = None
    base_calls: int | None = None
    growth: float | None = None
    caller: str | None = None
    _callers: Counter[str] = field(default_factory=Counter, repr=False)
    _repeats: list[float] = field(default_factory=list, repr=False)

    def to_data(self) -> dict[str, Any]:
        """Return the function as it stands in the JSON output."""
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return {"function": self.name} | public


def by_function(
    profiles: Sequence[Profile], folders: Sequence[Path], phase: str | None = None
) -> list[ProfiledFunction]:
    """Return the functions of some repeats, in one phase or in all, with the costliest first.

    Any function outside the folders is one of thermosat's backends, and counts as the solver.
    """
    functions: dict[tuple[str, str | None], ProfiledFunction] = {}
    for repeat, profile in enumerate(profiles):
        for record in [record for record in profile if phase in (None, record.phase)]:
            path = Path(record.file)
            file = next((str(path.relative_to(f)) for f in folders if path.is_relative_to(f)), None)
            outside = SOLVER if record.file else ELSEWHERE
            key = (record.name if file else outside), file
            if key not in functions:
                line = record.line if file else None
                functions[key] = ProfiledFunction(*key, line, _repeats=[0.0] * len(profiles))
            function = functions[key]
            function._repeats[repeat] += record.cost
            if file and repeat == 0:  # The calls are those of one run.
                function.calls += record.calls
                function._callers[record.caller] += record.calls
    for function in functions.values():
        function.seconds = median(function._repeats)
    return _ranked(list(functions.values()), lambda function: function.seconds)


def compare_functions(
    base: Sequence[ProfiledFunction], head: Sequence[ProfiledFunction]
) -> list[ProfiledFunction]:
    """Return the functions of both revisions, with the one whose cost grew most first.

    The repeats of the two must have been taken in pairs, so that a drift in the machine's speed
    cancels. A function is matched by its name and file, or by its name alone if it has moved.
    """
    unmatched = {(old.name, old.file): old for old in base}
    pairs = [(new, unmatched.pop((new.name, new.file), None)) for new in head]
    for new, old in pairs:
        if old is None:
            moved = next((key for key, each in unmatched.items() if each.name == new.name), None)
            old = unmatched.pop(moved) if moved else ProfiledFunction(new.name, new.file, line=None)
        new.base_seconds, new.base_calls = old.seconds, old.calls
        new.growth = _growth(old._repeats or [0.0] * len(new._repeats), new._repeats)
        more_calls = new._callers - old._callers
        new.caller = max(more_calls, key=more_calls.__getitem__, default="") or None
    gone = [
        ProfiledFunction(
            old.name,
            old.file,
            line=None,
            base_seconds=old.seconds,
            base_calls=old.calls,
            growth=-old.seconds,
        )
        for old in unmatched.values()
    ]
    return _ranked([*head, *gone], lambda function: function.growth or 0)


def _growth(base: Sequence[float], head: Sequence[float]) -> float:
    """Return the median of the paired differences, or 0 if too few of them have its sign."""
    differences = [new - old for old, new in zip(base, head)]
    middle, count = median(differences), len(differences)
    agreeing = sum(difference * middle > 0 for difference in differences)
    # By chance, count / 2 of them would agree, with a standard deviation of sqrt(count) / 2.
    needed = min(0.75 * count, (count + SIGN_TEST_DEVIATIONS * math.sqrt(count)) / 2)
    return middle if agreeing >= needed else 0.0


def _ranked(
    functions: list[ProfiledFunction], amount: Callable[[ProfiledFunction], float]
) -> list[ProfiledFunction]:
    """Sort the functions by an amount, and give each its share of the positive amounts."""
    total = sum(max(0, amount(function)) for function in functions)
    for function in functions:
        function.share = max(0, amount(function)) / (total or 1)
    return sorted(functions, key=lambda function: (-amount(function), -function.seconds))
