"""A report in each text format and as a page, in which users' text stays text."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from helpers import AWKWARD_NAMES, FOUR, ROOT, invented, plugin, renamed, save, stored

import thermosat
from thermosat.measuring.merging import merge
from thermosat.rendering.tables import Table, terminal


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    path = tmp_path_factory.mktemp("awkward") / "results.jsonl"
    puzzles = [renamed(p, name, family=name) for p, name in zip(stored("ci"), AWKWARD_NAMES)]
    thermosat.bench(puzzles, ["native", "order", "cardnet"], repeats=2, out=path)
    return path


def test_results_in_the_first_format_open_whole():
    study = merge(ROOT / "tests/data/results-v1.jsonl")
    assert len(study.runs) == 4
    assert study.notes == []


@pytest.mark.parametrize(
    ("ending", "escaped"), [("md", r"| a\_b&amp;c\|d |"), ("tex", r"a\_b\&c\textbar{}d &")]
)
def test_names_are_escaped_in_markup(awkward, ending, escaped):
    text = thermosat.report(awkward, f"report.{ending}")
    assert "<script>" not in text
    assert escaped in text


def test_the_csv_has_a_row_for_each_run_and_no_formula(awkward):
    rows = list(csv.DictReader(thermosat.report(awkward, "report.csv").splitlines()))
    assert len(rows) == 18
    assert {row["puzzle"] for row in rows} == {"<script>x</script>", "'=1+1", "a_b&c|d"}


def test_the_terminal_shows_names_as_they_are(cli, awkward):
    text = cli("report", awkward).out
    for name in AWKWARD_NAMES:
        assert name in text


@pytest.mark.parametrize("command", ["solve", "explain", "bench"])
def test_control_characters_never_reach_the_terminal(cli, command):
    puzzles = [renamed(p, "\x1b[2J\n", family=f"\x1b{n}") for n, p in enumerate(stored("ci")[:2])]
    flags = [] if command == "explain" else ["--plugin", plugin("lines = []"), "--config", "mine"]
    outcome = cli(command, save(puzzles), *flags)
    assert "\x1b" not in outcome.out + outcome.err


def test_a_puzzle_file_is_not_taken_for_results(cli):
    assert "not a thermosat results file" in cli("report", FOUR).err


def test_an_unknown_ending_is_refused(cli, awkward):
    assert cli("report", awkward, "-o", "report.docx").status == 2


def test_the_growth_of_a_formula_is_fitted_over_all_sizes_of_a_family():
    def more(label, n):
        side, clauses = [(10, 100), (20, 1600), (40, 6400)][n]
        return {
            "rows": side,
            "columns": side,
            "family": f"f-{side}x{side}",
            "size": {"clauses": clauses},
        }

    [size] = json.loads(thermosat.report(invented("r", {"a": [1] * 3}, more=more), "r.json"))[
        "sizes"
    ]
    assert size["family"] == "f"
    assert size["largest"] == 6400
    assert size["exponent"] == pytest.approx(1.5)  # The last two sizes alone would give 1.


@pytest.mark.slow
@pytest.mark.needs("chromium")
def test_the_page_works_in_a_browser_with_no_network(awkward):
    pytest.importorskip("matplotlib")
    sync_api = pytest.importorskip("playwright.sync_api")
    thermosat.report(awkward, "report.html")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, errors, requests = browser.new_page(offline=True), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path("report.html").resolve().as_uri())

        def names():
            return page.locator("#runs tbody td:nth-child(1)").all_inner_texts()

        assert set(names()) == set(AWKWARD_NAMES)
        assert page.locator("svg").count() >= 4
        assert page.locator("#scatter circle").count() == 3
        assert "thermosat bench" in page.inner_text("body")
        page.locator("#runs th", has_text="puzzle").click()
        ascending = names()
        page.locator("#runs th", has_text="puzzle").click()
        assert names() == ascending[::-1]
        assert names() != ascending
        before = page.inner_html("#scatter")
        page.locator("select").first.select_option(label="cardnet")
        assert page.inner_html("#scatter") != before
        assert errors == []
        assert len(requests) == 1


def test_a_table_without_rows_shows_its_headers():
    assert terminal(Table("Empty", ["puzzle", "ratio"], [])).split()[:2] == ["puzzle", "ratio"]
