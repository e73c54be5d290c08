"""The figures show the ranked measure, and are fit for a column in print."""

import re
from pathlib import Path

import pytest
from helpers import invented, noisy

import thermosat
from thermosat.analysis.sizes import family_without_size
from thermosat.measuring.merging import merge

pytest.importorskip("matplotlib")

from thermosat.measuring.records import ConfigRecord
from thermosat.rendering.plots import saved, styles


@pytest.fixture
def results():
    """The configuration that is faster needs more conflicts, and the other has a timeout."""

    def more(label, n):
        counters = {"conflicts": (n + 1) * (1000 if label == "fast" else 10) - 1}
        return {"counters": counters, "rows": 10 + n % 3, "family": "f"}

    return invented("r", {"fast": noisy(1), "_frugal": [*noisy(2)[:-1], None]}, more=more)


def figure(results, kind, rank_by="total"):
    return thermosat.figure(results, kind, rank_by=rank_by, by="size")


@pytest.mark.parametrize("kind", ["cactus", "growth", "scatter", "by"])
def test_a_plot_shows_conflicts_if_they_are_ranked(results, kind):
    svg = saved(lambda: figure(results, kind, "conflicts"), kind, "svg").decode()
    assert "conflicts" in svg
    assert ">1,000<" in svg
    assert "mathdefault" not in svg
    assert not re.search(r"\d m?s<", svg)


@pytest.mark.parametrize(
    ("rank_by", "entry"), [("total", "censored"), ("conflicts", "not shown: 1 unknown cost")]
)
def test_the_scatter_plots_legend_accounts_for_a_timeout(results, rank_by, entry):
    [legend] = figure(results, "scatter", rank_by).legends
    assert entry in [text.get_text() for text in legend.get_texts()]


def styled(*labels):
    records = [ConfigRecord(label=k, spec=k, encoding=re.split("[:@]", k)[0]) for k in labels]
    return styles(records)


def test_a_method_keeps_its_colour_in_other_reports_and_on_other_solvers():
    few, many = styled("order", "mine"), styled("asp", "order@a", "order@b", "mine@a", "mine@b")
    for method in "order", "mine":
        assert few[method].color == many[f"{method}@a"].color == many[f"{method}@b"].color
        assert many[f"{method}@a"].dashes != many[f"{method}@b"].dashes


def test_a_plugin_among_the_usual_methods_has_a_colour_of_its_own():
    labels = "native", "order", "order:chains=false", "cardnet", "smt-pb", "asp", "auto", "a", "b"
    assert len({style.color for style in styled(*labels).values()}) == len(labels)


def test_many_curves_can_be_told_apart_without_colour_or_without_dashes():
    chosen = styled(*map(str, range(60))).values()
    assert (
        len({(s.marker, s.color) for s in chosen})
        == len({(s.marker, s.dashes) for s in chosen})
        == 60
    )


def test_there_is_no_growth_plot_for_one_size():
    with pytest.raises(thermosat.InputError, match="unknown figure"):
        thermosat.figure(invented("r", {"a": [1, 2]}), "growth")


@pytest.mark.slow
def test_every_figure_is_saved_at_the_width_of_a_column(results):
    thermosat.report(results, plots="plots", by="size", why=("fast", "_frugal"))
    kinds = {"cactus", "scatter", "growth", "phases", "memory", "by", "why"}
    assert {file.stem for file in Path("plots").glob("*.svg")} == kinds
    for kind in kinds:
        width = re.search(rb"MediaBox \[ 0 0 ([\d.]+)", Path(f"plots/{kind}.pdf").read_bytes())[1]
        assert float(width) / 72 < 3.4


def test_pair_chooses_the_axes_of_the_scatter_plot(results):
    assert (
        thermosat.figure(results, "scatter", pair=["_frugal", "fast"])
        .axes[0]
        .get_xlabel()
        .endswith("_frugal")
    )


@pytest.mark.parametrize("status", ["timeout", "error"])
def test_a_page_is_made_even_if_nothing_has_a_cost(status):
    path = invented("r", {"a": [1], "b": [1]}, more=lambda label, n: {"status": status})
    assert "<svg" in thermosat.report(path, "r.html", rank_by="conflicts", by="size")


def test_the_growth_plot_joins_only_puzzles_of_one_kind():
    families = ["curved-6x6", "straight-6x6", "winding-6", "planted-6x6-L6"]
    path = invented("r", {"a": [1] * 4}, more=lambda label, n: {"family": families[n]})
    kinds = [family_without_size(run.puzzle) for run in merge(path).runs]
    assert kinds == ["curved", "straight", "winding", "planted-L6"]
