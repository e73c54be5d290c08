"""A recorded run is reused only while all that it depends on stays the same."""

import shutil
from pathlib import Path

import pytest
from support import (
    CASES,
    FOUR,
    ROOT,
    SIX,
    THERMOSAT,
    edit,
    plugin,
    run,
    runs_in,
)

import thermosat
from thermosat.measuring.merging import merge
from thermosat.runs import identity


def to_do(outcome):
    return int(outcome.out.split()[0])


@pytest.mark.parametrize("helper_lies", ["beside", "on the path"])
def test_an_edit_to_a_helper_reruns_that_encoding_alone(helper_lies):
    shutil.copytree(CASES / "plugins/sibling", "own")
    helper = "own/parts.py" if helper_lies == "beside" else shutil.move("own/parts.py", "parts.py")
    command = (
        *THERMOSAT,
        "bench",
        FOUR,
        "--plugin",
        "own/mine.py",
        "--config",
        "mine|native",
        "--out",
        "r",
    )
    assert run(*command).status == 0
    edit(helper, "totalizer", "seqcounter")
    run(*command)
    assert [run["config"] for run in runs_in("r")[2:]] == ["mine"]
    assert len(merge("r").runs) == 2


def test_only_the_modules_of_ours_that_a_run_uses_are_part_of_it():
    for folder in ("thermosat", "encodings"):
        shutil.copytree(ROOT / folder, folder)
    command = *THERMOSAT, "bench", FOUR, "--config", "native|order|auto|asp", "--out", "r"
    run(*command)
    for file, count in [
        ("thermosat/play/drawing/scene.py", 0),
        ("thermosat/puzzle/formats/labels.py", 0),
        ("thermosat/backends/z3_solver.py", 0),
        ("thermosat/formula/sums.py", 1),
        ("encodings/native.py", 3),
        ("thermosat/solving/search.py", 4),
    ]:
        Path(file).write_text(Path(file).read_text() + "# Edited.\n")
        assert to_do(run(*command, "--dry-run")) == count, file


def test_the_version_of_a_library_that_it_uses_is_part_of_a_run(cli, monkeypatch):
    command = "bench", FOUR, "--config", "native|asp", "--out", "r"
    cli(*command)
    real = identity.metadata.version
    monkeypatch.setattr(
        identity.metadata, "version", lambda name: "9" if name == "python-sat" else real(name)
    )
    monkeypatch.setattr(
        identity,
        "_released",
        lambda *_: {"python-sat": "9"} if "pysat" in _ else {"clingo": real("clingo")},
    )
    assert to_do(cli(*command, "--dry-run")) == 1


def test_a_solvers_own_file_is_part_of_a_run(cli):
    shutil.copy(CASES / "solvers/gives-up.sh", "s.sh")
    command = "bench", FOUR, "--solver", "s=sh s.sh", "--config", "order@s", "--out", "r"
    cli(*command)
    assert to_do(cli(*command, "--dry-run")) == 0
    edit("s.sh", "limit", "bound")
    assert to_do(run(*THERMOSAT, *command, "--dry-run")) == 1


def test_runs_of_different_code_are_never_pooled():
    thermosat.bench(FOUR, ["mine"], plugins=[plugin()], out="old")
    thermosat.bench(SIX, ["mine"], plugins=[plugin("lines.reverse()")], out="new")
    study = merge(["old", "new"])
    assert [run.puzzle.name for run in study.runs] == ["mip-6x6"]
    assert any("of other code" in note for note in study.notes)


def test_rerun_forces_one_configuration_and_the_later_run_counts(cli):
    command = "bench", FOUR, "--config", "native|order", "--out", "r"
    cli(*command)
    cli(*command, "--rerun", "order")
    assert [run["config"] for run in runs_in("r")[2:]] == ["order"]
    assert runs_in("r")[2]["seconds"] in [run.seconds for run in merge("r").runs]
    assert cli(*command, "--rerun", "asp").status == 2


def test_an_edit_reruns_only_what_changed(cli):
    command = "bench", FOUR, "--plugin", plugin(), "--out", "r"
    cli(*command)
    assert len(runs_in("r")) == 6  # The core five, and the plug-in's.
    plugin("pass  # Edited.")
    assert cli(*command, "--dry-run").out.startswith("1 runs to do, 5 already recorded")
    cli(*command)
    assert [run["config"] for run in runs_in("r")[6:]] == ["mine"]
    assert "left out 1 superseded run" in cli("report", "r").out
    for change in (["--timeout", 7], ["--seed", 3], ["--memory", 999], ["--shuffle"]):
        assert cli(*command, *change, "--dry-run").out.startswith("6 runs to do")


@pytest.mark.skipif(not shutil.which("git"), reason="no git")
def test_a_plan_records_the_commit_and_whether_the_tree_was_clean():
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.org"
    Path("notes").write_text("one")
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *step)
    commit = run(*git, "rev-parse", "HEAD").out.strip()
    assert thermosat.bench(FOUR, ["native"]).plans[0]["git"] == {"commit": commit, "clean": True}
    Path("notes").write_text("two")
    assert thermosat.bench(FOUR, ["native"]).plans[0]["git"]["clean"] is False
