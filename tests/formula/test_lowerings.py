"""A formula keeps its solutions when it is lowered to another kind."""

from collections import Counter
from contextlib import closing
from itertools import product
from random import Random

import pytest
from helpers import (
    REGISTRY,
    SIX,
    THREE_WAYS,
    UNSOLVABLE,
    every_solution,
    one,
    solutions,
)

import thermosat
from thermosat import Puzzle
from thermosat.formula.kinds import KINDS, lower, route
from thermosat.plugin import Linear
from thermosat.solving.attempt import Attempt, RunOptions
from thermosat.solving.config import configure
from thermosat.solving.sweeps import expand

BY_KIND = {
    "cnf": "cadical195",
    "cnf+cardinality": "minicard",
    "cnf+propagator": "cadical195",
    "linear": "scip",
    "integer": "pumpkin",
    "smt": "pysmt-z3",
    "smt+pb": "z3",
    "asp": "clingo",
}


def usable(label):
    try:
        return configure(label, REGISTRY)
    except thermosat.InputError:
        return None


PAIRS = [
    config
    for method in REGISTRY.methods()
    for backend in dict.fromkeys(
        [*BY_KIND.values(), "cpsat", "highs", "exact", "bitwuzla", "kissat404"]
    )
    if (config := usable(f"{method}@{backend}"))
]


# Between them: turns, missing clues, clues of 0 and of a full line, and 0, 1 and 2 solutions.
BARS = [[(0, 0), (0, 2)], [(1, 2), (1, 0)]]
BENT = [[(0, 0), (0, 1), (1, 1), (1, 0)], [(2, 0), (2, 2)], [(1, 2), (0, 2)]]
PUZZLES = [UNSOLVABLE, Puzzle([3, 0], [1, 1, 1], BARS), Puzzle([2, None, 1], [2, None, 1], BENT)]


def test_the_pairs_cover_every_kind_and_those_that_users_ask_for():
    assert BY_KIND.keys() == KINDS.keys() - {"none"}
    assert {"mip@cadical195", "order@z3", "auto@cadical195", "cp@z3"} <= {c.label for c in PAIRS}


def test_the_puzzles_have_none_one_and_several_solutions():
    assert [len(every_solution(puzzle)) for puzzle in PUZZLES] == [0, 1, 2]


@pytest.mark.parametrize("config", PAIRS, ids=lambda config: config.label)
def test_every_method_on_every_kind_of_backend_finds_every_solution(config):
    for puzzle, shuffle in product(PUZZLES, [None, 1]):
        with Attempt(puzzle, config, options=RunOptions(shuffle=shuffle)) as attempt:
            assert Counter(attempt.fillings()) == Counter(every_solution(puzzle))


@pytest.mark.parametrize(
    "config",
    expand(["mip@minisat22:pb=*", "native@minisat22:cardinality=*"], REGISTRY),
    ids=lambda c: c.label,
)
def test_every_option_of_a_lowering_keeps_the_solutions(config):
    assert solutions(one(THREE_WAYS), config.label) == every_solution(one(THREE_WAYS))


@pytest.mark.parametrize("name", ["minisat22", "z3", "pysmt-z3"])
def test_weights_of_any_sign_survive_lowering(name):
    backend = REGISTRY.backend(name)
    for rng in map(Random, range(40)):
        linear = Linear()
        terms = linear.block(3)
        weights = {term: rng.randint(-3, 3) for term in terms[: rng.randint(0, 3)]}
        linear.add(weights, rng.choice(["<=", "=", ">="]), rng.randint(-4, 4))
        low, high = linear.constraints[0].interval(99)
        expected = {
            values
            for values in product([False, True], repeat=3)
            if low <= sum(weights.get(t, 0) for t, value in zip(terms, values) if value) <= high
        }
        formula, renamed = lower(linear, terms, backend.route("linear"), {})
        found = set()
        with closing(backend.load(formula)) as solver:
            while solver.solve():
                found.add(values := tuple(solver.values(renamed)))
                solver.forbid(renamed, values)
        assert found == expected, linear.constraints


def test_a_lowering_is_recorded_and_timed_as_encoding():
    plain, lowered = sorted(
        thermosat.bench(SIX, ["native@minicard|minisat22"]).runs, key=lambda r: r["config"]
    )
    assert plain.get("lowering") is None
    assert lowered["lowering"] == ["cnf+cardinality", "cnf"]
    assert lowered["backend_options"] == {"cardinality": "seqcounter"}
    assert lowered["size"]["clauses"] > plain["size"]["clauses"]


def test_a_route_is_the_shortest():
    assert route("integer", ["cnf"]) == ["integer", "linear", "cnf"]
    assert route("cnf", ["cnf+cardinality"]) == ["cnf"]
    assert route("smt", ["cnf"]) is None
