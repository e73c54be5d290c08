"""`check` finds faults, shrinks them, and measures strength and size."""

from pathlib import Path
from random import Random

import pytest
from helpers import (
    CASES,
    configured,
    every_solution,
    one,
    plugin,
)
from plugin_files import write_plugin

import thermosat
from thermosat.puzzle import violations
from thermosat.workflows.conformance.cases import SHAPES, planted_cases
from thermosat.workflows.conformance.probes import find_fault
from thermosat.workflows.conformance.propagating import propagation_strength
from thermosat.workflows.conformance.sizing import Sizes

FAULTS = {
    "a dropped continuity clause": ("steps = steps[1:]", "", "allowed"),
    "no continuity after a third turn": (
        "third = {cell for path in puzzle.thermometer_waypoints for cell in path[3:-1]}\n"
        "steps = [step for step in steps if step[0] not in third]",
        "",
        "allowed",
    ),
    "filling from the tip": ("steps = [step[::-1] for step in steps]", "", None),
    "swapped axes": (
        "if puzzle.height == puzzle.width:\n"
        "    lines = [([cell[::-1] for cell in cells], clue) for cells, clue in lines]",
        "",
        None,
    ),
    "a missing clue read as 0": (
        "lines += [([(r, c) for c in range(puzzle.width)], 0)"
        " for r, clue in enumerate(puzzle.row_sums) if clue is None]",
        "",
        "lost",
    ),
    "a clue of 0 read as missing": ("lines = [line for line in lines if line[1]]", "", "allowed"),
    "clashing auxiliary variables": (
        "for cells, clue in lines:\n"
        "    cnf.variable_count = len(puzzle.cells)\n"
        "    exactly(cnf, [filled[cell] for cell in cells], clue, 'seqcounter')\n"
        "lines = []",
        "",
        "lost",
    ),
    "a lost solution": ("", "cnf.add([-filled[cell] for cell in puzzle.thermometers[0]])", "lost"),
    "the last line forgotten": ("lines = lines[:-1]", "", "allowed"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught_and_shrunk(cli, fault):
    before, after, kind = FAULTS[fault]
    status, out, _ = cli("check", "--plugin", plugin(before, after))
    puzzle = one("counterexample-mine.json")
    assert status == 1
    assert len(puzzle.cells) <= 16
    [shown] = {"lost", "allowed"} & puzzle.notes.keys()
    assert kind in (shown, None)
    assert f"the filling that is {shown}" in out
    filling = thermosat.puzzle.from_rows(puzzle.notes[shown])
    assert (filling in every_solution(puzzle)) == (shown == "lost")
    if shown == "lost":
        assert thermosat.solve(puzzle, "mine", limit=None, plugins=["mine.py"]).status == "wrong"


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("ctypes.PyDLL(None).sleep(600)", "hang"),
        ("ctypes.string_at(0)", "crash"),
        ("[][0]", "crash"),
    ],
)
@pytest.mark.slow
def test_crashes_and_hangs_are_findings(fault, kind):
    [report] = thermosat.check(plugins=[plugin(f"if puzzle.height == 2:\n    {fault}")], timeout=1)
    assert report.finding.kind == kind
    assert report.counterexample.height == 2


LONG_LINE_FAULTS = {
    "the last cell forgotten": "(cells[:-1], min(clue, len(cells) - 1))",
    "the clue forgotten": "([], 0)",
}


@pytest.mark.parametrize("fault", LONG_LINE_FAULTS)
@pytest.mark.no_cover
def test_a_fault_on_long_lines_is_shrunk_to_the_shortest_such_line(fault):
    line = f"{LONG_LINE_FAULTS[fault]} if len(cells) >= 16 else (cells, clue)"
    [report] = thermosat.check(plugins=[plugin(f"lines = [{line} for cells, clue in lines]")])
    puzzle, finding = report.counterexample, report.finding
    assert sorted([puzzle.height, puzzle.width]) == [1, 16]
    assert bool(violations(puzzle, finding.filling)) == (finding.kind == "allowed")


def test_a_gap_deep_in_a_long_thermometer_is_caught():
    config = configured("mine", plugin("steps = [s for s in steps if puzzle.places[s[1]][1] < 25]"))
    faults = (find_fault(config, case) for s in SHAPES for case in planted_cases(s, Random(0)))
    assert "has a gap" in next(filter(None, faults)).message


@pytest.mark.parametrize("seed", range(5))
def test_only_the_planted_solution_agrees_with_the_fixed_cells(seed):
    for case in planted_cases(SHAPES[0]._replace(height=3, width=4), Random(seed)):
        agreeing = {
            solution
            for solution in every_solution(case.puzzle)
            if all((cell in solution) == value for cell, value in case.board.items())
        }
        assert agreeing == case.solutions


@pytest.mark.no_cover
def test_a_strategy_too_slow_for_large_puzzles_is_said_to_be_untested_there():
    path = write_plugin(
        """
        import time

        @strategy("slow", backend="minicard")
        def slow(context):
            time.sleep(600 * (len(context.puzzle.cells) > 40))
            yield from context.load(context.encode("native")).fillings()
        """
    )
    [report] = thermosat.check(plugins=[path], timeout=2)
    assert report.passed
    assert "not tested on 20 planted puzzles" in report.notes[0]


@pytest.mark.parametrize("label", ["order", "mdd", "mdd:form=monotone", "lazy"])
@pytest.mark.no_cover
def test_chains_give_full_strength(label):
    strength = propagation_strength(configured(label))
    assert strength.share == 1
    assert strength.miss is None


@pytest.mark.parametrize("label", ["order:chains=false", "cardnet"])
@pytest.mark.no_cover
def test_without_chains_a_forced_cell_is_missed(label):
    strength = propagation_strength(configured(label))
    assert 0.2 < strength.share < 0.9
    miss = strength.miss
    agreeing = [
        solution
        for solution in every_solution(miss.puzzle)
        if all((cell in solution) == value for cell, value in miss.given.items())
    ]
    assert {miss.cell in solution for solution in agreeing} == {miss.filled}


@pytest.mark.parametrize("label", ["auto", "smt-pb"])
def test_strength_is_unknown_without_clauses(label):
    assert propagation_strength(configured(label)) is None


def test_growth_is_fitted_over_all_sizes():
    counts = {10: 100, 20: 1600, 40: 6400}  # The last two alone would give 1.
    sizes = Sizes({side: {"total": {"clauses": count}} for side, count in counts.items()})
    assert sizes.growth("total", "clauses") == pytest.approx(1.5)


def test_sizes_are_given_by_group_with_their_growth(cli):
    status, out, _ = cli("check", "--config", "native")
    assert status == 0
    assert not list(Path().iterdir())
    rows = [line.split() for line in out.splitlines()]
    assert ["total", "variables", "100", "400", "1,600", "cells^1.00"] in rows
    assert any(row[:2] == ["clues", "cardinalities"] for row in rows)


def test_check_tests_a_backend_that_a_file_declares(cli):
    status, out, _ = cli("check", "--plugin", CASES / "plugins/never.py")
    assert status == 1
    assert "order@never: FAILED" in out


def test_check_holds_a_backend_to_its_assumptions():
    source = (CASES.parent / "released/home_made.py").read_text()
    Path("deaf.py").write_text(source.replace("solve_limited(assumptions)", "solve_limited()"))
    assert {report.finding.kind for report in thermosat.check(plugins=["deaf.py"])} == {
        "assumptions"
    }


def test_the_counterexample_of_a_crash_holds_its_traceback():
    [report] = thermosat.check(plugins=[plugin("[][0]")])
    assert any("[][0]" in line for line in report.counterexample.notes["traceback"])


def test_options_that_were_tested_only_at_their_defaults_are_named():
    Path("switched.py").write_text(
        "from thermosat.plugin import encode, encoding\n"
        "@encoding('switched', backend='minicard')\n"
        "def switched(puzzle, fast: bool = True):\n"
        "    raise NotImplementedError\n"
    )
    [default] = thermosat.check(plugins=["switched.py"])
    [named] = thermosat.check(["switched"], plugins=["switched.py"])
    assert "--config 'switched:fast=*'" in default.notes[0]
    assert not named.notes
