"""The gate judges answers, and work against a baseline, in a real repository."""

import json
import shutil
from contextlib import chdir
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import (
    AWKWARD_NAMES,
    FOUR,
    ROOT,
    THERMOSAT,
    installed,
    one,
    plugin,
    renamed,
    run,
    save,
    stored,
)

import thermosat

pytestmark = pytest.mark.needs("git")

BURN = "end = time.process_time() + 0.01\nwhile time.process_time() < end: pass"
MINE = "gate", "suite.toml", "--baseline", "baseline.json"


def git(*arguments):
    outcome = run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments)
    assert outcome.status == 0, outcome.err
    return outcome.out


def commit():
    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "A revision")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    with chdir(folder):
        save(stored("ci", "winding")[:4])
        suite = f'puzzles = ["puzzles.jsonl"]\nconfigs = ["mine"]\nplugins = ["{plugin()}"]\n'
        Path("suite.toml").write_text(suite + "repeats = 3\n")
        assert thermosat.gate("suite.toml", baseline="baseline.json", update=True).exit_status == 0
        commit()
    return folder


@pytest.fixture
def project(original):
    """A user's repository of one plug-in, with a baseline."""
    shutil.copytree(original, ".", dirs_exist_ok=True)


@pytest.fixture
def tiny_project():
    """A repository with one tiny puzzle and no baseline, which is quick to time."""
    save([one(FOUR)])
    suite = f'puzzles = ["puzzles.jsonl"]\nconfigs = ["mine"]\nplugins = ["{plugin()}"]\n'
    Path("suite.toml").write_text(suite)
    commit()


def edit_baseline(change):
    baseline = json.loads(Path("baseline.json").read_text())
    change(baseline["configs"]["mine"])
    Path("baseline.json").write_text(json.dumps(baseline))


def fewer_propagations(profile):
    for work in profile["puzzles"].values():
        work["counters"]["propagations"] = [n // 2 for n in work["counters"]["propagations"]]


def test_unchanged_code_passes_and_updates_to_the_same_file(cli, project):
    assert "within the baseline: mine" in cli(*MINE).out
    cli(*MINE, "--update")
    assert git("status", "--porcelain") == ""


def test_a_wrong_answer_fails_and_is_never_recorded(cli, project):
    plugin("steps = []")
    assert cli(*MINE, "--summary", "summary.md", "--junit", "junit.xml").status == 1
    assert Path("summary.md").read_text().startswith("## thermosat gate: failed")
    failure = ElementTree.parse("junit.xml").find(".//testcase[@classname='gate.answers']/failure")
    assert "illegal filling" in failure.get("message")
    assert cli(*MINE, "--update").status == 1
    assert git("diff", "baseline.json") == ""


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_a_name_stays_text_in_the_summary_and_in_junit(name):
    puzzles, files = save([renamed(stored("ci")[0], name)]), {"summary": "md", "junit": "xml"}
    thermosat.gate(puzzles, ["mine"], plugins=[plugin("lines = []")], update=True, **files)
    assert f"wrong on {name}:" in ElementTree.parse("xml").find(".//failure").get("message")
    [row] = [line for line in Path("md").read_text().splitlines() if "wrong on" in line]
    assert "<" not in row
    assert "|" not in row.replace("\\|", "")


@pytest.mark.slow
def test_a_larger_formula_fails_unless_the_threshold_allows_it(cli, project):
    plugin(after="cnf.clauses += [[1, -1]] * (len(cnf.clauses) // 4)")
    status, out, _ = cli(*MINE)
    assert status == 1
    assert "more work: clauses" in out
    assert cli(*MINE, "--threshold", 60).status == 0


@pytest.mark.slow
def test_a_reordered_formula_does_not_fail(cli, project):
    plugin("lines.reverse()")
    status, out, _ = cli(*MINE)
    assert status == 0
    assert "fail" not in out


@pytest.mark.slow
def test_counters_fail_only_under_the_same_solver(cli, project):
    edit_baseline(fewer_propagations)
    status, out, _ = cli(*MINE)
    assert status == 1
    assert "more work: propagations" in out
    edit_baseline(lambda profile: profile.update(solver="python-sat 0.1"))
    status, out, _ = cli(*MINE)
    assert status == 0
    assert "not comparable" in out


def test_counters_that_vary_are_not_recorded(cli, project):
    plugin(after="import random; random.Random().shuffle(cnf.clauses)")
    assert "since they vary" in cli(*MINE, "--update").out
    assert "propagations" not in Path("baseline.json").read_text()


@pytest.mark.slow
def test_a_new_timeout_is_a_regression(cli, project):
    plugin(f"time.sleep(60 if puzzle.name == {stored('ci')[-2].name!r} else 0)")
    status, out, _ = cli(*MINE, "--timeout", 0.5)
    assert status == 1
    assert "a new timeout" in out


def test_the_gate_never_passes_by_testing_nothing(cli, project):
    assert cli("gate", "suite.toml").status == 2
    assert (
        cli(
            "gate", "suite.toml", "--baseline", "absent", "--measure", "time", "--against", "HEAD"
        ).status
        == 2
    )
    assert "shallow clone" in cli(*MINE, "--against", "HEAD~1").err
    assert cli(*MINE, "--against=--output=x").status == 2
    assert cli("gate", "suite.toml", "--baseline", "puzzles.jsonl", "--update").status == 2
    status, out, _ = cli(*MINE, "--config", "native", "--junit", "junit.xml")
    assert status == 3
    assert "added" in out
    assert "removed" not in out
    assert ElementTree.parse("junit.xml").find("testsuite").get("errors") == "1"
    assert (
        cli(
            "gate", "puzzles.jsonl", "--config", "native", "--measure", "time", "--against", "HEAD"
        ).status
        == 3
    )


@pytest.mark.slow
def test_a_slower_plugin_fails_and_the_checkout_is_left_alone(cli, tiny_project):
    plugin(BURN)
    before = git("status", "--porcelain", "--ignored"), git("diff")
    status, out, _ = cli("gate", "suite.toml", "--measure=time", "--against=HEAD", "--threshold=50")
    assert status == 1
    assert "slower" in out
    assert "again" in out
    assert (git("status", "--porcelain", "--ignored"), git("diff")) == before


@pytest.mark.slow
@pytest.mark.no_cover
def test_timing_needs_no_baseline_unless_one_is_named(cli, tiny_project):
    Path("benchmarks").mkdir()
    shutil.copy(ROOT / "benchmarks/baseline.json", "benchmarks")  # Of other configurations.
    flags = "gate", "suite.toml", "--measure", "time", "--against", "HEAD", "--threshold", 100
    assert cli(*flags).status == 0
    assert cli(*flags, "--baseline", "benchmarks/baseline.json").status == 3


@pytest.mark.slow
@pytest.mark.no_cover
def test_a_configuration_that_the_revision_lacks_is_listed(tiny_project):
    verdict = thermosat.gate(
        "suite.toml", plugins=[plugin(name="new")], against="HEAD", measure="time", threshold=100
    )
    assert verdict.outcome == "passed"
    assert [f.message[:5] for f in verdict.findings if (f.layer, f.config) == ("time", "new")] == [
        "added"
    ]


def test_a_side_that_strays_into_the_working_tree_is_refused(cli, project):
    Path("lib").mkdir()
    Path("lib/helper.py").write_text("")
    stray = f"import sys; sys.path.insert(0, {str(Path('lib').resolve())!r}); import helper\n"
    Path("mine.py").write_text(stray + Path("mine.py").read_text())
    commit()
    status, _, err = run(*THERMOSAT, *MINE, "--measure", "time", "--against", "HEAD")
    assert status == 2
    assert "from the working tree" in err


@installed("scip")
def test_a_baseline_in_the_first_format_opens_whole():
    save(stored("ci")[:2])
    verdict = thermosat.gate(
        "puzzles.jsonl", ["mip"], baseline=ROOT / "tests/data/baseline-v1.json"
    )
    assert verdict.outcome == "passed"
