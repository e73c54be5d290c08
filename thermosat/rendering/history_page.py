"""A history as one HTML page that works offline."""

import math

from matplotlib.figure import Figure

from thermosat.rendering.figures import PAGE_FONT, PAGE_WIDTH
from thermosat.rendering.histories import History, trend_tables
from thermosat.rendering.page import filled_template, inline
from thermosat.rendering.plots import COLOURS, saved, short

MAX_TICKS = 10


def html(history: History) -> str:
    """Return the page, with a plot of the trend and the same tables as the terminal shows."""
    plot = inline(saved(lambda: _plot(history), "history", "svg", PAGE_FONT))
    return filled_template(
        "history.html", measure=history.measure, plot=plot, tables=trend_tables(history)
    )


def _plot(history: History) -> Figure:
    figure = Figure((PAGE_WIDTH, 3.8), layout="constrained")
    axes, commits = figure.add_subplot(), history.commits
    places = {commit.commit: place for place, commit in enumerate(commits)}
    for number, label in enumerate(dict.fromkeys(k for commit in commits for k in commit.ratios)):
        colour = COLOURS[number % len(COLOURS)]
        points = {place: c.ratios[label] for place, c in enumerate(commits) if label in c.ratios}
        axes.plot([*points], [*points.values()], "o-", color=colour, ms=3.5, label=short(label))
        for step in history.steps:
            if step.config == label and places[step.commit] in points:
                axes.plot(
                    places[step.commit],
                    points[places[step.commit]],
                    "o",
                    markersize=11,
                    markerfacecolor="none",
                    color=colour,
                )
        for move in history.creep:
            if move.config == label:
                axes.axvspan(
                    places[move.since], places[move.commit], color=colour, alpha=0.08, lw=0
                )
    ticks = range(0, len(commits), math.ceil(len(commits) / MAX_TICKS))
    axes.set_xticks(ticks, [commits[place].commit[:7] for place in ticks], rotation=45, ha="right")
    axes.set_ylabel(f"total {history.measure},\nover the first commit's")
    if axes.lines:
        figure.legend(loc="outside lower center", frameon=False)
    return figure
