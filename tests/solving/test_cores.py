"""Solving on several cores, and what the harness makes of it."""

import signal
import sys
from pathlib import Path

import pytest
from helpers import (
    FOUR,
    configured,
    counters,
    every_solution,
    installed,
    one,
    out_of_reach,
    save,
    small_puzzles,
    solutions,
    started,
    stored,
    varied_puzzles,
    wait_until,
    without_clues,
)
from hypothesis import given, settings

import thermosat
from thermosat import InputError
from thermosat.solving.attempt import Attempt, Context

# Tiny budgets take a small puzzle through every part of the last stage.
STARVED = "auto:cores=2,logic=false,opening=0,budget=1"

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="threads are read from /proc")


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    # This order matters: a module that is first imported after the second patch would keep it.
    monkeypatch.setattr("thermosat.workflows.experiment.usable_cores", lambda: 3)
    monkeypatch.setattr("thermosat.solving.config.usable_cores", lambda: 3)


def threads(pid="self"):
    return len(list(Path(f"/proc/{pid}/task").iterdir()))


def strategy(body, options=""):
    Path("mine.py").write_text(
        "from thermosat.plugin import *\n"
        f"@strategy('mine', backend='clingo')\ndef mine(context{options}):\n    {body}\n"
    )
    return ["mine.py"]


@pytest.mark.parametrize("config", [STARVED, "asp:cores=2"])
@settings(max_examples=25)
@given(puzzle=small_puzzles())
def test_two_cores_agree_with_brute_force(config, puzzle):
    assert solutions(puzzle, config) == every_solution(puzzle)


@pytest.mark.slow
@pytest.mark.parametrize("config", [STARVED, STARVED.replace("cores=2", "cores=3")])
def test_no_solution_is_lost_or_repeated_between_workers(config, monkeypatch):
    auto = sys.modules[configured("auto").method.module]
    monkeypatch.setattr(auto, "local_share", lambda puzzle: 0.5)
    for puzzle in varied_puzzles(9, 9, 10):
        assert solutions(puzzle, config) == solutions(puzzle, "native")


def test_clingo_lists_many_solutions_once_each_on_two_cores():
    assert len(solutions(without_clues(4), "asp:cores=2")) == 5**4


@installed("cpsat")
def test_cpsat_gets_as_many_workers_as_cores():
    with Attempt(one(FOUR), configured("cpsat:cores=2")) as attempt:
        next(attempt.fillings())
        assert attempt.searches[0]._solver._solver.parameters.num_workers == 2


def test_an_easy_puzzle_starts_no_worker():
    puzzle = stored("ci", "planted")[0]
    assert counters(puzzle, "auto:cores=2") == counters(puzzle, "auto")


def test_one_core_is_the_default():
    assert configured("auto").cores == 1


@pytest.mark.parametrize("label", ["auto", "asp", "hinted"])
def test_a_configuration_that_names_no_cores_keeps_its_spec(label):
    assert "cores" not in configured(label).spec


def test_an_encoding_passes_its_cores_to_its_backend():
    assert configured("asp:cores=2").spec == configured("asp@clingo:cores=2").spec


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("auto:cores=4", "needs 4 cores, and this process has 3"),
        ("asp:cores=4", "needs 4 cores, and this process has 3"),
        ("auto:cores=0", "from 1 to 64"),
        ("order:cores=2", "cadical195 runs on one core"),
        ("asp:cores=2@clingo:cores=3", "given twice"),
    ],
)
def test_cores_that_cannot_be_had_are_refused(config, message):
    with pytest.raises(InputError, match=message):
        thermosat.solve(one(FOUR), config)


@pytest.mark.parametrize(
    "body",
    [
        "yield from context.load(context.encode('asp'), 'clingo:cores=2').fillings()",
        "yield context.load(context.encode('asp')).start()",
    ],
)
def test_a_strategy_cannot_use_cores_that_it_has_not_declared(body):
    assert "option cores" in thermosat.solve(one(FOUR), "mine", plugins=strategy(body)).message


def test_a_solution_that_was_yielded_meanwhile_is_not_given_again():
    with Attempt(one(FOUR), configured("auto:cores=2")) as attempt:
        context = Context(attempt, {})
        search = context.load(context.encode("asp"), "clingo")
        search.start()
        wait_until(search.wait)
        attempt.blocked.add(thermosat.solve(one(FOUR)).filled)
        assert search.stop().status == "gave up"


def test_a_search_that_is_stopped_early_claims_nothing():
    with Attempt(out_of_reach(), configured("auto:cores=2")) as attempt:
        context = Context(attempt, {})
        search = context.load(context.encode("asp"), "clingo")
        search.start()
        assert search.stop().status == "gave up"


@on_linux
def test_the_end_of_a_run_ends_a_search_in_the_background():
    with Attempt(out_of_reach(), configured("auto:cores=2")) as attempt:
        context = Context(attempt, {})
        search = context.load(context.encode("asp"), "clingo")
        before = threads()
        search.start()
        assert threads() == before + 1
    wait_until(lambda: threads() == before, 10)


@on_linux
@pytest.mark.slow
def test_ctrl_c_ends_every_worker():
    script = (
        "import sys, thermosat, thermosat.solving.config as cores; cores.usable_cores = lambda: 2\n"
        "try: thermosat.solve(thermosat.load(sys.argv[1])[0], 'auto:cores=2')\n"
        "except KeyboardInterrupt: print('interrupted')"
    )
    command = sys.executable, "-c", script, save([out_of_reach()])
    with started(*command, OPENBLAS_NUM_THREADS=1) as process:
        wait_until(lambda: threads(process.pid) > 1)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == b"interrupted\n"


@pytest.mark.slow
def test_a_time_limit_on_two_cores_is_a_timeout():
    assert thermosat.solve(out_of_reach(), "auto:cores=2", timeout=1).status == "timeout"


@pytest.fixture
def results():
    return thermosat.bench(FOUR, ["asp:cores=1|2"], repeats=1)


def test_the_report_shows_the_cores_of_a_backend(results):
    assert "asp:cores=2 uses up to 2 cores" in thermosat.report(results)


def test_a_report_refuses_to_rank_several_cores_by_conflicts(results):
    with pytest.raises(InputError, match="do not repeat on several cores"):
        thermosat.report(results, rank_by="conflicts")


@pytest.mark.parametrize("config", ["auto:cores=2", "asp:cores=2"])
def test_a_conflict_limit_is_refused_on_several_cores(config):
    with pytest.raises(InputError, match="do not repeat on several cores"):
        thermosat.bench(FOUR, [config], conflicts=100)


def test_a_benchmark_refuses_more_cores_than_the_process_may_use():
    with pytest.raises(InputError, match="needs 4 cores"):
        thermosat.bench(FOUR, ["asp:cores=4"])
