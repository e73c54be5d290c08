"""What a release offered, and what its users wrote against it, keeps working."""

import json
import re

import pytest
import surface
from helpers import ROOT, THREE_WAYS, one, solutions

import thermosat

RELEASED = ROOT / "tests/data/released"
# What the changelog gives an upgrade step for. Users read findings, and never construct one.
IN_THE_CHANGELOG = (
    r"thermosat\.(report\(rank_by='total'\)|Finding\.(__init__|message))"
    r"|auto:(lead|reach)=|.*JointLikelihood.*interrupted"
)
# What no manual has shown: three helpers, and the constructors of what only thermosat makes.
NEVER_SHOWN = (
    r".*\.(InputError\.at|Linear\.from_cnf|Finding\.is_total|(Search|Context)\.__init__\()"
)
PLUGINS = [RELEASED / "walk.py", RELEASED / "home_made.py"]


@pytest.mark.parametrize(
    "pinned", sorted(RELEASED.glob("surface-*.json")), ids=lambda path: path.stem
)
@pytest.mark.parametrize("part", surface.PARTS)
def test_nothing_released_is_lost(pinned, part):
    lost = set(json.loads(pinned.read_text()).get(part.__name__, [])) - set(part())
    assert {
        entry for entry in lost if not re.match(f"{IN_THE_CHANGELOG}|{NEVER_SHOWN}", entry)
    } == set()


@pytest.mark.parametrize(
    "config", ["walk", "walk:somewhere=false@home-made", "native@home-made", "guided@home-made"]
)
def test_released_plugins_solve_count_and_are_timed(config):
    assert len(solutions(one(THREE_WAYS), config, plugins=PLUGINS)) == 3
    [run] = thermosat.bench(THREE_WAYS, [config], plugins=PLUGINS, shuffle=True).runs
    assert (run["status"], "conflicts" in run["counters"]) == ("solved", True)
