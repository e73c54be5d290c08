"""The puzzle's representation, its validation, and the rule checker."""

import pickle

import numpy as np
import pytest
from helpers import FOUR, FOUR_SOLVED, one

from thermosat import InputError, Puzzle
from thermosat.puzzle import from_rows, totals_conflict, violations

BARS = [[(0, 0), (0, 2)], [(1, 2), (1, 0)]]


@pytest.mark.parametrize(
    ("rows", "columns", "tubes", "complaint"),
    [
        ([4, 0], [1, 1, 1], BARS, "row 0 .* has 3 cells and a clue of 4"),
        ([1, 1], [1, -1, 1], BARS, "column 1 is -1"),
        ([True, 1], [1, 1, 1], BARS, "row 0 is True"),
        ([1.5, 1], [1, 1, 1], BARS, "row 0 is 1.5"),
        ([1, 1], [1, 1, 0], BARS[:1], r"covers 3 cells: \(1, 0\)"),
        ([1, 1], [1, 1, 0], [*BARS, [(0, 1), (1, 1)]], r"\(0, 1\) is in both thermometer 1 .* 3"),
        ([1, 1], [1, 1, 0], [[(0, 0), (0, 2), (0, 1)], BARS[1]], r"through cell \(0, 1\) twice"),
        ([1, 1], [1, 1, 0], [[(0, 0), (0, 2)] * 10**5], "twice"),
        ([1, 1], [1, 1, 0], [[(0, 0)]], "only the cell"),
        ([1, 1], [1, 1, 0], [[]], "no cell"),
        ([1, 1], [1, 1, 0], [[(0, 0), (1, 1)]], "neither one row nor one column"),
        ([1, 1], [1, 1, 0], [[(0, 0), (0, 10**30)]], "outside the 2x3 grid"),
        ([1, 1], [1, 1, 0], [[(0, 0), (0, -1)]], "outside"),
        ([1, 1], [1, 1, 0], [[(0, 0), "ab"]], "must be a list"),
        ([1, 1], [1, 1, 0], [[(0, 0), (0, 1, 2)]], "a row and a column"),
        ([], [], [], "at least one row"),
        ([0] * 501, [0, 0], [], "limit is 500"),
    ],
)
def test_a_malformed_puzzle_is_refused_with_its_cause(rows, columns, tubes, complaint):
    with pytest.raises(InputError, match=complaint):
        Puzzle(rows, columns, tubes)


def test_identity_is_content_however_it_was_written():
    plain = Puzzle([1, 1], [1, 0, 1], BARS, "a")
    spelled_out = [[[1, 2], [1, 1], [1, 1], [1, 0]], np.array(BARS[0])]
    other = Puzzle(np.array([1, 1]), [1.0, "0", 1], spelled_out, "b")
    assert plain == other
    assert plain.id == other.id != Puzzle([1, None], [1, 0, 1], BARS, "a").id
    assert pickle.loads(pickle.dumps(other)).name == "b"


def test_a_puzzle_cannot_be_changed():
    with pytest.raises(AttributeError):
        one(FOUR).name = "other"


def test_chains_are_in_bulb_order_even_with_breaks():
    puzzle = Puzzle([2, None], [None] * 3, [[(0, 2), (1, 2), (1, 0), (0, 0), (0, 1)]])
    [line] = puzzle.clued_lines
    assert line.chains == (((0, 2), (0, 0), (0, 1)),)


def test_the_checker_names_each_broken_rule():
    puzzle, solution = one(FOUR), from_rows(FOUR_SOLVED)
    assert violations(puzzle, solution) == []
    gap, row, column = violations(puzzle, solution | {(1, 2)})
    assert "(0, 2) is empty but (1, 2) is filled" in gap
    assert row == "row 1 has 2 filled cells and a clue of 1"
    assert column.startswith("column 2 has 2")
    assert "not in the grid" in violations(puzzle, solution | {(9, 9)})[0]


def test_a_missing_clue_can_make_up_a_difference_in_totals():
    assert totals_conflict(Puzzle([3, None], [2, 2, 2], BARS)) is None
    assert "cannot make up" in totals_conflict(Puzzle([1, None], [2, 2, 2], BARS))
