"""The features of a puzzle that `report --by` can group on."""

import pytest
from helpers import UNSOLVABLE, small_puzzles, without_clues
from hypothesis import given

from thermosat import Puzzle
from thermosat.puzzle.logic.features import FEATURES, puzzle_features


@given(small_puzzles(side=6))
def test_every_feature_of_any_small_puzzle_is_in_its_range(puzzle):
    features = puzzle_features(puzzle)
    assert set(features) == set(FEATURES)
    assert features["mean_chain"] >= 1
    assert 0 <= features["propagated"] <= 1
    assert 0 <= features["entropy"] <= 1 - features["propagated"] + 0.002


def test_a_thermometer_that_returns_to_a_line_gives_it_one_chain():
    puzzle = Puzzle([None] * 2, [None] * 2, [[(0, 0), (0, 1), (1, 1), (1, 0)]])
    assert puzzle_features(puzzle)["mean_chain"] == 2


def test_entropy_without_clues_is_that_of_equally_likely_levels():
    features = puzzle_features(without_clues(2))
    assert features["entropy"] == pytest.approx(0.918, abs=0.001)  # Of a chance of one in three.
    assert features["propagated"] == 0


def test_cells_that_propagation_decides_add_no_entropy():
    features = puzzle_features(without_clues(2).replace(row_sums=[1, None]))
    assert features["propagated"] == 0.5
    assert features["entropy"] == pytest.approx(0.459, abs=0.001)


def test_a_refuted_puzzle_is_wholly_decided():
    assert puzzle_features(UNSOLVABLE.replace(row_sums=[0, 0]))["propagated"] == 1


def test_a_huge_puzzle_gets_only_the_cheap_feature():
    assert set(puzzle_features(without_clues(101))) == {"mean_chain"}
