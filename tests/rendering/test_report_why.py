"""`report --why` names a planted difference, and claims nothing where there is none."""

import json
import math
from pathlib import Path
from random import Random

import pytest
from helpers import FOUR, edit, invented, save

import thermosat

PLANTED = '''
import time
from thermosat.plugin import encode, encoding

@encoding("planted", backend="minisat22")
def planted(puzzle, slow: bool = False, redundant: bool = False, weak: bool = False):
    """The order encoding, with one flaw."""
    time.sleep(0.06 if slow and puzzle.height == 14 else 0)
    encoded = encode("cardnet" if weak else "order", puzzle)
    for lower, upper in puzzle.steps * 20 if redundant else ():
        encoded.formula.implies(encoded.filled[upper], encoded.filled[lower])
    return encoded
'''


def why(path, a="a", b="b"):
    return json.loads(thermosat.report(path, "r.json", why=(a, b)))["why"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    (folder / "planted.py").write_text(PLANTED)
    puzzles = thermosat.generate(
        14, 14, shape="winding", kind="planted", length=8, count=10, seed=1
    )
    configs = ["planted", *[f"planted:{flaw}=true" for flaw in ("slow", "redundant", "weak")]]
    thermosat.bench(puzzles, configs, plugins=[folder / "planted.py"], out=folder / "r")
    return folder / "r"


def test_a_slower_builder_is_named(planted):
    found = why(planted, "planted", "planted:slow=true")
    assert "differs is building the formula" in found["sentences"][1]
    assert len(found["sentences"]) == 2
    assert found["conflicts_ratio"]["value"] == 1


def test_redundant_clauses_are_named(planted):
    found = why(planted, "planted", "planted:redundant=true")
    assert found["clauses_ratio"]["interval"][0] > 1.5
    assert "times as many clauses" in found["sentences"][2]
    assert "weaker" not in found["sentences"][2]


def test_weaker_propagation_is_named(planted):
    found = why(planted, "planted", "planted:weak=true")
    assert found["strength"]["a"]["share"] == 1
    assert found["conflicts_ratio"]["interval"][0] > 1
    assert "weaker propagation" in found["sentences"][2]


def simulated(seed=0, puzzles=20, b=None, build=1, conflicts=1, per_conflict=1):
    """Write noisy results, in which b's parts are multiplied by these factors."""
    rng = Random(seed)

    def more(label, n):
        factors = (build, conflicts, per_conflict) if label == "b" else (1, 1, 1)
        count = 100 * (n + 1) * factors[1] - 1
        phases = {"encode": 0.1 * factors[0], "load": 0.1, "decode": 0.01}
        phases["solve"] = 1e-4 * (count + 1) * factors[2]
        times = {f"{name}_seconds": t * rng.lognormvariate(0, 0.1) for name, t in phases.items()}
        line = times | {"seconds": sum(times.values()), "counters": {"conflicts": count}}
        return line | (b(n) if b and label == "b" else {})

    return invented("r", {"a": [1] * puzzles, "b": [1] * puzzles}, more=more)


@pytest.mark.parametrize("seed", range(10))
def test_nothing_is_claimed_of_identical_configurations(seed):
    total, parts = why(simulated(seed))["sentences"]
    assert "no clear difference" in total
    assert parts.startswith("No single part")


@pytest.mark.parametrize("part", ["build", "conflicts", "per_conflict"])
def test_the_factors_multiply_to_the_whole_and_only_the_planted_one_is_large(part):
    found = why(simulated(**{part: 3}))
    factors = {name: factor["value"] for name, factor in found["factors"].items()}
    assert math.prod(factors.values()) == pytest.approx(found["total_ratio"]["value"])
    [large] = [name for name, value in factors.items() if abs(value - 1) > 0.05]
    assert large.endswith(part)


def test_a_part_that_pulls_the_other_way_is_not_listed_as_a_further_cause():
    parts = why(simulated(conflicts=20, per_conflict=0.3))["sentences"][1]
    assert "followed by" not in parts
    assert "it is offset by the time per conflict" in parts


def test_the_puzzles_with_the_largest_ratios_are_listed():
    found = why(simulated(b=lambda n: {"seconds": 9} if n == 7 else {}))
    assert found["top_puzzles"][0]["name"] == "p7"


@pytest.mark.parametrize(
    ("fields", "note"),
    [
        ({"backend": "z3"}, "are not comparable"),
        ({"counters": {}}, "counters are missing from 20 runs of b"),
        ({"options": {"cores": 2}}, "do not repeat"),
        ({"portfolio": True}, "counters of different solvers"),
    ],
)
def test_the_search_is_not_split_where_counters_do_not_compare(fields, note):
    found = why(simulated(b=lambda n: fields))
    assert found["conflicts_ratio"] is None
    assert list(found["factors"]) == ["build", "load", "search", "other"]
    assert note in found["notes"][0]


def test_unanswered_runs_are_left_out_and_counted():
    found = why(simulated(b=lambda n: {"status": "timeout"} if n < 3 else {}))
    assert found["puzzles"] == 17
    assert "0 unanswered runs of a and 3 of b" in found["sentences"][0]


def test_two_puzzles_support_no_claim():
    assert "too little data" in why(simulated(puzzles=2, build=50))["sentences"][0]


@pytest.mark.parametrize(
    ("status", "message"), [("timeout", "no puzzle that both"), ("error", "b is not ranked")]
)
def test_a_configuration_without_answers_cannot_be_explained(cli, status, message):
    outcome = cli("report", simulated(b=lambda n: {"status": status}), "--why", "a", "b")
    assert outcome.status == 2
    assert message in outcome.err


def test_strength_is_not_measured_for_a_strategy_or_for_changed_code():
    Path("planted.py").write_text(PLANTED)
    puzzles = save(thermosat.generate(5, 5, seed=1))
    thermosat.bench(puzzles, ["planted", "auto"], plugins=["planted.py"], out="r")
    edit("planted.py", '"order"', '"native"')
    found = why("r", "planted", "auto")
    assert found["strength"] == {"a": None, "b": None}
    assert "have changed since" in found["notes"][-2]
    assert "is a strategy" in found["notes"][-1]


@pytest.mark.parametrize("ending", ["txt", "md", "tex"])
def test_every_text_format_has_the_explanation(ending):
    text = thermosat.report(simulated(build=3), f"r.{ending}", why=("a", "b"))
    assert "Puzzles that differ most in total time" in text
    assert "The largest part that clearly differs" in text


def test_a_busy_machine_is_reported_even_if_conflicts_are_ranked():
    path = simulated(b=lambda n: {"cpu_seconds": 0.01})
    assert "machine was busy" in thermosat.report(path, rank_by="conflicts", why=("a", "b"))


def test_a_configuration_is_found_under_the_spelling_of_a_later_bench():
    for spelling in "native:implied=none", "native":
        thermosat.bench(FOUR, [spelling, "auto"], out="r")
    assert "native" in thermosat.report("r", pair=("native", "auto"))
