"""`deduce` reaches the fixed point of bounds propagation, on any budget and at any size."""

from random import Random

import pytest

from thermosat import Puzzle
from thermosat.plugin import deduce
from thermosat.puzzle import totals_conflict
from thermosat.puzzle.logic import bitwise
from thermosat.puzzle.logic.bounds import Bounds
from thermosat.workflows.conformance.cases import planted


def random_puzzles(count):
    rng = Random(0)
    for _ in range(count):
        puzzle, _ = planted(rng.randint(1, 8), rng.randint(2, 8), rng, rng.choice([3, 6, 12]))
        rows = [None if rng.random() < 0.1 else clue for clue in puzzle.row_sums]
        yield puzzle.replace(row_sums=rows[::-1] if rng.random() < 0.3 else rows)


def staircase(side):
    rows = [[(row, 0), (row, side - 1)] for row in range(side)]
    return Puzzle(range(side), [None] * side, rows)


@pytest.mark.parametrize("budget", [0, 150, bitwise.MAX_MASK_OPERATIONS])
def test_every_budget_gives_the_fixed_point_of_bounds(monkeypatch, budget):
    monkeypatch.setattr(bitwise, "MAX_MASK_OPERATIONS", budget)
    monkeypatch.setattr(bitwise, "_MIN_PASSES", 1)
    statuses = set()
    for puzzle in random_puzzles(600):
        bounds, deduced = Bounds.of(puzzle), deduce(puzzle)
        if totals_conflict(puzzle) or not bounds.propagate():
            assert deduced == ("contradiction", None)
        elif bounds.open_cells:
            assert deduced == ("stalled", None)
        else:
            assert deduced == ("solved", bounds.filled)
        statuses.add(deduced.status)
    assert len(statuses) == 3


def test_the_bit_parallel_form_gives_up_when_its_passes_are_spent():
    assert bitwise.propagate(staircase(5), max_passes=1) is None


@pytest.mark.parametrize("side", [50, 51, 120])
def test_no_size_skips_propagation(side):
    assert deduce(staircase(side)).status == "solved"


def test_a_large_grid_on_which_no_clue_can_bind_is_not_indexed(monkeypatch):
    dominoes = [[(row, c), (row, c + 1)] for row in range(100) for c in range(0, 100, 2)]
    monkeypatch.delattr(Bounds, "of")
    assert deduce(Puzzle([50] * 100, [50] * 100, dominoes)).status == "stalled"


def test_a_thermometer_that_is_long_but_has_only_short_chains_does_not_bind(monkeypatch):
    def zigzag(row):
        return [(row + (c + step) % 2, c) for c in range(100) for step in (0, 1)]

    monkeypatch.delattr(Bounds, "of")
    puzzle = Puzzle([None] * 100, [50] * 100, [zigzag(row) for row in range(0, 100, 2)])
    assert deduce(puzzle).status == "stalled"
