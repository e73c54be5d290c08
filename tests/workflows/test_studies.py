"""The path of a study in the manual: sweep a parameter, plot against it, and export formulas."""

import json
import re
import shlex
from pathlib import Path

import pytest
from helpers import ROOT, stored

import thermosat


@pytest.mark.slow
@pytest.mark.no_cover
@pytest.mark.thorough
def test_the_commands_of_the_manuals_study_run(cli):
    pytest.importorskip("matplotlib")
    page = (ROOT / "docs/studies.md").read_text()
    commands = re.findall(r"(?m)^    \$ thermosat (.*)", page.replace("\\\n", ""))
    assert {command.split()[0] for command in commands} == {"generate", "bench", "report"}
    for command in commands:
        smaller = command.replace("--count 20", "--count 3").replace("--size 24", "--size 16")
        assert cli(*shlex.split(smaller)).status == 0
    assert "solvable, %" in Path("figures/by.svg").read_text()


def test_no_two_settings_of_a_sweep_share_a_name_or_a_family(cli):
    sweep = "--size 6|6x7 --fill 0.4|0.5 --missing 0|1 --length 3|3.0000001 --kind planted --seed 1"
    records = cli("generate", *sweep.split()).records
    assert len({record["family"] for record in records}) == 16
    assert len({record["name"] for record in records}) == 16
    assert records[0]["parameters"] == {"size": 6, "length": 3, "fill": 0.4, "missing": 0}


def test_random_puzzles_have_equal_totals_and_either_answer_and_ask_no_solver(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("thermosat.play.generation.drafts.count_solutions", None)
        puzzles = list(
            thermosat.generate(12, 12, shape="winding", kind="random", length=5, count=30, seed=1)
        )
    assert {puzzle.expect for puzzle in puzzles} == {None}
    assert all(sum(puzzle.row_sums) == sum(puzzle.col_sums) for puzzle in puzzles)
    assert {thermosat.solve(puzzle).status for puzzle in puzzles} == {"solved", "unsolvable"}


def test_a_suite_is_exported_to_a_folder_with_a_manifest(cli):
    flags = "--config", "order|mip", "--config", "asp", "--shuffle", 1
    assert cli("export", "ci", *flags, "-o", "out/").status == 0
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert len({entry["file"] for entry in manifest}) == 3 * len(stored("ci"))
    entry, puzzle = manifest[0], stored("ci")[0]
    text = Path("out", entry["file"]).read_text()
    assert entry["puzzle"] == puzzle.name
    assert entry["expect"] == "unique"
    assert f"p cnf {entry['size']['variables']} {entry['size']['clauses']}\n" in text
    assert text == thermosat.export(puzzle, "order", shuffle=1)
    assert text != thermosat.export(puzzle, "order")


def test_nothing_is_exported_if_one_configuration_has_no_formula(cli):
    assert cli("export", "ci", "--config", "order|auto", "-o", "none/").status == 2
    assert not Path("none").exists()
