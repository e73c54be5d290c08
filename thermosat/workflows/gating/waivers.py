"""Waivers: the lines of `.gate-allow`, with which a change declares that it may cost more."""

import re
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from thermosat.support.errors import InputError, excerpt, located
from thermosat.support.files import read_text

WAIVERS = ".gate-allow"

_LINE = re.compile(
    r"(?P<pattern>.+?)\s+\+?(?P<percent>[0-9]{1,9}(\.[0-9]+)?) ?%\s+(?P<reason>\S.*)"
)


class Waiver(NamedTuple):
    """A line such as `order* 25% the sums now propagate further`."""

    pattern: str
    percent: float
    reason: str

    def covers(self, subject: str) -> bool:
        return subject == self.pattern or fnmatchcase(subject, self.pattern)


def new_waivers(base: Path, head: Path) -> list[Waiver]:
    """Return the waivers that the head's tree has and the base's tree lacks.

    A line that the head has more often than the base counts too.
    """
    with located(WAIVERS):
        old, new = (
            [line.strip() for line in read_text(file).split("\n")] if file.is_file() else []
            for file in (base / WAIVERS, head / WAIVERS)
        )
        waivers, unmatched = [], Counter(old)
        for number, line in enumerate(new, 1):
            unmatched[line] -= 1  # It falls below zero once the base's copies are used up.
            if line and unmatched[line] < 0 and not line.startswith("#"):
                if (match := _LINE.fullmatch(line)) is None:
                    raise InputError(
                        f"line {number}: write WHAT PERCENT% REASON, not {excerpt(line)}"
                    )
                waivers.append(Waiver(match["pattern"], float(match["percent"]), match["reason"]))
    return waivers
