"""`history` on real repositories."""

import html
import re
import signal
from pathlib import Path

import pytest
from helpers import THERMOSAT, is_alive, needs, started, wait_until
from trial_project import COUNTER, PARTS, Project

from thermosat.measuring.store import open_store

pytestmark = [needs("git"), pytest.mark.slow]

ON_TIME = "--measure", "time", "--threshold", "50"
SUBJECT = "Slow <b>down\u2028the encoder"
IN_A_CHILD = "    subprocess.run([sys.executable, '-S', '-c', 'sum(range(10**5))'])\n"


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """A slowdown, a commit that cannot be imported, and its repair, measured once."""
    pytest.importorskip("matplotlib")
    project = Project(tmp_path_factory.mktemp("history"))
    project.edit("suite.toml", "size<=14", "size<=8")
    project.commit()
    project.slow_down(9)
    project.commit(SUBJECT)
    project.edit(PARTS, "def no_gaps", "def no_gaps(")
    project.commit()
    project.git("revert", "--no-edit", "HEAD")
    return project, project.history("HEAD~3..", *ON_TIME, "--out", "../h", "--page", "../h.html")


def test_a_step_has_its_commit_phase_and_function(measured):
    _, history = measured
    [step] = history["steps"]
    assert step["commit"] == history["commits"][1]["commit"]
    assert step["phase"] == "encode"
    assert step["function"] == "counter"


def test_a_commit_that_cannot_run_is_named(measured):
    assert "cannot be run" in measured[1]["commits"][2]["fault"]


def test_a_subject_stays_text(measured):
    project, history = measured
    assert history["commits"][1]["subject"] == SUBJECT
    assert "<b>down" not in (project.folder.parent / "h.html").read_text()


def test_the_page_says_what_the_terminal_says(measured):
    project, history = measured
    page = html.unescape((project.folder.parent / "h.html").read_text())
    text = project.thermosat("history", "HEAD~3..", *project.arguments, *ON_TIME, "--out", "../h")
    assert "<svg" in page
    assert history["steps"][0]["message"].partition(";")[0] in page
    assert re.search(r"counter +slower", text.stdout.partition("Steps")[2])


@pytest.mark.parametrize("damage", [b'{"format": "thermosat-hi', b"\0" * 100])
def test_a_history_resumes_from_a_file_that_a_crash_has_damaged(measured, damage):
    project, history = measured
    Path("h").write_bytes((project.folder.parent / "h").read_bytes() + damage)
    again = project.history("HEAD~3..", *ON_TIME, "--out", str(Path("h").resolve()))
    assert again["commits"] == history["commits"]


def test_a_second_writer_is_refused(lab):
    with open_store("h"):
        done = lab.thermosat("history", "HEAD~1..", *lab.arguments, "--out", "../h")
    assert done.returncode == 2
    assert "../h" in done.stderr


def test_a_file_that_is_no_history_is_left_alone(lab):
    before = (lab.folder / "baseline.json").read_text()
    done = lab.thermosat("history", "HEAD~1..", *lab.arguments, "--out", "baseline.json")
    assert done.returncode == 2
    assert (lab.folder / "baseline.json").read_text() == before


@pytest.mark.no_cover
@pytest.mark.thorough
def test_a_commit_that_hangs_on_one_puzzle_is_a_step(lab):
    hang = "    while puzzle.name.endswith('1-2'):\n        pass\n"
    lab.edit(PARTS, "    cnf = Cnf()", hang + "    cnf = Cnf()")
    lab.commit()
    steps = lab.history("HEAD~1..", *ON_TIME, "--timeout", "0.5")["steps"]
    assert steps[0]["message"].startswith("a new timeout on straight-8x8-1-2")


@pytest.mark.no_cover
@pytest.mark.thorough
def test_more_work_in_a_child_process_is_a_step(lab):
    lab.edit(COUNTER, "    return Encoded", IN_A_CHILD + "    return Encoded")
    lab.append(COUNTER, "import subprocess, sys\n")
    lab.commit()
    lab.edit(COUNTER, "10**5", "3 * 10**6")
    lab.commit()
    [step] = lab.history("HEAD~1..", *ON_TIME)["steps"]
    assert step["ratio"] > 2


@pytest.mark.no_cover
@pytest.mark.thorough
def test_a_slowdown_on_two_of_eight_puzzles_is_a_step(lab):
    lab.edit("suite.toml", "size<=8", "size<=14")
    lab.commit()
    lab.slow_down(30, "puzzle.height == 8")
    lab.commit()
    [step] = lab.history("HEAD~1..", *ON_TIME)["steps"]
    assert step["family"] == "straight-8x8"


@pytest.mark.no_cover
def test_sigterm_ends_a_side_that_is_still_importing(lab, monkeypatch):
    pids = Path("pids").resolve()
    stall = f"print(os.getpid(), file=open({str(pids)!r}, 'a'), flush=True); time.sleep(60)"
    lab.append("lab/__init__.py", f"import os, sys, time\nif 'child.py' in sys.argv[0]: {stall}\n")
    lab.commit()
    monkeypatch.chdir(lab.folder)
    with started(*THERMOSAT, "history", "HEAD~1..", *lab.arguments) as process:
        wait_until(lambda: pids.exists() and pids.read_text().endswith("\n"))
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 143
    wait_until(lambda: not any(map(is_alive, pids.read_text().split())), 10)


def test_a_history_is_a_results_file(measured, cli):
    project, history = measured
    out = cli("report", project.folder.parent / "h").out
    assert all(f"counter#{commit['commit'][:10]}" in out for commit in history["commits"][:2])


def test_a_commit_whose_build_fails_is_skipped(lab):
    lab.write("broken", "")
    lab.commit()
    lab.git("revert", "--no-edit", "HEAD")
    history = lab.history("HEAD~2..", *ON_TIME, "--build", "echo no compiler; test ! -e broken")
    assert "no compiler" in history["commits"][1]["fault"]
    assert history["commits"][2]["ratios"] == {"counter": 1}
