"""The figures of a report. Every plot of costs shows the measure that is ranked."""

import math
import statistics
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.markers import CARETDOWNBASE, CARETUPBASE

from thermosat.analysis.costs import METRICS, cost
from thermosat.analysis.ratios import Ratio, wilson_interval
from thermosat.analysis.report import Report
from thermosat.analysis.sizes import family_without_size
from thermosat.analysis.standings import Standing
from thermosat.analysis.summary import Summary
from thermosat.analysis.why import Decomposition
from thermosat.measuring.records import Run
from thermosat.rendering.plots import (
    FIGURE_CHARACTERS,
    Style,
    label_log_axis,
    number_tick,
    seconds_tick,
    short,
    styles,
)
from thermosat.rendering.why_layout import PART_NAMES
from thermosat.support.errors import plural

# In inches. The first is a column of a two-column paper, and the second reads on a phone.
PRINT_WIDTH, PAGE_WIDTH = 3.3, 4.2
PAGE_FONT = 9  # In points.
DODGE = 0.45  # The share of the gap between two groups over which their intervals are spread.
LINE_HEIGHT = 0.17  # In inches, for one line of a legend or of a bar's label.
MAX_POINTS = 400  # For one curve of the cactus plot. More would only enlarge the file.
MAX_PANELS = 12  # In the plot of growth. More would not fit a page.
MIN_WHY_REACH = 2  # The axis of factors spans at least 1/2 to 2, so that noise looks small.
SCATTER_BOX = (0.21, 0.17, 0.76, 0.76)  # Left, bottom, width and height, as shares of the figure.

_DARK, _GREY, _LIGHT = "#2f3b4a", "#8793a3", "#c9ced6"
_PHASE_COLOURS = {
    "presolve": "#b9a0d8",
    "encode": _LIGHT,
    "load": _GREY,
    "solve": _DARK,
    "decode": "#e8d9b5",
}
_CATEGORIES = ("answer", "expect")  # The properties whose values have no order.
_HOLLOW: dict[str, Any] = {"markerfacecolor": "white", "markersize": 3.5, "markeredgewidth": 0.6}
_CENSORED: dict[str, Any] = {"marker": "x", "color": "black", "linestyle": "", "markersize": 5}


def report_styles(report: Report) -> dict[str, Style]:
    """Return the style of each configuration, which all figures of a report share."""
    return styles({run.config.label: run.config for run in report.study.runs}.values())


def cost_limits(runs: Sequence[Run], metric: str) -> tuple[float, float]:
    """Return a range for an axis that shows the costs of these runs."""
    costs = [known.value for run in runs if (known := cost(run, metric))] or [1.0]
    return min(costs) / 1.5, max(costs) * 1.5


def figures_of(report: Report, for_print: bool) -> dict[str, Callable[[], Figure]]:
    """Return a function that draws each figure that a report has, by the figure's name."""
    kinds: dict[str, Callable[[], Figure]] = {}
    styles, limits = report_styles(report), cost_limits(report.study.runs, report.metric)
    for summary in report.summaries:
        figures = _Figures(summary, for_print, styles, limits)
        suffix = f"-{summary.solver}" if summary.solver else ""
        kinds |= {kind + suffix: draw for kind, draw in figures.kinds().items()}
    # These two do not depend on the solver, so the last summary's `figures` can draw them.
    if why := report.decomposition:
        kinds["why"] = partial(figures.why, why)
    if not for_print:
        kinds["frame"] = figures.empty_scatter
    return kinds


class _Figures:
    """Draws the figures of one summary, either for a column in print or for the HTML page."""

    def __init__(
        self,
        summary: Summary,
        for_print: bool,
        styles: dict[str, Style],
        limits: tuple[float, float],
    ) -> None:
        self._summary, self._for_print = summary, for_print
        self._standings, self._labels = summary.ranking.ranked, sorted(styles)
        self.styles, self.limits = styles, limits
        metric = METRICS[summary.ranking.metric]
        self._measure = metric.axis_label
        self._tick = seconds_tick if metric.kind == "time" else number_tick
        puzzles = self._standings[0].puzzles if self._standings else []
        self._families = np.array([family_without_size(puzzle) for puzzle in puzzles])
        self._cells = np.array([puzzle.rows * puzzle.columns for puzzle in puzzles])

    def kinds(self) -> dict[str, Callable[[], Figure]]:
        """Return the figures that these runs can honestly show."""
        kinds = {"cactus": self._cactus, "phases": self._phases, "memory": self._memory}
        if self._growing_families():
            kinds["growth"] = self._growth
        if self._for_print and len(self._summary.compared) > 1:
            kinds["scatter"] = self._scatter
        if self._summary.by:
            kinds["by"] = self._by
        return kinds

    def _figure(self, name: str, height: float) -> Figure:
        """Return an empty figure. The height is in inches for print, and the page has more."""
        size = (PRINT_WIDTH, height) if self._for_print else (PAGE_WIDTH, 1.35 * height)
        figure = Figure(size, layout="constrained", label=name)
        if self._summary.solver:
            figure.suptitle(f"on {self._summary.solver}", fontsize="medium")
        return figure

    def _curve(self, axes: Axes, label: str, x: Any, y: Any, **more: Any) -> None:
        # The page's script finds a configuration's curves by the end of their ids.
        place = f"{axes.figure.axes.index(axes)}-{len(axes.lines)}"
        figure = f"{axes.figure.get_label()}{self._summary.solver}"
        gid = f"{figure}{place}-series-{self._labels.index(label)}"
        style: dict[str, Any] = {
            **self.styles[label]._asdict(),
            "markersize": 3.2,
            "linewidth": 1.1,
            **more,
        }
        # Matplotlib takes a label that starts with "_" for an unnamed line's. So every label in
        # this file starts with a space, which `_with_legend` removes where it can.
        axes.plot(x, y, label=" " + short(label), gid=gid, **style)

    def _with_legend(self, figure: Figure) -> Figure:
        """Add one legend for all panels below the figure, and make room for it."""
        lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
        if named := {label: line for label, line in lines.items() if not label.startswith("_")}:
            longest = max(len(part) for label in named for part in label.split("\n"))
            # A legend is 56 characters wide, and an entry's sample of its line takes 8 of them.
            columns = max(1, min(len(named), 56 // (longest + 8)))
            rows = math.ceil(sum(label.count("\n") + 1 for label in named) / columns)
            figure.set_figheight(
                figure.get_figheight() + LINE_HEIGHT * rows * (1 if self._for_print else 1.3)
            )
            texts = [label if label.startswith(" _") else label.lstrip() for label in named]
            figure.legend(
                named.values(),
                texts,
                loc="outside lower center",
                ncols=columns,
                frameon=False,
                handlelength=3.2,
                columnspacing=1,
            )
        return figure

    def _cost_axis(self, axes: Axes) -> None:
        axes.set(yscale="log", ylim=self.limits)
        label_log_axis(axes.yaxis, self._tick)

    def _cactus(self) -> Figure:
        figure = self._figure("cactus", 2.3)
        axes = figure.add_subplot()
        for standing in self._standings:
            x, y = _sorted_costs(standing)
            self._curve(axes, standing.label, x, y, markevery=max(1, len(x) // 8))
        if best := self._summary.ranking.virtual_best:
            has_portfolios = any(standing.is_portfolio for standing in self._standings)
            label = " virtual best (no portfolios)" if has_portfolios else " virtual best"
            axes.plot(*_sorted_costs(best), color=_LIGHT, linewidth=3.5, label=label, zorder=1.5)
        axes.set(xlabel="puzzles answered", ylabel=f"{self._measure} allowed for each")
        axes.locator_params(axis="x", integer=True)
        self._cost_axis(axes)
        return self._with_legend(figure)

    def _growing_families(self) -> list[str]:
        names = sorted(set(self._families.tolist()))
        return [name for name in names if len(set(self._cells[self._families == name])) > 1]

    def _growth(self) -> Figure:
        """Draw a panel for each family that has several sizes, and say how many are left out."""
        families, cells = self._families, self._cells
        panels = self._growing_families()[:MAX_PANELS]
        across = min(2, len(panels))
        down = math.ceil(len(panels) / across)
        figure = self._figure("growth", max(2.3, 1.45 * down))
        figure.supylabel(f"median {self._measure}", fontsize="medium")
        for number, family in enumerate(panels):
            axes = figure.add_subplot(down, across, number + 1)
            sizes = sorted(set(cells[families == family].tolist()))
            self._medians(axes, sizes, [(families == family) & (cells == n) for n in sizes])
            axes.set(xscale="log", xlabel="cells", title=short(family, FIGURE_CHARACTERS // across))
            label_log_axis(axes.xaxis, number_tick, ticks=4)
            self._cost_axis(axes)
            axes.tick_params(labelleft=number % across == 0)
        if left_out := int((~np.isin(families, panels)).sum()):
            note = f"Not shown: {left_out} of {len(families)} puzzles, in other families"
            figure.suptitle(
                "\n".join(filter(None, [figure.get_suptitle(), note])), fontsize="medium"
            )
        return self._with_legend(figure)

    def _medians(self, axes: Axes, sizes: Sequence[int], subsets: Sequence[Any]) -> None:
        """Plot each configuration's median cost on each subset. An unknown median leaves a gap."""
        for standing in self._standings:
            medians = [np.median(standing.means[rows]) for rows in subsets]
            self._curve(axes, standing.label, sizes, medians)
            censored = np.array(  # A median is censored if half of the puzzles are.
                [standing.censored[rows].any(axis=1).mean() >= 0.5 for rows in subsets]
            )
            _mark_censored(axes, np.array(sizes)[censored], np.array(medians)[censored])

    def _by(self) -> Figure:
        """Draw, for each group of `--by`, the cost, the ratios and the share that is solvable."""
        summary = self._summary
        answers = sorted({each.answer for each in summary.group_ratios})
        figure = self._figure("by", 2.4 + 1.1 * len(answers))
        heights = [3, *[2.2] * len(answers), 1.4]
        top, *middle, bottom = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        x = {  # The position of each group on the axis, by its value.
            g.value: n if isinstance(g.value, str) else g.value
            for n, g in enumerate(summary.groups)
        }
        gap = min(np.diff(sorted(x.values())), default=1.0)
        # The configurations stand side by side in a group, evenly spaced inside -0.5 to 0.5.
        spread = np.linspace(-0.5, 0.5, len(summary.compared) + 2)[1:-1] * DODGE * gap
        shifts = {standing.label: float(shift) for standing, shift in zip(summary.compared, spread)}
        for label, shift in shifts.items():
            points = [
                (x[group.value] + shift, standing.typical_interval, standing.censored_runs)
                for group, ranking in zip(summary.groups, summary.group_rankings)
                for standing in ranking.ranked
                if standing.label == label and standing.typical_interval
            ]
            self._intervals(top, label, [(at, typical) for at, typical, _ in points])
            censored = [(at, typical.value) for at, typical, runs in points if runs]
            _mark_censored(top, [at for at, _ in censored], [value for _, value in censored])
        top.set(ylabel=f"typical {self._measure}")
        self._cost_axis(top)
        _mark_clipped(top)
        for axes, answer in zip(middle, answers):
            self._group_ratios(axes, answer, x, shifts)
        _solvable_share(bottom, list(x.values()), summary)
        bottom.set(xlabel=short(str(summary.by)))
        if summary.by in _CATEGORIES:
            bottom.set_xticks(list(x.values()), [group.name for group in summary.groups])
            bottom.set_xlim(-0.5, len(x) - 0.5)
        figure.align_ylabels()
        return self._with_legend(figure)

    def _group_ratios(
        self, axes: Axes, answer: str, x: dict[float | str, float], shifts: dict[str, float]
    ) -> None:
        base, *others = self._summary.compared
        ratios = self._summary.group_ratios
        for standing in others:
            its = [r for r in ratios if (r.config, r.answer) == (standing.label, answer)]
            self._intervals(
                axes,
                standing.label,
                [(x[r.group.value] + shifts[standing.label], r.ratio) for r in its],
            )
        axes.axhline(1, color=_GREY, linewidth=0.8)
        values = [1, *[each.ratio.value for each in ratios]]
        axes.set(yscale="log", ylim=(min(values) / 2, max(values) * 2), ylabel="ratio")
        axes.set_title(short(f"{answer}: ratio to {base.label}"))
        label_log_axis(axes.yaxis, number_tick, ticks=5)
        _mark_clipped(axes)

    def _intervals(self, axes: Axes, label: str, points: Sequence[tuple[float, Ratio]]) -> None:
        """Plot values with their intervals. One that has none is hollow and off the curve."""
        colour, marker, _ = self.styles[label]
        bounded = [(x, ratio) for x, ratio in points if ratio.high < math.inf]
        unordered = {"linewidth": 0} if self._summary.by in _CATEGORIES else {}
        self._curve(
            axes, label, [x for x, _ in bounded], [r.value for _, r in bounded], **unordered
        )
        for x, ratio in points:
            if ratio.high < math.inf:
                axes.vlines(x, ratio.low, ratio.high, colour, linewidth=0.7)
            else:
                axes.plot(x, ratio.value, marker, color=colour, **_HOLLOW)
        if len(bounded) < len(points):
            axes.plot([], [], "o", color=_DARK, label=" too few for an interval", **_HOLLOW)

    def _scatter_frame(self, axes: Axes) -> None:
        axes.plot(self.limits, self.limits, color=_GREY, linewidth=0.8, zorder=1)
        axes.set(xscale="log", xlim=self.limits)
        label_log_axis(axes.xaxis, self._tick, ticks=5)
        self._cost_axis(axes)

    def empty_scatter(self) -> Figure:
        """Draw the frame on which the page's script puts the points of any pair."""
        figure = Figure((PAGE_WIDTH, PAGE_WIDTH))
        self._scatter_frame(figure.add_axes(SCATTER_BOX))
        return figure

    def _scatter(self) -> Figure:
        figure = self._figure("scatter", 3.1)
        axes = figure.add_subplot()
        self._scatter_frame(axes)
        first, second = self._summary.compared[:2]
        x, y = first.means, second.means
        for standing, ahead in (first, x < y), (second, x > y):
            name = f" {short(standing.label, 32)} is ahead ({ahead.sum()})"
            colour, marker, _ = self.styles[standing.label]
            axes.plot(x[ahead], y[ahead], marker, color=colour, markersize=3, alpha=0.7, label=name)
        if (tied := x == y).any():
            axes.plot(x[tied], y[tied], ".", color=_DARK, label=f" equal ({tied.sum()})")
        censored = (first.censored | second.censored).any(axis=1)
        _mark_censored(axes, x[censored], y[censored])
        if unknown := int(np.isnan(x + y).sum()):
            axes.plot([], [], lw=0, label=f" not shown: {plural(unknown, 'unknown cost')}")
        axes.set_xlabel(f"{self._measure}: {short(first.label, 32)}")
        axes.set_ylabel(f"{self._measure}: {short(second.label, 32)}")
        return self._with_legend(figure)

    def _bars(self, names: Sequence[str]) -> tuple[Figure, Axes]:
        """Return a figure with a row for each name."""
        labels = [short(name, 24) for name in names]
        lines = max([1, *[label.count("\n") + 1 for label in labels]])
        figure = self._figure("bars", 0.8 + LINE_HEIGHT * len(labels) * max(1, 0.75 * lines))
        axes = figure.add_subplot()
        axes.set_yticks(range(len(labels)), labels)
        axes.set_ylim(max(1, len(labels)) - 0.4, -0.6)  # Reversed, so that the first is on top.
        axes.grid(axis="y", visible=False)
        return figure, axes

    def _phases(self) -> Figure:
        figure, axes = self._bars([standing.label for standing in self._standings])
        left = np.zeros(len(self._standings))
        for phase, colour in _PHASE_COLOURS.items():
            shares = np.array([100 * (standing.share(phase) or 0) for standing in self._standings])
            if shares.any():
                axes.barh(range(len(shares)), shares, left=left, color=colour, label=phase)
            left = left + shares
        axes.set(xlim=(0, 100), xlabel="mean share of the time, %")
        if left.any():
            figure.legend(
                loc="outside upper center",
                ncols=len(_PHASE_COLOURS),
                frameon=False,
                handlelength=1,
                columnspacing=0.8,
            )
        return figure

    def _memory(self) -> Figure:
        figure, axes = self._bars([standing.label for standing in self._standings])
        for row, standing in enumerate(self._standings):
            if used := standing.memory:
                colour = self.styles[standing.label].color
                axes.barh(row, max(used), color=colour, alpha=0.35)
                axes.barh(row, statistics.median(used), color=colour)
        axes.set(xlabel="MB beyond the idle worker:\nmedian (dark), maximum (light)")
        return figure

    def why(self, why: Decomposition) -> Figure:
        """Draw each factor of the ratio with its interval, and their product."""
        factors = {PART_NAMES[name]: each for name, each in why.factors.items()}
        factors["total time"] = why.total
        figure, axes = self._bars(list(factors))
        figure.suptitle("")
        axes.axvline(1, color=_GREY, linewidth=0.8)
        for row, factor in enumerate(factors.values()):
            axes.plot(factor.value, row, "D" if factor is why.total else "o", color=_DARK, ms=3.5)
            if factor.high < math.inf:
                axes.hlines(row, factor.low, factor.high, _DARK, linewidth=1)
        axes.set(xscale="log", xlabel=f"time of {short(why.b, 24)}\nover {short(why.a, 24)}")
        low, high = axes.get_xlim()
        reach = max(1 / low, high, MIN_WHY_REACH)
        axes.set_xlim(1 / reach, reach)  # A gain and an equal loss then look equally large.
        label_log_axis(axes.xaxis, number_tick, ticks=5)
        return figure


def _sorted_costs(standing: Standing) -> tuple[Any, Any]:
    """Return the ranks and the costs of answered puzzles, thinned to at most `MAX_POINTS`."""
    ordered = np.sort(standing.means[standing.finished])
    shown = np.linspace(0, len(ordered) - 1, min(len(ordered), MAX_POINTS)).round().astype(int)
    return shown + 1, ordered[shown]


def _mark_clipped(axes: Axes) -> None:
    """Put an arrowhead wherever an interval goes on beyond the axis."""
    bottom, top = axes.get_ylim()
    for lines in [each for each in axes.collections if isinstance(each, LineCollection)]:
        for (x, low), (_, high) in lines.get_segments():
            for edge, marker, is_cut in (
                (bottom, CARETDOWNBASE, low < bottom),
                (top, CARETUPBASE, high > top),
            ):
                if is_cut:
                    axes.plot(
                        x,
                        edge,
                        marker=marker,
                        color=lines.get_color()[0],
                        markersize=3,
                        clip_on=False,
                    )


def _mark_censored(axes: Axes, x: Any, y: Any) -> None:
    if len(x):
        axes.plot(x, y, label=" censored", markeredgewidth=0.6, **_CENSORED)


def _solvable_share(axes: Axes, x: Sequence[float], summary: Summary) -> None:
    """Plot the share of solvable puzzles. Its Wilson interval also covers the undecided ones."""
    shares, tallies = [], [group.tally(summary.answers) for group in summary.groups]
    for at, tally in zip(x, tallies):
        solvable, unsolvable, undecided = tally.values()
        count = solvable + unsolvable + undecided
        low, _ = wilson_interval(solvable, count)
        _, high = wilson_interval(solvable + undecided, count)
        axes.vlines(at, 100 * low, 100 * high, _DARK, linewidth=0.7)
        axes.vlines(at, 100 * solvable / count, 100 - 100 * unsolvable / count, _LIGHT, linewidth=5)
        shares.append(100 * solvable / count)
    joined = "" if summary.by in _CATEGORIES else "-"
    axes.plot(x, shares, f"o{joined}", color=_DARK, markersize=3, linewidth=0.9)
    if any(tally["undecided"] for tally in tallies):
        axes.plot([], [], color=_LIGHT, linewidth=5, label=" undecided puzzles")
    axes.set(ylabel="solvable, %", ylim=(-8, 108))
