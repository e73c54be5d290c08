"""The work of each command grows with the cells. Work is counted in lines of Python executed."""

import runpy
import sys
from random import Random

import pytest
from helpers import ROOT

import thermosat
from thermosat.solving.attempt import Context

SCALING = runpy.run_path(str(ROOT / "benchmarks/scaling.py"))
SHAPES = SCALING["SHAPES"]

pytestmark = pytest.mark.no_cover


def puzzle_of(shape, side):
    return SHAPES[shape](side, Random(0))[0]


def work(function, puzzle):
    lines = 0

    def trace(*_):
        nonlocal lines
        lines += 1
        return trace

    function(puzzle.replace())  # Imports are not part of the work.
    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        function(puzzle)
    finally:
        sys.settrace(previous)
    return lines


@pytest.fixture
def no_solver(monkeypatch):
    monkeypatch.setattr(Context, "load", lambda *_: pytest.fail("a solver was loaded"))
    monkeypatch.setattr(
        "thermosat.play.diagnosing.relaxation.RelaxedClues.loaded",
        lambda *_: pytest.fail("a solver was loaded"),
    )


@pytest.mark.usefixtures("no_solver")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("command", [thermosat.explain, thermosat.hint])
def test_four_times_the_cells_take_at_most_six_times_the_work(command, shape):
    small, large = (work(command, puzzle_of(shape, side)) for side in (20, 40))
    assert large <= 6 * small


@pytest.mark.usefixtures("no_solver")
@pytest.mark.parametrize("shape", SHAPES)
def test_a_large_puzzle_that_logic_finishes_needs_no_solver(shape):
    assert thermosat.solve(puzzle_of(shape, 90), limit=2).unique


@pytest.mark.parametrize("shape", ["rows", "short"])
def test_a_hint_takes_less_work_than_the_whole_explanation(shape):
    puzzle = puzzle_of(shape, 40)
    assert work(thermosat.hint, puzzle) < work(thermosat.explain, puzzle)


@pytest.mark.usefixtures("no_solver")
@pytest.mark.parametrize("shape", ["rows", "rows-left", "snake"])
def test_diagnosing_a_mistyped_clue_takes_close_to_linear_work(shape):
    puzzles = [SCALING["with_a_typo"](puzzle_of(shape, side)) for side in (30, 60)]
    small, large = (work(thermosat.diagnose, puzzle) for puzzle in puzzles)
    assert large <= 6 * small
