"""Where the puzzle is hardest, by size and length: python benchmarks/hardness.py OUT.svg"""

import sys
from statistics import median

import matplotlib
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

import thermosat

SIDES = [16, 22, 28, 34, 40, 46]
LENGTHS = [3, 6, 9, 12, 16, 20, 26, 34, 44, 60]
COUNT, TIMEOUT = 5, 2


def milliseconds(side: int, length: int) -> float:
    request = {"shape": "winding", "kind": "planted", "length": length, "count": COUNT, "seed": 1}
    runs = thermosat.bench(
        thermosat.generate(side, side, **request), ["native"], timeout=TIMEOUT
    ).runs
    return 1000 * median(run["seconds"] for run in runs)


def plot(grid: list[list[float]], path: str) -> None:
    figure = Figure((7.5, 3.8), layout="constrained")
    axes = figure.add_subplot()
    axes.imshow(grid, norm=LogNorm(), cmap="YlOrRd", origin="lower", aspect="auto")
    for y, row in enumerate(grid):
        for x, value in enumerate(row):
            text = f">{1000 * TIMEOUT}" if value >= 1000 * TIMEOUT else f"{value:.0f}"
            axes.text(
                x, y, text, ha="center", va="center", color="white" if value > 300 else "black"
            )
    axes.set_xticks(range(len(LENGTHS)), LENGTHS)
    axes.set_yticks(range(len(SIDES)), [f"{side}x{side}" for side in SIDES])
    axes.set(
        xlabel="mean thermometer length", title="Median ms of native on planted winding puzzles"
    )
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    plot([[milliseconds(side, length) for length in LENGTHS] for side in SIDES], sys.argv[1])
