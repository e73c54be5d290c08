"""Every built-in method, under every option, gives exactly the solutions of the puzzle."""

from collections import Counter
from functools import cache
from random import Random
from weakref import ref

import pytest
from helpers import (
    REGISTRY,
    SIX,
    THREE_WAYS,
    configured,
    every_solution,
    one,
    small_puzzles,
    stored,
)
from hypothesis import given, settings

from thermosat.plugin import encode
from thermosat.solving.attempt import Attempt, RunOptions
from thermosat.solving.encoder import no_collections
from thermosat.solving.result import solve_and_verify
from thermosat.solving.sweeps import expand
from thermosat.workflows.conformance.cases import SHAPES, planted_cases, small_cases
from thermosat.workflows.conformance.probes import find_fault, solution_fault

ENCODINGS = [config for config in expand(["*"], REGISTRY) if config.method.is_complete]


OPTIONS = expand(
    [
        "cardnet:type=*",
        "cardnet:inputs=*",
        "order:level=*",
        "mdd:form=*,inputs=spatial|length",
        "order:sum=*,chains=*,inputs=*",
        "cardnet|order|native|smt-pb|smt-levels:implied=checksum",
        "native|asp|smt-levels|guided:presolve=bounds|lookahead",
        "smt-pb|smt-bv@z3:engine=smt|sat",
    ],
    REGISTRY,
)


def label(config):
    return config.label


@cache
def cases_of_check():
    rng = Random(0)
    return small_cases() + [case for shape in SHAPES for case in planted_cases(shape, rng)]


@cache
def cases_for_options():
    return small_cases(rounds=3)[::2]


@pytest.mark.parametrize("config", [*ENCODINGS, configured("lazy@clingo")], ids=label)
@pytest.mark.no_cover
@pytest.mark.slow
def test_every_method_passes_the_tests_of_check(config):
    assert len(cases_of_check()) > 120
    for case in cases_of_check():
        assert find_fault(config, case) is None


@given(puzzle=small_puzzles())
@settings(max_examples=40)
@pytest.mark.slow
def test_every_method_agrees_with_the_definition_of_the_puzzle(puzzle):
    expected = Counter(every_solution(puzzle))
    for config in ENCODINGS:
        with Attempt(puzzle, config) as attempt:  # Not `solve`, which answers from the totals.
            assert Counter(attempt.fillings()) == expected, config.label


@pytest.mark.parametrize("config", OPTIONS, ids=label)
def test_every_option_keeps_the_solutions(config):
    for case in cases_for_options():
        assert solution_fault(config, case) is None


@pytest.mark.parametrize("config", ENCODINGS, ids=label)
def test_a_shuffle_changes_the_formula_and_not_its_solutions(config):
    digests = set()
    for seed in (1, 1, 2):
        with Attempt(one(THREE_WAYS), config, options=RunOptions(shuffle=seed)) as attempt:
            assert solve_and_verify(attempt, None).count == 3
            digests.add(attempt.problem.formula.digest())
    assert len(digests) == 2


@pytest.mark.parametrize("config", ENCODINGS, ids=label)
def test_counters_do_not_depend_on_what_ran_before(config):
    def counters(puzzle):
        with Attempt(puzzle, config) as attempt:
            solve_and_verify(attempt, 2)
            return {k: n for k, n in attempt.counters().items() if not k.endswith("_seconds")}

    puzzle, other = stored("ci", "unsolvable")
    first = counters(puzzle)
    counters(other)
    assert counters(puzzle) == first != {}


@pytest.mark.parametrize("config", ENCODINGS, ids=label)
def test_a_docstring_gives_source_and_strength(config):
    assert "Source:" in config.method.doc
    assert "Strength:" in config.method.doc


@pytest.mark.parametrize(("path", "size"), [(SIX, (36, 35)), (THREE_WAYS, (25, 24))])
def test_mip_is_the_published_model(path, size):
    formula, _ = encode("mip", one(path))
    assert tuple(formula.size().values()) == size


@pytest.mark.parametrize(
    "config", [c for c in ENCODINGS if c.method.encoder and c.label != "cpsat"], ids=label
)
def test_every_part_of_a_formula_is_in_a_named_group(config):
    formula, _ = encode(config.label, one(SIX))
    assert sum(map(Counter, formula.groups.values()), Counter()) == Counter(formula.size())


@pytest.mark.parametrize("name", ["order", "cardnet", "mdd", "native"])
def test_a_formula_is_freed_without_the_garbage_collector(name):
    with no_collections():
        formula = ref(encode(name, one(SIX)).formula)
        assert formula() is None
