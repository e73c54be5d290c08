"""The verdicts, warnings and exit statuses of `compare`."""

import pytest
from helpers import invented, noisy

import thermosat


@pytest.fixture
def base():
    return invented("base", {"a": noisy(1)})


@pytest.mark.parametrize(
    ("head", "verdict", "status"),
    [
        (noisy(1.3, seed=1), "slower", 1),
        (noisy(0.7, seed=1), "faster", 0),
        (noisy(1, seed=1), "same", 0),
        (noisy(1, spread=0.8, seed=1), "inconclusive", 0),
        ([None] * 15 + noisy(1)[15:], "slower", 1),
    ],
)
def test_the_verdict_follows_the_interval(cli, base, head, verdict, status):
    outcome = cli("compare", base, invented("head", {"a": head}))
    assert outcome.status == status
    assert verdict in outcome.out.split()


def test_another_machine_gets_a_warning(cli, base):
    head = invented("head", {"a": noisy(1)}, processor="two")
    assert "machines differ" in cli("compare", base, head).err


def test_results_with_no_configuration_in_common_give_no_answer(cli, base):
    assert cli("compare", base, invented("head", {"b": noisy(1)})).status == 3


@pytest.mark.parametrize("status", ["wrong", "error"])
def test_a_fault_in_the_head_fails_and_is_named(cli, base, status):
    invented("head", {"a": noisy(0.5)}, more=lambda label, n: {"status": status} if n == 7 else {})
    outcome = cli("compare", base, "head")
    assert outcome.status == 1
    assert status in outcome.out.split()
    assert f"{status} on p7" in outcome.err


@pytest.mark.parametrize("status", ["timeout", "error"])
def test_puzzles_that_neither_side_answers_are_not_the_same(cli, status):
    invented("r", {"a": [1] * 9}, more=lambda label, n: {"status": status})
    assert "inconclusive" in cli("compare", "r", "r").out


def test_repeats_can_show_that_one_puzzle_is_slower():
    for path, factor in ("base", 1), ("head", 2):
        invented(path, {"a": noisy(factor)}, more=lambda label, n: {"puzzle_id": "p", "repeat": n})
    assert thermosat.compare("base", "head").differences[0].verdict == "slower"


def test_runs_under_a_conflict_limit_are_compared_by_conflicts():
    def counted(label, n):
        return {"conflict_limit": 999, "counters": {"conflicts": 20 * n}}

    base, head = (invented(p, {"a": noisy(f)}, more=counted) for p, f in [("b", 1), ("h", 0.3)])
    assert thermosat.compare(base, head).differences[0].verdict == "same"
    assert thermosat.compare(base, head, rank_by="total").differences[0].verdict == "faster"
