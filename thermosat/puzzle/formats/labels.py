"""A grid of `thermometer.position` labels, as at janko.at and in the puzzlekit data set.

Both numbers count from 1, and position 1 is the bulb. The column clues and the row clues come
first, either under keywords as here, or after a line `rows columns`.

>>> print(write(Puzzle([1, 2], [2, 1], [[(0, 0), (0, 1)], [(1, 1), (1, 0)]])), end="")
clabels
2 1
rlabels
1 2
labels
1.1 1.2
2.2 2.1
"""

import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise

from thermosat.puzzle import Cell, Puzzle, adjacent, check_size
from thermosat.puzzle.formats.text import (
    MISSING,
    TextLine,
    grid_lines,
    is_number,
    read_margins,
    write_clues,
)
from thermosat.support.errors import InputError, excerpt, located

# A keyword may be written as `labels`, `labels:` or `[labels]`.
_KEYWORD = re.compile(r"\[?\s*(?P<name>[a-z]+)\s*\]?\s*:?(?P<rest>.*)", re.IGNORECASE)
_LABEL = re.compile(r"(?P<thermometer>[0-9]{1,9})\.(?P<position>[0-9]{1,9})")
_SECTIONS = ("clabels", "rlabels", "labels")


def resembles(text: str) -> bool:
    """Return whether the text has a keyword of this format, or adjacent labels."""
    return bool(re.search(r"(?im)^\W*[cr]labels\b|(^|[\s,;])[0-9]+\.1[\s,;]+[0-9]+\.[1-9]\b", text))


def read(text: str) -> Iterator[Puzzle]:
    """Yield the one puzzle in the text."""
    lines = grid_lines(text)
    sections = _sections(lines)
    column_line, row_line, grid = _by_keyword(sections) if sections else _by_position(lines)
    height, width = len(grid), len(grid[0].words)
    check_size(height, width)
    tubes = _tubes(grid, width)
    yield Puzzle(*read_margins(column_line, row_line, height, width), tubes, name="")


def _sections(lines: list[TextLine]) -> dict[str, list[TextLine]]:
    """Return the lines under each keyword in `_SECTIONS`. Any other keyword ends a section."""
    sections: dict[str, list[TextLine]] = {}
    current: list[TextLine] = []
    for line in lines:
        keyword = _KEYWORD.match(line.text)
        if keyword is None:
            current.append(line)
            continue
        current = []  # These lines are dropped, unless the keyword opens a section.
        name, rest = keyword["name"].lower(), TextLine(line.number, keyword["rest"])
        if name in _SECTIONS and not re.search("[A-Za-z]", rest.text):  # More words make a title.
            if name in sections:
                raise line.error(f"a second {name}; a labels file holds one puzzle")
            sections[name] = current
            current += [rest] if rest.words else []
    return sections


def _by_keyword(sections: dict[str, list[TextLine]]) -> tuple[TextLine, TextLine, list[TextLine]]:
    """Return the column clues, the row clues and the grid of a file with keywords."""
    for name in _SECTIONS:
        if not sections.get(name):
            raise InputError(f"the {name} section is missing or empty")
    # Clues may be spread over several lines.
    columns, rows = (
        TextLine(lines[0].number, " ".join(line.text for line in lines))
        for lines in (sections["clabels"], sections["rlabels"])
    )
    return columns, rows, sections["labels"]


def _by_position(lines: list[TextLine]) -> tuple[TextLine, TextLine, list[TextLine]]:
    """Return the column clues, the row clues and the grid of a file without keywords."""

    def is_title(line: TextLine) -> bool:
        return not all(is_number(word) or word in MISSING for word in line.words)

    body = list(dropwhile(is_title, lines))
    # The least is four lines: the size, two of clues, and one of labels.
    if len(body) < 4 or len(body[0].words) != 2 or not all(map(is_number, body[0].words)):
        culprit = next(iter(body or lines), TextLine(number=1, text=""))
        raise culprit.error(
            "expected the keywords clabels, rlabels and labels, or else a line `rows columns`, "
            "the column clues, the row clues and the labels"
        )
    header, column_line, row_line, *grid = body
    rows, columns = map(int, header.words)
    with located(f"line {header.number}"):
        check_size(rows, columns)
        if (len(grid), len(grid[0].words)) != (rows, columns):
            raise InputError(
                f"the size is given as {rows} rows and {columns} columns, "
                f"but the labels have {len(grid)} and {len(grid[0].words)}"
            )
    return column_line, row_line, grid


def _tubes(grid: list[TextLine], width: int) -> list[list[Cell]]:
    found: dict[int, dict[int, Cell]] = {}  # For each thermometer, the cell at each position.
    for row, line in enumerate(grid):
        words = line.words
        if len(words) != width:
            raise line.error(f"{len(words)} labels, where the first row has {width}")
        for column, word in enumerate(words):
            label = _LABEL.fullmatch(word)
            if label is None:
                raise line.error(f"{excerpt(word)} is not a label such as 3.1")
            cells = found.setdefault(int(label["thermometer"]), {})
            if cells.setdefault(int(label["position"]), (row, column)) != (row, column):
                raise line.error(f"{word} stands twice (a spreadsheet turns 1.10 into 1.1)")
    for number, cells in found.items():
        for position in range(1, max(2, len(cells)) + 1):  # A thermometer has two cells or more.
            if position not in cells:
                top_row, _ = min(cells.values())
                raise grid[top_row].error(f"thermometer {number} has no cell {number}.{position}")
        for (position, before), (_, (row, column)) in pairwise(sorted(cells.items())):
            if not adjacent(before, (row, column)):
                raise grid[row].error(
                    f"{number}.{position} and {number}.{position + 1} are not neighbours"
                )
    return [[cell for _, cell in sorted(cells.items())] for cells in found.values()]


def write(puzzle: Puzzle) -> str:
    """Return the puzzle as labels, with keywords."""
    labels = [
        f"{index + 1}.{depth + 1}" for index, depth in map(puzzle.places.__getitem__, puzzle.cells)
    ]
    rows = [" ".join(labels[i : i + puzzle.width]) for i in range(0, len(labels), puzzle.width)]
    clues = ["clabels", write_clues(puzzle.col_sums), "rlabels", write_clues(puzzle.row_sums)]
    return "\n".join([*clues, "labels", *rows]) + "\n"
