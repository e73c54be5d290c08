"""Painting the scene as SVG and as PNG."""

import io
from html import escape

from thermosat.play.drawing import scene
from thermosat.puzzle import Board, Puzzle
from thermosat.support.errors import printable

_CELL_PIXELS = 48  # The side of a cell, chosen by eye.
MAX_PIXELS = 6000  # The side of a PNG, which then takes about 100 MB to paint.
MAX_OVERSAMPLING = 4  # Chosen by eye.


def svg(puzzle: Puzzle, board: Board) -> str:
    """Return the puzzle and the board's marks as an SVG document."""

    def px(length: float) -> str:
        return f"{round(length * _CELL_PIXELS, 1):g}"

    width, height = map(px, scene.extent(puzzle))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}">',
        f"<title>{escape(printable(puzzle.name))}</title>",
        f'<rect width="{width}" height="{height}" fill="{scene.PAPER}"/>',
        '<g fill="none" stroke-linecap="round" stroke-linejoin="round">',
    ]
    for points, thickness, colour in scene.strokes(puzzle, board):
        if len(points) == 1:
            cx, cy = map(px, points[0])
            parts.append(f'<circle cx="{cx}" cy="{cy}" r="{px(thickness / 2)}" fill="{colour}"/>')
        else:
            path = " ".join(f"{px(x)},{px(y)}" for x, y in points)
            parts.append(f'<path d="M{path}" stroke="{colour}" stroke-width="{px(thickness)}"/>')
    parts.append(f'</g><g font-family="sans-serif" text-anchor="middle" fill="{scene.INK}">')
    for (x, y), text, size in scene.numbers(puzzle):
        baseline = y + scene.BASELINE * size
        parts.append(f'<text x="{px(x)}" y="{px(baseline)}" font-size="{px(size)}">{text}</text>')
    return "\n".join([*parts, "</g></svg>\n"])


def png(puzzle: Puzzle, board: Board) -> bytes:
    """Return the puzzle and the board's marks as a PNG image."""
    from PIL import Image, ImageDraw, ImageFont

    width, height = scene.extent(puzzle)
    cell = min(_CELL_PIXELS, int(MAX_PIXELS / max(width, height)))
    # Pillow does not smooth edges, so paint larger and scale down.
    oversampling = max(1, min(MAX_OVERSAMPLING, int(MAX_PIXELS / (cell * max(width, height)))))
    scale = cell * oversampling
    image = Image.new("RGB", (round(width * scale), round(height * scale)), scene.PAPER)
    canvas = ImageDraw.Draw(image)
    for points, thickness, colour in scene.strokes(puzzle, board):
        pixels, radius = [(x * scale, y * scale) for x, y in points], thickness * scale / 2
        canvas.line(pixels, colour, max(1, round(2 * radius)))
        if radius >= 1:  # Pillow's lines have square ends, so put a disc on each point.
            for x, y in pixels:
                canvas.ellipse((x - radius, y - radius, x + radius - 1, y + radius - 1), colour)
    for (x, y), text, size in scene.numbers(puzzle):
        font = ImageFont.load_default(size * scale)
        canvas.text((x * scale, y * scale), text, scene.INK, font, anchor="mm")  # Centred.
    output = io.BytesIO()
    image.reduce(oversampling).save(output, "PNG")
    return output.getvalue()
