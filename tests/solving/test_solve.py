"""The `solve` command: answers, counts, limits and exit statuses."""

import pytest
from helpers import (
    FOUR,
    FOUR_SOLVED,
    INPUTS,
    SIX,
    THREE_WAYS,
    UNSOLVABLE,
    plugin,
    save,
    without_clues,
)

import thermosat
from thermosat import Puzzle


def test_solve_prints_rows_and_reads_standard_input(cli):
    outcome = cli("solve", "-", stdin=FOUR.read_text())
    assert outcome.status == 0
    assert outcome.out == "\n".join(FOUR_SOLVED) + "\n"
    assert outcome.err == ""


def test_json_gives_the_name_the_status_and_the_solution(cli):
    assert cli("solve", FOUR, "--json").records == [
        {"name": "4x4", "status": "solved", "solution": FOUR_SOLVED}
    ]


def test_the_empty_filling_is_a_solution():
    result = thermosat.solve(Puzzle([0], [0, 0], [[(0, 0), (0, 1)]]))
    assert result.status == "solved"
    assert result.filled == frozenset()


def test_an_unsolvable_puzzle_has_no_filling():
    assert thermosat.solve(UNSOLVABLE).filled is None


@pytest.mark.parametrize("limits", [[], ["--timeout", 60]])
@pytest.mark.parametrize(
    ("path", "flags", "status", "fields"),
    [
        (SIX, ["--unique"], 0, {"unique": True}),
        (THREE_WAYS, ["--unique"], 1, {"unique": False}),
        (THREE_WAYS, ["--count"], 0, {"count": 3, "complete": True}),
        (THREE_WAYS, ["--count", "--limit", 2], 0, {"count": 2, "complete": False}),
        (INPUTS / "totals-differ.txt", ["--count"], 1, {"count": 0, "solution": None}),
    ],
)
def test_uniqueness_and_counts(cli, path, flags, status, fields, limits):
    outcome = cli("solve", path, "--json", *flags, *limits)
    assert outcome.status == status
    assert fields.items() <= outcome.records[0].items()


def test_all_prints_each_solution_once(cli):
    blocks = cli("solve", THREE_WAYS, "--all").out.strip().split("\n\n")
    [record] = cli("solve", THREE_WAYS, "--all", "--json").records
    assert [block.split() for block in blocks] == record["solutions"]
    assert len(set(blocks)) == 3


def test_a_count_cut_short_says_so_and_keeps_what_it_found(cli):
    outcome = cli("solve", save([without_clues(20)]), "--count", "--timeout", 1, "--json")
    [record] = outcome.records
    assert outcome.status == 3
    assert record["status"] == "timeout"
    assert record["complete"] is False
    assert record["count"] > 0
    assert "there may be more" in outcome.err


def test_a_timeout_is_neither_unsolvable_nor_unique(cli):
    flags = "--plugin", plugin("time.sleep(60)"), "--config", "mine", "--timeout", 0.2
    outcome = cli("solve", FOUR, "--unique", "--json", *flags)
    assert outcome.status == 3
    assert outcome.records[0]["status"] == "timeout"
    assert outcome.records[0]["unique"] is None


def test_an_illegal_filling_is_never_shown(cli):
    status, out, err = cli("solve", FOUR, "--plugin", plugin("lines = []"), "--config", "mine")
    assert status == 1
    assert out == ""
    assert "illegal filling" in err


def test_several_puzzles_exit_with_the_worst_status(cli):
    flags = "--plugin", plugin("assert puzzle.height != 4"), "--config", "mine"
    assert cli("solve", SIX, FOUR, *flags).status == 3
    assert cli("solve", save([UNSOLVABLE]), FOUR, *flags).status == 1
    outcome = cli("solve", "absent", save([UNSOLVABLE]), SIX, "--json")
    assert outcome.status == 2
    assert len(outcome.records) == 2


@pytest.mark.parametrize(
    "flags",
    [
        ["--timeout", "0"],
        ["--timeout", "nan"],
        ["--limit", "2"],
        ["--all", "--limit", "0"],
        ["--format", "x"],
    ],
)
def test_a_bad_flag_is_a_usage_error(cli, flags):
    outcome = cli("solve", FOUR, *flags)
    assert outcome.status == 2
    assert outcome.out == ""
