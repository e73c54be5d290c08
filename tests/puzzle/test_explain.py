"""`explain`: its steps against brute force, and its text."""

import re

from helpers import (
    FOUR,
    FOUR_SOLVED,
    THREE_WAYS,
    UNSOLVABLE,
    every_solution,
    on_a_terminal,
    one,
    save,
    small_puzzles,
    stored,
)
from hypothesis import given, settings

import thermosat


@given(small_puzzles())
@settings(max_examples=120)
def test_no_step_contradicts_any_solution(puzzle):
    explanation, solutions = thermosat.explain(puzzle), every_solution(puzzle)
    for step in explanation.steps:
        assert step.filled or step.empty
        assert all(s.issuperset(step.filled) and s.isdisjoint(step.empty) for s in solutions)
    if explanation.outcome != "stalled":
        assert solutions == ({explanation.filled} - {None})


def test_steps_of_every_grade_lead_towards_the_solution():
    for puzzle in stored("default"):
        if puzzle.expect == "unique":
            explanation, solution = thermosat.explain(puzzle), thermosat.solve(puzzle).filled
            assert explanation.grade == puzzle.notes["grade"]
            assert all(solution.issuperset(step.filled) for step in explanation.steps)
            assert all(solution.isdisjoint(step.empty) for step in explanation.steps)
            assert (explanation.filled is None) == (explanation.grade == "search")


def test_explain_opens_with_the_facts(cli):
    status, out, _ = cli("explain", FOUR)
    assert status == 0
    for fact in ("thermometers: 8", "any clue: 6,561", "rows total 7", "44%", "grade: propagation"):
        assert fact in out.partition("1. ")[0]
    [record] = cli("explain", FOUR, "--json").records
    assert record["name"] == "4x4"
    assert record["solution"] == FOUR_SOLVED


def test_explain_says_what_was_assumed_and_when_logic_ends(cli):
    assert "Suppose the thermometer" in cli("explain", save(stored("ci", "lookahead"))).out
    assert "Logic stalls" in cli("explain", THREE_WAYS).out
    assert "solution" not in cli("explain", THREE_WAYS, "--json").records[0]
    status, out, _ = cli("explain", save([UNSOLVABLE]))
    assert status == 1
    assert "Contradiction" in out


def test_a_summary_groups_by_size_and_shape(cli):
    corpus = save(stored("ci"))
    groups = {
        (g["size"], g["shape"]): g for g in cli("explain", corpus, "--summary", "--json").records
    }
    assert groups["10x10", "curved"]["puzzles"] == 4
    assert groups["10x10", "curved"]["lookahead"] == 2
    assert "10x10" in cli("explain", corpus, "--summary").out


def test_a_summary_says_winding_for_winding_puzzles(cli):
    puzzles = [
        *thermosat.generate(8, 8, shape="winding", seed=1),
        *thermosat.generate(8, 8, shape="curved", seed=1),
    ]
    groups = cli("explain", save(puzzles), "--summary", "--json").records
    assert [group["shape"] for group in groups] == ["curved", "winding"]


def test_a_person_gets_plain_words_and_the_board_and_a_pipe_does_not(cli):
    path = save(stored("ci", "lookahead")[:1])
    shown = on_a_terminal("explain", path, columns=60)
    assert "holds at most" not in shown
    assert shown.count("‹0") > 3
    steps = shown.partition("by its bulb.")[2]
    assert max(map(len, steps.splitlines())) <= 60
    assert not re.search(r"\d,\n", steps.replace("),\n", ""))
    assert re.search(r"Suppose .*Then .*That cannot be, so", " ".join(shown.split()))
    assert "holds at most" in cli("explain", path).out


def test_generate_draws_on_a_terminal_and_writes_json_to_a_pipe(cli):
    assert "○" in on_a_terminal("generate", "--size", "5")
    assert "○" in cli("draw", FOUR).out
    assert one(save(thermosat.generate(5, 5, seed=1))) == thermosat.Puzzle.from_data(
        cli("generate", "--size", 5, "--seed", 1).records[0]
    )
