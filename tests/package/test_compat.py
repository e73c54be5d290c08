"""Scripts written for thermometers-mip-solver run with only their import changed."""

import json
import sys

import pytest
from helpers import SIX, THREE_WAYS, run

from thermosat.compat import Thermometer, ThermometerPuzzle, ThermometersSolver

BARS = [[(0, 0), (0, 2)], [(1, 2), (1, 0)]]


def published(path):
    data = json.loads(path.read_text())
    tubes = [list(map(tuple, tube)) for tube in data["thermometer_waypoints"]]
    return ThermometerPuzzle(data["row_sums"], data["col_sums"], thermometer_waypoints=tubes)


@pytest.mark.parametrize(
    ("path", "variables", "constraints"), [(SIX, 36, 35), (THREE_WAYS, 25, 24)]
)
def test_the_model_is_that_of_the_original_package(path, variables, constraints):
    pytest.importorskip("ortools")
    info = ThermometersSolver(published(path)).get_solver_info()
    assert info["num_variables"] == variables
    assert info["num_constraints"] == constraints
    assert "SCIP" in info["solver_type"]


@pytest.mark.parametrize("path", [SIX, THREE_WAYS])
def test_solve_returns_a_valid_set_of_cells(path):
    solver = ThermometersSolver(published(path))
    solution = solver.solve()
    assert type(solution) is set
    assert solver.validate_solution(solution)
    assert not solver.puzzle.is_valid_solution(set())


def test_solve_prints_only_when_verbose(capsys):
    solver = ThermometersSolver(published(SIX))
    solver.solve(verbose=False)
    assert capsys.readouterr().out == ""
    solver.solve(verbose=True)
    assert "Solution found" in capsys.readouterr().out


def test_an_unsolvable_puzzle_gives_none():
    assert ThermometersSolver(ThermometerPuzzle([1, 1], [1, 1, 0], BARS)).solve() is None


def test_thermometers_keep_their_order_and_attributes():
    tube = ThermometerPuzzle([1, 1], [1, 1, 0], BARS[::-1]).get_thermometer_at((1, 1))
    assert tube.id == 0
    assert tube.length == 3
    assert tube.bulb_position == (1, 2)
    assert tube.top_position == (1, 0)


def test_a_valid_fill_starts_at_the_bulb():
    tube = Thermometer(0, BARS[1])
    assert tube.is_valid_fill_state({(1, 2)})
    assert not tube.is_valid_fill_state({(1, 1)})


def test_a_thermometer_by_itself_may_lie_anywhere():
    assert Thermometer(7, [(5, -1), (5, 0), (3, 0)]).positions == [(5, -1), (5, 0), (4, 0), (3, 0)]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Thermometer(0, []),
        lambda: Thermometer(0, [(0, 0)]),
        lambda: Thermometer(0, [(0, 0), (1, 1)]),
        lambda: Thermometer(0, [(0, 0), (0, 2), (0, 1)]),
        lambda: ThermometerPuzzle([2, 2], [1, 1, 1], BARS),
        lambda: ThermometerPuzzle([1, 1], [1, 1, 0], BARS[:1]),
        lambda: ThermometersSolver("not a puzzle"),
        lambda: ThermometersSolver(published(SIX), solver_type="NO_SUCH_SOLVER"),
    ],
)
def test_malformed_arguments_raise_value_error(make):
    with pytest.raises(ValueError, match=r"\w"):
        make()


def test_without_or_tools_only_the_default_falls_back():
    script = f"""
import sys
sys.modules["ortools"] = None
from thermosat.compat import *
puzzle = ThermometerPuzzle([1, 1], [1, 0, 1], {BARS})
solver = ThermometersSolver(puzzle)
print(sorted(solver.solve()), solver.get_solver_info()["solver_type"])
ThermometersSolver(puzzle, "SCIP")
"""
    _, out, err = run(sys.executable, "-c", script)
    assert out.startswith("[(0, 0), (1, 2)] thermosat (fallback")
    assert "needs the ortools extra" in err


def test_a_waypoint_given_twice_is_a_thermometer_as_in_the_package():
    assert Thermometer(6, [(1, 1), (1, 1)]).positions == [(1, 1)]
