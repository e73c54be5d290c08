"""`tune`: racing configurations, and testing the winner on held-out puzzles."""

from pathlib import Path
from random import Random

import pytest
from helpers import runs_in, save

import thermosat
from thermosat.measuring.suites import Entry
from thermosat.workflows.tuning import _split

SLOW = """
import time
from thermosat.plugin import encode, encoding

@encoding("nap", backend="minicard")
def nap(puzzle, ms: int = 0, twin: int = 0, lie: bool = False):
    time.sleep(0 if puzzle.name == "warm-up" else ms / 1000)
    formula, filled = encode("native", puzzle)
    if lie:
        formula.add([])
    return encode("native", puzzle)._replace(formula=formula)
"""


@pytest.fixture
def tune(cli):
    Path("nap.py").write_text(SLOW)
    save(thermosat.generate(5, 5, count=30, seed=1))

    def tuned(*flags):
        outcome = cli("tune", "puzzles.jsonl", "--plugin", "nap.py", "--json", *flags)
        return outcome.status, outcome.records and outcome.records[0]

    return tuned


@pytest.mark.slow
def test_tune_finds_the_best_caps_the_rest_and_resumes(cli, tune):
    flags = "--config", "nap:ms=150|0|4000|300|200|250", "--out", "r"
    status, found = tune(*flags)
    assert (status, found["best"], found["confirmed"], found["held_out"]) == (
        0,
        "nap:ms=0",
        True,
        9,
    )
    runs = runs_in("r")
    assert len(runs) < 6 * 30 / 2
    assert {run["status"] for run in runs if "4000" in run["config"]} == {"timeout"}
    assert max(run["timeout"] for run in runs if run["capped"]) < 4
    assert tune(*flags) == (0, found)
    assert runs_in("r") == runs
    assert "that tune cut short" in cli("report", "r").out


@pytest.mark.slow
@pytest.mark.thorough
def test_tune_says_so_when_it_cannot_confirm(tune):
    assert "nothing beat" in tune("--config", "nap:ms=0|100")[1]["message"]
    found = tune("--config", "nap:ms=100|0", "--holdout", 0.1)[1]
    assert (found["best"], found["confirmed"], "too few" in found["message"]) == (
        "nap:ms=0",
        False,
        True,
    )


def test_a_wrong_configuration_never_wins_a_race(tune):
    status, found = tune("--config", "nap:ms=20", "--config", "nap:lie=true")
    assert (status, found["best"]) == (1, "nap:ms=20")


@pytest.mark.parametrize(
    "flags",
    [
        ["--config", "nap"],
        ["--config", "nap:twin=1|2", "--budget", "0"],
        ["--config", "nap:twin=1|2", "--holdout", "1"],
    ],
)
def test_a_bad_request_to_tune(tune, flags):
    assert tune(*flags) == (2, [])


def test_the_budget_cuts_a_race_short(tune):
    found = tune("--config", "nap:ms=5,twin=" + "|".join(map(str, range(20))), "--budget", 1)[1]
    assert found["runs"] < 100


TAILS = """
import time
from thermosat.plugin import encode, encoding

@encoding("heavy-tail", backend="minicard")
def heavy_tail(puzzle, twin: int = 0):
    if puzzle.name.startswith("tail"):
        time.sleep(3600)
    return encode("native", puzzle)

@encoding("steady", backend="minicard")
def steady(puzzle):
    time.sleep(0.002)
    return encode("native", puzzle)
"""


def race_with_a_tail(configs, on_held_out_only):
    """Tune where the quickest configuration hangs on the last puzzle of the race, or after it."""
    Path("tails.py").write_text(TAILS)
    puzzles = list(thermosat.generate(5, 5, count=24, seed=1))
    training, held = _split([Entry.of(puzzle, "") for puzzle in puzzles], 0.3, Random(0))
    tail = (held if on_held_out_only else training)[-1].puzzle
    puzzles = [puzzle.replace(name="tail") if puzzle == tail else puzzle for puzzle in puzzles]
    return thermosat.tune(puzzles, configs, plugins=["tails.py"], timeout=0.3)


@pytest.mark.parametrize("heavy", ["heavy-tail", "heavy-tail:twin=1|2|3"])
def test_a_race_runs_long_enough_to_meet_a_heavy_tail(heavy):
    assert race_with_a_tail([heavy, "steady"], on_held_out_only=False).best == "steady"


def test_a_winner_that_loses_on_the_held_out_puzzles_is_not_the_best():
    tuning = race_with_a_tail(["steady", "heavy-tail"], on_held_out_only=True)
    assert tuning.best == "steady"
    assert "heavy-tail won the race, but" in tuning.message
