"""One side of a timed comparison, inside its worker.

This file is run by path against another revision of thermosat, so it uses the public API alone.
"""

import os
import sys
from pathlib import Path
from typing import Any

import thermosat

_SAMPLE_SECONDS = 0.004
_MOST_RUNS = 4

_puzzles: dict[str, thermosat.Puzzle] = {}


def prepare(
    labels: list[str], extensions: dict[str, Any], core: int
) -> tuple[dict[str, str], list[str]]:
    """Import what each configuration needs. Gives those refused and why, and the files loaded."""
    if hasattr(os, "sched_setaffinity"):  # Both sides take one core, since cores differ in speed.
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[core % len(cores)]])
    refused = {}
    for label in labels:
        try:
            thermosat.solve(thermosat.Puzzle([1], [1, 0], [[(0, 0), (0, 1)]]), label, **extensions)
        except ValueError as error:
            refused[label] = str(error)
    worker = sys.modules["__main__"]  # The same for both sides, and not what is timed.
    files = [getattr(m, "__file__", None) for m in list(sys.modules.values()) if m is not worker]
    return refused, [str(Path(file).resolve()) for file in files if isinstance(file, str)]


def sample(
    link: object, label: str, key: str, parts: list[Any], limit: int, extensions: dict[str, Any]
) -> float | str:
    """The CPU seconds of a run, or else its status. A short run is the best of a few."""
    if key not in _puzzles:
        _puzzles[key] = thermosat.Puzzle(*parts)
    times: list[float] = []
    while sum(times) < _SAMPLE_SECONDS and len(times) < _MOST_RUNS:
        result = thermosat.solve(_puzzles[key], label, limit=limit, **extensions)
        if result.status not in ("solved", "unsolvable"):
            return result.status
        times.append(result.cpu_seconds)
    return min(times)
