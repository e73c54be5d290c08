from pathlib import Path

import pytest
from support import every_solution, one, plugin, solutions

import thermosat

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
        assert filling not in solutions(puzzle, "mine", plugins=["mine.py"])


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("ctypes.PyDLL(None).sleep(600)", "hang"),
        ("ctypes.string_at(0)", "crash"),
        ("[][0]", "crash"),
    ],
)
def test_crashes_and_hangs_are_findings(fault, kind):
    [report] = thermosat.check(plugins=[plugin(f"if puzzle.height == 2:\n    {fault}")], timeout=1)
    assert (report.finding.kind, report.counterexample.height) == (kind, 2)


@pytest.mark.parametrize("name", [entry["name"] for entry in thermosat.catalogue()["encodings"]])
@pytest.mark.no_cover
def test_the_whole_registry_passes(name):
    [report] = thermosat.check([name], timeout=30)
    assert report.passed, report.finding
    assert report.puzzles > 100


@pytest.mark.no_cover
def test_chains_give_full_strength():
    order, unchained, cardnet = thermosat.check(["order", "order:chains=false", "cardnet"])
    assert (order.strength.share, order.strength.miss) == (1, None)
    assert 0.2 < cardnet.strength.share < 0.9
    assert 0.2 < unchained.strength.share < 0.9
    miss = cardnet.strength.miss
    agreeing = [
        solution
        for solution in every_solution(miss.puzzle)
        if all((cell in solution) == value for cell, value in miss.given.items())
    ]
    assert {miss.cell in solution for solution in agreeing} == {miss.filled}


def test_sizes_are_given_by_group_with_their_growth(cli):
    status, out, _ = cli("check", "--config", "native")
    assert status == 0
    assert not list(Path().iterdir())
    rows = [line.split() for line in out.splitlines()]
    assert ["total", "variables", "100", "400", "1,600", "cells^1.00"] in rows
    assert any(row[:2] == ["clues", "cardinalities"] for row in rows)
