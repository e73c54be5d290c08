"""How auto grows, how fast it lists, and how fast it starts: python benchmarks/footprint.py"""

import compileall
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import thermosat


def growth(length: float | None) -> None:
    puzzles = [
        puzzle
        for side in (100, 200)
        for puzzle in thermosat.generate(
            side, side, shape="curved", kind="planted", length=length, count=7, seed=2
        )
    ]
    runs = thermosat.bench(puzzles, ["auto"], timeout=60, repeats=2).runs
    assert all(run["status"] == "solved" for run in runs)
    small, large = (median(r["seconds"] for r in runs if r["rows"] == side) for side in (100, 200))
    print(
        f"planted curved, mean length {length or 'as usual'}: {small:.3f} s at 100x100, "
        f"{large:.3f} s at 200x200, ratio {large / small:.1f}; "
        f"peak {max(run['peak_mb'] for run in runs):.0f} MB"
    )


def start_up(grade: str) -> None:
    compileall.compile_dir(Path(thermosat.__file__).parent, quiet=1)  # As pip does.
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(thermosat.convert(thermosat.generate(20, 20, grade=grade, seed=1), "ascii"))
        file.flush()
        ours = [Path(sys.executable).with_name("thermosat"), "solve", file.name]
        reference = [sys.executable, "-c", "import pysat.solvers"]
        pairs = [(seconds(ours), seconds(reference)) for _ in range(40)]
    print(
        f"thermosat solve, 20x20 of grade {grade}: {1000 * median(a for a, _ in pairs):.0f} ms, "
        f"{median(a / b for a, b in pairs):.2f} times importing pysat.solvers"
    )


def listing() -> None:
    [puzzle] = thermosat.generate(10, 10, shape="curved", kind="planted", missing=8, seed=1)
    start = perf_counter()
    assert thermosat.solve(puzzle, limit=100_000).count == 100_000
    print(f"100,000 solutions of a loose 10x10: {perf_counter() - start:.1f} s")


def seconds(command: list) -> float:
    start = perf_counter()
    subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return perf_counter() - start


if __name__ == "__main__":
    growth(None)
    growth(15)
    listing()
    start_up("propagation")
    start_up("search")
