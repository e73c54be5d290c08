"""Measure what a second core gains: python benchmarks/cores.py [FILE...] [--interruptions [N]]

One benchmark compares `auto`, `auto:cores=2` and two-worker CP-SAT on hard puzzles, and another
compares the first two on easy ones. Run it on a quiet machine with at least two cores.
"""

import json
import os
import signal
import subprocess
import sys
import time
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from random import Random
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

import thermosat
from thermosat.measuring.merging import Results

HERE = Path(__file__).resolve().parent
ONE_CORE, TWO_CORES, PEER = "auto", "auto:cores=2", "cpsat:cores=2"
SLOW_SECONDS = 1  # An unsolvable puzzle counts towards the speed-up if one core takes longer.
EASY_REPEATS, HARD_REPEATS = 5, 3  # A search on several cores takes another course each time.
LATEST_SIGNAL_SECONDS = 1.5  # After the start of the command. By then every worker has started.
EXIT_SECONDS = 2  # How long the processes of an interrupted command have to go.


def par2(results: Results) -> dict[str, float]:
    """Return the PAR-2 score of each configuration, as a report gives it."""
    for fault in results.faults:
        raise SystemExit(f"{fault['config']} on {fault['puzzle']}: {fault['status']}")
    with TemporaryDirectory() as folder:
        thermosat.report(results, path := Path(folder, "report.json"))
        return {row["config"]: row["par2"] for row in json.loads(path.read_text())["ranking"]}


def times(results: Results, config: str, timeout: float) -> dict[str, float]:
    """Return the median seconds for each puzzle. A run with no answer counts as twice the limit."""
    seconds: dict[str, list[float]] = {}
    for run in results.runs:
        if run["config"] == config:
            answered = run["status"] in ("solved", "unsolvable")
            seconds.setdefault(run["puzzle_id"], []).append(
                run["seconds"] if answered else 2 * timeout
            )
    return {key: median(each) for key, each in seconds.items()}


def compare_on_hard(
    files: list[str], parallel: list[str], with_peer: bool, timeout: float, out: str | None
) -> None:
    """Print the PAR-2 ratios, and the speed-up on the slow unsolvable puzzles."""
    configs = [ONE_CORE, *parallel, *[PEER] * with_peer]
    results = thermosat.bench(files, configs, timeout=timeout, repeats=HARD_REPEATS, out=out)
    scores, one = par2(results), times(results, ONE_CORE, timeout)
    refuted = {run["puzzle_id"] for run in results.runs if run["status"] == "unsolvable"}
    slow = [key for key in refuted if SLOW_SECONDS < one[key] <= timeout]
    for config, score in scores.items():
        print(f"{config}: PAR-2 {score:.2f} s")
        if config in (ONE_CORE, PEER):
            continue
        print(f"  over {ONE_CORE}: {score / scores[ONE_CORE]:.2f}")
        if with_peer:
            print(f"  over {PEER}: {score / scores[PEER]:.2f}")
        if slow:
            two = times(results, config, timeout)
            speed_up = sum(one[key] for key in slow) / sum(two[key] for key in slow)
            print(f"  speed-up on {len(slow)} unsolvable: {speed_up:.2f}")
        else:
            print(f"  no unsolvable puzzle took one core over {SLOW_SECONDS} s")


def compare_on_easy(source: str, timeout: float) -> None:
    """Print what asking for two cores costs where the first stages answer."""
    results = thermosat.bench(source, [ONE_CORE, TWO_CORES], timeout=timeout, repeats=EASY_REPEATS)
    one, two = (times(results, config, timeout) for config in (ONE_CORE, TWO_CORES))
    ratio = geometric_mean(two[key] / one[key] for key in one)
    print(f"{TWO_CORES} over {ONE_CORE} on {len(one)} easy: {ratio:.2f}")


def processes_in(folder: str) -> list[int]:
    """Return the live processes whose working directory is this folder. This needs Linux."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended, or belongs to someone else.
            if (process / "cwd").samefile(folder):
                found.append(int(process.name))
    return found


def interrupt(count: int) -> int:
    """Interrupt `solve` at random moments, and return how often a process was left behind."""
    rng, failures = Random(0), 0
    puzzle = next(thermosat.generate(72, 72, shape="winding", kind="random", length=58, seed=1))
    with TemporaryDirectory() as folder:
        Path(folder, "puzzle.json").write_text(thermosat.convert([puzzle], "json"))
        solve = [sys.executable, "-m", "thermosat", "solve", "puzzle.json", "--config", TWO_CORES]
        for _ in range(count):
            limit = rng.choice([[], ["--timeout", "60"]])  # A limit adds a worker process.
            stop = rng.choice([signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
            process = subprocess.Popen(
                solve + limit, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            time.sleep(rng.uniform(0, LATEST_SIGNAL_SECONDS))
            if process.poll() is not None:
                raise SystemExit(f"solve ended by itself, with status {process.returncode}")
            process.send_signal(stop)
            deadline = time.monotonic() + EXIT_SECONDS
            while (left := processes_in(folder)) and time.monotonic() < deadline:
                time.sleep(0.01)
            for pid in left:
                print(f"{stop.name} left process {pid} behind")
                os.kill(pid, signal.SIGKILL)
            failures += bool(left)
            process.wait()
    print(f"{failures} of {count} interruptions left a process behind")
    return failures


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    hard = [str(HERE / "held-out-frontier.jsonl")]
    parser.add_argument("files", nargs="*", default=hard, help="hard puzzles (default: held out)")
    parser.add_argument("--easy", default="large", help="easy puzzles (default: the suite large)")
    parser.add_argument("--timeout", type=float, default=10, help="seconds (default: 10)")
    parser.add_argument("--config", action="append", help=f"a sweep in place of {TWO_CORES}")
    parser.add_argument("--no-peer", action="store_true", help="leave out CP-SAT, which is slowest")
    parser.add_argument("--out", help="a results file, whose runs are not done again")
    parser.add_argument(
        "--interruptions", type=int, nargs="?", const=100, metavar="N", help="only interrupt solve"
    )
    options = parser.parse_args()
    if options.interruptions:
        raise SystemExit(1 if interrupt(options.interruptions) else 0)
    parallel = options.config or [TWO_CORES]
    compare_on_easy(options.easy, options.timeout)
    compare_on_hard(options.files, parallel, not options.no_peer, options.timeout, options.out)


if __name__ == "__main__":
    main()
