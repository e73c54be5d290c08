import csv
import shutil
from pathlib import Path

import pytest
from support import AWKWARD_NAMES, FOUR, ROOT, invented, noisy, plugin, renamed, save, stored

import thermosat
from thermosat.reporting.ranking import Ranking
from thermosat.runs.merging import merge

RELEASED = ROOT / "tests/data/results-v1.jsonl"


def test_par2_and_the_virtual_best():
    times = {"a": [1, None, 3], "b": [2, 4, None], "portfolio": [0.5, 0.5, 0.5]}
    ranking = Ranking(merge(invented("r", times, portfolio=["portfolio"])).runs)
    assert [(s.label, s.solved) for s in ranking.ranked] == [("portfolio", 3), ("a", 2), ("b", 2)]
    assert [s.par2 for s in ranking.ranked] == pytest.approx([0.5, 24 / 3, 26 / 3])
    assert (ranking.virtual_best.par2, ranking.virtual_best.solved) == (pytest.approx(8 / 3), 3)
    assert [s.wins for s in ranking.ranked] == [None, 2, 1]
    assert [s.contribution for s in ranking.ranked[1:]] == pytest.approx([26 / 8, 24 / 8])


@pytest.mark.parametrize("portfolio", [[], ["c"]])
def test_the_ranking_says_when_the_virtual_best_leaves_a_row_out(portfolio):
    text = thermosat.report(invented("r", {"a": [2], "b": [3], "c": [1]}, portfolio=portfolio))
    assert ("leaves out portfolios" in " ".join(text.split())) == bool(portfolio)


def test_only_equals_cannot_be_told_apart():
    times = {"a": noisy(1), "b": noisy(1, seed=1), "c": noisy(2, seed=2)}
    [remark] = [
        line for line in thermosat.report(invented("r", times)).split("\n") if "apart" in line
    ]
    assert "c " not in remark.replace("cannot", "")


@pytest.mark.parametrize(
    ("head", "verdict", "status"),
    [
        (noisy(1.3, seed=1), "slower", 1),
        (noisy(0.7, seed=1), "faster", 0),
        (noisy(1, seed=1), "same", 0),
        (noisy(1, spread=0.8, seed=1), "inconclusive", 0),
        ([None] * 15 + noisy(1)[15:], "slower", 1),
    ],
)
def test_compare(cli, head, verdict, status):
    outcome = cli("compare", invented("base", {"a": noisy(1)}), invented("head", {"a": head}))
    assert (outcome.status, outcome.err) == (status, "")
    assert verdict in outcome.out.split()


def test_compare_warns_of_another_machine_and_needs_common_ground(cli):
    invented("base", {"a": noisy(1)})
    assert (
        "machines differ"
        in cli("compare", "base", invented("h", {"a": noisy(1)}, processor="two")).err
    )
    assert cli("compare", "base", invented("h", {"b": noisy(1)})).status == 3


def test_results_in_the_first_format_open_whole():
    results = merge(RELEASED)
    assert (len(results.runs), results.notes) == (4, [])


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    path = tmp_path_factory.mktemp("awkward") / "results.jsonl"
    puzzles = [renamed(p, name, family=name) for p, name in zip(stored("ci"), AWKWARD_NAMES)]
    thermosat.bench(puzzles, ["native", "order", "cardnet"], repeats=2, out=path)
    return path


def test_names_stay_text_in_every_table(cli, awkward):
    for ending in ("md", "tex", "csv"):
        assert cli("report", awkward, "-o", f"report.{ending}").status == 0
    markdown, latex = Path("report.md").read_text(), Path("report.tex").read_text()
    assert "<script>" not in markdown + latex
    assert r"| a\_b&amp;c\|d |" in markdown
    assert r"a\_b\&c\textbar{}d &" in latex
    with Path("report.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 18
    assert {row["puzzle"] for row in rows} == {"<script>x</script>", "'=1+1", "a_b&c|d"}
    assert all(name in cli("report", awkward).out for name in AWKWARD_NAMES)


def test_control_characters_never_reach_the_terminal(cli):
    puzzles = save(
        [renamed(p, "\x1b[2J\n", family=f"\x1b{n}") for n, p in enumerate(stored("ci")[:2])]
    )
    flags = "--plugin", plugin("lines = []"), "--config", "mine"
    for command in (["solve", puzzles, *flags], ["explain", puzzles], ["bench", puzzles, *flags]):
        assert "\x1b" not in "".join(cli(*command)[1:])


def test_plots_save_for_papers(cli, awkward):
    assert cli("report", awkward, "--plots", "plots", "--pair", "order", "cardnet").status == 0
    assert len(list(Path("plots").iterdir())) == 10
    assert Path("plots/cactus.pdf").read_bytes().startswith(b"%PDF")
    assert "cardnet" in Path("plots/scatter.svg").read_text()


def test_a_report_needs_results_and_a_known_ending(cli, awkward):
    assert "not a thermosat results file" in cli("report", FOUR).err
    assert cli("report", awkward, "-o", "report.docx").status == 2


@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium")
def test_the_page_works_in_a_browser_with_no_network(awkward):
    from playwright.sync_api import sync_playwright

    thermosat.report(awkward, "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, errors, requests = browser.new_page(offline=True), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path("report.html").resolve().as_uri())

        def column(number):
            return page.locator(f"#runs tbody td:nth-child({number})").all_inner_texts()

        assert set(column(1)) == set(AWKWARD_NAMES)
        assert page.locator("svg").count() >= 5
        assert "thermosat bench" in page.inner_text("body")
        page.locator("#runs th", has_text="puzzle").click()
        ordered = column(1)
        page.locator("#runs th", has_text="puzzle").click()
        assert column(1) == ordered[::-1] != ordered
        before = page.inner_html("#scatter")
        page.locator("select").first.select_option(label="cardnet")
        assert page.inner_html("#scatter") != before
        assert (errors, len(requests)) == ([], 1)
