"""Puzzles laid out on A4 pages, as vectors, with their answers at the end."""

import io
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from reportlab.lib.pagesizes import A4
from reportlab.lib.units import mm
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

from thermosat.play.drawing import scene
from thermosat.play.drawing.captions import Caption, numbered_captions
from thermosat.puzzle import Board, Puzzle
from thermosat.puzzle.logic.explanation import explain

T = TypeVar("T")

# Lengths are in points. The gutter lies between puzzles, and a caption above each.
_MARGIN, _GUTTER, _CAPTION = 15 * mm, 8 * mm, 7 * mm
_PAGE_WIDTH, _PAGE_HEIGHT = A4
# The printed area fits on US Letter paper as well.
_WIDTH, _HEIGHT = _PAGE_WIDTH - 2 * _MARGIN, 250 * mm
_FONT, _BOLD = "Helvetica", "Helvetica-Bold"
_TITLE_POINTS, _CAPTION_POINTS, _NOTE_POINTS = 13, 9, 8
MAX_GRADED_CELLS = 2500  # Grading a larger puzzle is slow, so its recorded grade is printed.


class _Scale(NamedTuple):
    """The preferred side of a cell, and the smallest that is accepted in order to share a page."""

    preferred: float
    smallest: float


# Chosen by eye: a puzzle needs room for a pencil, and an answer only has to be legible.
_PUZZLE_SCALE, _ANSWER_SCALE = _Scale(11 * mm, 6.4 * mm), _Scale(5 * mm, 3 * mm)


class _Item(NamedTuple):
    """A puzzle as it appears on a page. `cell` is the side of a cell, in points."""

    puzzle: Puzzle
    board: Board
    caption: Caption
    note: str
    cell: float

    @property
    def width(self) -> float:
        width, _ = scene.extent(self.puzzle)
        return max(width * self.cell, _WIDTH / 5)  # A small puzzle still needs room for a caption.

    @property
    def height(self) -> float:
        _, height = scene.extent(self.puzzle)
        return height * self.cell + _CAPTION


def sheet(puzzles: Sequence[Puzzle], boards: Sequence[Board], answers: Sequence[Board]) -> bytes:
    """Return a PDF of the puzzles. `answers` is empty, or has one solution for each puzzle."""
    captions = numbered_captions([puzzle.name for puzzle in puzzles])
    notes = [", ".join(filter(None, [f"{p.height}x{p.width}", _grade(p)])) for p in puzzles]
    sections = {
        "Thermometers": [
            _Item(puzzle, board, caption, note, cell=_cell_side(puzzle, _PUZZLE_SCALE))
            for puzzle, board, caption, note in zip(puzzles, boards, captions, notes)
        ],
        "Answers": [
            _Item(puzzle, answer, caption, note="", cell=_cell_side(puzzle, _ANSWER_SCALE))
            for puzzle, answer, caption in zip(puzzles, answers, captions)
        ],
    }
    output = io.BytesIO()
    canvas = Canvas(output, A4, invariant=True)  # With no date, so the bytes are reproducible.
    canvas.setTitle("Thermometers")
    for title, items in sections.items():
        rows = _packed(items, lambda item: item.width, _WIDTH)
        for page in _packed(rows, _tallest, _HEIGHT):
            top = _PAGE_HEIGHT - _MARGIN  # In a PDF, y runs upwards.
            canvas.setFont(_BOLD, _TITLE_POINTS)
            canvas.drawString(_MARGIN, top - 3 * mm, title)
            canvas.setFont(_FONT, _CAPTION_POINTS)
            canvas.drawRightString(_MARGIN + _WIDTH, top - 3 * mm, str(canvas.getPageNumber()))
            top -= 9 * mm
            for row in page:
                unused = _WIDTH - sum(item.width for item in row) - _GUTTER * (len(row) - 1)
                spare = unused / len(row)  # For each item, half on either side.
                left = _MARGIN + spare / 2
                for item in row:
                    _paint(canvas, item, left, top)
                    left += item.width + _GUTTER + spare
                top -= _tallest(row) + _GUTTER
            canvas.showPage()
    canvas.save()
    return output.getvalue()


def _cell_side(puzzle: Puzzle, scale: _Scale) -> float:
    """Return the side of a cell that fits the most puzzles of this size on a page."""
    width, height = scene.extent(puzzle)
    sides = [
        min(
            scale.preferred,
            (_WIDTH - (across - 1) * _GUTTER) / across / width,
            ((_HEIGHT - (down - 1) * _GUTTER) / down - _CAPTION) / height,
        )
        for across, down in ((3, 4), (3, 3), (2, 3), (2, 2), (1, 2), (1, 1))
        if across < 3 or scale is _ANSWER_SCALE  # Only answers stand three abreast.
    ]
    return next((side for side in sides if side >= scale.smallest), sides[-1])


def _grade(puzzle: Puzzle) -> str:
    """Return the name of the weakest method that solves the puzzle."""
    if len(puzzle.cells) > MAX_GRADED_CELLS:
        # `ascii` escapes what the font may lack, and the slice drops the quotes that it adds.
        return ascii(str(puzzle.notes.get("grade", "")))[1:-1]
    explanation = explain(puzzle)
    return "no solution" if explanation.outcome == "contradiction" else explanation.grade


def _packed(things: Sequence[T], length: Callable[[T], float], room: float) -> list[list[T]]:
    """Split things, in order, into runs that fit the room with a gutter between neighbours."""
    runs: list[list[T]] = []
    for thing in things:
        # A tenth of a point is allowed for rounding, as cells are sized to fill the room exactly.
        if not runs or sum(length(t) + _GUTTER for t in runs[-1]) + length(thing) > room + 0.1:
            runs.append([])
        runs[-1].append(thing)
    return runs


def _tallest(row: Sequence[_Item]) -> float:
    return max(item.height for item in row)


def _paint(canvas: Canvas, item: _Item, left: float, top: float) -> None:
    """Paint one puzzle and its caption, with the top left corner at this point."""
    canvas.saveState()
    canvas.setFillColor(scene.INK)
    right, baseline = left + item.width - scene.BORDER * item.cell, top - 4 * mm
    note = Caption(item.note, _FONT).fitted(_NOTE_POINTS, item.width / 2)
    canvas.setFont(_FONT, _NOTE_POINTS)
    canvas.drawRightString(right, baseline, note)
    room = right - left - stringWidth(note, _FONT, _NOTE_POINTS) - 2 * mm
    canvas.setFont(item.caption.font, _CAPTION_POINTS)
    canvas.drawString(left, baseline, item.caption.fitted(_CAPTION_POINTS, room))
    # From here on, lengths are in cells. The scene's y runs downwards, so it is negated.
    canvas.translate(left, top - _CAPTION)
    canvas.scale(item.cell, item.cell)
    for (x, y), text, size in scene.numbers(item.puzzle):
        canvas.setFont(_FONT, size)
        canvas.drawCentredString(x, -y - scene.BASELINE * size, text)
    canvas.setLineCap(1)  # For both, 1 means round.
    canvas.setLineJoin(1)
    for points, thickness, colour in scene.strokes(item.puzzle, item.board):
        (x, y), *rest = points
        if not rest:
            canvas.setFillColor(colour)
            canvas.circle(x, -y, thickness / 2, stroke=0, fill=1)
            continue
        path = canvas.beginPath()
        path.moveTo(x, -y)
        for x, y in rest:
            path.lineTo(x, -y)
        canvas.setStrokeColor(colour)
        canvas.setLineWidth(thickness)
        canvas.drawPath(path)
    canvas.restoreState()
