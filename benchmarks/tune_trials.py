"""Try `tune` against a full sweep, on identical configurations, and on one with a heavy tail.

python benchmarks/tune_trials.py [sweep] [twins] [heavy-tail]
"""

import json
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import thermosat
from thermosat.measuring.merging import Results

SWEEP = [
    "order:level=*,sum=*,chains=*@cadical195|glucose4|minisat22",
    "cardnet:type=*",
]
SEEDS = 20
LEADERS = 4  # The number of the sweep's best configurations that are timed again.
REPEATS = 5  # The number of times that each of them then runs on each puzzle.
TWINS = """
from thermosat.plugin import encode, encoding

@encoding("twin", backend="minicard")
def twin(puzzle, number: int = 0):
    return encode("native", puzzle)
"""
HEAVY_TAIL = """
import time
from thermosat.plugin import encode, encoding

@encoding("heavy-tail", backend="minicard")
def heavy_tail(puzzle):
    if puzzle.height == 9 and sum(puzzle.row_sums) % 5 == 0:
        time.sleep(3600)
    return encode("native", puzzle)

@encoding("steady", backend="minicard")
def steady(puzzle):
    time.sleep(0.01)
    return encode("native", puzzle)
"""


def over_the_best(results: Results, folder: Path) -> dict[str, float]:
    """Return each configuration's PAR-2 divided by the lowest, in order from best to worst."""
    ranking = json.loads(thermosat.report(results, folder / "ranking.json"))["ranking"]
    return {row["config"]: row["par2"] / ranking[0]["par2"] for row in ranking}


def against_the_sweep(folder: Path) -> None:
    request = {"shape": "winding", "kind": "random", "length": 10, "count": 40, "seed": 3}
    puzzles, start = list(thermosat.generate(20, 20, **request)), perf_counter()
    results = thermosat.bench(puzzles, SWEEP)
    whole = perf_counter() - start
    swept, picks = over_the_best(results, folder), []
    print(f"the sweep: {len(swept)} configurations, {whole:.0f} s; best {next(iter(swept))}")
    for seed in range(3):
        start = perf_counter()
        best = thermosat.tune(puzzles, SWEEP, budget=whole / 5, seed=seed).best
        picks.append((best, (perf_counter() - start) / whole))
    # The sweep times each run once, so its winner owes part of its lead to noise.
    leaders = {*list(swept)[:LEADERS], *(best for best, _ in picks)}
    again = over_the_best(thermosat.bench(puzzles, sorted(leaders), repeats=REPEATS), folder)
    for best, share in picks:
        print(
            f"tune: {share:.0%} of the time, {swept[best]:.2f} times the best in the sweep, "
            f"{again[best]:.2f} times the best of its leaders when timed again: {best}"
        )


def on_twins(folder: Path) -> None:
    (plugin := folder / "twin.py").write_text(TWINS)
    puzzles = list(thermosat.generate(8, 8, count=40, seed=3))
    twins = [f"twin:number={number}" for number in range(60)]
    tunings = [
        thermosat.tune(puzzles, twins, budget=4, seed=seed, plugins=[plugin])
        for seed in range(SEEDS)
    ]
    print(
        f"60 alike: a winner was confirmed for {sum(t.confirmed for t in tunings)} of {SEEDS} seeds"
    )


def on_a_heavy_tail(folder: Path) -> None:
    (plugin := folder / "tail.py").write_text(HEAVY_TAIL)
    puzzles = list(thermosat.generate(9, 9, count=40, seed=3))
    configs, options = ["steady", "heavy-tail"], {"timeout": 1, "plugins": [plugin]}
    picks = [thermosat.tune(puzzles, configs, seed=seed, **options).best for seed in range(SEEDS)]
    print(f"a heavy tail: it was picked for {picks.count('heavy-tail')} of {SEEDS} seeds")


TRIALS = {"sweep": against_the_sweep, "twins": on_twins, "heavy-tail": on_a_heavy_tail}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or TRIALS:
            TRIALS[name](Path(scratch))
