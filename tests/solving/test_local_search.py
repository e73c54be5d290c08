"""The method `local`, its compiled kernel, and what an incomplete method may claim."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from brute_force import disagreements
from helpers import (
    FOUR,
    ROOT,
    THERMOSAT,
    THREE_WAYS,
    UNSOLVABLE,
    counters,
    every_solution,
    one,
    run,
    save,
    small_puzzles,
    started,
    stored,
)
from hypothesis import given

import thermosat
from thermosat import InputError
from thermosat.plugin import Kernel


def large_and_loose():
    return stored("hard", "60x60")[0]


@given(small_puzzles())
def test_it_finds_a_solution_if_there_is_one_and_claims_nothing_otherwise(puzzle):
    result, expected = thermosat.solve(puzzle, "local:sweeps=3000"), every_solution(puzzle)
    if expected:
        assert result.filled in expected
    else:  # The comparison of the totals comes before any method.
        assert result.status == "timeout" or "total" in result.message


def test_it_keeps_to_a_board():
    puzzle = one(THREE_WAYS)
    for solution in every_solution(puzzle):
        board = {cell: cell in solution for cell in puzzle.cells[::2]}
        filled = thermosat.solve(puzzle, "local", board=board).filled
        assert all((cell in filled) == value for cell, value in board.items())


def test_a_seed_repeats_and_another_differs():
    first, again, other = (counters(large_and_loose(), f"local:seed={n}") for n in (1, 1, 2))
    assert first == again != other


def test_it_gives_up_at_its_budget():
    [record] = thermosat.bench(UNSOLVABLE, ["local:sweeps=700"]).runs
    assert (record["status"], record["counters"]) == ("timeout", {"sweeps": 700})


@pytest.mark.parametrize(
    "task",
    [
        lambda: thermosat.solve(one(FOUR), "local", limit=2),
        lambda: thermosat.solve(one(FOUR), "local", limit=None),
        lambda: thermosat.bench(FOUR, ["local"], task="unique"),
    ],
)
def test_a_task_that_needs_a_claim_is_refused(task):
    with pytest.raises(InputError, match="incomplete"):
        task()


def test_check_finds_an_illegal_filling_of_an_incomplete_method():
    Path("mine.py").write_text(
        "from thermosat.plugin import strategy\n@strategy('mine', backend='none', complete=False)\n"
        "def mine(context):\n    yield frozenset()"
    )
    [report] = thermosat.check(plugins=["mine.py"])
    assert "illegal filling" in report.finding.message


def test_auto_agrees_with_brute_force_with_and_without_local_search():
    assert disagreements(600) == []


def test_auto_finds_further_solutions_by_local_search():
    assert "plain rounds" not in counters(large_and_loose(), "auto", limit=2)


def test_without_numba_auto_says_so_and_local_is_refused(monkeypatch):
    monkeypatch.setattr(Kernel, "can_compile", lambda: False)
    result = thermosat.solve(stored("hard", "100x100-L6")[0], "auto:budget=29000")
    assert (result.status, "without local search" in result.notes[0]) == ("solved", True)
    with pytest.raises(InputError, match="Numba is not installed"):
        thermosat.solve(one(FOUR), "local:seed=77")


@pytest.mark.slow
def test_compiling_counts_against_no_limit(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "empty")}
    command = *THERMOSAT, "solve", save([large_and_loose()]), "--timeout=1", "--memory=40"
    assert run(*command, env=environment).status == 0
    assert list((tmp_path / "empty").rglob("*.nbi"))


@pytest.mark.slow
def test_it_runs_where_no_cache_can_be_written(tmp_path):
    for part in "thermosat", "encodings":
        shutil.copytree(ROOT / part, part, ignore=shutil.ignore_patterns("__pycache__"))
    Path("encodings/__pycache__").touch()  # A file in its place stops even root.
    environment = os.environ | {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    assert run(*THERMOSAT, "solve", FOUR, "--config=local", env=environment).status == 0


def test_ctrl_c_ends_a_search():
    script = (
        "import sys, thermosat; easy, endless = thermosat.load(sys.argv[1])\n"
        "thermosat.solve(easy, 'local')\n"
        "try: print(flush=True); thermosat.solve(endless, 'local:sweeps=1000000000000')\n"
        "except KeyboardInterrupt: print('interrupted')"
    )
    with started(sys.executable, "-c", script, save([one(FOUR), UNSOLVABLE])) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == b"interrupted\n"
