"""On simulated runs, a report seldom claims a difference that is not there."""

import runpy

import pytest
from helpers import ROOT

LEVELS = runpy.run_path(str(ROOT / "benchmarks/levels.py"))


def rate(column, puzzles, scenario, trials):
    claims, factors = LEVELS["COLUMNS"][column]
    return LEVELS["rate"](claims, puzzles, factors, scenario, trials)


# The bounds allow for the sampling error of this many trials, around a true rate of 5%.
@pytest.mark.parametrize("scenario", LEVELS["LIMITS"])
@pytest.mark.parametrize("puzzles", [5, 24])
@pytest.mark.parametrize("column", ["2 alike", "typical ratio"])
def test_two_alike_configurations_are_seldom_told_apart(column, puzzles, scenario):
    assert rate(column, puzzles, scenario, 200) <= 0.09


@pytest.mark.parametrize("scenario", ["plain", "timeouts"])
def test_many_alike_configurations_are_seldom_told_apart(scenario):
    assert rate("12 alike", 20, scenario, 30) <= 0.14


@pytest.mark.parametrize("scenario", ["plain", "ties and timeouts"])
@pytest.mark.parametrize("column", ["--by, alike", "--by, even gap"])
def test_a_feature_without_effect_is_seldom_said_to_have_one(column, scenario):
    assert rate(column, 60, scenario, 100) <= 0.06


@pytest.mark.parametrize("scenario", ["plain", "timeouts"])
def test_a_factor_of_two_is_found(scenario):
    assert rate("a factor of 2", 20, scenario, 50) >= 0.9
