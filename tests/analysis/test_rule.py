"""The rule by which a cost is slower: its examples, its properties, and its level."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermosat.analysis.rule import (
    CPU_TIME,
    INSTRUCTIONS,
    MEMORY,
    WAITING,
    Measure,
    Rounds,
    assess,
)

OUTCOMES = {"slower": 2, "inconclusive": 1}  # Every other verdict passes.
MEASURES = INSTRUCTIONS, CPU_TIME, MEMORY, WAITING, Measure("clauses", 1)
ratios = st.floats(0.2, 5)
costs = st.lists(st.tuples(st.floats(1, 100), ratios), min_size=1, max_size=9)


def exact(pairs, unit=1e6):
    return [
        Rounds(f"p{n}", f"f{n % 2}", [unit * cost], [unit * cost * ratio], repeats=True)
        for n, (cost, ratio) in enumerate(pairs)
    ]


def noisy(pairs, seed, spread=0.1, rounds=4):
    rng = Random(seed)

    def draws(cost):
        return [cost * rng.lognormvariate(0, spread) for _ in range(rounds)]

    return [Rounds(f"p{n}", f"f{n % 2}", draws(c), draws(c * r)) for n, (c, r) in enumerate(pairs)]


@pytest.mark.parametrize(
    ("pairs", "verdict", "puzzle"),
    [
        ([(1, 1.09), (1, 1.09)], "same", None),
        ([(1, 1.11), (1, 1.11)], "slower", None),
        ([(1, 155), (50, 1), (50, 1)], "slower", "p0"),
        ([(1, 2), (50, 0.9), (50, 1)], "slower in part", "p0"),
        ([(50, 2), (1, 0.1), (1, 0.1)], "slower", "p0"),
        ([(1, 2), (500, 0.995), (500, 0.995)], "slower", "p0"),
        ([(1, 0.1), (50, 1), (50, 1)], "faster", None),
    ],
)
def test_the_verdict_and_its_place(pairs, verdict, puzzle):
    assessment = assess(INSTRUCTIONS, exact(pairs))
    assert assessment.verdict(10) == verdict
    if "slower" in verdict:
        assert assessment.most_telling(assessment.slower(10)).puzzle == puzzle


def test_a_difference_below_the_floor_is_ignored():
    verdicts = [assess(MEMORY, exact([(20, ratio)], 1)).verdict(10) for ratio in (1.35, 1.45)]
    assert verdicts == ["same", "slower"]


def test_a_single_noisy_round_decides_nothing():
    assessment = assess(CPU_TIME, noisy([(1, 9), (1, 9)], 0, rounds=1))
    assert (assessment.verdict(10), assessment.worth_more_rounds(10)) == ("inconclusive", {0, 1})


@given(costs, st.floats(0, 100))
def test_if_nothing_got_slower_it_passes(pairs, threshold):
    suite = exact([(cost, min(1, ratio)) for cost, ratio in pairs])
    assert assess(INSTRUCTIONS, suite).verdict(threshold + 1e-6) in ("same", "no slower", "faster")


@given(costs, st.integers(0, 99), st.sampled_from([0, 0.02, 0.3]), st.floats(1, 20), st.data())
def test_making_a_puzzle_slower_never_improves_the_outcome(pairs, seed, spread, factor, data):
    suite = noisy(pairs, seed, spread)
    before = assess(CPU_TIME, suite).verdict(10)
    at = data.draw(st.integers(0, len(suite) - 1))
    suite[at] = suite[at]._replace(head=[factor * cost for cost in suite[at].head])
    assert OUTCOMES.get(assess(CPU_TIME, suite).verdict(10), 0) >= OUTCOMES.get(before, 0)


@given(costs)
def test_without_noise_and_above_their_floors_all_measures_agree(pairs):
    suite = exact([(cost, 1 if abs(ratio - 1) < 0.02 else ratio) for cost, ratio in pairs])
    repeated = [r._replace(base=r.base * 4, head=r.head * 4, repeats=False) for r in suite]
    verdicts = {assess(m, each).verdict(10) for m in MEASURES for each in (suite, repeated)}
    assert len(verdicts) == 1


def test_noise_alone_is_rarely_called_slower_even_with_no_threshold():
    pairs = [(2**n, 1) for n in range(8)]
    verdicts = [assess(CPU_TIME, noisy(pairs, seed, 0.3)).verdict(0) for seed in range(200)]
    assert verdicts.count("slower") <= 10
