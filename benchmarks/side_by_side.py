"""Time whole commands in this checkout and in another one, such as that of the last release.

    git worktree add ../other REVISION
    python benchmarks/side_by_side.py ../other [--only NAME]... [--puzzles FILE]...

The two checkouts take turns, and the table gives the median of each. For each file of `--puzzles`
it times `bench`, `bench` with a plug-in and no `expect` notes, and one `solve` for each solvable
puzzle. To compare solving times alone, use `thermosat bench --against`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

from tabulate import tabulate
from trial_project import COUNTER, ROOT, Project

import thermosat

REPORT_RUNS = 20_000
PLUGIN = """\
from thermosat.plugin import encode, encoding

@encoding("mine", backend="minicard")
def mine(puzzle):
    return encode("native", puzzle)
"""


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_mb: float


def cost(folder: Path, commands: list[list[str]], checkout: Path) -> Cost:
    """Return what these thermosat commands cost in all. A solve may reach its time limit."""
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start, cpu_seconds, peak_mb = perf_counter(), 0.0, 0.0
    for arguments in commands:
        command = [sys.executable, "-m", "thermosat", *arguments]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command, cwd=folder, env=environment, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        if status and "--timeout=10" not in arguments:
            raise SystemExit(f"{arguments} failed in {checkout}")
        cpu_seconds += usage.ru_utime + usage.ru_stime
        peak_mb = max(peak_mb, usage.ru_maxrss / 1024)
    return Cost(perf_counter() - start, cpu_seconds, peak_mb)


def large_results(folder: Path, checkout: Path) -> str:
    """Return a file of the checkout's own runs, which are repeated under other puzzle names."""
    path = folder / f"{checkout.name}-results.jsonl"
    if not path.exists():
        cost(folder, [["bench", "ci", "--repeats=1", f"--out={path}"]], checkout)
        lines = list(map(json.loads, path.read_text().splitlines()))
        runs = [line for line in lines if line["type"] == "run"]
        copies = [
            run | {name: f"{run[name]}-{copy}" for name in ("key", "puzzle", "puzzle_id")}
            for copy in range(REPORT_RUNS // len(runs))
            for run in runs
        ]
        path.write_text("".join(f"{json.dumps(line)}\n" for line in [lines[0], *copies]))
    return str(path)


def measures(folder: Path, files: list[Path]) -> dict[str, Callable[[Path], Cost]]:
    """Return, by name, the functions that measure a checkout."""
    docs, encoding = Project(folder / "docs"), Project(folder / "encoding")
    docs.write("README.md", "Two encodings.\n")
    encoding.edit(COUNTER, "    return Encoded", "    len(filled)\n    return Encoded")
    gate = [["gate", "suite.toml", "--against=HEAD"]]
    found: dict[str, Callable[[Path], Cost]] = {
        "bench": partial(cost, folder, [["bench"]]),
        "report": lambda at: cost(folder, [["report", large_results(folder, at)]], at),
        "gate, docs only": partial(cost, docs.folder, gate),
        "gate, one encoding of two": partial(cost, encoding.folder, gate),
    }
    (folder / "mine.py").write_text(PLUGIN)
    for file in files:
        puzzles, solves = thermosat.load(file), []
        bare = [puzzle.replace(notes={"family": puzzle.family}) for puzzle in puzzles]
        (folder / file.name).write_text(thermosat.convert(bare, "json"))
        for puzzle in puzzles:
            if puzzle.expect not in (None, "unsolvable"):
                (folder / f"{puzzle.id}.json").write_text(thermosat.convert([puzzle], "json"))
                solves.append(["solve", f"{puzzle.id}.json", "--timeout=10"])
        with_plugin = ["bench", file.name, "--plugin=mine.py"]
        found[f"bench {file.name}"] = partial(cost, folder, [["bench", str(file.resolve())]])
        found[f"bench {file.name}, plug-in"] = partial(cost, folder, [with_plugin])
        found[f"solve {file.name}"] = partial(cost, folder, solves)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other checkout")
    parser.add_argument("--only", action="append", help="the start of a measure's name")
    parser.add_argument("--puzzles", action="append", default=[], type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options, rows = parser.parse_args(), []
    checkouts = [options.other.resolve(), ROOT]
    with tempfile.TemporaryDirectory() as scratch:
        for checkout in checkouts:  # This writes the bytecode.
            cost(Path(scratch), [["bench", "ci", "--config=auto", "--repeats=1"]], checkout)
        for name, measure in measures(Path(scratch), options.puzzles).items():
            if not name.startswith(tuple(options.only or [""])):
                continue
            costs: dict[Path, list[Cost]] = {checkout: [] for checkout in checkouts}
            for round_ in range(options.rounds):
                for checkout in checkouts[:: (-1) ** round_]:
                    costs[checkout].append(measure(checkout))
            other, this = (Cost(*map(median, zip(*each))) for each in costs.values())
            ratios = [ours / theirs for ours, theirs in zip(this, other)]
            rows.append([name, other.wall_seconds, this.wall_seconds, *ratios])
            print(rows[-1], file=sys.stderr, flush=True)
    headers = ["measure", "other (s)", "this (s)", "wall ratio", "CPU ratio", "memory ratio"]
    print(tabulate(rows, headers, floatfmt=".3g"))


if __name__ == "__main__":
    main()
