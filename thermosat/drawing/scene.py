"""A picture as strokes, discs and numbers, in units of one cell. Every format paints it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thermosat.puzzle import Board, Puzzle, Tube

Point = tuple[float, float]

MARGIN = 1.0  # Left and above, for the clues.
BORDER = 0.25
PAPER, GRID, INK, GLASS, MERCURY = "#ffffff", "#d5dae0", "#27313d", "#f3f6f9", "#d93a35"

_TUBE, _BULB, _WALL, _BEND, _TIP = 0.40, 0.37, 0.045, 0.36, 0.16
_CROSS = 0.11


class Stroke(NamedTuple):
    """A line with round ends and joins. One point makes a disc."""

    points: Sequence[Point]
    width: float
    colour: str


class Number(NamedTuple):
    centre: Point
    text: str
    size: float


def extent(puzzle: Puzzle) -> Point:
    return MARGIN + puzzle.width + BORDER, MARGIN + puzzle.height + BORDER


def numbers(puzzle: Puzzle) -> Iterator[Number]:
    size = 0.56 if max(puzzle.height, puzzle.width) < 100 else 0.44
    for line in puzzle.clued_lines:
        along = MARGIN + line.number + 0.5
        centre = (MARGIN / 2, along) if line.axis == "row" else (along, MARGIN / 2)
        yield Number(centre, str(line.clue), size)


def strokes(puzzle: Puzzle, board: Board) -> Iterator[Stroke]:
    right, bottom = MARGIN + puzzle.width, MARGIN + puzzle.height
    for row in range(puzzle.height + 1):
        yield Stroke([(MARGIN, MARGIN + row), (right, MARGIN + row)], 0.025, GRID)
    for column in range(puzzle.width + 1):
        yield Stroke([(MARGIN + column, MARGIN), (MARGIN + column, bottom)], 0.025, GRID)
    for tube in puzzle.thermometers:
        level = next((n for n, cell in enumerate(tube) if not board.get(cell)), len(tube))
        for cells, inset, colour in (len(tube), -_WALL, INK), (len(tube), 0, GLASS):
            yield from _body(tube, cells, inset, colour)
        if level:
            yield from _body(tube, level, _WALL, MERCURY)
        for row, column in tube[level:]:  # The marks of a board in progress.
            x, y = MARGIN + column + 0.5, MARGIN + row + 0.5
            if board.get((row, column)):
                yield Stroke([(x, y)], _TUBE - 2 * _WALL, MERCURY)
            elif (row, column) in board:
                for slant in -_CROSS, _CROSS:
                    yield Stroke([(x - _CROSS, y - slant), (x + _CROSS, y + slant)], _WALL, INK)


def _body(tube: Tube, cells: int, inset: float, colour: str) -> Iterator[Stroke]:
    """The bulb and the tube through its first so many cells."""
    centres = [(MARGIN + column + 0.5, MARGIN + row + 0.5) for row, column in tube]
    yield Stroke(centres[:1], 2 * (_BULB - inset), colour)
    if cells == 1:
        return
    points = centres[:1]
    for before, here, after in zip(centres, centres[1:cells], centres[2:]):
        if before[0] != after[0] and before[1] != after[1]:
            points += _bend(before, here, after)
    last = centres[cells - 1]
    if cells == len(tube):
        points.append(_towards(last, centres[-2], -_TIP))
    else:
        points.append(_towards(last, centres[cells], _BEND))
    yield Stroke(points, _TUBE - 2 * inset, colour)


def _towards(start: Point, target: Point, distance: float) -> Point:
    return start[0] + (target[0] - start[0]) * distance, start[1] + (
        target[1] - start[1]
    ) * distance


def _bend(before: Point, corner: Point, after: Point) -> list[Point]:
    """A quarter circle inside the corner."""
    angles = [step * math.pi / 16 for step in range(9)]
    back = [_towards(corner, before, _BEND * (1 - math.sin(angle))) for angle in angles]
    on = [_towards(corner, after, _BEND * (1 - math.cos(angle))) for angle in angles]
    return [(a[0] + b[0] - corner[0], a[1] + b[1] - corner[1]) for a, b in zip(back, on)]
