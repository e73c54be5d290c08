"""The tables and the closing sentences of `report --why`."""

import math
from collections.abc import Callable, Iterator

from thermosat.analysis.costs import METRICS
from thermosat.analysis.ratios import Ratio
from thermosat.analysis.why import Decomposition, Quantity
from thermosat.rendering.tables import (
    Entry,
    Seconds,
    Table,
    cost_entry,
    listing,
    number,
    percent,
    with_interval,
)
from thermosat.support.errors import plural

# A sentence names a difference only if its whole interval lies beyond this many percent. Two
# identical configurations differ by less, from the order in which they ran. Chosen by trial.
MIN_EFFECT_PERCENT = 3
MIN_STRENGTH_GAP = 0.02  # A smaller gap in propagation strength is only a few cells.

PART_NAMES = {
    "build": "building the formula",
    "load": "loading it into the solver",
    "search": "search",
    "conflicts": "the number of conflicts",
    "time_per_conflict": "the time per conflict",
    "other": "presolve and decoding",
}


def why_tables(why: Decomposition) -> list[Table]:
    """Return the tables of factors, of measured quantities, and of the puzzles that count most."""
    parts = [[PART_NAMES[name], with_interval(factor)] for name, factor in why.factors.items()]
    quantities: list[list[Entry]] = [
        [
            "time per conflict" if name == "time_per_conflict" else f"{name} time",
            *_row(quantity, Seconds),
        ]
        for name, quantity in why.times.items()
    ]
    quantities += [
        [
            "conflicts + 1" if name == "conflicts" else name.replace("_", " "),
            *_row(quantity, number),
        ]
        for name, quantity in (why.sizes | why.counters).items()
    ]
    for name, attribute in (
        ("propagation strength", "share"),
        ("lookahead strength", "lookahead_share"),
    ):
        if any(why.strengths):
            shares = [percent(getattr(s, attribute)) if s else "unknown" for s in why.strengths]
            quantities.append([name, *shares, ""])
    puzzles: list[list[Entry]] = [
        [
            gap.name,
            *[cost_entry(cost, why.metric, censored=False) for cost in (gap.a, gap.b)],
            number(gap.b / gap.a),
        ]
        for gap in why.top_puzzles
    ]
    return [
        Table(
            f"Time of B over A, where A is {why.a} and B is {why.b}",
            ["part", "factor (95% CI)"],
            [*parts, ["total time", with_interval(why.total)]],
            key="why",
            legend="The factors multiply to the ratio of the total times, on the "
            f"{plural(why.total.pairs, 'puzzle')} that both answered. Each is the ratio of "
            "its part, weighted by that part's share of the time, so one above 1 counts against B. "
            "The intervals are corrected for the number of quantities, so they are wider than the "
            "ranking's.",
        ),
        Table(
            "What was measured of A and B",
            ["quantity", "A", "B", "B over A (95% CI)"],
            [[name, a, b, ratio] for name, a, b, ratio in quantities if a != "" or b != ""],
            key="why-measures",
            legend="Times, sizes and counters are geometric means. Propagation strength is the "
            "share of the cells forced by bounds propagation (or by lookahead) that unit "
            "propagation also finds, on the small puzzles that thermosat check uses.",
        ),
        Table(
            f"Puzzles that differ most in {METRICS[why.metric].noun}",
            ["puzzle", "A", "B", "B over A"],
            puzzles,
            key="why-puzzles",
        ),
    ]


def _row(quantity: Quantity, entry: Callable[[float], Entry]) -> list[Entry]:
    values = ["" if value is None else entry(value) for value in (quantity.a, quantity.b)]
    return [*values, with_interval(quantity.ratio)]


def why_sentences(why: Decomposition) -> list[str]:
    """Return two or three sentences that describe what was measured, and claim no cause."""
    differences = list(_differences_beside_time(why))
    if not why.is_interleaved:
        drift = f"The times of {why.a} and {why.b} come from different commands, so are not tested."
        return [drift, f"{why.b} {listing(differences)}."] if differences else [drift]
    sentences = [_total_sentence(why), _parts_sentence(why)]
    if differences:
        sentences.append(
            f"{why.b} also {listing(differences)}; "
            "these runs do not show whether that is the cause."
        )
    return sentences


def _is_clear(ratio: Ratio | None) -> bool:
    return ratio is not None and ratio.change(MIN_EFFECT_PERCENT) in ("faster", "slower")


def _parts_sentence(why: Decomposition) -> str:
    factors = {name: ratio.value for name, ratio in why.factors.items() if _is_clear(ratio)}
    if not factors:
        return "No single part of the time is shown to differ."
    by_size = sorted(factors, key=lambda name: -abs(math.log(factors[name])))
    with_largest, against_largest = list[str](), list[str]()
    for name in by_size:
        has_same_direction = (factors[name] > 1) == (factors[by_size[0]] > 1)
        words = f"{PART_NAMES[name]} (a factor of {number(factors[name])} in time)"
        (with_largest if has_same_direction else against_largest).append(words)
    largest, *others = with_largest
    rest = f", followed by {listing(others)}" if others else ""
    offset = f"; it is offset by {listing(against_largest)}" if against_largest else ""
    return f"The largest part that clearly differs is {largest}{rest}{offset}."


def _total_sentence(why: Decomposition) -> str:
    scope = f"On the {plural(why.total.pairs, 'puzzle')} that both answered"
    if any(why.unanswered):
        scope += (
            f" (leaving out {plural(why.unanswered[0], 'unanswered run')} of {why.a} and "
            f"{why.unanswered[1]:,} of {why.b})"
        )
    if _is_clear(why.total):
        return (
            f"{scope}, {why.b} typically takes {with_interval(why.total)} times as long as {why.a}."
        )
    if why.total.high == math.inf:
        return f"{scope}, there is too little data to compare the times of {why.a} and {why.b}."
    return f"{scope}, no clear difference in total time was found between {why.a} and {why.b}."


def _differences_beside_time(why: Decomposition) -> Iterator[str]:
    counters = why.counters
    if "conflicts" in counters and _is_clear(counters["conflicts"].ratio):
        counters = {"conflicts": counters["conflicts"]}  # This keeps the sentence short.
    for verb, quantities in ("has", why.sizes), ("makes", counters):
        clear = [
            f"{number(quantity.ratio.value)} times as many {name.replace('_', ' ')}"
            for name, quantity in quantities.items()
            if quantity.ratio and _is_clear(quantity.ratio)
        ]
        if clear:
            yield f"{verb} {listing(clear)}"
    a, b = why.strengths or (None, None)
    if a and b and abs(a.share - b.share) > MIN_STRENGTH_GAP:
        yield (
            f"has {'weaker' if b.share < a.share else 'stronger'} propagation (it finds "
            f"{percent(b.share)} of the forced cells, against {percent(a.share)})"
        )
