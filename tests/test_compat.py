import json
import sys

import pytest
from support import SIX, THREE_WAYS, run

from thermosat.compat import Thermometer, ThermometerPuzzle, ThermometersSolver

BARS = [[(0, 0), (0, 2)], [(1, 2), (1, 0)]]


def published(path):
    data = json.loads(path.read_text())
    tubes = [list(map(tuple, tube)) for tube in data["thermometer_waypoints"]]
    return ThermometerPuzzle(data["row_sums"], data["col_sums"], thermometer_waypoints=tubes)


@pytest.mark.parametrize(("path", "size"), [(SIX, (36, 35)), (THREE_WAYS, (25, 24))])
def test_a_script_for_the_mip_package_runs(path, size, capsys):
    puzzle = published(path)
    solver = ThermometersSolver(puzzle)
    info, solution = solver.get_solver_info(), solver.solve(verbose=False)
    assert (info["num_variables"], info["num_constraints"]) == size
    assert "SCIP" in info["solver_type"]
    assert type(solution) is set
    assert solver.validate_solution(solution)
    assert not puzzle.is_valid_solution(set())
    assert capsys.readouterr().out == ""
    solver.solve(verbose=True)
    assert "Solution found" in capsys.readouterr().out


def test_thermometers_keep_their_order_and_attributes():
    puzzle = ThermometerPuzzle([1, 1], [1, 1, 0], BARS[::-1])
    tube = puzzle.get_thermometer_at((1, 1))
    assert (tube.id, tube.length, tube.bulb_position, tube.top_position) == (0, 3, (1, 2), (1, 0))
    assert tube.is_valid_fill_state({(1, 2)})
    assert not tube.is_valid_fill_state({(1, 1)})
    assert ThermometersSolver(puzzle).solve() is None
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
def test_value_errors(make):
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
