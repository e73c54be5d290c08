"""Thermometers as one symbol for each cell, as used by the ASCII grid and the ASP facts.

A bulb is a letter and a body is an arrow, and both point towards the tip. A turn is a digit. A
heading is the change of row and of column in one step.

>>> trace_tubes(["R2", "<3"])
[[(0, 0), (0, 1), (1, 1), (1, 0)]]
"""

from collections.abc import Sequence
from itertools import pairwise

from thermosat.puzzle import Cell, Puzzle, name_cells
from thermosat.support.errors import InputError, plural

UP, DOWN, LEFT, RIGHT = (-1, 0), (1, 0), (0, -1), (0, 1)

BULBS = {"U": UP, "D": DOWN, "L": LEFT, "R": RIGHT}
BODIES = {"^": UP, "v": DOWN, "<": LEFT, ">": RIGHT}
TURNS = {"0": {UP, RIGHT}, "1": {DOWN, RIGHT}, "2": {DOWN, LEFT}, "3": {UP, LEFT}}  # Open sides.


def trace_tubes(grid: Sequence[Sequence[str]]) -> list[list[Cell]]:
    """Return the cells of each thermometer, bulb first, by following the symbols from each bulb."""
    symbols = {(r, c): symbol for r, row in enumerate(grid) for c, symbol in enumerate(row)}
    tubes = [_follow_to_tip(symbols, cell) for cell, symbol in symbols.items() if symbol in BULBS]
    reached = {cell for tube in tubes for cell in tube}
    if orphans := [cell for cell in symbols if cell not in reached]:
        raise InputError(
            f"no bulb leads to {plural(len(orphans), 'cell')}: {name_cells(orphans)} "
            "(row and column, from 0)"
        )
    for tube in tubes:
        if len(tube) == 1:
            raise InputError(f"the bulb at {tube[0]} points at no body or turn of its own")
        if symbols[tube[-1]] in TURNS:
            raise InputError(
                f"the thermometer with its bulb at {tube[0]} ends in a turn at {tube[-1]}; "
                "a tip is an arrow"
            )
    return tubes


def _follow_to_tip(symbols: dict[Cell, str], bulb: Cell) -> list[Cell]:
    tube, heading = [bulb], BULBS[symbols[bulb]]
    while True:
        ahead = tube[-1][0] + heading[0], tube[-1][1] + heading[1]
        symbol, back = symbols.get(ahead, ""), (-heading[0], -heading[1])
        if back in TURNS.get(symbol, ()):
            (heading,) = TURNS[symbol] - {back}
        elif BODIES.get(symbol) != heading:
            return tube
        tube.append(ahead)


def symbol_grid(puzzle: Puzzle) -> list[list[str]]:
    """Return the symbol of each cell, row by row."""
    bulbs = {heading: symbol for symbol, heading in BULBS.items()}
    bodies = {heading: symbol for symbol, heading in BODIES.items()}
    turns = {frozenset(sides): symbol for symbol, sides in TURNS.items()}
    grid = [[""] * puzzle.width for _ in range(puzzle.height)]
    for tube in puzzle.thermometers:
        headings = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(tube)]
        row, column = tube[0]
        grid[row][column] = bulbs[headings[0]]
        # The last heading is used twice, as the tip points straight on.
        for (row, column), arrives, leaves in zip(tube[1:], headings, headings[1:] + headings[-1:]):
            sides = frozenset({(-arrives[0], -arrives[1]), leaves})
            grid[row][column] = bodies[arrives] if arrives == leaves else turns[sides]
    return grid
