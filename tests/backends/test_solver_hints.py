"""Hints reach the solver, or the user is told that they cannot."""

import pytest
from helpers import (
    SIX,
    configured,
    installed,
    one,
    stored,
)
from plugin_files import write_plugin

import thermosat
from thermosat.solving.attempt import Attempt, RunOptions

HINTS = """
@encoding("told", backend="minicard", formula="{kind}")
def told(puzzle, right: bool = True, priority: int = 1):
    formula, filled = encode("{base}", puzzle)
    for cell in puzzle.cells:
        formula.hint(filled[cell], (cell in {solution}) == right, priority if cell[0] else 1)
    return Encoded(formula, filled)
"""


@pytest.mark.parametrize(
    ("base", "kind", "backend"),
    [
        ("native", "cnf+cardinality", "minicard"),
        ("native", "cnf+cardinality", "glucose4"),
        ("mip", "linear", "cadical195"),
        ("asp", "asp", "clingo"),
        ("lazy", "cnf+propagator", "clingo"),
        pytest.param("native", "cnf+cardinality", "cpsat:simplify=false", marks=installed("cpsat")),
    ],
)
def test_hints_survive_shuffling_and_lowering_and_reach_the_solver(base, kind, backend):
    """With no clue, every filling is a solution, so the one that comes back is the one hinted."""
    puzzle = stored("ci", "planted")[0]
    wanted = thermosat.solve(puzzle).filled
    free = puzzle.replace(row_sums=[None] * 14, col_sums=[None] * 14)
    path = write_plugin(HINTS.format(base=base, kind=kind, solution=set(wanted)))
    config = configured(f"told@{backend}", path)
    with Attempt(free, config, options=RunOptions(shuffle=3)) as attempt:
        assert next(attempt.fillings()) == wanted


def test_priorities_are_exported_for_clingo():
    path = write_plugin(HINTS.format(base="asp", kind="asp", solution=set()))
    text = thermosat.export(one(SIX), "told:priority=9@clingo", plugins=[path])
    assert "#heuristic filled(1,0). [9,factor]" in text


def test_hints_with_another_heuristic_are_refused_before_any_run():
    path = write_plugin(HINTS.format(base="asp", kind="asp", solution=set()))
    with pytest.raises(thermosat.InputError, match="only with heuristic=domain"):
        configured("told@clingo:heuristic=vsids", path)


def test_a_backend_says_which_hints_it_cannot_use(cli):
    path = write_plugin(HINTS.format(base="native", kind="cnf+cardinality", solution=set()))
    flags = "--plugin", path, "--config"
    benched = cli("bench", SIX, *flags, "told@kissat404")
    assert "kissat404 cannot use the preferred values" in benched.out
    assert "minicard cannot use the priorities" in cli("solve", SIX, *flags, "told:priority=2").err
    assert cli("solve", SIX, *flags, "told").err == ""
