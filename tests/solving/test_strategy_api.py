"""A user's strategy gets the context's services, and is not trusted."""

import pytest
from helpers import (
    SIX,
    THREE_WAYS,
    one,
    solutions,
)
from plugin_files import write_plugin

import thermosat

DIVE = """
@strategy("dive", backend="minicard", needs=("assumptions", "budgets"))
def dive(context, lazy: bool = False):
    search = context.load(context.encode("native"))
    context.count("dives")
    yield from search.fillings(assuming={tube[0]: True for tube in context.puzzle.thermometers})
    if not lazy:
        yield from search.fillings()
"""


@pytest.mark.parametrize("config", ["dive", "dive:presolve=bounds", "dive@cadical195"])
def test_a_strategy_can_count(config):
    assert len(solutions(one(THREE_WAYS), config, plugins=[write_plugin(DIVE)])) == 3


def test_a_strategy_is_shuffled_and_keeps_its_own_counters():
    runs = thermosat.bench(
        SIX, ["dive"], plugins=[write_plugin(DIVE)], shuffle=True, repeats=2
    ).runs
    assert len({record["formula"] for record in runs}) == 2
    assert [record["counters"]["dives"] for record in runs] == [1, 1]


def test_check_catches_a_strategy_that_stops_early():
    whole, early = thermosat.check(
        ["dive:lazy=false|true"], plugins=[write_plugin(DIVE)], timeout=30
    )
    assert whole.passed
    assert "a solution is lost" in early.finding.message


def test_a_backend_without_the_needed_abilities_is_refused(cli):
    assert (
        cli("solve", SIX, "--plugin", write_plugin(DIVE), "--config", "dive@kissat404").status == 2
    )


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("yield frozenset()", "wrong", "illegal filling"),
        ("yield 3", "error", "sets of cells"),
        (
            "f = context.load(context.encode('order')).solve().filling; yield f; yield f",
            "wrong",
            "twice",
        ),
        (
            "yield context.load(context.encode('order'), 'kissat404').solve(9).filling",
            "error",
            "no budgets",
        ),
        ("yield context.encode('auto')", "error", "no single formula"),
        ("raise NoAnswerError('enough'); yield", "timeout", "enough"),
    ],
)
def test_a_strategy_is_not_taken_at_its_word(body, status, message):
    path = write_plugin(f"@strategy('mine')\ndef mine(context):\n    {body}")
    result = thermosat.solve(one(SIX), "mine", limit=2, plugins=[path])
    assert result.status == status
    assert message in result.message
