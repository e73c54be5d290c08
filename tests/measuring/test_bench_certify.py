"""`bench --certify` certifies each claim about a puzzle, and not the formula behind it."""

from pathlib import Path

import pytest
from helpers import FOUR, SIX, THREE_WAYS, UNSOLVABLE, one, plugin, runs_in, save, stored

import thermosat

CONTRADICTION = "cnf.add([1]); cnf.add([-1])"


@pytest.mark.parametrize("config", ["auto", "native", "asp", "order@kissat404"])
def test_every_kind_of_configuration_has_its_claims_certified(config):
    results = thermosat.bench([UNSOLVABLE, SIX, THREE_WAYS], [config], task="unique", certify=True)
    outcomes = {run["puzzle"]: run.get("certificate") for run in results.runs}
    assert outcomes == {
        "unsolvable": "certified",
        "mip-6x6": "certified",
        one(THREE_WAYS).name: None,
    }


def test_a_valid_proof_of_a_wrong_formula_is_a_wrong_answer(cli):
    puzzles = save([one(SIX).replace(notes={})])
    flags = "--plugin", plugin(after=CONTRADICTION), "--config", "mine@cadical195", "-o", "r"
    assert cli("bench", puzzles, *flags, "--certify").status == 1
    [run] = runs_in("r")
    assert run["status"] == "wrong"
    assert run["proof"] == "certified"
    assert run["certificate"] == "refuted"
    assert "certifying it found one" in cli("report", "r").out


def test_a_false_claim_of_uniqueness_is_wrong():
    puzzle = one(THREE_WAYS).replace(notes={})
    solution = sorted(thermosat.solve(puzzle).filled)
    units = (
        f"[[variable if cell in {solution} else -variable] for cell, variable in filled.items()]"
    )
    path = plugin(after=f"if puzzle.height == 5: cnf.clauses += {units}")
    [run] = thermosat.bench([puzzle], ["mine"], plugins=[path], task="unique", certify=True).runs
    assert run["message"] == "it claims one solution, but certifying it found another"


def test_one_certificate_is_kept_for_each_puzzle_and_is_made_again_if_it_is_lost(cli):
    command = "bench", FOUR, "--config", "native|order", "--task", "unique", "-o", "r"
    for _ in range(2):
        assert "2 certified" in cli(*command, "--certificates", "proofs").out
        [file] = Path("proofs").iterdir()
        assert cli("verify", FOUR, file).status == 0
        file.unlink()
    assert [run["certificate"] for run in runs_in("r")] == ["certified"] * 2


@pytest.mark.slow
def test_a_certificate_that_takes_too_long_is_not_checked_and_says_why(cli):
    puzzles = save([stored("hard", "winding")[0].replace(notes={})])
    flags = "--plugin", plugin(after=CONTRADICTION), "--config", "mine", "--certify"
    out = cli("bench", puzzles, *flags, "--certify-timeout", 0.001).out
    assert "1 claim not checked: the check took longer than --certify-timeout" in out
