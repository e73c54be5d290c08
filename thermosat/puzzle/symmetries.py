"""The eight symmetries of a grid, which change no puzzle's answer.

A symmetry is a number. Its lowest three bits mirror the rows, mirror the columns, and transpose.
"""

from thermosat.puzzle.geometry import Cell
from thermosat.puzzle.ir import Puzzle

SYMMETRIES = 8
_MIRROR_ROWS, _MIRROR_COLUMNS, _TRANSPOSE = 0b001, 0b010, 0b100


def transformed(puzzle: Puzzle, symmetry: int) -> Puzzle:
    """Return the image of a puzzle under a symmetry."""
    if symmetry % SYMMETRIES == 0:
        return puzzle
    rows = puzzle.row_sums[::-1] if symmetry & _MIRROR_ROWS else puzzle.row_sums
    columns = puzzle.col_sums[::-1] if symmetry & _MIRROR_COLUMNS else puzzle.col_sums
    if symmetry & _TRANSPOSE:
        rows, columns = columns, rows
    tubes = [[_image(puzzle, symmetry, cell) for cell in tube] for tube in puzzle.thermometers]
    return Puzzle(rows, columns, tubes, puzzle.name, puzzle.notes)


def original_cells(puzzle: Puzzle, symmetry: int, marks: str) -> str:
    """Return the marks of an image's cells, given in reading order, in the puzzle's own order."""
    if symmetry % SYMMETRIES == 0 or not marks:
        return marks
    width = puzzle.height if symmetry & _TRANSPOSE else puzzle.width
    images = (_image(puzzle, symmetry, cell) for cell in puzzle.cells)
    return "".join(marks[row * width + column] for row, column in images)


def _image(puzzle: Puzzle, symmetry: int, cell: Cell) -> Cell:
    row = puzzle.height - 1 - cell[0] if symmetry & _MIRROR_ROWS else cell[0]
    column = puzzle.width - 1 - cell[1] if symmetry & _MIRROR_COLUMNS else cell[1]
    return (column, row) if symmetry & _TRANSPOSE else (row, column)
