"""Converting and drawing take a number of function calls that is linear in the cells."""

import cProfile
import pstats

import pytest
from helpers import save

from thermosat import Puzzle
from thermosat.puzzle.formats import WRITABLE


def one_snake(side):
    return [[(r, c) for r in range(side) for c in ((0, side - 1) if r % 2 else (side - 1, 0))]]


def dominoes(side):
    return [[(r, c), (r, c + 1)] for r in range(side) for c in range(0, side, 2)]


def calls_per_cell(cli, layout, side, commands):
    save([Puzzle([side] * side, [side] * side, layout(side))], "in")
    with cProfile.Profile() as profile:
        for command in commands:
            assert cli(*command.split()).status == 0
    return pstats.Stats(profile).total_calls / side**2


@pytest.mark.parametrize("layout", [one_snake, dominoes])
@pytest.mark.parametrize(
    "commands",
    [
        *[[f"convert in --to {to} -o out", "convert out --to json"] for to in WRITABLE],
        *[[f"draw in {out}"] for out in ("", "-o out.svg", "-o out.pdf")],
    ],
    ids=lambda commands: commands[0],
)
def test_calls_grow_no_faster_than_the_cells(cli, layout, commands):
    calls_per_cell(cli, layout, 2, commands)  # This pays for the imports.
    small = calls_per_cell(cli, layout, 16, commands)
    assert calls_per_cell(cli, layout, 48, commands) < 1.1 * small
