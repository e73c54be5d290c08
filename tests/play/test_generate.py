"""Generated puzzles are what was requested, and a seed reproduces them."""

from pathlib import Path
from statistics import mean

import pytest
from helpers import stored

import thermosat
from thermosat.puzzle import to_rows, totals_conflict


@pytest.mark.parametrize("shape", ["straight", "curved", "winding"])
@pytest.mark.parametrize(
    ("rows", "columns", "grade", "missing"),
    [
        (1, 6, None, 0),
        (7, 2, None, 0),
        (6, 11, None, 3),
        (10, 10, "lookahead", 0),
        (15, 15, "search", 0),
    ],
)
def test_a_generated_puzzle_is_unique_and_of_its_grade(shape, rows, columns, grade, missing):
    [puzzle] = thermosat.generate(rows, columns, shape=shape, grade=grade, missing=missing, seed=3)
    result = thermosat.solve(puzzle, "cardnet", limit=2)
    assert result.unique
    assert to_rows(puzzle, result.filled) == puzzle.notes["solution"]
    assert thermosat.explain(puzzle).grade == (grade or "propagation")
    assert puzzle.height == rows
    assert puzzle.width == columns
    assert (puzzle.row_sums + puzzle.col_sums).count(None) == missing
    assert shape != "straight" or puzzle.shape == "straight"


@pytest.mark.parametrize(("shape", "count"), [("straight", 32), ("curved", 25)])
def test_defaults_resemble_published_puzzles(shape, count):
    puzzles = list(thermosat.generate(10, 10, shape=shape, count=20, seed=1))
    clues = [clue for puzzle in puzzles for clue in puzzle.row_sums + puzzle.col_sums]
    assert mean(len(puzzle.thermometers) for puzzle in puzzles) == pytest.approx(count, abs=2)
    assert mean(clues) == pytest.approx(5, abs=0.4)
    assert mean(clue in (0, 10) for clue in clues) < 0.08


def test_length_and_share_filled_can_be_set():
    [puzzle] = thermosat.generate(
        20, 20, shape="curved", kind="planted", length=8, fill=0.3, seed=1
    )
    assert len(puzzle.thermometers) == pytest.approx(50, abs=5)
    assert sum(puzzle.row_sums) == pytest.approx(120, abs=12)


@pytest.mark.parametrize(
    ("kind", "status", "totals_differ"),
    [
        ("planted", "solved", False),
        ("unsolvable", "unsolvable", False),
        ("mismatched", "unsolvable", True),
    ],
)
def test_a_solver_confirms_what_each_kind_expects(kind, status, totals_differ):
    for puzzle in thermosat.generate(8, 7, shape="winding", kind=kind, count=5, seed=1):
        assert thermosat.solve(puzzle, "order").status == status
        assert (puzzle.expect == "unsolvable") == (status == "unsolvable")
        assert bool(totals_conflict(puzzle)) == totals_differ


def test_a_seed_gives_the_same_puzzles_as_it_gave_the_stored_corpus(cli):
    assert cli("generate", "--size", "8x8", "--count", 2, "--seed", 1, "-o", "made").status == 0
    assert thermosat.load("made") == stored("ci", "straight-8x8")
    assert cli("generate", "--size", "8x8", "--seed", 2).out not in Path("made").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["--size", "3x3", "--grade", "search"], 3, "try 15x15"),
        (["--size", "1x1"], 2, "two cells"),
        (["--size", "600x6"], 2, "limit"),
        (["--size", "5x5", "--length", "9"], 2, "mean length"),
        (["--size", "five"], 2, "ROWSxCOLUMNS"),
    ],
)
def test_a_request_that_cannot_be_met_gets_a_message(cli, arguments, status, complaint):
    outcome = cli("generate", *arguments)
    assert outcome.status == status
    assert outcome.out == ""
    assert complaint in outcome.err


def test_giving_up_keeps_what_was_made(cli):
    assert cli("generate", "--size", "1x2", "--count", 50, "--seed", 1, "-o", "made").status == 3
    assert thermosat.load("made")
