import sys
from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given
from support import FOUR, every_solution, run, small_puzzles, solutions, stored

import thermosat
from thermosat import Puzzle
from thermosat.conformance.cases import planted
from thermosat.logic.likelihood import Likelihood
from thermosat.solving.attempt import Attempt
from thermosat.solving.config import configure
from thermosat.solving.registry import Extensions, registry_for
from thermosat.solving.result import conclude

STARVED = "auto:logic=false,opening=0,budget=1"


def stage_that_ended(puzzle, config, limit=None):
    with Attempt(puzzle, configure(config, registry_for(Extensions()))) as attempt:
        conclude(attempt, limit)
        work = attempt.counters()
    if not work:
        return "logic"
    guided, plain = work.get("guided rounds", 0), work.get("plain rounds", 0)
    return "plain" if plain else "guided" if guided else "opening"


@pytest.mark.parametrize(
    "config", [STARVED, "auto:logic=false", "auto:opening=1", "guided:budget=1"]
)
@given(puzzle=small_puzzles())
def test_later_stages_agree_with_brute_force(config, puzzle):
    assert solutions(puzzle, config) == every_solution(puzzle)


def test_every_stage_is_reached_and_loses_no_solution():
    rng, reached = Random(5), Counter()
    for number in range(40):
        puzzle, _ = planted(8, 9, rng, 5)
        rows, columns = list(puzzle.row_sums), list(puzzle.col_sums)
        if number % 3 == 1:
            rows[2] = columns[4] = None
        elif number % 3 == 2:
            rows[3], rows[4] = rows[4], rows[3]
        puzzle = Puzzle(rows, columns, puzzle.thermometers)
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
    assert len(reached) == 8, reached


def test_guided_proves_that_there_is_no_solution():
    for puzzle in stored("ci", "unsolvable"):
        assert thermosat.solve(puzzle, "guided").status == "unsolvable"


def test_auto_solves_what_plain_search_does_not():
    assert thermosat.solve(stored("hard", "60x60")[0]).status == "solved"


def test_the_estimate_meets_the_clues_and_ignores_missing_ones():
    full, solution = planted(30, 24, Random(1), 6)
    puzzle = Puzzle([None, *full.row_sums[1:]], full.col_sums, full.thermometers)
    estimate = Likelihood(puzzle)
    chance = np.zeros(len(puzzle.cells))
    chance[estimate.cell[estimate.cell >= 0]] = estimate.filled[estimate.cell >= 0]
    chance = chance.reshape(30, 24)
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
        "print(sorted({'numpy', 'pysat', 'z3', 'tabulate', 'clingo'} & set(sys.modules)))"
    )
    assert run(sys.executable, "-c", script, FOUR).out.endswith(".x..\n[]\n")
