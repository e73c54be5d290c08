"""A grid of arrows, then a line of column clues and a line of row clues.

>>> print(write(Puzzle([1, 2], [2, None], [[(0, 0), (0, 1)], [(1, 1), (1, 0)]])), end="")
R>
<L
2 ?
1 2
"""

import re
from collections import Counter
from collections.abc import Iterator

from thermosat.puzzle import Puzzle, check_size
from thermosat.puzzle.formats.arrows import BODIES, BULBS, TURNS, symbol_grid, trace_tubes
from thermosat.puzzle.formats.text import (
    TextLine,
    grid_lines,
    looks_like_clues,
    read_margins,
    write_clues,
)
from thermosat.support.errors import InputError

_SYMBOLS = frozenset([*BULBS, *BODIES, *TURNS])
_CLUES = re.compile(r"[-0-9?_.]+")
# Other ways to write a symbol: in the other case, or a turn as a box-drawing corner.
_SPELLINGS = str.maketrans("udlrV└┗╰╚┌┏╭╔┐┓╮╗┘┛╯╝", "UDLRv0000111122223333")


def resembles(text: str) -> bool:
    """Return whether some row has a bulb, and grid rows and clues make up most of the text."""
    # Drop separators, and comments from # or % on.
    rows = [re.sub(r'[\s,;"]+|[#%].*', "", line) for line in text.split("\n")]
    rows = [row.translate(_SPELLINGS) for row in rows if row]
    grid = [row for row in rows if _share_of_symbols(row) >= 2 / 3]
    clues = [row for row in rows if _share_of_symbols(row) < 2 / 3 and _CLUES.fullmatch(row)]
    has_bulb = any(set(row) & set(BULBS) and set(row) & {*BODIES, *TURNS} for row in grid)
    return has_bulb and len(grid) + len(clues) >= len(rows) / 2


def _share_of_symbols(row: str) -> float:
    return sum(map(_SYMBOLS.__contains__, row)) / len(row)


def read(text: str) -> Iterator[Puzzle]:
    """Yield the one puzzle in the text."""
    lines = grid_lines(text)
    if len(lines) < 3 or not all(map(looks_like_clues, lines[-2:])):
        culprit = next(
            (line for line in reversed(lines[-2:]) if not looks_like_clues(line)), lines[-1]
        )
        raise culprit.error("two clue lines are expected after the grid, columns then rows")
    *above, column_line, row_line = lines
    rows = _grid(above, column_clues=len(column_line.words), row_clues=len(row_line.words))
    row_sums, col_sums = read_margins(column_line, row_line, len(rows), len(rows[0]))
    yield Puzzle(row_sums, col_sums, trace_tubes(rows), name="")


def _grid(lines: list[TextLine], column_clues: int, row_clues: int) -> list[str]:
    """Return the rows of symbols, without any title above them."""
    check_size(row_clues, column_clues)
    rows = ["".join(line.words).translate(_SPELLINGS) for line in lines]
    gridlike = [_share_of_symbols(row) > 1 / 2 for row in rows]
    widths = Counter(len(row) for row, like in zip(rows, gridlike) if like)
    if not widths:
        raise lines[-1].error("no grid of U D L R ^ v < > 0 1 2 3 stands above the clues")
    # Rows may be ragged. Trust a width on which the last row and the clues agree, or else the
    # commonest one, with the clues to break a tie.
    agreed = column_clues if len(rows[-1]) == column_clues else None
    width = max(widths, key=lambda w: (w == agreed, widths[w], w == column_clues))
    first = next(i for i, row in enumerate(rows) if gridlike[i] and len(row) == width)
    # If there are more row clues than rows, a line of symbols above is a ragged row, not a title.
    while first and len(rows) - first < row_clues and _SYMBOLS.issuperset(rows[first - 1]):
        first -= 1
    check_size(len(rows) - first, width)
    for line, row in zip(lines[first:], rows[first:]):
        for column, symbol in enumerate(row, 1):
            if symbol not in _SYMBOLS:
                raise InputError(
                    f"line {line.number}, column {column} holds {symbol!r}; a cell is one of "
                    "U D L R (bulbs), ^ v < > (bodies) or 0 1 2 3 (turns)"
                )
        if len(row) != width:
            raise InputError(f"line {line.number} has {len(row)} cells, the other rows {width}")
    return rows[first:]


def write(puzzle: Puzzle) -> str:
    """Return the puzzle as a grid of symbols, followed by its column clues and its row clues."""
    rows = ["".join(row) for row in symbol_grid(puzzle)]
    return "\n".join([*rows, write_clues(puzzle.col_sums), write_clues(puzzle.row_sums)]) + "\n"
