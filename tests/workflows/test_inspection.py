"""Looking inside one run: a formula's groups, and the clauses that its solver learns."""

from collections import Counter

import pytest
from helpers import (
    FOUR,
    configured,
    one,
    stored,
)

from thermosat.plugin import encode
from thermosat.workflows.conformance.inspection import inspect_run


@pytest.fixture(scope="module")
def puzzle():
    return stored("ci", "unsolvable")[0]


def test_the_groups_add_up_to_the_formula(puzzle):
    groups = inspect_run(configured("order"), puzzle).groups
    assert [group.name for group in groups] == ["cells", "levels", "clues"]
    total = sum((Counter(group.size) for group in groups), Counter())
    assert total == encode("order", puzzle).formula.size()


@pytest.mark.parametrize(
    ("label", "names"),
    [
        ("order", {"cells", "clues"}),
        ("mdd", {"cells", "nodes", "edges", "chain counts"}),
        ("native@gluecard4", {"cells"}),
        ("native@glucose4", {"cells", "lowering"}),
        ("cp@glucose4", {"cells", "lowering"}),
        ("lazy", {"cells"}),
    ],
)
def test_learned_clauses_are_spread_over_the_groups(puzzle, label, names):
    learned = inspect_run(configured(label), puzzle).learned
    assert {group.name for group in learned.groups} == names
    assert sum(learned.lengths.values()) == learned.clauses
    literals = {group.name: group.literals for group in learned.groups}
    assert sum(literals.values()) == sum(n * count for n, count in learned.lengths.items())
    assert sum(learned.by_cell.values()) == literals["cells"]


def test_a_search_can_be_limited(puzzle):
    config = configured("order")
    assert not inspect_run(config, puzzle, conflicts=5).learned.finished
    assert inspect_run(config, puzzle).learned.finished


def test_a_solvable_puzzle_has_learned_clauses_too():
    assert inspect_run(configured("cardnet"), stored("ci", "planted")[0]).learned.clauses > 0


@pytest.mark.parametrize(
    ("label", "reason"),
    [
        ("auto", "is a strategy"),
        ("native", "minicard does not log"),
        ("order:presolve=lookahead", "no solver runs"),
    ],
)
def test_the_reason_is_given_where_nothing_can_be_logged(label, reason):
    inspection = inspect_run(configured(label), one(FOUR))
    assert inspection.learned is None
    assert reason in inspection.unavailable


def test_unit_clauses_are_counted_apart(puzzle):
    learned = inspect_run(configured("mdd"), puzzle).learned
    assert learned.units > 0
    assert 1 not in learned.lengths
