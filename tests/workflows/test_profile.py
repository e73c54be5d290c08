"""`profile`: the functions of one run, and the groups of its formula."""

import json
import sys
from pathlib import Path

import pytest
from helpers import FOUR, SIX, plugin, save, stored

import thermosat
from thermosat.analysis.profiles import by_function, compare_functions
from thermosat.measuring.harness.profiler import Profiler
from thermosat.measuring.records import FunctionCost

HERE = Path(__file__).parent


def test_the_function_that_takes_longest_comes_first():
    path = plugin("def idle():\n    sum(range(300_000))\nidle(), idle()")
    first = thermosat.profile(FOUR, "mine", plugins=[path]).functions[0]
    assert first.name == "encode.<locals>.idle"
    assert first.file == "mine.py"
    assert first.calls == 2


def test_the_json_has_functions_and_groups(cli):
    found = json.loads(cli("profile", SIX, "--config", "order", "--json").out)
    [run] = thermosat.bench(SIX, ["order"]).runs
    assert sum(function["share"] for function in found["functions"]) == pytest.approx(1)
    assert sum(group["clauses"] for group in found["groups"]) == run["size"]["clauses"]


def test_the_terminal_shows_the_learned_clauses_of_the_largest_puzzle(cli):
    out = cli("profile", save(stored("ci", "winding")[:3]), "--config", "order@glucose4").out
    assert "the largest of 3 puzzles" in out
    assert "Their lengths" in out
    assert "Learned clauses on each cell" in out


def test_a_sweep_is_refused(cli):
    assert cli("profile", FOUR, "--config", "order|native").status == 2


def test_a_run_without_an_answer_has_no_profile(cli):
    outcome = cli("profile", FOUR, "--plugin", plugin("raise KeyError"), "--config", "mine")
    assert outcome.status == 3
    assert "KeyError" in outcome.err


def test_a_timeout_names_the_puzzle_and_what_to_do(cli):
    puzzle = stored("frontier")[-1]
    outcome = cli("profile", save([puzzle]), "--config", "native", "--timeout", 0.05)
    assert f"on {puzzle.name}: timeout: raise --timeout" in outcome.err


def test_the_cost_of_a_library_call_is_charged_to_its_caller():
    ticks = []

    def inner():
        ticks.extend(json.loads("[0, 0, 0, 0, 0]"))

    def outer():
        ticks.append(0)
        inner()

    tracer = sys.gettrace()
    profiler = Profiler(lambda: len(ticks), [f"{HERE}/"])
    profiler.switch("encode")
    outer()
    profiler.switch(None)
    records = profiler.functions()
    sys.settrace(tracer)
    costs = {record["name"].rpartition(".")[2]: record["cost"] for record in records}
    assert costs == {"": 0, "outer": 1, "inner": 5}


def test_a_function_that_has_moved_is_compared_with_itself():
    def functions(file, cost):
        record = FunctionCost("encode", "f", "", cost, calls=1, file=f"/tree/{file}")
        return by_function([[record]], [Path("/tree")])

    [function] = compare_functions(functions("old.py", 2), functions("new.py", 3))
    assert function.growth == 1


def test_a_drift_in_speed_is_not_taken_for_growth():
    """The base was lucky once, and the head's `small` has grown in every pair."""

    def functions(large, small):
        profiles = [
            [FunctionCost("encode", name, "", cost, 1, "/tree/a.py") for name, cost in costs]
            for costs in [[("large", each), ("small", small)] for each in large]
        ]
        return by_function(profiles, [Path("/tree")])

    base, head = functions([60, 100, 101, 99, 100], 1), functions([100, 99, 100, 100, 101], 5)
    first = compare_functions(base, head)[0]
    assert first.name == "small"
    assert first.share == 1
