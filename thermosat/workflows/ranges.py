"""Numeric ranges in the configurations of `tune`, such as `hinted:focus=0.1..0.9`.

As in irace (López-Ibáñez et al., Operations Research Perspectives 3, 2016), the first race has
values from all over each range, and each later one has values nearer to the best so far.
"""

import math
import re
from collections.abc import Mapping
from random import Random
from typing import NamedTuple

from thermosat.support.errors import InputError, excerpt

RACES = 3
SAMPLES = 6  # For each race and each range of a configuration.
NARROWING = 0.4  # The factor by which the interval around the best value shrinks with each race.
LOGARITHMIC_FROM = 50  # A range whose ends have at least this ratio is sampled on a log scale.
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?"
_RANGE = re.compile(rf"(\w+)\s*=\s*({_NUMBER})\s*\.\.\s*({_NUMBER})\s*(?=[,@]|$)")


class _Range(NamedTuple):
    low: float
    high: float
    is_whole: bool

    @property
    def _is_logarithmic(self) -> bool:
        return self.low > 0 and self.high >= LOGARITHMIC_FROM * self.low

    def value(self, position: float) -> str:
        """Return the value at a position from 0 to 1."""
        value = self.low + position * (self.high - self.low)
        if self._is_logarithmic:
            value = self.low * (self.high / self.low) ** position
        if self.is_whole:
            return str(round(value))
        return f"{min(self.high, max(self.low, float(f'{value:.3g}'))):g}"

    def position(self, value: float) -> float:
        if self._is_logarithmic:
            return math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def has_ranges(text: str) -> bool:
    return bool(_RANGE.search(text))


def at_defaults(text: str) -> str:
    """Return the configuration without the options that have ranges."""
    return re.sub(r"[:,]+(?=@|$)|(?<=[:,]),+", "", _RANGE.sub("", text))


def samples(text: str, race: int, best: Mapping[str, object], rng: Random) -> list[str]:
    """Return configurations with a value from each range, as a Latin hypercube.

    After race 0, the values lie around those that the `best` configuration has for these options.
    """
    count, columns = SAMPLES * len(_RANGE.findall(text)), []
    for name, low, high in _RANGE.findall(text):
        span = _Range(float(low), float(high), not re.search("[.e]", low + high))
        if span.low >= span.high:
            raise InputError(f"configuration {excerpt(text, 80)}: write a range as LOW..HIGH")
        start, width = 0.0, 1.0
        if isinstance(centre := best.get(name), int | float):
            width = NARROWING**race
            start = min(1 - width, max(0.0, span.position(centre) - width / 2))
        strata = rng.sample(range(count), count)
        columns.append(
            [f"{name}={span.value(start + width * (n + rng.random()) / count)}" for n in strata]
        )
    between = _RANGE.split(text)[::4]
    return ["".join(map("".join, zip(between, [*values, ""]))) for values in zip(*columns)]
