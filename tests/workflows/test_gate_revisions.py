"""`gate --against`: each side runs its own code, and the base is the one that was meant."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import FOUR, ROOT, THERMOSAT, needs, run, started, wait_until
from trial_changes import SLOWDOWNS, faster_trunk
from trial_project import Project

from thermosat.measuring.repository import Repository

pytestmark = [needs("git"), pytest.mark.slow, pytest.mark.no_cover]

ON_TIME = "--measure", "time", "--threshold", "30"


@pytest.fixture
def library(tmp_path):
    project = Project(tmp_path, is_library=True)
    project.arguments = [str(FOUR), "--config", "native"]
    return project


@pytest.mark.parametrize(
    "name",
    [
        "A slower helper, installed without -e",
        "A slower plug-in whose file was renamed",
    ],
)
@pytest.mark.thorough
def test_a_slowdown_fails_wherever_its_code_comes_from(lab, name):
    SLOWDOWNS[name].apply(lab)
    verdict = lab.gate(*ON_TIME)
    assert verdict.outcome == "failed", verdict


@pytest.mark.thorough
def test_private_modules_can_be_renamed_and_a_slowdown_after_that_still_fails(library):
    """The command belongs to an editable install of a third tree, which neither side may use."""
    library.command = [str(Path(sys.executable).with_name("thermosat"))]
    library.git("mv", "thermosat/solving", "thermosat/renamed")
    for file in library.folder.rglob("*.py"):
        text = file.read_text().replace("thermosat.solving", "thermosat.renamed")
        file.write_text(text.replace("_switch(", "_turn("))
    library.edit("encodings/native.py", "    return ", "    sum(range(10**6))\n    return ")
    [failure] = library.gate("--measure", "time", "--threshold", "100").failures
    assert failure["function"] == "native"
    assert failure["file"] == "encodings/native.py"


def test_a_base_that_is_not_an_ancestor_gets_a_warning(lab):
    faster_trunk(lab)
    findings = lab.gate("--measure", "time", "--threshold", "300", against="trunk").findings
    warnings = [f["message"] for f in findings if f["result"] == "warning"]
    assert any("use --against trunk..." in warning for warning in warnings)


@pytest.mark.parametrize("against", ["trunk...", "trunk...HEAD"])
def test_three_dots_mean_the_merge_base(lab, against, monkeypatch):
    faster_trunk(lab)
    merge_base = lab.git("rev-parse", "HEAD")
    lab.commit()
    monkeypatch.chdir(lab.folder)
    assert Repository().base(against) == merge_base


def test_a_file_in_git_lfs_does_not_need_git_lfs(lab):
    lab.write(".gitattributes", "*.bin filter=lfs\n")
    lab.write("data.bin", "version https://git-lfs.github.com/spec/v1\n")
    lab.commit()
    for key in "process", "smudge", "clean":
        lab.git("config", f"filter.lfs.{key}", "git-lfs-is-not-installed")
    lab.git("config", "filter.lfs.required", "true")
    done = lab.thermosat("gate", *lab.arguments, "--against", "HEAD", *ON_TIME[:3], "300")
    assert done.returncode == 0, done.stderr


def test_sigterm_leaves_no_copy_of_the_repository(lab, monkeypatch):
    scratch = lab.folder.parent / "tmp"
    scratch.mkdir()
    monkeypatch.chdir(lab.folder)
    with started(*THERMOSAT, "gate", "suite.toml", "--against", "HEAD", TMPDIR=scratch) as process:
        wait_until(lambda: list(scratch.glob("*/tree/lab")))
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 143
    wait_until(lambda: not list(scratch.iterdir()), 10)


@pytest.mark.parametrize(
    "flags",
    [
        ["--measure", "time"],
        ["--cache", "cache.jsonl"],
        ["--against", "HEAD", "--base-python", "absent"],
        ["--against", "absent..."],
        ["--warn-threshold", "11"],
    ],
)
def test_a_flag_that_cannot_apply_is_refused(lab, flags):
    done = lab.thermosat("gate", "suite.toml", "--baseline", "baseline.json", *flags)
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1


def test_a_base_python_without_thermosat_is_refused(lab):
    run(sys.executable, "-m", "venv", "--without-pip", "bare")
    lab.environment.pop("PYTHONPATH", None)
    python = str(Path("bare/bin/python").absolute())
    done = lab.thermosat("gate", "suite.toml", "--against", "HEAD", "--base-python", python)
    assert done.returncode == 2
    assert "No module named 'thermosat'" in done.stderr


@needs("valgrind")
@pytest.mark.thorough
def test_thermosats_own_start_up_is_counted(library):
    library.append("thermosat/cli/solve.py", "sum(range(10**6))\n")
    assert [failure["phase"] for failure in library.gate().failures] == ["start-up"]


def test_release_0_3_is_still_measured(library):
    archive = subprocess.run(["git", "archive", "518554b"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this clone lacks the release")
    library.git("rm", "-rq", "thermosat", "encodings")
    subprocess.run(
        ["tar", "-x", "thermosat", "encodings"], input=archive.stdout, cwd=library.folder
    )
    library.commit()
    library.git("revert", "--no-edit", "HEAD")
    verdict = library.gate("--measure", "time", "--threshold", "300", against="HEAD^")
    assert verdict.outcome == "passed"
    assert any(f["config"] == "native" and f.get("measure") == "CPU time" for f in verdict.findings)


@pytest.mark.thorough
def test_a_submodules_older_commit_is_fetched_into_a_shallow_clone(lab):
    SLOWDOWNS["A slower plug-in in a submodule"].apply(lab)
    lab.git("push", "-q", "origin", "HEAD:refs/heads/later", inside="lab")
    lab.commit()
    shutil.rmtree(lab.folder / "lab")
    origin = (lab.folder.parent / "lab").as_uri()
    lab.git("clone", "-q", "--depth=1", "--branch=later", origin, "lab")
    assert lab.gate(*ON_TIME, against="HEAD^").outcome == "failed"


@needs("valgrind")
def test_after_kill_9_no_process_lives_on_and_the_next_run_removes_the_folders(lab, monkeypatch):
    scratch = lab.folder.parent / "tmp"
    scratch.mkdir()
    monkeypatch.chdir(lab.folder)
    lab.slow_down(1)

    def counting():
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_ours = str(scratch).encode() in (process / "environ").read_bytes()
                if is_ours and b"valgrind" in (process / "cmdline").read_bytes():
                    found.append(process)
        return found

    with started(
        *THERMOSAT, "gate", *lab.arguments, "--against", "HEAD", TMPDIR=scratch
    ) as process:
        wait_until(counting)
        process.kill()
    wait_until(lambda: not counting(), 1)
    assert list(scratch.iterdir())
    run(*THERMOSAT, "bench", FOUR, "--config=native", env=os.environ | {"TMPDIR": str(scratch)})
    assert not list(scratch.iterdir())
