"""Is the harness honest and light? python benchmarks/harness.py [PUZZLES]"""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import thermosat
from thermosat.benchmarking.plan import CORE_CONFIGS
from thermosat.solving.attempt import Attempt
from thermosat.solving.config import configure
from thermosat.solving.registry import Extensions, registry_for

CORPUS = Path(__file__).parent / "corpus/default.jsonl"


def bare_loop(puzzle: thermosat.Puzzle) -> float:
    config, times = configure("native", registry_for(Extensions())), []
    for _ in range(15):
        with Attempt(puzzle, config) as attempt:
            start = perf_counter()
            next(attempt.fillings(), None)
            times.append(perf_counter() - start)
    return median(times[5:])


def accuracy(puzzles: list[thermosat.Puzzle], folder: Path) -> None:
    by_id, ratios, own_work = {puzzle.id: puzzle for puzzle in puzzles}, [], []
    last = None

    def after(run: dict) -> None:
        """The worker waits meanwhile, so each pair is timed back to back."""
        nonlocal last
        if run["config"] == "native" and last is not None:
            own_work.append(perf_counter() - last - run["seconds"] - run["warm_up_seconds"])
            ratios.append(run["seconds"] / bare_loop(by_id[run["puzzle_id"]]))
        last = perf_counter()

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])  # The worker too, since cores differ in speed.
    thermosat.bench(puzzles, CORE_CONFIGS, repeats=5, out=folder / "accuracy.jsonl", progress=after)
    os.sched_setaffinity(0, cores)
    print(f"native, reported over bare loop: {median(ratios):.2f} (median of {len(ratios)} pairs)")
    print(f"the harness's own work: {1000 * median(own_work):.2f} ms a run (median)")
    print(f"                        {1000 * sum(own_work) / len(own_work):.2f} ms a run (mean)")


def scale(folder: Path) -> None:
    puzzles = list(thermosat.generate(5, 5, shape="curved", count=250, seed=1))
    for repeats in (10, 100, 10):
        out, start = folder / "scale.jsonl", perf_counter()
        out.unlink(missing_ok=True)
        runs = thermosat.bench(puzzles, ["native@*", "auto"], repeats=repeats, out=out).runs
        print(f"{len(runs):,} runs: {1000 * (perf_counter() - start) / len(runs):.3f} ms each")
        if repeats == 100:
            start = perf_counter()
            thermosat.report(out, folder / "report.html")
            print(f"their HTML report: {perf_counter() - start:.1f} s")
            open_in_browser(folder / "report.html")


def open_in_browser(page: Path) -> None:
    from shutil import which

    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=which("chromium")).new_page()
        start = perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector("#runs tbody tr")
        print(f"{page.stat().st_size / 2**20:.1f} MB, which open in {perf_counter() - start:.1f} s")


if __name__ == "__main__":
    loaded = thermosat.load(sys.argv[1] if len(sys.argv) > 1 else CORPUS)
    with tempfile.TemporaryDirectory() as scratch:
        accuracy([p for p in loaded if min(p.height, p.width) >= 15], Path(scratch))
        scale(Path(scratch))
