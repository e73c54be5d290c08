"""Each kind of fault meets each command that measures or compares, on either side.

No puzzle has an `expect` note. The faulty version is far cheaper than the right one, so that a
command which overlooked the fault would prefer it, and would reject its repair.
"""

import shutil
import sys
from pathlib import Path

import pytest
from helpers import CASES, needs, run, save

import thermosat

pytestmark = [needs("git"), pytest.mark.no_cover]
SOURCE = """
import os, time
from thermosat.plugin import strategy

@strategy("{name}", backend="minicard")
def search(context):
    puzzle, solver = context.puzzle, context.load(context.encode("native"))
    if puzzle.name.startswith(("nine", "wide")):
        {statement}
    yield from solver.fillings()
"""
RIGHT = "sum(range(400_000))"
FAULTS = {
    "always unsolvable": "return",
    "wrong only on large grids": "if puzzle.width > 15: return",
    "falsely unique": "yield solver.solve().filling; return",
    "a bad filling": "yield frozenset(puzzle.cells)",
    "a crash": "os.abort()",
    "a hang": "time.sleep(60)",
}
PLUGINS = ["mine.py", "rival.py"]


def write(statement, name="mine"):
    Path(f"{name}.py").write_text(SOURCE.format(name=name, statement=statement))


def commit(statement):
    write(statement)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.org"
    for step in ["init"], ["add", "-A"], ["commit", "-m", statement]:
        run(*git, *step, check=True)


@pytest.fixture(params=FAULTS)
def fault(request):
    nine = thermosat.load(CASES / "unnoted/nine.jsonl")
    several = next(p for p in nine if thermosat.solve(p, limit=2).count == 2)
    save([several, thermosat.load(CASES / "unnoted/wide.jsonl")[0]])
    task = "unique" if "unique" in request.param else "solve"
    keys = f'puzzles = "puzzles.jsonl"\nplugins = "mine.py"\nconfigs = "mine"\ntask = "{task}"\n'
    Path("suite.toml").write_text(keys + "timeout = 0.15\nrepeats = 1\n")
    write(RIGHT, "rival")
    return FAULTS[request.param]


def bench_and_report(cli, fault):
    write(fault)
    status = cli("bench", "suite.toml", "-o", "alone").status
    assert status == cli("report", "alone").status == (0 if "sleep" in fault else 1)
    both = thermosat.bench("suite.toml", ["mine|rival"], plugins=PLUGINS)
    assert thermosat.rank(both).rows[0].config == "rival"


def tune(cli, fault):
    write(fault)
    for configs in "mine|rival", "rival|mine":
        flags = "--plugin=rival.py", "--budget=5", "--holdout=0", "--json"
        outcome = cli("tune", "suite.toml", "--config", configs, *flags)
        assert outcome.records[0]["best"] == "rival"
        assert outcome.status == (0 if "sleep" in fault else 1)


def compare(cli, fault):
    for statement, path in (RIGHT, "right"), (fault, "faulty"):
        write(statement)
        cli("bench", "suite.toml", "-o", path)
    assert cli("compare", "right", "faulty").status == 1
    assert cli("compare", "faulty", "right").status == 0


def bench_against(cli, fault):
    for old, new, best in (RIGHT, fault, "mine#HEAD"), (fault, RIGHT, "mine"):
        commit(old)
        write(new)
        assert thermosat.rank(thermosat.bench("suite.toml", against="HEAD")).rows[0].config == best


def gate(cli, fault):
    commit(RIGHT)
    thermosat.gate("suite.toml", baseline="baseline.json", update=True)
    commit(fault)
    assert thermosat.gate("suite.toml", baseline="baseline.json").outcome == "failed"
    ruling = thermosat.gate("suite.toml", against="HEAD~1", measure="time")
    assert ruling.outcome == "failed"
    assert all(finding.change != "faster" for finding in ruling.findings)
    commit(RIGHT)
    repair = thermosat.gate("suite.toml", against="HEAD~1", measure="time")
    assert repair.exit_status == 0
    # On a busy machine a comparison of costs may stay inconclusive, but the answers may not.
    assert all(f.layer != "answers" for f in repair.with_result("warning"))
    assert any(finding.change == "fixed" for finding in repair.findings)


def history(cli, fault):
    for statement in fault, RIGHT, fault:
        commit(statement)
    result = thermosat.history("HEAD~2..", "suite.toml", measure="time")
    repair, breakage = [step for step in result.steps if step.config]
    assert repair.message.startswith(("it fixes", "it now answers"))
    assert breakage.message.startswith(("wrong", "error", "a new timeout"))
    assert result.commits[2].ratios == {}


def solve_and_profile(cli, fault):
    write(fault)
    flags = "--plugin=mine.py", "--config=mine", "--timeout=0.5", "--json"
    task = ["--unique"] if "solve()" in fault else []
    last = cli("solve", "puzzles.jsonl", *flags, *task).records[-1]
    assert last["status"] in ("wrong", "error", "timeout")
    assert cli("profile", "suite.toml", "--config=mine").status in (1, 3)


def pytest_plugin(cli, fault):
    write(fault)
    done = run(sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--thermosat=suite.toml")
    assert "1 failed" in done.out


COMMANDS = [bench_and_report, tune, compare, bench_against, gate]
COMMANDS += [solve_and_profile, pytest_plugin]
COMMANDS += [pytest.param(history, marks=pytest.mark.thorough)]  # It judges as the gate does.


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_no_fault_passes_or_wins_and_every_repair_passes(cli, fault, command):
    command(cli, fault)


def test_a_claim_that_nothing_can_confirm_makes_no_winner(monkeypatch):
    monkeypatch.setattr("thermosat.measuring.scheduler.reference_seconds", lambda seconds: 1e-6)
    shutil.copy(CASES / "plugins/flawed.py", ".")
    write("time.sleep(60)", "rival")
    puzzles, plugins = CASES / "unnoted/wide.jsonl", ["flawed.py", "rival.py"]
    results = thermosat.bench(puzzles, ["never|rival"], plugins=plugins, timeout=0.05)
    ranking = thermosat.rank(results)
    assert (ranking.rows[0].config, ranking.rows[0].unconfirmed) == ("never", 8)
    assert ranking.winner is None
    assert "8/8 (8 unconfirmed)" in thermosat.report(results)
