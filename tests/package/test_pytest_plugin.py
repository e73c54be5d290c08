"""`pytest --thermosat SUITE` turns a suite's answers, and the gate, into test items."""

import os
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import FOUR, ROOT, THREE_WAYS, UNSOLVABLE, needs, one, plugin, renamed, run, save

import thermosat

MODULE = "thermosat.pytest_plugin"
GIT = "git", "-c", "user.name=test", "-c", "user.email=test@example.org"


@pytest.fixture(autouse=True)
def load_only_named_plugins(monkeypatch):
    """Then `-p` loads the plug-in exactly once, whether or not its entry point is installed."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    for name in "PYTEST_ADDOPTS", "PYTEST_XDIST_WORKER":
        monkeypatch.delenv(name, raising=False)


def suite(puzzle=None, settings="", **faults):
    """Write a suite of one puzzle with no `expect`, for `native` and a plug-in called `mine`."""
    save([renamed(puzzle or one(FOUR), "sample")])
    files = f'puzzles = ["puzzles.jsonl"]\nplugins = ["{plugin(**faults)}"]\n'
    Path("suite.toml").write_text(f'{files}configs = ["native"]\n{settings}')
    return "--thermosat=suite.toml"


def run_pytest(*arguments):
    return run(sys.executable, "-m", "pytest", "-p", MODULE, "-v", *arguments)


@pytest.fixture
def with_ruling(monkeypatch, capsys):
    """Run the gate's item in this process, with the gate replaced by a given ruling."""

    def run_item(outcome, **finding):
        ruling = thermosat.Ruling(
            outcome, [thermosat.Finding("time", "mine", message="slower: x2.00", **finding)]
        )
        monkeypatch.setattr(thermosat, "gate", lambda *_, **__: ruling)
        status = pytest.main(["-p", MODULE, suite(), "--thermosat-against=HEAD", "-rs", "-kgate"])
        return SimpleNamespace(status=status, out=capsys.readouterr().out)

    return run_item


def test_each_configuration_is_an_item_even_without_test_files():
    outcome = run_pytest(suite())
    assert outcome.status == 0
    assert "answers[native] PASSED" in outcome.out
    assert "answers[mine] PASSED" in outcome.out


def test_items_can_be_selected_along_with_ordinary_tests():
    Path("test_mine.py").write_text("def test_one(): pass")
    assert "2 passed, 1 deselected" in run_pytest(suite(), "-k", "mine").out


def test_a_wrong_filling_fails_only_its_own_configuration():
    outcome = run_pytest(suite(before="lines = []"))
    assert "sample: wrong" in outcome.out
    assert "1 failed, 1 passed" in outcome.out


@pytest.mark.slow
def test_a_timeout_fails():
    outcome = run_pytest(suite(settings="timeout = 0.2", before="time.sleep(60)"), "-k", "mine")
    assert outcome.status == 1
    assert "sample: timeout" in outcome.out


def test_a_false_claim_of_no_solution_fails_although_the_corpus_expects_nothing():
    contradiction = "cnf.add([filled[0, 0]]); cnf.add([-filled[0, 0]])"
    assert "it claims no solution" in run_pytest(suite(after=contradiction), "-k", "mine").out


def test_a_false_claim_of_uniqueness_fails():
    puzzle = one(THREE_WAYS)
    filled = set(thermosat.solve(puzzle).filled)
    pinned = f"for c, v in filled.items(): cnf.add([v if c in {filled} else -v])"
    flag = suite(puzzle, 'task = "unique"', after=pinned)
    assert "it claims one solution" in run_pytest(flag, "-k", "mine").out


def test_a_true_claim_of_no_solution_passes():
    assert "2 passed in" in run_pytest(suite(UNSOLVABLE)).out


@pytest.mark.slow
def test_the_items_run_under_xdist():
    pytest.importorskip("xdist")
    outcome = run_pytest("-p", "xdist.plugin", "-n", "2", suite(before="lines = []"))
    assert "1 failed, 1 passed" in outcome.out


def test_a_missing_suite_is_an_error_without_a_traceback():
    outcome = run_pytest("--thermosat=missing.toml")
    assert outcome.status == pytest.ExitCode.INTERRUPTED
    assert "--thermosat: missing.toml: no such file" in outcome.out
    assert "InputError" not in outcome.out


def test_the_gate_needs_a_suite():
    assert run_pytest("--thermosat-against=HEAD").status == pytest.ExitCode.USAGE_ERROR


@needs("git")
@pytest.mark.slow
@pytest.mark.thorough
def test_the_gate_fails_a_slowdown():
    flag = suite()
    for step in ["init"], ["add", "."], ["commit", "-m", "First"]:
        assert run(*GIT, *step).status == 0
    plugin(before="sum(range(10**6))")
    outcome = run_pytest(flag, "--thermosat-against=HEAD", "-k", "gate")
    assert "gate: failed" in outcome.out
    assert "mine: slower" in outcome.out


def test_a_failing_gate_shows_where_to_look(with_ruling):
    place = {"command": "thermosat gate x", "waiver": "mine 111% REASON"}
    outcome = with_ruling("failed", result="fail", **place)
    assert outcome.status == 1
    assert "mine 111% REASON" in outcome.out
    assert "thermosat gate x" in outcome.out


@pytest.mark.parametrize(
    ("ruling", "shown"),
    [("passed", "1 passed"), ("inconclusive", "1 skipped"), ("nothing comparable", "1 failed")],
)
def test_only_a_gate_that_passed_is_a_pass(with_ruling, ruling, shown):
    outcome = with_ruling(ruling, result="warning")
    assert shown in outcome.out
    assert "mine: slower: x2.00" in outcome.out


def test_without_the_flags_nothing_else_is_imported():
    Path("test_imports.py").write_text(
        "import sys\ndef test_imports():\n"
        f"    assert {{m for m in sys.modules if 'thermosat.' in m}} == {{'{MODULE}'}}"
    )
    assert run_pytest().status == os.EX_OK


def test_the_plugin_is_registered():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]["pytest11"] == {"thermosat": MODULE}


def in_a_project(*arguments, cwd="."):
    return run(sys.executable, "-m", "pytest", "-p", MODULE, *arguments, cwd=cwd)


def test_a_conftest_can_inspect_and_skip_the_items():
    Path("conftest.py").write_text(
        "import pytest\n"
        "def pytest_collection_modifyitems(items):\n"
        "    for item in items:\n"
        "        assert 'database' not in item.fixturenames\n"
        "        item.add_marker(pytest.mark.skip(reason='later'))\n"
    )
    done = in_a_project(f"--thermosat={FOUR}")
    assert (done.status, "5 skipped" in done.out) == (0, True)


def test_a_suite_in_addopts_is_found_from_any_folder():
    Path("tests").mkdir()
    Path("own.toml").write_text(f'puzzles = ["{FOUR}"]\nconfigs = ["native"]')
    Path("pytest.ini").write_text("[pytest]\naddopts = --thermosat own.toml")
    assert "1 passed" in in_a_project(cwd="tests").out
