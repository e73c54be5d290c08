"""Time what no run of the gate covers: python benchmarks/readers.py

That is each reader, `Puzzle()` and the rule checker. Each time is also given over that of parsing
the puzzle's JSON with the standard library, which varies less from one machine to another.
"""

import json
from collections.abc import Callable
from functools import partial
from timeit import repeat

from tabulate import tabulate

import thermosat
from thermosat.puzzle import violations
from thermosat.puzzle.formats import WRITABLE, parse

SIDE, CALLS = 30, 20


def seconds(work: Callable[[], object]) -> float:
    return min(repeat(work, number=CALLS, repeat=5)) / CALLS


if __name__ == "__main__":
    [puzzle] = thermosat.generate(SIDE, SIDE, kind="planted", seed=1)
    works: dict[str, Callable[[], object]] = {
        f"read {name}": partial(parse, thermosat.convert(puzzle, name), name) for name in WRITABLE
    }
    fields = puzzle.row_sums, puzzle.col_sums, puzzle.thermometers
    works["Puzzle()"] = partial(thermosat.Puzzle, *fields)
    works["check a filling"] = partial(violations, puzzle, thermosat.solve(puzzle).filled)
    unit = seconds(partial(json.loads, thermosat.convert(puzzle, "json")))
    times = {name: seconds(work) for name, work in works.items()}
    rows = [[name, 1000 * time, time / unit] for name, time in times.items()]
    print(tabulate(rows, [f"on {SIDE}x{SIDE}", "ms", "over json.loads"], floatfmt=".2f"))
