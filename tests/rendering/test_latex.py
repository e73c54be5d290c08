"""The LaTeX tables compile, fit a column, and can share a paper with other reports."""

import re
from pathlib import Path

import pytest
from helpers import invented, needs, noisy, run

import thermosat

FAMILIES = [
    "a_b&c|d%#$",
    "[x]*\\end{longtable}",
    "W" * 70,
    "温度计 é ß \U0001f321 «»",
    '~^"!`',
    "\x1b\n",
]


def compiled(body, passes, preamble=r"\documentclass{llncs}"):
    """Return what pdfLaTeX printed in its last pass over a paper with this body."""
    Path("paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    for _ in range(passes):
        command = "pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"
        outcome = run(*command, errors="replace")
        assert outcome.status == 0, outcome.out[-2000:]
    return outcome.out


@needs("pdflatex")
@pytest.mark.parametrize("count", [3, pytest.param(30, marks=pytest.mark.slow)])
def test_the_tables_compile_and_fit_a_column(count):
    long = [
        f"order:level=direct,sum=sequential,chains=false,seed={n}@cadical195"
        for n in range(1, count)
    ]
    times = {
        label: noisy(3**n % 97 + 0.001 * n, 0.3, n) for n, label in enumerate(["native", *long])
    }
    path = invented("r", times, more=lambda label, n: {"family": FAMILIES[n % 6]})
    thermosat.report(path, "t.tex", by="size", why=long[:2])
    assert not re.findall(
        r"Overfull.*|undefined", compiled(r"\input{t}\ref{tab:thermosat-ranking}", 3)
    )


@needs("pdflatex")
def test_several_reports_share_a_paper_and_each_has_its_own_labels():
    for name in "one", "two", "other/two":
        thermosat.report(invented("r", {"a": noisy(1)}), f"{name}.tex")
    references = r"\ref{tab:thermosat-ranking}\ref{tab:one-ranking}\ref{tab:two-ranking}"
    log = compiled(r"\input{one}\input{two}\input{other/two}" + references, 2)
    assert not re.findall(r"multiply|undefined", log)


@needs("pdflatex")
def test_each_table_can_be_included_alone_in_a_two_column_paper():
    long = "order:level=direct,sum=sequential,chains=false@cadical195"
    path = invented("r", {"a": noisy(1), long: noisy(2)})
    thermosat.report(path, "t.tex", by="size", why=["a", long])
    inputs = "".join(rf"Text.\input{{{file.stem}}}" for file in Path().glob("t-*.tex"))
    assert inputs.count("input") >= 10
    assert "order \\#1 is order" in Path("t-ranking.tex").read_text()
    assert "Overfull" not in compiled(inputs, 1, r"\documentclass[twocolumn]{article}")


def test_every_caption_gives_the_puzzles_and_the_limit():
    text = thermosat.report(invented("r", {"a": noisy(1)}), "t.tex")
    assert text.count("30 puzzles, with a limit of 10 s") == text.count(r"\caption") > 1


def test_the_unit_of_a_column_is_in_its_header_and_not_in_its_cells():
    text = thermosat.report(invented("r", {"a": noisy(0.01), "b": noisy(3)}), "t.tex")
    body = text.partition(r"\tabularnewline")[2].partition(r"\end{tabular}")[0]
    assert not re.search(r"\d m?s\b", body)
