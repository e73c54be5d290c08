"""A picture as a list of strokes and numbers, measured in cells. Every file format paints this."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thermosat.puzzle import Board, Puzzle, Tube

Point = tuple[float, float]  # x to the right and y downwards, from the top left corner.

MARGIN = 1.0  # Left and above, for the clues.
BORDER = 0.25  # Right and below.
PAPER, GRID, INK, GLASS, MERCURY = "#ffffff", "#d5dae0", "#27313d", "#f3f6f9", "#d93a35"

BASELINE = 0.36  # How far a number's baseline lies below its centre, in font sizes.

# These lengths are in cells, and were chosen by eye.
_TUBE_WIDTH = 0.40
_BULB_RADIUS = 0.37
_WALL_WIDTH = 0.045
_BEND_RADIUS = 0.36
_TIP_OVERHANG = 0.16  # Beyond the centre of the last cell.
_CROSS_RADIUS = 0.11
_GRID_WIDTH = 0.025
_FONT_SIZE, _THREE_DIGIT_FONT_SIZE = 0.56, 0.44


class Stroke(NamedTuple):
    """A line with round ends and joins. One point makes a disc."""

    points: Sequence[Point]
    width: float
    colour: str


class Number(NamedTuple):
    """A clue, with its position and font size."""

    centre: Point
    text: str
    size: float


def extent(puzzle: Puzzle) -> Point:
    """Return the width and height of the picture."""
    return MARGIN + puzzle.width + BORDER, MARGIN + puzzle.height + BORDER


def numbers(puzzle: Puzzle) -> Iterator[Number]:
    """Yield the clues that are not missing."""
    size = _FONT_SIZE if max(puzzle.height, puzzle.width) < 100 else _THREE_DIGIT_FONT_SIZE
    for line in puzzle.clued_lines:
        along = MARGIN + line.number + 0.5
        centre = (MARGIN / 2, along) if line.axis == "row" else (along, MARGIN / 2)
        yield Number(centre, str(line.clue), size)


def strokes(puzzle: Puzzle, board: Board) -> Iterator[Stroke]:
    """Yield the grid, the thermometers and the board's marks, in the order of painting."""
    right, bottom = MARGIN + puzzle.width, MARGIN + puzzle.height
    for row in range(puzzle.height + 1):
        yield Stroke([(MARGIN, MARGIN + row), (right, MARGIN + row)], _GRID_WIDTH, GRID)
    for column in range(puzzle.width + 1):
        yield Stroke([(MARGIN + column, MARGIN), (MARGIN + column, bottom)], _GRID_WIDTH, GRID)
    for tube in puzzle.thermometers:
        level = next((n for n, cell in enumerate(tube) if not board.get(cell)), len(tube))
        # The wall is what shows of a wider body in ink, once the glass is painted over it.
        yield from _body(tube, cells=len(tube), inset=-_WALL_WIDTH, colour=INK)
        yield from _body(tube, cells=len(tube), inset=0, colour=GLASS)
        if level:
            yield from _body(tube, cells=level, inset=_WALL_WIDTH, colour=MERCURY)
        for row, column in tube[level:]:  # The marks of a board in progress.
            x, y = MARGIN + column + 0.5, MARGIN + row + 0.5
            if board.get((row, column)):
                yield Stroke([(x, y)], _TUBE_WIDTH - 2 * _WALL_WIDTH, MERCURY)
            elif (row, column) in board:  # It is marked empty, and gets a cross.
                for slant in -_CROSS_RADIUS, _CROSS_RADIUS:
                    yield Stroke(
                        [(x - _CROSS_RADIUS, y - slant), (x + _CROSS_RADIUS, y + slant)],
                        _WALL_WIDTH,
                        INK,
                    )


def _body(tube: Tube, cells: int, inset: float, colour: str) -> Iterator[Stroke]:
    """Yield the bulb and the tube through the first `cells` cells, narrowed by `inset`."""
    centres = [(MARGIN + column + 0.5, MARGIN + row + 0.5) for row, column in tube]
    yield Stroke(centres[:1], 2 * (_BULB_RADIUS - inset), colour)
    if cells == 1:
        return
    points = centres[:1]
    for before, here, after in zip(centres, centres[1:cells], centres[2:]):
        if before[0] != after[0] and before[1] != after[1]:  # The tube turns here.
            points += _bend(before, here, after)
    last = centres[cells - 1]
    if cells == len(tube):
        points.append(_towards(last, centres[-2], -_TIP_OVERHANG))
    else:
        points.append(_towards(last, centres[cells], _BEND_RADIUS))
    yield Stroke(points, _TUBE_WIDTH - 2 * inset, colour)


def _towards(start: Point, target: Point, distance: float) -> Point:
    # The target is one cell away, so the difference is a unit vector.
    (x, y), (target_x, target_y) = start, target
    return x + (target_x - x) * distance, y + (target_y - y) * distance


def _bend(before: Point, corner: Point, after: Point) -> list[Point]:
    """Return points on a quarter circle that rounds off the corner."""
    angles = [step / 8 * math.pi / 2 for step in range(9)]  # A right angle, in eight segments.
    # Each point is the corner plus two offsets: one back along the tube, and one onward.
    back = [_towards(corner, before, _BEND_RADIUS * (1 - math.sin(angle))) for angle in angles]
    on = [_towards(corner, after, _BEND_RADIUS * (1 - math.cos(angle))) for angle in angles]
    return [(a[0] + b[0] - corner[0], a[1] + b[1] - corner[1]) for a, b in zip(back, on)]
