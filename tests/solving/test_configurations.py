"""Resolving configurations and sweeps, and refusing those that cannot work."""

import re

import pytest
from helpers import (
    REGISTRY,
    SIX,
    configured,
    one,
)

import thermosat
from thermosat.solving.sweeps import expand


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("cardnt", "did you mean cardnet"),
        ("smt-bv@cadical195", "cadical195 does not take"),
        ("smt-pb@pysmt-z3", "does not take"),
        ("guided@kissat404", "does not take"),
        ("cardnet:type=ladder", "type is one of"),
        ("cardnet:colour=red", "unknown option"),
        ("auto:budget=lots", "a whole number"),
        ("order:sum=*", "one is needed"),
        ("order@clingo", "clingo does not take"),
        ("asp@cadical195", "cadical195 does not take"),
        ("lazy@glucose4", "glucose4 does not take"),
        ("hinted@clingo:heuristic=vsids", "hints only with heuristic=domain"),
    ],
)
def test_a_configuration_that_cannot_work_is_refused(config, complaint):
    with pytest.raises(thermosat.InputError, match=complaint):
        thermosat.solve(one(SIX), config)


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("order@cadical195:phaze=0", "did you mean phase"),
        ("order@cadical195:phase=2", "one of 0|1"),
        ("order@cadical195:scorefactor=1", "from 500 to 1000"),
        ("order@cadical103:phase=0", "unknown option"),
        ("order@glucose4:rnd-seed=1", "unknown option"),
        ("order@cadical195:pb=adder", "unknown option"),
        ("asp@clingo:random=2", "from 0 to 1"),
        ("mip@scip:seed=2147483647", "seed is a whole number from 0 to"),
        ("asp@z3", "does not take"),
    ],
)
def test_an_option_that_a_library_would_ignore_is_refused(config, complaint):
    with pytest.raises(thermosat.InputError, match=re.escape(complaint)):
        thermosat.solve(one(SIX), config)


def test_a_sweep_is_the_whole_grid_without_duplicates():
    assert len(expand(["cardnet:type=*@cadical195|glucose4", "cardnet"], REGISTRY)) == 14


def test_a_spec_names_every_default():
    assert configured("cardnet").spec == (
        "cardnet:type=cardnetwrk,inputs=spatial,implied=none,presolve=off@cadical195"
    )


def test_a_spec_resolves_to_itself():
    for config in expand(["cardnet:type=*@cadical195|glucose4"], REGISTRY):
        assert configured(config.spec).spec == config.spec


def test_a_star_sweeps_only_backends_that_need_no_lowering():
    assert {c.backend.name for c in expand(["native@*"], REGISTRY)} == {
        "minicard",
        "gluecard3",
        "gluecard4",
    }
    assert "bitwuzla" not in {c.backend.name for c in expand(["smt-levels@*"], REGISTRY)}
