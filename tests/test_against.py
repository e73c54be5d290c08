"""The gate's third layer, and the history. Each side runs its own code."""

import json
import re
import runpy
import shlex
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, THERMOSAT, needs, run, started, wait_until

from thermosat.gating.costs import CPU_TIME, INSTRUCTIONS, Costs
from thermosat.gating.differences import Allowance, allowance_for, allowances, not_compared
from thermosat.gating.findings import Finding, Ruling
from thermosat.gating.outputs import as_markdown
from thermosat.gating.timing import timed_findings
from thermosat.gating.verdict import _outcome
from thermosat.runs.records import Subject

pytestmark = needs("git")

TRIALS = runpy.run_path(str(ROOT / "benchmarks/gate_trials.py"))
PUZZLES = [
    Subject(name=f"p{n}", id=str(n), family="ab"[n // 3], rows=9, columns=9, origin="")
    for n in range(6)
]
USUAL = {"encode": 3e6, "load": 3e6, "solve": 3.9e6, "decode": 1e5}


def failures(change, measure=INSTRUCTIONS, lucky=None, rounds=1):
    """`change` gives the factor for a round, a puzzle and a phase."""
    head = [
        [{k: v * change(r, n, k) for k, v in USUAL.items()} for n in range(6)]
        for r in range(rounds)
    ]
    found = list(Costs(measure, PUZZLES, [[USUAL] * 6] * rounds, head, lucky).findings("c", 10))
    return found[0], {(f.family, f.puzzle, f.phase) for f in found if f.result == "fail"}


def test_a_slowdown_is_placed_by_family_puzzle_and_phase():
    whole, failed = failures(lambda r, n, phase: 1.15 if n < 3 and phase == "encode" else 1)
    assert (whole.result, whole.ratio) == ("pass", pytest.approx(1.045**0.5, abs=1e-3))
    assert failed == {("a", name, "encode") for name in (None, "p0", "p1", "p2")}
    assert (None, None, "load") in failures(lambda r, n, phase: 1.11 if phase == "load" else 1)[1]
    assert failures(lambda r, n, phase: 1.09)[1] == set()


def test_a_negligible_phase_cannot_fail_alone():
    assert failures(lambda r, n, phase: 4 if phase == "decode" else 1)[1] == set()
    assert (None, None, "decode") in failures(lambda r, n, phase: 6 if phase == "decode" else 1)[1]


def test_a_solvers_luck_is_judged_over_puzzles_and_the_encoder_still_exactly():
    luck = [3, 0.4, 1, 2, 0.6, 1.1]
    whole, failed = failures(
        lambda r, n, phase: luck[n] if phase == "solve" else 1, lucky=[True] * 6
    )
    assert (whole.result, failed) == ("warning", set())
    assert ("a", "p0", "encode") in failures(
        lambda r, n, phase: 1.2 if (n, phase) == (0, "encode") else 1, lucky=[True] * 6
    )[1]
    assert (
        failures(lambda r, n, phase: 9 + luck[n] if phase == "solve" else 1, lucky=[True] * 6)[
            0
        ].result
        == "fail"
    )


@pytest.mark.parametrize(
    ("factor", "spread", "result"),
    [(1, 0.01, "pass"), (1.2, 0.01, "fail"), (1.08, 0.5, "warning"), (0.9, 0.04, "pass")],
)
def test_on_cpu_time_only_the_intervals_lower_end_fails_and_doubt_is_a_warning(
    factor, spread, result
):
    noise = np.random.default_rng(0).lognormal(0, spread, (5, 6))
    whole, _ = failures(lambda r, n, phase: factor * noise[r, n], CPU_TIME, rounds=5)
    assert whole.result == result
    assert (
        _outcome([whole], ["time"])
        == {"pass": "passed", "fail": "failed", "warning": "inconclusive"}[result]
    )


@pytest.mark.parametrize(
    ("passes", "results"), [([2, 2], {"fail"}), ([2, 1], {"pass", "warning"}), ([1], {"pass"})]
)
def test_a_failure_on_cpu_time_must_be_seen_twice(passes, results):
    class Side:
        def __init__(self, factors):
            self.factors = factors

        def restart(self):
            self.factors = self.factors[1:]

    def take(side, place, round_):
        return {"solve": side.factors[0]}

    found = timed_findings(
        [Side([1, 1]), Side(passes)],
        take,
        PUZZLES,
        None,
        0.05,
        lambda costs: list(costs.findings("c", 10)),
    )
    assert {finding.result for finding in found} == results


def test_the_markdown_is_one_line_or_leads_with_the_worst():
    fine = Finding("time", "a", "pass", "same").having(ratio=1.0, measure=INSTRUCTIONS)
    assert as_markdown(Ruling("passed", [fine])).count("\n") == 1
    slow = [
        Finding("time", name, "fail", "slower").having(ratio=r) for name, r in (("b", 2), ("c", 3))
    ]
    head, _, folded = as_markdown(Ruling("failed", [fine, *slow])).partition("<details>")
    assert (re.findall(r"\*\*(.)\*\*", head), "same" in folded, "same" in head) == (
        ["c", "b"],
        True,
        False,
    )
    assert len(fine) == 4


def test_an_allowance_counts_only_in_the_change_that_adds_it(tmp_path):
    for name, text in (
        ("base", "old 50% then\n"),
        ("head", "# A note.\nold 50% then\norder* +25 % a reason\n"),
    ):
        (tmp_path / name).mkdir()
        (tmp_path / name / ".gate-allow").write_text(text)
    allowed = allowances(tmp_path / "base", tmp_path / "head")
    assert allowed == [Allowance("order*", 25, "a reason")]
    assert (allowance_for("order@z3", allowed), allowance_for("old", allowed)) == (allowed[0], None)
    (tmp_path / "head/.gate-allow").write_text("order 25%\n")
    with pytest.raises(ValueError, match="line 1: write WHAT PERCENT% REASON"):
        allowances(tmp_path / "base", tmp_path / "head")


def test_a_dependency_that_both_sides_shared_is_not_compared(tmp_path):
    for name, version in ("base", 1), ("head", 2):
        (tmp_path / name).mkdir()
        (tmp_path / name / "requirements.txt").write_text(
            f"numpy\nZ3_solver=={version}  # Note {version}.\n"
        )
    trees = tmp_path / "base", tmp_path / "head"
    [finding] = not_compared(*trees, [{"z3-solver": "2"}] * 2)
    assert (finding.result, "differ in z3-solver, but" in finding.message) == ("warning", True)
    assert [f.result for f in not_compared(*trees, [{"z3-solver": "1"}, {"z3-solver": "2"}])] == [
        "notice"
    ]


@pytest.fixture
def project(tmp_path):
    project = TRIALS["Project"](tmp_path)
    project.environment = {k: v for k, v in project.environment.items() if "COVERAGE" not in k}
    project.edit("suite.toml", "size<=14", "size<=8")
    project.commit()
    return project


@pytest.mark.parametrize(
    "name",
    [
        "A slower helper, installed without -e",
        "A slower plug-in in a submodule",
        pytest.param("A slower --solver script", marks=needs("cadical")),
        "A slower plug-in whose file was renamed",
        "A slower encoder behind functools.cache",
        "Peak memory up by 286 MB",
        "Another z3, with --base-python",
    ],
)
def test_what_was_once_missed_fails_even_on_cpu_time(project, name):
    TRIALS["MISSES"][name](project)
    outcome, failed = project.gate("--measure", "time", "--threshold", "30")
    assert outcome == "failed", failed


def test_a_new_sleep_fails_though_no_measure_counts_it(project):
    project.edit(
        "lab/parts.py", "    cnf = Cnf()", "    __import__('time').sleep(0.1)\n    cnf = Cnf()"
    )
    assert (
        "it now waits" in project.gate("--measure", "time", "--threshold", "100")[1][0]["message"]
    )


@needs("valgrind")
def test_the_manual_followed_literally(project):
    """The example's own baseline, a slowdown of 5% on one family, and an allowance for it."""
    project.edit("suite.toml", "size<=8", "size<=14")
    project.commit()
    manual = (ROOT / "docs/gate.md").read_text()
    command = shlex.split(re.search(r"\$ thermosat (gate suite.toml .*--against.*)", manual)[1])
    project.slow(0.05, "puzzle.height == 8")
    project.edit("lab/chained.py", "in puzzle.clued_lines", "in puzzle.clued_lines[::-1]")
    done = project.thermosat(*command, "--threshold", "3", "--json", "../g.json")
    found = json.loads((project.folder.parent / "g.json").read_text())["findings"]
    failed = {
        (f["config"], f.get("family"), f.get("phase")) for f in found if f["result"] == "fail"
    }
    assert (done.returncode, failed) == (1, {("counter", "straight-8x8", "encode")}), done.stdout
    assert any(f["message"].startswith("unchanged") for f in found)
    project.write(".gate-allow", "counter 8% it checks its input\n")
    done = project.thermosat(*command, "--threshold", "3", "--config", "counter")
    assert (done.returncode, "it checks its input" in done.stdout) == (0, True)


@needs("valgrind")
def test_what_lies_outside_a_run_is_counted(tmp_path):
    project = TRIALS["Project"](tmp_path, library=True)
    project.environment = {k: v for k, v in project.environment.items() if "COVERAGE" not in k}
    project.arguments = [str(ROOT / "examples/4x4.txt"), "--config", "native"]
    for name in "A slower Puzzle()", "A slower reader":
        TRIALS["MISSES"][name](project)
    project.edit("thermosat/cli/solve.py", "import json", "sum(range(10**6))\nimport json")
    project.edit(
        "thermosat/puzzle/rules.py", "    broken = []", "    broken = [sum(range(9999))][:0]"
    )
    phases = {finding["phase"] for finding in project.gate()[1]}
    assert {"building the Puzzle", "reading labels", "start-up", "the checker"} <= phases


@needs("valgrind")
def test_history_names_a_step_finds_creep_and_resumes(project):
    for share in (0.04, 0.04, 0.04, 0.5):
        project.slow(share)
        project.commit()
    project.edit("lab/parts.py", "def no_gaps", "def no_gaps(")
    project.commit()
    project.git("revert", "--no-commit", "HEAD")
    command = (
        "history",
        "HEAD~5..HEAD",
        *project.arguments,
        "--out",
        "../h",
        "--page",
        "../h.html",
        "--json",
    )
    found = json.loads(project.thermosat(*command).stdout)
    commits = [commit["commit"] for commit in found["commits"]]
    assert [(m["commit"], m["phase"]) for m in found["steps"]] == [(commits[4], "encode")]
    assert [(m["since"], m["commit"]) for m in found["creep"]] == [(commits[0], commits[3])]
    assert "cannot be run" in found["commits"][5]["fault"]
    with (project.folder.parent / "h").open("a") as file:
        file.write('{"format": "thermosat-hi')
    again = project.thermosat(*command)
    assert (json.loads(again.stdout)["creep"], "1 of 6 commits" in again.stderr) == (
        found["creep"],
        True,
    )
    assert "<svg" in (project.folder.parent / "h.html").read_text()
    assert project.thermosat(*command[:5], "--out", "suite.toml").returncode == 2


def test_history_on_cpu_time(project):
    project.edit("suite.toml", "size<=8", "size<=10")
    project.commit()
    project.slow(9)
    project.commit()
    done = project.thermosat("history", "HEAD~1..", *project.arguments, "--measure", "time")
    assert re.search(r"A change +counter +slower", done.stdout.partition("Steps")[2]), done.stdout


def test_sigterm_leaves_no_copy_of_the_repository(project, monkeypatch):
    scratch = project.folder.parent / "tmp"
    scratch.mkdir()
    monkeypatch.chdir(project.folder)
    with started(*THERMOSAT, "gate", "suite.toml", "--against", "HEAD", TMPDIR=scratch) as process:
        wait_until(lambda: list(scratch.glob("*/counts")))
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 143
    wait_until(lambda: not list(scratch.iterdir()), 10)


def test_the_flags_of_this_layer_need_a_revision_and_what_they_name(project):
    for flags in ["--measure", "time"], ["--against", "HEAD", "--base-python", "absent"]:
        assert (
            project.thermosat(
                "gate", "suite.toml", "--baseline", "baseline.json", *flags
            ).returncode
            == 2
        )
    bare = project.folder.parent / "bare"
    run(sys.executable, "-m", "venv", "--without-pip", bare)
    done = project.thermosat(
        "gate", "suite.toml", "--against", "HEAD", "--base-python", str(Path(bare, "bin/python"))
    )
    assert (done.returncode, "No module named 'thermosat'" in done.stderr) == (2, True)
