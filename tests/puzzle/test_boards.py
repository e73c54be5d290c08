"""Boards in progress and hints, against brute force and on the command line."""

import codecs
import json
from pathlib import Path

import pytest
from helpers import (
    CASES,
    FOUR,
    FOUR_SOLVED,
    REGISTRY,
    THREE_WAYS,
    every_solution,
    save,
    small_puzzles,
    solutions,
    stored,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import thermosat
from thermosat.solving.sweeps import expand


@st.composite
def with_a_board(draw):
    puzzle = draw(small_puzzles(side=3))
    return puzzle, draw(st.dictionaries(st.sampled_from(puzzle.cells), st.booleans(), max_size=4))


def agreeing(puzzle, board):
    return {s for s in every_solution(puzzle) if all((c in s) == v for c, v in board.items())}


@pytest.mark.parametrize(
    "config",
    [
        c.label
        for c in expand(["*", "auto|order:presolve=lookahead"], REGISTRY)
        if c.method.is_complete
    ],
)
@given(case=with_a_board())
@settings(max_examples=20)
def test_a_board_keeps_exactly_the_solutions_that_agree_with_it(config, case):
    puzzle, board = case
    assert solutions(puzzle, config, board=board) == agreeing(puzzle, board)


@given(with_a_board())
@settings(max_examples=120)
def test_a_hint_is_true_and_a_mistake_is_named(case):
    puzzle, board = case
    hint, left = thermosat.hint(puzzle, board), agreeing(puzzle, board)
    assert (
        (hint.outcome in ("mistake", "contradiction"))
        == (not left)
        == bool(thermosat.verify(puzzle, board=board))
    )
    if hint.outcome == "mistake":
        assert not agreeing(puzzle, {cell: board[cell] for cell in hint.mistakes})
        alone = [cell for cell in sorted(board) if not agreeing(puzzle, {cell: board[cell]})]
        assert list(hint.mistakes) == alone or not alone
    for step in filter(None, [hint.step, *thermosat.explain(puzzle, board=board).steps]):
        assert {*step.filled, *step.empty} - board.keys()
        assert all(s.issuperset(step.filled) and s.isdisjoint(step.empty) for s in left)


def test_hints_alone_finish_what_explain_finishes():
    for puzzle in stored("ci", "10x10") + stored("default", "search")[:1]:
        board = {}
        while step := (hint := thermosat.hint(puzzle, board)).step:
            board |= dict.fromkeys(step.filled, True) | dict.fromkeys(step.empty, False)
        assert hint.outcome == thermosat.explain(puzzle).outcome


WRONG_BOARD = "x???\n????\n????\n????"
BOARD = "?????\n?????\n?????\n?????\nx.??.\n"


@pytest.mark.parametrize(
    "saved",
    [
        BOARD.encode(),
        codecs.BOM_UTF8 + BOARD.replace("\n", "\r\n").upper().encode(),
        BOARD.encode("utf-16"),
        ("My board\n-----------\n\n" + BOARD + "\n# so far\n").encode(),
        "\n".join(map(";".join, BOARD.replace(".", "-").split())).encode(),
        "\n".join('  "' + '","'.join(row) + '"' for row in BOARD.split()).encode(),
        json.dumps({"givens": BOARD.split()}).encode(),
    ],
)
def test_how_a_board_was_saved_changes_nothing(cli, saved):
    Path("board").write_bytes(saved)
    [record] = cli("solve", THREE_WAYS, "--board", "board", "--all", "--json").records
    assert [rows[-1] for rows in record["solutions"]] == ["x...."]


@pytest.mark.parametrize(
    ("board", "complaint"),
    [
        ("????\n??o?\n????\n????", "line 2: column 3 holds 'o'"),
        ("????\n???\n????\n????", "line 2: 3 cells"),
        ("????", "1 row,"),
    ],
)
def test_a_bad_board_is_refused_with_the_place_of_its_fault(cli, board, complaint):
    Path("board").write_text(board)
    for command in ("solve", "explain", "verify", "draw"):
        status, _, err = cli(command, FOUR, "--board", "board")
        assert status == 2
        assert err.startswith(f"thermosat: board: {complaint}")


@given(with_a_board())
@settings(max_examples=100)
def test_reveal_gives_a_step_exactly_when_the_solutions_agree_on_an_open_cell(case):
    puzzle, board = case
    left, step = agreeing(puzzle, board), thermosat.hint(puzzle, board, reveal=True).step
    agreed = [c for c in puzzle.cells if c not in board and len({c in s for s in left}) == 1]
    assert (step is not None) == bool(agreed)


def stalled_board(puzzle):
    steps = thermosat.explain(puzzle).steps
    return {cell: bool(step.filled) for step in steps for cell in step.filled + step.empty}


def test_a_revealed_cell_is_one_true_cell_where_logic_stalls():
    puzzle = stored("default", "search")[0]
    board, solution = stalled_board(puzzle), thermosat.solve(puzzle).filled
    step = thermosat.hint(puzzle, board, reveal=True).step
    [cell] = step.filled + step.empty
    assert step.rule == "reveal"
    assert cell not in board
    assert (cell in solution) == bool(step.filled)


def test_a_stalled_hint_offers_reveal(cli):
    puzzle = stored("default", "search")[0]
    board, marks = stalled_board(puzzle), {True: "x", False: ".", None: "?"}
    rows = [[marks[board.get((r, c))] for c in range(puzzle.width)] for r in range(puzzle.height)]
    Path("board").write_text("\n".join(map("".join, rows)))
    command = "explain", save([puzzle]), "--hint", "--board", "board"
    assert "--reveal" in cli(*command).out
    assert "every solution agrees" in " ".join(cli(*command, "--reveal").out.split())


def test_reveal_is_refused_without_hint(cli):
    assert cli("explain", FOUR, "--reveal").status == 2


def test_a_hint_names_the_mistake_on_a_board(cli):
    Path("board").write_text(WRONG_BOARD)
    command = "explain", FOUR, "--hint", "--board", "board"
    assert cli(*command).status == 1
    assert "(0, 0) must be empty" in cli(*command).out
    assert cli(*command, "--json").records[0]["mistakes"] == [[0, 0]]


def test_verify_and_solve_say_when_the_board_is_at_fault(cli):
    Path("board").write_text(WRONG_BOARD)
    verified = cli("verify", FOUR, "-", "--board", "board", stdin="\n".join(FOUR_SOLVED))
    assert "(0, 0) is not as on the board" in verified.out
    assert "agrees with the board" in cli("solve", FOUR, "--board", "board").err


def test_a_hint_gives_one_step_and_not_the_solution(cli):
    [hint] = cli("explain", FOUR, "--hint", "--json").records
    assert len(hint["steps"]) == 1
    assert "solution" not in hint


def test_a_board_given_as_a_puzzle_points_to_the_option(cli):
    assert "--board" in cli("solve", CASES / "files/givens.json").err
