"""A recorded run is reused only while all that it depends on stays the same."""

import os
import re
import shutil
from pathlib import Path

import pytest
from helpers import (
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


@pytest.mark.slow
def test_only_the_modules_of_ours_that_a_run_uses_are_part_of_it():
    for folder in ("thermosat", "encodings"):
        shutil.copytree(ROOT / folder, folder)
    command = *THERMOSAT, "bench", FOUR, "--config", "native|order|auto|asp", "--out", "r"
    run(*command)
    for file, count in [
        ("thermosat/play/drawing/scene.py", 0),
        ("thermosat/puzzle/formats/labels.py", 0),
        ("thermosat/formula/cardinality.py", 1),
        ("encodings/native.py", 3),
        ("thermosat/solving/search.py", 4),
    ]:
        Path(file).write_text(Path(file).read_text() + "# Edited.\n")
        assert to_do(run(*command, "--dry-run")) == count, file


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


@pytest.mark.slow
def test_an_edit_reruns_only_what_changed(cli):
    command = "bench", FOUR, "--plugin", plugin(), "--out", "r"
    cli(*command)
    assert len(runs_in("r")) == 6  # The core five, and the plug-in's.
    plugin("pass  # Edited.")
    assert cli(*command, "--dry-run").out.startswith("1 runs to do, 5 already recorded")
    cli(*command)
    assert [run["config"] for run in runs_in("r")[6:]] == ["mine"]
    assert "left out 1 superseded run" in cli("report", "r").out
    for change, count in [
        ("--seed=3", 6),
        ("--shuffle", 6),
        ("--timeout=7", 0),
        ("--timeout=1e-6", 6),
    ]:
        assert to_do(cli(*command, change, "--dry-run")) == count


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


def is_pending(path="mine.py", config="mine"):
    return (
        not thermosat.bench(FOUR, [config], plugins=[path], out="r", dry_run=True)
        .notes[-1]
        .startswith("0 ")
    )


@pytest.mark.parametrize(
    ("reading", "file"),
    [
        ("open('data/table.txt').read()", "data/table.txt"),
        (
            "os.path.exists('x') or [open(f'data/{n}').read() for n in os.listdir('data')]",
            "data/new",
        ),
        ("import importlib; importlib.import_module('hel' + 'per')", "helper.py"),
        ("import subprocess; subprocess.run(['sh', 'helper.py'])", "helper.py"),
    ],
)
def test_whatever_a_run_reads_is_part_of_it(reading, file):
    Path("data").mkdir()
    for name in "data/table.txt", "helper.py":
        Path(name).write_text("# One.")
    assert not thermosat.bench(FOUR, ["mine"], plugins=[plugin(reading)], out="r").faults
    assert not is_pending()
    Path(file).write_text("# Two.")
    assert is_pending()


def test_a_run_that_was_killed_at_its_limit_still_knows_what_it_read():
    Path("seconds").write_text("60")
    path = plugin("puzzle.height == 4 and time.sleep(float(open('seconds').read()))")
    statuses = []
    for seconds in "60", "0":
        Path("seconds").write_text(seconds)
        statuses += [
            r["status"]
            for r in thermosat.bench(FOUR, ["mine"], plugins=[path], out="r", timeout=0.2).runs
        ]
    assert statuses == ["timeout", "solved"]


def test_a_variable_that_a_plugin_reads_is_part_of_its_runs(monkeypatch):
    thermosat.bench(FOUR, ["mine"], plugins=[plugin("os.getenv('MODE')")], out="r")
    monkeypatch.setenv("UNRELATED", "1")
    assert not is_pending()
    monkeypatch.setenv("MODE", "fast")
    assert is_pending()


def test_a_worker_does_not_inherit_what_tunes_the_interpreter(monkeypatch):
    monkeypatch.setenv("PYTHONMALLOC", "malloc")
    monkeypatch.setenv("PYTHONDEVMODE", "1")
    path = plugin("import sys; assert not sys.flags.dev_mode and sys.getallocatedblocks()")
    assert not thermosat.bench(FOUR, ["mine"], plugins=[path]).faults


def test_a_librarys_version_is_part_of_a_run(monkeypatch):
    def install(version):
        shutil.rmtree("site-packages", ignore_errors=True)
        Path(f"site-packages/tiny-{version}.dist-info").mkdir(parents=True)
        Path(f"site-packages/tiny-{version}.dist-info/RECORD").write_text("tiny.py,,\n")
        Path("site-packages/tiny.py").touch()
        command = *THERMOSAT, "bench", FOUR, "--plugin", plugin("import tiny"), "--config", "mine"
        return run(*command, "-o", "r", env=os.environ | {"PYTHONPATH": "site-packages"}).err

    assert ["1 run to do" in install(version) for version in (1, 1, 2)] == [True, False, True]


def test_an_edit_to_one_method_of_a_file_reruns_only_those_that_call_it():
    shutil.copy(CASES / "plugins/flawed.py", "flawed.py")
    wide = thermosat.load(CASES / "unnoted/wide.jsonl")[0]
    arguments = {"plugins": ["flawed.py"], "out": "r"}
    thermosat.bench(wide, ["never|small-only|twin"], **arguments)
    edit("flawed.py", "[0, 0]", "[0, 1]")
    again = []
    thermosat.bench(wide, ["never|small-only|twin"], **arguments, progress=again.append)
    assert sorted(run["config"] for run in again) == ["never", "small-only"]


def test_a_benchmark_with_nothing_to_do_appends_nothing(cli):
    cli("bench", FOUR, SIX, "--config", "native|order", "-o", "r")
    before = Path("r").read_text()
    for arguments in (
        [FOUR, "--config", "order"],
        [SIX, "--config", "native"],
        [FOUR, "--config", "order"],
    ):
        assert cli("bench", *arguments, "-o", "r").status == 0
    assert Path("r").read_text() == before


def test_a_rerun_after_an_edit_says_what_has_moved(cli):
    command = "bench", FOUR, SIX, "--plugin", plugin(), "--config", "mine", "-o", "r"
    cli(*command)
    plugin(after="puzzle.height == 6 and cnf.add([1, -1, 2])")
    assert re.search(r"1 of 2 formulas changed; clauses \d+ to \d+", cli(*command).out)
