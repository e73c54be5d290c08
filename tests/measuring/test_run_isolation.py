"""Each run has a process of its own, which is warmed up and measured fairly."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from helpers import (
    FOUR,
    MISBEHAVE,
    ROOT,
    SIX,
    THERMOSAT,
    THREE_WAYS,
    UNSOLVABLE,
    edit,
    one,
    plugin,
    run,
    runs_in,
    solutions,
    wait_until,
)

import thermosat
from thermosat.measuring.records import Settings
from thermosat.measuring.runner import Batch, Job, Runner
from thermosat.measuring.warm_up import SIDES, staircase
from thermosat.plugin import deduce, settle


def test_each_run_has_a_process_that_has_seen_only_a_warm_up():
    path = plugin("print(os.getpid(), puzzle.name, file=open('log', 'a'), flush=True)")
    thermosat.bench([FOUR, SIX], ["mine"], plugins=[path], repeats=2)
    seen = {}
    for pid, name in map(str.split, Path("log").read_text().splitlines()):
        seen.setdefault(pid, []).append(name)
    assert sorted(names[-1] for names in seen.values()) == ["4x4", "4x4", "mip-6x6", "mip-6x6"]
    assert all(set(names[:-1]) == {"warm-up"} for names in seen.values())


@pytest.mark.parametrize("side", SIDES)
def test_one_warm_up_ends_in_logic_and_the_other_needs_a_solver(side):
    assert deduce(staircase(side, False)).filling is not None
    forked = staircase(side, True)
    assert len(forked.cells) - len(settle(forked, "lookahead")) == 4
    assert len(solutions(forked, "native")) == 2


def test_the_timed_puzzle_is_built_before_the_warm_up():
    puzzles = "[each for each in __import__('gc').get_objects() if type(each) is type(puzzle)]"
    path = plugin(f"print(puzzle.name, len({puzzles}), file=open('log', 'a'), flush=True)")
    thermosat.bench([FOUR], ["mine"], plugins=[path])
    names, counts = zip(*map(str.split, Path("log").read_text().splitlines()))
    assert names[0] == "warm-up" != names[-1]
    assert counts[0] == counts[-1] != "0"


def test_a_method_behind_presolve_is_warm_before_it_is_timed():
    path = plugin("print(puzzle.name, file=open('log', 'a'), flush=True)")
    thermosat.bench(THREE_WAYS, ["mine:presolve=lookahead"], plugins=[path])
    first, *_, last = Path("log").read_text().splitlines()
    assert first == "warm-up" != last


def test_a_thread_left_by_one_run_is_not_there_for_the_next():
    path = plugin("import threading; assert threading.active_count() == 1")
    runs = thermosat.bench(SIX, ["spinner", "mine"], plugins=[path, MISBEHAVE], repeats=3).runs
    assert {run["status"] for run in runs if run["config"] == "mine"} == {"solved"}


def test_a_cache_cannot_carry_a_formula_to_the_next_repeat():
    check = (
        "import misbehave\nhits = "
        "misbehave.remembered.cache_info().hits\nmisbehave.remembered(puzzle)\n"
    )
    check += "assert puzzle.name == 'warm-up' or misbehave.remembered.cache_info().hits == hits"
    shutil.copy(MISBEHAVE, ".")
    runs = thermosat.bench(SIX, ["mine"], plugins=[plugin(check)], repeats=3).runs
    assert {run["status"] for run in runs} == {"solved"}


@pytest.mark.parametrize("whom", ["the command", "the run"])
@pytest.mark.slow
def test_a_run_that_was_suspended_is_done_again(whom):
    path = plugin(
        "if puzzle.height == 4:\n    print(os.getpid(), file=open('pids', 'a'), "
        "flush=True)\n    time.sleep(0.25)"
    )
    command = [
        *THERMOSAT,
        "bench",
        FOUR,
        "--plugin",
        path,
        "--config",
        "mine",
        "--timeout",
        "2",
        "--out",
        "r",
    ]
    with subprocess.Popen(command, process_group=0) as process:
        wait_until(lambda: Path("pids").exists() and Path("pids").read_text().endswith("\n"))
        target = -process.pid if whom == "the command" else int(Path("pids").read_text())
        os.kill(target, signal.SIGSTOP)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(3 if whom == "the command" else 1)
        os.kill(target, signal.SIGCONT)
    assert [run["status"] for run in runs_in("r")] == ["solved"]
    assert len(Path("pids").read_text().split()) == 2


def test_waiting_is_remarked_on_and_cpu_time_can_be_ranked(cli):
    command = "bench", FOUR, "--plugin", MISBEHAVE, "--config", "naps", "--out", "r"
    assert "the machine was busy" in cli(*command).out
    out = cli(*command, "--rank-by", "cpu").out
    assert out.startswith("Ranking by CPU time")
    assert "busy" not in out


def test_a_worker_runs_the_parents_own_code():
    for folder in ("thermosat", "encodings"):
        shutil.copytree(ROOT / folder, folder)
    edit(
        "thermosat/solving/result.py",
        "    clock, result =",
        "    raise ValueError('this copy')\n    clock, result =",
    )
    assert "this copy" in run(*THERMOSAT, "solve", FOUR, "--timeout", 60).err


def test_the_memory_of_a_proof_checker_is_not_charged_to_the_run():
    checker = Path("checker").resolve()
    checker.write_text(f"#!{sys.executable}\nb'x' * 2**28\nprint('s VERIFIED')\n")
    checker.chmod(0o755)
    flags = {"certify": True, "drat_trim": str(checker), "memory": 100}
    [run] = thermosat.bench([UNSOLVABLE], ["order"], **flags).runs
    assert run["proof"] == "certified"
    assert run["memory_mb"] < 100


def test_a_proof_checker_that_cannot_start_says_so():
    checker = Path("checker").resolve()
    checker.write_text("#!/nowhere\n")
    checker.chmod(0o755)
    flags = {"certify": True, "drat_trim": str(checker)}
    assert (
        "could not start"
        in thermosat.bench([UNSOLVABLE], ["order"], **flags).runs[0]["proof_reason"]
    )


def test_a_solve_that_is_killed_at_its_limit_reports_the_time_that_it_took():
    result = thermosat.solve(one(FOUR), "mine", plugins=[plugin("time.sleep(60)")], timeout=0.3)
    assert result.status == "timeout"
    assert result.seconds >= 0.3


@pytest.mark.parametrize("label", ["native", "order", "auto"])
def test_a_run_finds_every_module_imported_already(label):
    runner = Runner(Job((label,)))
    with closing(runner.worker):
        [measured] = runner.measure(Batch(label, [(staircase(9, True), 0)], Settings(), "cpu"))
    assert (measured.status, measured.inputs) == ("solved", {})
