"""Is the harness honest and light? python benchmarks/harness.py [PUZZLES] [--no-scale]"""

import argparse
import json
import os
import tempfile
from itertools import product
from pathlib import Path
from statistics import median
from time import perf_counter

import thermosat
from thermosat.measuring.plan import CORE_CONFIGS
from thermosat.measuring.warm_up import warm_up_order, warm_up_puzzles
from thermosat.solving.attempt import Attempt
from thermosat.solving.config import configure
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import registry_for
from thermosat.support.files import digest


def bare_loop(puzzle: thermosat.Puzzle, label: str) -> tuple[float, float]:
    """The same call again and again, in a warm process: once settled, and its first round.

    They differ because a processor learns the branches of a short run that is repeated.
    """
    config, times = configure(label, registry_for(Extensions())), []
    rounds = 15 if label == "native" else 6
    warm_up = warm_up_puzzles()[warm_up_order(puzzle, 1)[0]]
    for each in warm_up, puzzle:
        each.steps, each.places, each.clued_lines  # noqa: B018  # No run pays for these.
    for each in [warm_up] * (rounds // 2) + [puzzle] * rounds:
        with Attempt(each, config) as attempt:
            start = perf_counter()
            next(attempt.fillings(), None)
            times.append(perf_counter() - start)
    return median(times[-2 * rounds // 3 :]), times[-rounds]


def accuracy(puzzles: list[thermosat.Puzzle], out: Path) -> None:
    by_id, own_work, last = {puzzle.id: puzzle for puzzle in puzzles}, [], None
    ratios = {"native": [], "order": []}

    def after(run: dict) -> None:
        """Nothing else runs meanwhile, so each pair is timed back to back."""
        nonlocal last
        if run["config"] == "native" and last is not None:
            own_work.append(perf_counter() - last - run["seconds"] - run["warm_up_seconds"])
        if run["config"] in ratios:
            bare = bare_loop(by_id[run["puzzle_id"]], run["config"])
            ratios[run["config"]].append([run["seconds"] / seconds for seconds in bare])
        last = perf_counter()

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])  # The worker too, since cores differ in speed.
    thermosat.bench(puzzles, CORE_CONFIGS, repeats=3, out=out, progress=after)
    os.sched_setaffinity(0, cores)
    for label, pairs in ratios.items():
        settled, first = map(median, zip(*pairs, strict=True))
        print(
            f"{label}: {settled:.2f} times a bare loop, {first:.2f} times its first round", end="; "
        )
    print(f"own work {1000 * median(own_work):.1f} ms a run")


def scale(folder: Path) -> None:
    """10,000 runs into an empty file, and 10,000 more once it holds 90,000, most of them copies."""
    puzzles, out = list(thermosat.generate(5, 5, shape="curved", count=250, seed=1)), folder / "r"
    for repeats in (40, 400):
        ends = []
        thermosat.bench(
            puzzles,
            ["native"],
            repeats=repeats,
            out=out,
            progress=lambda run, ends=ends: ends.append(perf_counter()),
        )
        each = (ends[-1] - ends[0]) / (len(ends) - 1)
        print(f"the last {len(ends):,} of {250 * repeats:,} runs: {1000 * each:.2f} ms each in all")
        if repeats == 40:
            runs = [
                run
                for run in map(json.loads, out.read_text().splitlines()[1:])
                if not run["repeat"]
            ]
            with out.open("a") as file:
                for run, repeat in product(runs, range(40, 360)):
                    key = digest(f"{run['setup']} {run['puzzle_id']} {repeat}")
                    file.write(json.dumps(run | {"repeat": repeat, "key": key}) + "\n")
    start = perf_counter()
    thermosat.report(out, folder / "report.html")
    size = (folder / "report.html").stat().st_size / 2**20
    print(f"their HTML report: {perf_counter() - start:.1f} s, {size:.1f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("puzzles", nargs="?", default=Path(__file__).parent / "corpus/large.jsonl")
    parser.add_argument("--runs", type=int, default=5, help="of the accuracy study")
    parser.add_argument("--scale", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    large = [p for p in thermosat.load(options.puzzles) if min(p.height, p.width) >= 15]
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(options.runs):
            accuracy(large, Path(scratch, f"accuracy-{number}.jsonl"))
        if options.scale:
            scale(Path(scratch))
