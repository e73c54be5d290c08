import sys
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest
from helpers import (
    FOUR,
    counters,
    every_solution,
    run,
    small_puzzles,
    solutions,
    stored,
    varied_puzzles,
    without_clues,
)
from hypothesis import given
from hypothesis import strategies as st

import thermosat
from thermosat import Puzzle
from thermosat.plugin import JointLikelihood, Likelihood
from thermosat.puzzle import QuickCheck, violations
from thermosat.workflows.conformance.cases import planted

STARVED = "auto:logic=false,opening=0,budget=1"


def stage_that_ended(puzzle, config, limit=None):
    work = counters(puzzle, config, limit=limit)
    if not work:
        return "logic"
    return "plain" if work.get("plain rounds") else "opening"


@pytest.mark.parametrize(
    "config",
    [
        STARVED,
        "auto:logic=false",
        "auto:opening=1",
        "guided:budget=1",
        "hinted:budget=1",
        "hinted:budget=1@minicard",
    ],
)
@given(puzzle=small_puzzles())
def test_later_stages_agree_with_brute_force(config, puzzle):
    assert solutions(puzzle, config) == every_solution(puzzle)


def test_every_stage_is_reached_and_loses_no_solution():
    reached = Counter()
    for puzzle in varied_puzzles(40, 8, 9):
        expected = solutions(puzzle, "order")
        for config in (
            "auto",
            "auto:logic=false",
            "auto:opening=0",
            "auto:opening=2,budget=2",
            STARVED,
        ):
            assert solutions(puzzle, config) == expected
            reached[stage_that_ended(puzzle, config), bool(expected)] += 1
    assert len(reached) == 6, reached


def test_guided_proves_that_there_is_no_solution():
    for puzzle in stored("ci", "unsolvable"):
        assert thermosat.solve(puzzle, "guided").status == "unsolvable"


def test_auto_solves_what_plain_search_does_not():
    assert thermosat.solve(stored("hard", "60x60")[0]).status == "solved"


def test_the_estimate_meets_the_clues_and_ignores_missing_ones():
    full, solution = planted(30, 24, Random(1), 6)
    puzzle = Puzzle([None, *full.row_sums[1:]], full.col_sums, full.thermometers)
    estimate = Likelihood(puzzle)
    chance = np.zeros((30, 24))
    chance[tuple(np.array(list(puzzle.places)).T)] = estimate.filled
    assert chance.sum(axis=1)[1:] == pytest.approx(full.row_sums[1:], abs=0.2)
    assert chance.sum(axis=0) == pytest.approx(full.col_sums, abs=0.2)
    assert sum((chance[cell] > 0.5) == (cell in solution) for cell in puzzle.cells) > 0.75 * 720
    assert estimate.steps < 200


def test_freedom_tells_loose_puzzles_from_tight_ones():
    loose, tight = stored("lab", "planted-straight")[0], stored("lab", "unsolvable")[0]
    assert Likelihood(tight).freedom < 1 < Likelihood(loose).freedom


def test_an_easy_puzzle_imports_no_heavy_library():
    script = (
        "import sys; from thermosat.cli import main; main(['solve', sys.argv[1]]);"
        "print(sorted({'numba', 'numpy', 'pysat', 'z3', 'tabulate', 'clingo'} & set(sys.modules)))"
    )
    assert run(sys.executable, "-c", script, FOUR).out.endswith(".x..\n[]\n")


def surprise(estimate, puzzle, solution):
    truth = np.array([cell in solution for cell in puzzle.places])
    return -np.log(np.where(truth, estimate.filled, 1 - estimate.filled).clip(1e-3)).mean()


def test_the_reaction_term_and_the_joint_estimate_each_sharpen_it(monkeypatch):
    cases = [planted(24, 24, Random(seed), 16) for seed in range(8)]

    def mean_surprise(estimator):
        return np.mean(
            [surprise(estimator(puzzle), puzzle, solution) for puzzle, solution in cases]
        )

    joint, corrected = mean_surprise(JointLikelihood), mean_surprise(Likelihood)
    monkeypatch.setattr(Likelihood, "_correct", lambda self: 1.0)
    assert joint < 0.9 * corrected < 0.81 * mean_surprise(Likelihood)


def test_auto_uses_clingo_on_a_small_search_space_and_local_search_on_a_large_one():
    tight = stored("ci", "random")[0]
    assert counters(tight, "auto")["conflicts"] < 1.5 * counters(tight, "asp")["conflicts"]
    loose = counters(stored("hard", "60x60")[0], "auto")
    assert "sweeps" in loose
    assert "plain rounds" not in loose
    assert "sweeps" not in counters(tight, "auto")


def test_the_suite_ci_reaches_every_stage():
    assert {stage_that_ended(puzzle, "auto", 1) for puzzle in stored("ci")} >= {
        "logic",
        "opening",
        "plain",
    }


@pytest.mark.parametrize("config", ["auto", "asp", "hinted"])
def test_many_solutions_are_listed_once_each(config):
    assert len(solutions(without_clues(4), config)) == 5**4
    assert len(solutions(without_clues(5), "auto", board={(0, 2): True})) == 3 * 6**4


def test_listing_falls_back_to_blocking_where_models_differ_only_off_the_cells():
    Path("mine.py").write_text(
        "from thermosat.plugin import *\n@encoding('mine', backend='clingo')\ndef mine(puzzle):\n"
        "    program, filled = encode('asp', puzzle)\n    program.add('{ spare(1..40) }.')\n"
        "    return Encoded(program, filled)"
    )
    assert len(solutions(without_clues(3), "mine", plugins=["mine.py"])) == 4**3


@given(small_puzzles(), st.randoms(use_true_random=False))
def test_the_quick_checker_agrees_with_the_checker(puzzle, rng):
    check, free = (
        QuickCheck(puzzle),
        puzzle.replace(row_sums=[None] * puzzle.height, col_sums=[None] * puzzle.width),
    )
    for filling in [*every_solution(puzzle), frozenset(), *every_solution(free)][:20]:
        for changed in filling, filling ^ {rng.choice(puzzle.cells)}, filling | {(9, 9)}:
            marks = bytes(cell in changed for cell in puzzle.cells)
            assert check.passes(marks, len(changed)) == (not violations(puzzle, changed))
            assert QuickCheck(free).passes(marks, len(changed)) == (not violations(free, changed))


@pytest.mark.parametrize(
    ("setting", "remark"),
    [
        ({"shuffle": True}, "nothing was shuffled"),
        ({"conflicts": 50}, "no conflict limit applied to it"),
    ],
)
def test_a_strategy_that_owns_its_solver_is_told_what_did_not_apply(setting, remark):
    Path("mine.py").write_text(
        "from thermosat.plugin import *\n@strategy('mine', backend='minicard')\n"
        "def mine(context):\n    yield deduce(context.puzzle).filling"
    )
    results = thermosat.bench(FOUR, ["mine", "native"], plugins=["mine.py"], repeats=1, **setting)
    text = " ".join(thermosat.report(results).split())
    assert f"mine loaded no solver through its context, so {remark}" in text
    assert text.count("loaded no solver") == 1
