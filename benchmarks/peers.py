"""auto beside other solvers, from puzzle data to filling: python benchmarks/peers.py [PUZZLES]

Takes the puzzles of 15x15 and up. The MIP package joins after
`pip install thermometers-mip-solver==0.2.0`.
"""

import argparse
from collections import defaultdict
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from random import Random
from statistics import geometric_mean, mean, median
from time import perf_counter

import clingo
from tabulate import tabulate

import thermosat
from thermosat.puzzle import violations
from thermosat.solving.config import configured
from thermosat.solving.usage import preload
from thermosat.support.limits import Call, Failure, Worker

CONFIGS = ["auto", "asp:presolve=bounds", "native", "asp"]
PROGRAM = """
{ filled(R,C) } :- row(R), column(C).
:- next(R0,C0,R,C), filled(R,C), not filled(R0,C0).
:- row_clue(R,K), not #count { C : filled(R,C) } = K.
:- column_clue(C,K), not #count { R : filled(R,C) } = K.
#show filled/2.
"""


def mip_package(rows, columns, waypoints):
    from thermometers_mip_solver import ThermometerPuzzle, ThermometersSolver

    return ThermometersSolver(ThermometerPuzzle(rows, columns, waypoints)).solve()


def clingo_alone(rows, columns, waypoints):
    """A plain #count program, with nothing of thermosat in its time."""
    facts = [f"row(0..{len(rows) - 1}). column(0..{len(columns) - 1})."]
    for axis, clues in ("row", rows), ("column", columns):
        facts += [f"{axis}_clue({i},{k})." for i, k in enumerate(clues) if k is not None]
    for (row, column), *rest in waypoints:
        for to_row, to_column in rest:
            down, right = (
                (to_row > row) - (to_row < row),
                (to_column > column) - (to_column < column),
            )
            while (row, column) != (to_row, to_column):
                facts.append(f"next({row},{column},{row + down},{column + right}).")
                row, column = row + down, column + right
    control = clingo.Control()
    control.add(PROGRAM + "".join(facts))
    control.ground()
    with control.solve(yield_=True) as models:
        for model in models:
            return {tuple(n.number for n in atom.arguments) for atom in model.symbols(shown=True)}
    return None


PEERS = {"clingo alone": clingo_alone}
if find_spec("thermometers_mip_solver"):
    PEERS["thermometers-mip-solver"] = mip_package


def timed(link, name, data, timeout):
    """In the worker. A short run is repeated, and its first time is a warm-up."""
    times = []
    while len(times) < 30 and sum(times) < 0.3:
        link.allow(timeout)
        start = perf_counter()
        if name in PEERS:
            filled = PEERS[name](*data)
        else:
            result = thermosat.solve(thermosat.Puzzle(*data), name)
            assert result.status in ("solved", "unsolvable"), result.message
            filled = result.filled
        times.append(perf_counter() - start)
    return median(times[1:] or times), filled


def prepare(configs):
    preload(*map(configured, configs))
    if "thermometers-mip-solver" in PEERS:
        import_module("thermometers_mip_solver")


def measure(puzzles, configs, timeout):
    """By solver and family, each puzzle's seconds, or twice the limit."""
    names, rng = [*configs, *PEERS], Random(0)
    times = {name: defaultdict(list) for name in names}
    here = Path(__file__).resolve()
    with Worker(Call(f"{here}:prepare", [configs])) as worker:
        for puzzle in puzzles:
            data = list(puzzle.row_sums), list(puzzle.col_sums), puzzle.thermometer_waypoints
            for name in rng.sample(names, len(names)):
                outcome = worker.call(
                    Call(f"{here}:timed", (name, data, timeout), True), timeout
                ).value
                if isinstance(outcome, Failure):
                    assert outcome.status == "timeout", outcome
                    seconds = 2 * timeout
                else:
                    seconds, filled = outcome
                    assert (filled is None) == (puzzle.expect == "unsolvable"), (name, puzzle)
                    assert filled is None or not violations(puzzle, filled), (name, puzzle)
                times[name][puzzle.family].append(seconds)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("puzzles", nargs="?", default=Path(__file__).parent / "corpus/large.jsonl")
    parser.add_argument("--config", action="append", default=[], help="one more to time")
    parser.add_argument("--timeout", type=float, default=10)
    options = parser.parse_args()
    puzzles = [p for p in thermosat.load(options.puzzles) if min(p.height, p.width) >= 15]
    times = measure(puzzles, CONFIGS + options.config, options.timeout)
    flat = {name: [t for family in each.values() for t in family] for name, each in times.items()}
    rows = [
        [
            *(name, f"{sum(t < 2 * options.timeout for t in seconds)}/{len(seconds)}"),
            *(
                1000 * geometric_mean(seconds),
                geometric_mean(seconds) / geometric_mean(flat["auto"]),
            ),
            *(1000 * mean(seconds), mean(seconds) / mean(flat["auto"])),
        ]
        for name, seconds in flat.items()
    ]
    headers = ["solver", "solved", "typical, ms", "over auto", "PAR-2, ms", "over auto"]
    print(tabulate(rows, headers, floatfmt=",.2f"), end="\n\n")
    rows = [[name, *[1000 * mean(t) for t in each.values()]] for name, each in times.items()]
    print(tabulate(rows, ["PAR-2, ms", *times["auto"]], floatfmt=",.1f"))


if __name__ == "__main__":
    main()
