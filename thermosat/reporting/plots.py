"""The plots, in matplotlib. A configuration has the same colour and dashes in all of them."""

import io
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from thermosat.benchmarking.ranking import ANSWERED, Standing, cost
from thermosat.errors import printable
from thermosat.reporting.summary import Summary

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # A dollar sign in a name is a dollar sign.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e3e6ea",
}
# Ten colours are as many as the eye tells apart; dashes and markers multiply them.
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#d62728", "#9467bd"]
_COLOURS += ["#56b4e9", "#8c564b", "#e377c2", "#7f7f7f", "#aab017"]
_DASHES = ["-", "--", ":", "-."]
_MARKERS = "os^D"
_PHASES = {"presolve": "#b9a0d8", "encode": "#c9ced6", "load": "#8793a3", "solve": "#2f3b4a"}
_PHASES["decode"] = "#e8d9b5"
_MOST_POINTS = 400

SCATTER_BOX = (0.16, 0.12, 0.8, 0.8)  # Left, bottom, width and height, as shares of the figure.


class Plots:
    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._standings = summary.ranking.ranked
        self._index = {
            label: i for i, label in enumerate(sorted(s.label for s in summary.standings))
        }
        costs = [cost(run) for run in summary.results.runs]
        self.limits = min(costs) / 1.5, max(costs) * 1.5
        self.kinds: dict[str, Callable[[], Figure]] = {
            "cactus": self._cactus,
            "scatter": self._scatter,
            "growth": self._growth,
            "phases": self._phases,
            "memory": self._memory,
        }
        self.pair: Sequence[Standing] = ()  # With none, the scatter plot is an empty frame.

    def colour(self, label: str) -> str:
        return _COLOURS[self._index[label] % len(_COLOURS)]

    def save(self, kind: str, format: str) -> bytes:
        with matplotlib.rc_context(_SETTINGS | {"svg.hashsalt": kind}):
            output = io.BytesIO()
            undated = {"Date": None} if format == "svg" else {"CreationDate": None}
            self.kinds[kind]().savefig(output, format=format, metadata=undated)
        return output.getvalue()

    def _line(self, axes: Axes, label: str, x: Any, y: Any, kind: str, **style: Any) -> None:
        index = self._index[label]
        round_ = index // len(_COLOURS) % len(_DASHES)
        style |= {"color": self.colour(label), "linestyle": _DASHES[round_]}
        style |= {"marker": _MARKERS[round_], "markersize": 3.5, "linewidth": 1.4}
        axes.plot(x, y, label=_short(label), gid=f"{kind}-series-{index}", **style)

    def _with_legend(self, draw: Callable[[Axes], None]) -> Figure:
        figure = Figure((10, max(4.2, 0.8 + 0.19 * len(self._standings))), layout="constrained")
        axes = figure.add_subplot()
        draw(axes)
        axes.set_yscale("log")
        axes.set_ylim(*self.limits)
        _seconds(axes.yaxis)
        if axes.lines:
            figure.legend(loc="outside right upper", frameon=False, fontsize=8, handlelength=3)
        return figure

    def _cactus(self) -> Figure:
        def draw(axes: Axes) -> None:
            best = self._summary.ranking.virtual_best
            for standing in [*self._standings, *filter(None, [best])]:
                times = np.sort([r["seconds"] for r in standing.runs if r["status"] in ANSWERED])
                shown = np.unique(
                    np.linspace(0, len(times) - 1, min(len(times), _MOST_POINTS)).round()
                )
                x, y = shown + 1, times[shown.astype(int)]
                if standing is best:
                    axes.plot(x, y, color="#00000030", linewidth=5, label=standing.label, zorder=1)
                else:
                    self._line(axes, standing.label, x, y, "cactus", markevery=max(1, len(x) // 15))
            axes.set(xlabel="runs answered", ylabel="time allowed for each")
            axes.locator_params(axis="x", integer=True)

        return self._with_legend(draw)

    def _growth(self) -> Figure:
        def draw(axes: Axes) -> None:
            for standing in self._standings:
                by_cells = defaultdict(list)
                for run in standing.runs:
                    by_cells[run["rows"] * run["columns"]].append(cost(run))
                cells = sorted(by_cells)
                medians = [statistics.median(by_cells[count]) for count in cells]
                self._line(axes, standing.label, cells, medians, "growth")
            axes.set(
                xscale="log", xlabel="cells", ylabel="median time (no answer: twice the limit)"
            )
            plain = FuncFormatter(lambda value, _: f"{value:,.0f}")
            low, high = axes.get_xlim()
            axes.xaxis.set_major_formatter(plain)
            axes.xaxis.set_minor_formatter(plain if high < 10 * low else NullFormatter())

        return self._with_legend(draw)

    def _scatter(self) -> Figure:
        figure = Figure((5.5, 5.5))
        axes = figure.add_axes(SCATTER_BOX)
        axes.plot(self.limits, self.limits, color="#8793a3", linewidth=1)
        axes.set(xscale="log", yscale="log", xlim=self.limits, ylim=self.limits)
        _seconds(axes.xaxis)
        _seconds(axes.yaxis)
        if self.pair:
            first, second = map(mean_times, self.pair)
            shared = [puzzle for puzzle in first if puzzle in second]
            x, y = (np.array([side[puzzle] for puzzle in shared]) for side in (first, second))
            for standing, faster in zip(self.pair, (x <= y, x > y)):
                axes.scatter(x[faster], y[faster], 14, self.colour(standing.label), alpha=0.7)
            axes.set(xlabel=_short(self.pair[0].label), ylabel=_short(self.pair[1].label))
        return figure

    def _bars(self) -> tuple[Figure, Axes]:
        figure = Figure((10, 1.1 + 0.24 * len(self._standings)), layout="constrained")
        axes = figure.add_subplot()
        axes.set_yticks(range(len(self._standings)), [_short(s.label) for s in self._standings])
        axes.set_ylim(max(1, len(self._standings)) - 0.4, -0.6)
        axes.grid(axis="y", visible=False)
        return figure, axes

    def _phases(self) -> Figure:
        figure, axes = self._bars()
        left = np.zeros(len(self._standings))
        for phase, colour in _PHASES.items():
            shares = np.array([100 * (s.share(phase) or 0) for s in self._standings])
            if shares.any():
                axes.barh(range(len(shares)), shares, left=left, color=colour, label=phase)
            left = left + shares
        axes.set(xlim=(0, 100), xlabel="mean share of an answered run, %")
        if left.any():
            figure.legend(loc="outside upper center", ncols=len(_PHASES), frameon=False)
        return figure

    def _memory(self) -> Figure:
        figure, axes = self._bars()
        for row, standing in enumerate(self._standings):
            used = [run.get("memory_mb", 0) for run in standing.runs]
            axes.barh(row, max(used), color=self.colour(standing.label), alpha=0.35)
            axes.barh(row, statistics.median(used), color=self.colour(standing.label))
        axes.set(xlabel="MB beyond the warm worker: median (dark) and most (light)")
        return figure


def mean_times(standing: Standing) -> dict[str, float]:
    """By puzzle, the mean time over the repeats."""
    times = defaultdict(list)
    for run in standing.runs:
        times[run["puzzle_id"]].append(cost(run))
    return {puzzle: sum(values) / len(values) for puzzle, values in times.items()}


def _short(label: str) -> str:
    label = printable(label)
    return label if len(label) <= 70 else f"{label[:40]}...{label[-27:]}"


def _seconds(axis: Axis) -> None:
    def text(value: float, _: object) -> str:
        return f"{value * 1000:g} ms" if value < 1 else f"{value:g} s"

    low, high = axis.get_view_interval()
    axis.set_major_formatter(FuncFormatter(text))
    axis.set_minor_formatter(FuncFormatter(text) if high < 10 * low else NullFormatter())
