"""The size of a sweep is limited, and is known before any configuration is built."""

import pytest
from helpers import FOUR, REGISTRY

from thermosat import InputError
from thermosat.solving import sweeps


def cube(side):
    values = "|".join(map(str, range(10, 10 + side)))
    return f"order@cadical195:seed={values},restartint={values},reduceint={values}"


def test_a_huge_sweep_is_refused_without_being_built(cli, monkeypatch):
    monkeypatch.setattr(sweeps, "join", lambda *_: pytest.fail("a label was built"))
    outcome = cli("bench", FOUR, "--config", cube(100), "--dry-run")
    assert outcome.status == 2
    assert "1,000,000 combinations, and the limit is 10,000" in outcome.err


def test_the_limit_counts_methods_and_backends_together(monkeypatch):
    monkeypatch.setattr(sweeps, "MAX_CONFIGS", 4)
    assert len(sweeps.expand("order|cardnet@minisat22|glucose4", REGISTRY)) == 4
    with pytest.raises(InputError, match="6 combinations"):
        sweeps.expand("order|cardnet@minisat22|glucose4|cadical195", REGISTRY)


def test_a_large_sweep_gives_every_combination():
    assert len(sweeps.expand(cube(12), REGISTRY)) == 1728


def test_an_unknown_option_lists_only_those_that_the_method_has(cli):
    refusal = cli("bench", "--config", "order:zzz=*").err
    assert "there are: chains, implied" in refusal
