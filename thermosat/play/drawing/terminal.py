"""A puzzle in box-drawing characters. Filled cells are drawn with thick red lines."""

from collections.abc import Collection

from thermosat.puzzle import Board, Cell, Puzzle

# The empty and the filled glyph, by the sides of the cell through which the tube passes: down,
# left, right and up, in alphabetical order. A bulb has its own.
_GLYPHS = {
    "bulb": "○●",
    "lr": "─━",
    "du": "│┃",
    "dr": "╭┏",
    "dl": "╮┓",
    "ru": "╰┗",
    "lu": "╯┛",
    "l": "╴╸",
    "r": "╶╺",
    "u": "╵╹",
    "d": "╷╻",
}
_SIDES = {(0, -1): "l", (0, 1): "r", (-1, 0): "u", (1, 0): "d"}
_RED, _DIM, _PLAIN = "\x1b[1;31m", "\x1b[2m", "\x1b[0m"


def render(
    puzzle: Puzzle,
    board: Board,
    colour: bool,
    numbered: bool = False,
    questioned: Collection[Cell] = (),
) -> str:
    """Return the puzzle as text, with its clues on the left and above.

    Args:
        puzzle: The puzzle to draw.
        board: Whether each decided cell is filled. A cell that is known to be empty is crossed out.
        colour: Whether to use the terminal's colours.
        numbered: Whether to number the rows on the right and the columns below.
        questioned: Cells to mark with a question mark.
    """
    row_clues, column_clues = (
        ["" if clue is None else str(clue) for clue in clues]
        for clues in (puzzle.row_sums, puzzle.col_sums)
    )
    numbers = list(map(str, range(puzzle.width))) if numbered else []
    # The width of the left margin, and of the space before each cell's glyph.
    left, gap = max(map(len, row_clues)), max(1, *map(len, column_clues + numbers))

    def paint(text: str, full: bool) -> str:
        return f"{_RED if full else _DIM}{text}{_PLAIN}" if colour else text

    def across(texts: list[str]) -> str:
        return " " * left + "".join(text.rjust(gap + 1) for text in texts)

    lines = [across(column_clues)]
    for row, clue in enumerate(row_clues):
        parts = [clue.rjust(left)]
        for column in range(puzzle.width):
            cell = row, column
            index, depth = puzzle.places[cell]
            tube, full = puzzle.thermometers[index], board.get(cell, False)
            # The cells before and after this one in its thermometer, where there are any.
            joined = tube[max(0, depth - 1) : depth] + tube[depth + 1 : depth + 2]
            sides = "".join(sorted(_SIDES[r - row, c - column] for r, c in joined))
            flows = full and board.get((row, column - 1), False)
            link = "━" if flows else "─"
            parts.append(paint(link * gap, flows) if "l" in sides else " " * gap)
            glyphs = _GLYPHS[sides if depth else "bulb"]
            glyph = "×" if board.get(cell) is False else glyphs[full]
            parts.append("?" if cell in questioned else paint(glyph, full))
        lines.append("".join(parts) + (f"  ‹{row}" if numbered else ""))
    if numbered:
        lines += [across(["^"] * puzzle.width), across(numbers)]
    return "\n".join(line.rstrip() for line in lines)
