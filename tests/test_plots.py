"""The figures show the ranked measure, and are fit for a column in print."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import invented, noisy

import thermosat
from thermosat.analysis.sizes import family_without_size
from thermosat.analysis.summary import Summary
from thermosat.measuring.merging import merge

pytest.importorskip("matplotlib")

from thermosat.rendering.figures import Figures
from thermosat.rendering.plots import styles


@pytest.fixture
def results():
    """The configuration that is faster needs more conflicts, and the other has a timeout."""

    def more(label, n):
        counters = {"conflicts": (n + 1) * (1000 if label == "fast" else 10) - 1}
        return {"counters": counters, "rows": 10 + n % 3, "family": "f"}

    return invented("r", {"fast": noisy(1), "_frugal": [*noisy(2)[:-1], None]}, more=more)


def figure(results, kind, rank_by="total"):
    return Figures(Summary(merge(results), rank_by, "size"), for_print=True).kinds[kind]()


def curves(figure):
    return {line.get_label().strip(): line.get_ydata() for line in figure.axes[0].lines}


@pytest.mark.parametrize("kind", ["cactus", "growth", "scatter", "by"])
def test_a_plot_shows_conflicts_if_they_are_ranked(results, kind):
    summary = Summary(merge(results), "conflicts", "size")
    svg = Figures(summary, for_print=True).save(kind, "svg").decode()
    assert "conflicts" in svg
    assert ">1,000<" in svg
    assert "mathdefault" not in svg
    assert not re.search(r"\d m?s<", svg)


def test_the_virtual_best_lies_on_or_below_every_curve(results):
    lines = curves(figure(results, "cactus", "conflicts"))
    assert lines["fast"][0] == 1000
    for label in "fast", "_frugal":
        assert np.all(lines["virtual best"][: len(lines[label])] <= lines[label])


@pytest.mark.parametrize(
    ("rank_by", "entry"), [("total", "censored"), ("conflicts", "not shown: 1 unknown cost")]
)
def test_the_scatter_plots_legend_accounts_for_a_timeout(results, rank_by, entry):
    [legend] = figure(results, "scatter", rank_by).legends
    assert entry in [text.get_text() for text in legend.get_texts()]


def test_a_style_does_not_depend_on_the_other_configurations():
    assert styles(["order", "mine"]).items() <= styles(["asp", "a", "order", "mine"]).items()


def test_points_can_be_told_apart_without_dashes():
    assert len({(s.marker, s.color) for s in styles(map(str, range(60))).values()}) == 60


def test_curves_can_be_told_apart_without_colour():
    assert len({(s.marker, s.dashes) for s in styles(map(str, range(60))).values()}) == 60


@pytest.mark.slow
def test_every_figure_is_saved_at_the_width_of_a_column(results):
    thermosat.report(results, plots="plots", by="size", why=("fast", "_frugal"))
    kinds = {"cactus", "scatter", "growth", "phases", "memory", "by", "why"}
    assert {file.stem for file in Path("plots").glob("*.svg")} == kinds
    for kind in kinds:
        width = re.search(rb"MediaBox \[ 0 0 ([\d.]+)", Path(f"plots/{kind}.pdf").read_bytes())[1]
        assert float(width) / 72 < 3.4


def test_pair_chooses_the_axes_of_the_scatter_plot(results):
    summary = Summary(merge(results), pair=["_frugal", "fast"])
    assert Figures(summary, True).kinds["scatter"]().axes[0].get_xlabel().endswith("_frugal")


@pytest.mark.parametrize("status", ["timeout", "error"])
def test_a_page_is_made_even_if_nothing_has_a_cost(status):
    path = invented("r", {"a": [1], "b": [1]}, more=lambda label, n: {"status": status})
    assert "<svg" in thermosat.report(path, "r.html", rank_by="conflicts", by="size")


def test_the_growth_plot_joins_only_puzzles_of_one_kind():
    families = ["curved-6x6", "straight-6x6", "winding-6", "planted-6x6-L6"]
    path = invented("r", {"a": [1] * 4}, more=lambda label, n: {"family": families[n]})
    kinds = [family_without_size(run.puzzle) for run in merge(path).runs]
    assert kinds == ["curved", "straight", "winding", "planted-L6"]
