"""Numeric ranges in the configurations of `tune`, such as `hinted:focus=0.1..0.9`.

As in irace (López-Ibáñez et al., Operations Research Perspectives 3, 2016), the first race has
values from all over each range, and each later one has values nearer to the best so far.
"""

import math
import re
from collections.abc import Iterator, Mapping
from random import Random

from thermosat.support.errors import InputError, excerpt

RACES = 3
SAMPLES = 6  # For each race and each range of a configuration.
NARROWING = 0.4  # The factor by which the interval around the best value shrinks with each race.
LOGARITHMIC_FROM = 50  # A range whose ends have at least this ratio is sampled on a log scale.
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?"
# NAME=LOW..HIGH, up to the next option, the backend or the end.
_RANGE = re.compile(rf"(\w+)\s*=\s*({_NUMBER})\s*\.\.\s*({_NUMBER})\s*(?=[,@]|$)")


def has_ranges(text: str) -> bool:
    return bool(_RANGE.search(text))


def at_defaults(text: str) -> str:
    """Return the configuration without the options that have ranges.

    >>> at_defaults("hinted:focus=0.1..0.9@glucose4")
    'hinted@glucose4'
    >>> at_defaults("mine:depth=1..9,sum=sequential")
    'mine:sum=sequential'
    """
    # That leaves stray separators: at the end of the options, or after another separator.
    return re.sub(r"[:,]+(?=@|$)|(?<=[:,]),+", "", _RANGE.sub("", text))


def samples(text: str, race: int, best: Mapping[str, object], rng: Random) -> list[str]:
    """Return configurations with a value from each range, as a Latin hypercube.

    After race 0, the values lie around those that the `best` configuration has for these options.
    """
    count, columns = SAMPLES * len(_RANGE.findall(text)), []  # A column of options for each range.
    for name, *ends in _RANGE.findall(text):
        low, high = map(float, ends)
        if low >= high:
            raise InputError(f"configuration {excerpt(text, 80)}: write a range as LOW..HIGH")
        values = _stratified(low, high, best.get(name), NARROWING**race, count, rng)
        if re.search(
            "[.e]", "".join(ends)
        ):  # Not whole numbers. Rounding must not leave the range.
            columns.append([f"{name}={min(high, max(low, float(f'{v:.3g}'))):g}" for v in values])
        else:
            columns.append([f"{name}={round(value)}" for value in values])
    return [_with_options(text, iter(row)) for row in zip(*columns)]


def _with_options(text: str, options: Iterator[str]) -> str:
    return _RANGE.sub(lambda _: next(options), text)


def _stratified(
    low: float, high: float, centre: object, share: float, count: int, rng: Random
) -> list[float]:
    """Return a value from each of `count` equal parts of a range, in random order.

    If `centre` is a number, only the `share` of the range around it is used.
    """
    is_logarithmic = low > 0 and high >= LOGARITHMIC_FROM * low
    scaled, unscaled = (math.log, math.exp) if is_logarithmic else (float, float)
    start, width = scaled(low), scaled(high) - scaled(low)
    if isinstance(centre, int | float):
        width *= share
        # The narrower interval lies around the centre, but is pushed back inside the range.
        start = min(scaled(high) - width, max(start, scaled(max(centre, low)) - width / 2))
    strata = rng.sample(range(count), count)
    return [unscaled(start + width * (n + rng.random()) / count) for n in strata]
