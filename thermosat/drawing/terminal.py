"""A filled puzzle in box-drawing characters. Mercury is heavy as well as red."""

from collections.abc import Set

from thermosat.puzzle import Cell, Puzzle

# By the sides that the tube leaves through: empty, and filled.
_GLYPHS = {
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


def render(puzzle: Puzzle, filled: Set[Cell], colour: bool) -> str:
    labels = [
        ["" if k is None else str(k) for k in clues] for clues in (puzzle.row_sums, puzzle.col_sums)
    ]
    left, gap = max(map(len, labels[0])), max(1, *map(len, labels[1]))

    def paint(text: str, full: bool) -> str:
        return f"{_RED if full else _DIM}{text}{_PLAIN}" if colour else text

    lines = [" " * left + "".join(label.rjust(gap + 1) for label in labels[1])]
    for row, label in enumerate(labels[0]):
        parts = [label.rjust(left)]
        for column in range(puzzle.width):
            index, depth = puzzle.places[row, column]
            tube, full = puzzle.thermometers[index], (row, column) in filled
            joined = tube[max(0, depth - 1) : depth] + tube[depth + 1 : depth + 2]
            sides = "".join(sorted(_SIDES[r - row, c - column] for r, c in joined))
            flows = full and (row, column - 1) in filled
            parts.append(paint("─━"[flows] * gap, flows) if "l" in sides else " " * gap)
            parts.append(paint((_GLYPHS[sides] if depth else "○●")[full], full))
        lines.append("".join(parts))
    return "\n".join(line.rstrip() for line in lines)
