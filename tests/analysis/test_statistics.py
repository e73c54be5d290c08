"""The intervals and significance tests compute what their definitions say."""

import math
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermosat.analysis.paired import Paired
from thermosat.analysis.ranking import bonferroni_alpha, holm_significant_pairs, letters
from thermosat.analysis.ratios import Ratio, geometric_mean_ratio, t_critical
from thermosat.analysis.sign_flips import fewest_puzzles, mean_ratio, p_value, puzzles_needed

RNG = np.random.default_rng(0)
BASE = RNG.lognormal(0, 1, 12)
TWICE_BASE = 2 * BASE * RNG.lognormal(0, 0.3, 12)


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=12))
def test_the_sign_flip_test_agrees_with_enumeration(differences):
    sums = np.abs(np.array(list(product((1, -1), repeat=len(differences)))) @ differences)
    assert p_value(np.array(differences) / 10) == pytest.approx(np.mean(sums >= sums[0]))


@pytest.mark.parametrize(("ahead", "behind"), [(15, 6), (40, 20), (25, 0), (1100, 1000)])
def test_equal_differences_give_the_binomial_test(ahead, behind):
    count = ahead + behind
    binomial = 2 * sum(math.comb(count, k) for k in range(ahead, count + 1)) / 2**count
    differences = np.array([(n + 0.1) - n for n in range(ahead)] + [-0.1] * behind)
    assert p_value(differences) == pytest.approx(binomial)


def test_many_different_differences_get_nearly_the_exact_p_value():
    differences = np.arange(1.0, 41) * np.tile([1, 1, -1, 1], 10)
    chances = np.ones(1)
    for size in range(1, 41):
        chances = np.convolve(chances, [0.5, *[0] * (size - 1), 0.5])
    exact = 2 * chances[int(differences[differences > 0].sum()) :].sum()
    assert p_value(differences) == pytest.approx(exact, rel=0.1)


def test_a_few_timeouts_are_not_taken_for_part_of_a_normal_sum():
    small = np.linspace(0.01, 0.02, 15)
    differences = np.array([20.0] * 3 + [*small, *-small * 1.001])
    assert p_value(differences) == pytest.approx(1 / 8, abs=0.01)


def test_the_interval_of_a_mean_ratio_ends_where_the_test_changes():
    ratio = mean_ratio(TWICE_BASE, BASE)
    assert ratio.value == pytest.approx(TWICE_BASE.sum() / BASE.sum())
    for end, outward in (ratio.low, 0.99), (ratio.high, 1.01):
        assert p_value(TWICE_BASE - end * outward * BASE) <= 0.05
        assert p_value(TWICE_BASE - end / outward * BASE) > 0.05


def test_a_mean_ratio_has_an_interval_from_six_puzzles_on():
    assert fewest_puzzles(0.05) == 6
    assert mean_ratio(2 * BASE[:5], BASE[:5]) == pytest.approx(Ratio(2, 0, math.inf, 5))
    assert mean_ratio(2 * BASE[:6], BASE[:6]) == pytest.approx(Ratio(2, 2, 2, 6))


@pytest.mark.parametrize(
    ("differences", "needed"),
    [
        ([1, 1, 1, -1] * 4, 32),
        ([1] * 3, 6),
        ([0] * 9, None),
        ([-1] * 9, 10),
        ([1] * 40 + [-1], 42),
        ([0.5, 0], 16),
        ([-0.5, 0], 16),
        ([0.5, -0.25], 79),
    ],
)
def test_the_estimate_of_the_puzzles_needed(differences, needed):
    assert puzzles_needed(np.array(differences, float), 0.05) == needed


def test_students_interval_matches_a_worked_example():
    expected = Ratio(1.3499, 0.6996, 2.6045, 3)
    assert geometric_mean_ratio([0.1, 0.2, 0.6]) == pytest.approx(expected, abs=1e-3)


def test_students_interval_needs_three_puzzles():
    assert geometric_mean_ratio([]) is None
    assert geometric_mean_ratio([0, 0]) == Ratio(1, 0, math.inf, 2)


def test_an_enormous_interval_does_not_overflow():
    assert geometric_mean_ratio([-30, 0, 30], 1e-9).high == math.inf


@pytest.mark.parametrize(("df", "critical"), [(3, 5.841), (4, 4.604), (9, 3.25), (10**5, 2.581)])
def test_critical_values_match_the_tables(df, critical):
    assert round(t_critical(df, 0.01), 3) == critical


@pytest.mark.parametrize(
    ("low", "high", "change"),
    [
        (1.11, 2, "slower"),
        (1.09, 2, "inconclusive"),
        (0.5, 0.9, "faster"),
        (0.5, 0.92, "inconclusive"),
        (0.92, 1.09, "same"),
        (0.9, 1.09, "inconclusive"),
        (0.92, 1.11, "inconclusive"),
    ],
)
def test_only_a_whole_interval_decides(low, high, change):
    assert Ratio(1, low, high, 9).change(10) == change
    assert Ratio(1, low, high, 9).distinct == (not low <= 1 <= high)


def test_two_timeouts_count_in_the_mean_ratio_but_have_no_ratio_of_their_own():
    paired = Paired(np.array([[1], [2]]), np.array([[4], [2]]), both_censored=[[False], [True]])
    assert paired.ratio("sign-flip").value == 2
    assert paired.ratio("t").value == pytest.approx(4)


def test_a_run_without_a_cost_is_not_paired():
    assert len(Paired(np.array([[1]]), np.array([[np.nan]]))) == 0


@pytest.mark.parametrize(("count", "alpha"), [(1, 0.06), (2, 0.06), (4, 0.01)])
def test_bonferroni_divides_by_the_number_of_pairs(count, alpha):
    assert bonferroni_alpha(count, 0.06) == alpha


def test_holms_procedure_relaxes_its_level_at_each_step():
    p_values = {(0, 1): 0.04, (0, 2): 0.01, (1, 2): 0.02}
    assert holm_significant_pairs(p_values, 0.05) == set(p_values)


def test_holms_procedure_stops_at_the_first_failure():
    assert holm_significant_pairs({(0, 1): 0.04, (0, 2): 0.01, (1, 2): 0.03}, 0.05) == {(0, 2)}


@given(st.sets(st.sampled_from(list(combinations(range(6), 2)))))
def test_a_letter_is_shared_exactly_by_rows_that_are_not_apart(apart):
    tiers = letters(6, apart)
    assert all(tiers)
    for i, j in combinations(range(6), 2):
        assert set(tiers[i]).isdisjoint(tiers[j]) == ((i, j) in apart)
