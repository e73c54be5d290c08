"""`report --why A B`: split the ratio of two configurations' times into factors.

A run's time is the sum of its phases, but a ratio is best read as a product. The logarithmic mean
L(x, y) = (x - y) / (ln x - ln y) turns one into the other with no remainder:

    ln(total_B / total_A) = sum over the phases of (phase_B - phase_A) / L(total_B, total_A)

The search phase is itself a product, of the number of conflicts and the time per conflict, and its
term is divided between the two in proportion to the logarithms of their ratios. Averaged over the
puzzles, the terms are the logarithms of factors whose product is the geometric mean ratio.

Source: the logarithmic mean Divisia index; B. W. Ang, "The LMDI approach to decomposition
analysis: a practical guide" (2005).
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from thermosat.analysis.costs import MIN_SECONDS
from thermosat.analysis.ratios import ALPHA, Ratio, geometric_mean_ratio
from thermosat.analysis.standings import Slot, Standing
from thermosat.measuring.records import Run
from thermosat.support.errors import InputError, plural
from thermosat.support.lists import group_by

PHASES = {"build": "encode", "load": "load", "search": "solve"}  # By the name that is reported.
PER_CONFLICT_COUNTERS = ("propagations", "decisions")
TOP_PUZZLES = 5
MIN_CONFLICTS = 20  # With fewer, a solver's start-up outweighs its conflicts. Chosen by trial.

RunPairs = Mapping[Slot, tuple[Run, Run]]
Samples = dict[str, dict[Slot, list[float]]]  # By quantity and slot, the values of A and of B.


class Quantity(NamedTuple):
    """The geometric mean of one quantity for A and for B, and the ratio of B's to A's.

    A value is None if it is missing or zero on every puzzle.
    """

    a: float | None
    b: float | None
    ratio: Ratio | None


class StrengthShares(NamedTuple):
    """The shares of the cells forced by bounds and by lookahead that unit propagation finds."""

    share: float
    lookahead_share: float


class PuzzleGap(NamedTuple):
    """The mean costs of A and B on one puzzle, in the ranked measure."""

    name: str
    a: float
    b: float


@dataclass
class Decomposition:
    """The difference between two configurations, on the runs that both answered.

    Attributes:
        total: The ratio of B's total time to A's.
        factors: The part of that ratio that is due to each phase. Their product is `total`.
        times: The total time, the time of each phase, and the time per conflict.
        sizes: The measures of formula size, such as `clauses`.
        counters: The conflicts, and the propagations and decisions per conflict.
        strengths: The propagation strength of A and of B, where it could be measured.
        metric: The ranked measure.
        top_puzzles: The puzzles that pull the ratio in that measure furthest in its direction.
        is_interleaved: Whether the times were taken in turns. If not, they have no intervals.
        unanswered: The number of runs of A and of B that gave no answer.
        notes: What could not be measured or compared.
    """

    a: str
    b: str
    total: Ratio
    factors: dict[str, Ratio]
    times: dict[str, Quantity]
    sizes: dict[str, Quantity]
    counters: dict[str, Quantity]
    metric: str
    top_puzzles: list[PuzzleGap]
    is_interleaved: bool
    unanswered: tuple[int, int]
    strengths: list[StrengthShares | None] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def decompose(a: Standing, b: Standing) -> Decomposition:
    """Return the explanation of B's time over A's, but for the strengths, which need their code."""
    answered = {run.slot: run for run in b.runs if run.answered}
    pairs = {r.slot: (r, answered[r.slot]) for r in a.runs if r.answered and r.slot in answered}
    if not pairs:
        raise InputError(f"there is no puzzle that both {a.label} and {b.label} answered")
    obstacles = [
        f"{reason}, so the search is not split into conflicts and time per conflict"
        for reason in _why_counters_do_not_compare(a, b, pairs)
    ]
    split_search = not obstacles
    times = _by_quantity(pairs, lambda run: _times(run, split_search))
    sizes = _by_quantity(pairs, lambda run: run.measurement.size)
    counters = _by_quantity(pairs, _counters) if split_search else {}
    terms = {slot: _log_factors(x, y, split_search) for slot, (x, y) in pairs.items()}
    names = list(next(iter(terms.values())))  # Every slot has the same terms.
    alpha = ALPHA / (len(names) + len(times) + len(sizes) + len(counters))  # Bonferroni.
    in_turns = sum(x.trial.invocation == y.trial.invocation for x, y in pairs.values())
    is_interleaved = in_turns >= len(pairs) / 2
    time_alpha = alpha if is_interleaved else 0  # Otherwise drift could explain any gap.
    measured = _quantities(times, time_alpha)
    factors = {
        name: _geometric_mean({slot: logs[name] for slot, logs in terms.items()}, time_alpha)
        for name in names
    }
    assert measured["total"].ratio
    return Decomposition(
        a=a.label,
        b=b.label,
        total=measured["total"].ratio,
        factors={name: factor for name, factor in factors.items() if factor},
        times=measured,
        sizes=_quantities(sizes, alpha),
        counters=_quantities(counters, alpha),
        metric=a.metric,
        top_puzzles=_top_puzzles(a, b),
        is_interleaved=is_interleaved,
        unanswered=(len(a.runs) - a.solved, len(b.runs) - b.solved),
        notes=obstacles or list(_few_conflicts(pairs)),
    )


def _why_counters_do_not_compare(a: Standing, b: Standing, pairs: RunPairs) -> Iterator[str]:
    backends = [standing.runs[0].config.backend for standing in (a, b)]
    if backends[0] != backends[1]:
        yield f"the counters of {backends[0]} and {backends[1]} are not comparable"
    for side, standing in enumerate((a, b)):
        if missing := sum(not _counters(runs[side]) for runs in pairs.values()):
            yield f"counters are missing from {plural(missing, 'run')} of {standing.label}"
        elif not standing.runs[0].config.counters_repeat:
            yield f"{standing.label} uses several cores and its counters do not repeat"
        elif standing.is_portfolio:
            yield f"{standing.label} adds up the counters of different solvers"


def _few_conflicts(pairs: RunPairs) -> Iterator[str]:
    most = [max(run.measurement.counters["conflicts"] for run in runs) for runs in pairs.values()]
    if median(most) < MIN_CONFLICTS:
        yield (
            f"most puzzles need under {MIN_CONFLICTS} conflicts, so the figures per conflict "
            "mostly reflect the fixed cost of starting a search"
        )


def _times(run: Run, split_search: bool) -> dict[str, float]:
    measures = run.measurement.measures
    times = {"total": max(MIN_SECONDS, run.seconds)}
    times |= {name: measures.get(f"{phase}_seconds", 0.0) for name, phase in PHASES.items()}
    if split_search:
        times["time_per_conflict"] = times["search"] / _counters(run)["conflicts"]
    return times


def _counters(run: Run) -> dict[str, float]:
    """Return the conflicts and the rates per conflict. One is added to each count, to avoid 0."""
    counts = {name: 1 + max(0, count) for name, count in run.measurement.counters.items()}
    if "conflicts" not in counts:
        return {}
    return {"conflicts": counts["conflicts"]} | {
        f"{name}_per_conflict": counts[name] / counts["conflicts"]
        for name in PER_CONFLICT_COUNTERS
        if name in counts
    }


def _log_factors(a: Run, b: Run, split_search: bool) -> dict[str, float]:
    """Return each part's term of ln(total_B / total_A). The terms add up to it exactly."""
    old, new = _times(a, split_search), _times(b, split_search)
    scale = _logarithmic_mean(old["total"], new["total"])
    terms = {phase: (new[phase] - old[phase]) / scale for phase in PHASES}
    other = math.log(new["total"] / old["total"]) - sum(terms.values())
    if split_search:
        weight = _logarithmic_mean(old["search"], new["search"]) / scale
        terms["conflicts"] = weight * math.log(
            _counters(b)["conflicts"] / _counters(a)["conflicts"]
        )
        terms["time_per_conflict"] = terms.pop("search") - terms["conflicts"]
    return terms | {"other": other}


def _logarithmic_mean(x: float, y: float) -> float:
    if math.isclose(x, y) or not min(x, y):
        return min(x, y)
    return (x - y) / math.log(x / y)


def _by_quantity(pairs: RunPairs, read: Callable[[Run], Mapping[str, float]]) -> Samples:
    """Regroup what is read from each run by the name of the quantity. A missing value is 0."""
    found = {slot: list(map(read, runs)) for slot, runs in pairs.items()}
    names = dict.fromkeys(name for sides in found.values() for side in sides for name in side)
    return {
        name: {slot: [side.get(name, 0) for side in sides] for slot, sides in found.items()}
        for name in names
    }


def _quantities(samples: Samples, alpha: float) -> dict[str, Quantity]:
    """Return the geometric means, on the runs where both have a value if there are any."""
    quantities = {}
    for name, values in samples.items():
        both = {slot: pair for slot, pair in values.items() if min(pair) > 0}
        a = _geometric_mean({slot: math.log(x) for slot, (x, _) in (both or values).items() if x})
        b = _geometric_mean({slot: math.log(y) for slot, (_, y) in (both or values).items() if y})
        ratio = _geometric_mean({slot: math.log(y / x) for slot, (x, y) in both.items()}, alpha)
        quantities[name] = Quantity(a.value if a else None, b.value if b else None, ratio)
    return quantities


def _geometric_mean(logs: Mapping[Slot, float], alpha: float = ALPHA) -> Ratio | None:
    """Return the geometric mean over the puzzles, given the logarithm of a value in each repeat."""
    by_puzzle = group_by(logs, lambda slot: slot[0]).values()  # A slot is (puzzle, repeat).
    return geometric_mean_ratio([fmean(logs[slot] for slot in slots) for slots in by_puzzle], alpha)


def _top_puzzles(a: Standing, b: Standing) -> list[PuzzleGap]:
    paired = b.against(a)
    rows, logs = np.flatnonzero(paired.has_ratio), paired.log_ratios
    order = np.argsort(-logs if logs.sum() >= 0 else logs, kind="stable")
    return [
        PuzzleGap(a.puzzles[row].name, float(a.means[row]), float(b.means[row]))
        for row in rows[order[:TOP_PUZZLES]]
    ]
