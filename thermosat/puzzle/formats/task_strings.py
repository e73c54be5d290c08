"""Task strings, as at puzzle-thermometers.com, with one square puzzle on each line.

The column clues and then the row clues come first, joined by `_`. Each thermometer follows after a
`;`, and covers the first cell in reading order that is still unused. A straight one is a direction
from 1 to 4 and a length. A curved one is 5 and the index of each cell, from the bulb.

>>> write(Puzzle([1, 2], [2, 1], [[(0, 0), (0, 1)], [(1, 1), (1, 0)]])).strip()
'2_1_1_2;1,2;2,2'
>>> write(Puzzle([1, 2], [2, 1], [[(1, 1), (1, 0), (0, 0), (0, 1)]])).strip()
'2_1_1_2;5,3,2,0,1'
"""

import re
from collections.abc import Iterator
from itertools import pairwise, product

from thermosat.puzzle import MAX_SIDE, Cell, Puzzle, Tube, adjacent, check_size
from thermosat.puzzle.formats.text import TextLine, content_lines, is_number
from thermosat.support.errors import InputError, excerpt, located

_RIGHT, _LEFT, _DOWN, _UP, _CURVED = range(1, 6)
# As in the site's JavaScript: `var task =`.
_WRAPPER = re.compile(r"^(?:(?:var|let|const)\s+)?task\s*=", re.IGNORECASE)
# A task string in quotes.
_QUOTED = re.compile(r"""["']([0-9]+_[^"']*;[^"']*)["']""")
# A bracket and then a task string in quotes, with any comments or a dictionary's key between them.
_LIST = re.compile(r"""[\[({](?:\s|#.*+)*+(?:["']?[\w -]*+["']?\s*+:\s*+)?["'][0-9]++_[0-9_]++;""")
MAX_TASK_CHARACTERS = 10 * MAX_SIDE**2  # Characters in a line. A cell takes fewer than ten.


def resembles(text: str) -> bool:
    """Return True, because no other kind of text matches this format's signature."""
    return True


def read(text: str) -> Iterator[Puzzle]:
    """Yield the puzzle of each task string."""
    for number, task in _quoted_tasks(text) if _LIST.search(text) else _task_lines(text):
        with located(f"line {number}"):
            yield _puzzle(task)


def _task_lines(text: str) -> Iterator[TextLine]:
    """Yield the task string that each line holds."""
    started = False
    for line in content_lines(text, longest=MAX_TASK_CHARACTERS):
        task = "".join(_WRAPPER.sub("", line.text).split()).strip("';,‘’“”`")
        started = started or bool(re.search(r"[0-9]_[0-9]+[_;]", task))
        if started and not task.startswith("//"):  # What comes before the first is a title.
            yield TextLine(line.number, task)


def _quoted_tasks(text: str) -> Iterator[TextLine]:
    """Yield the quoted task strings in a program's list."""
    for number, line in enumerate(text.split("\n"), 1):
        for quoted in _QUOTED.findall(re.sub("(#|//).*", "", line)):
            yield TextLine(number, "".join(quoted.split()).strip(";"))


def _numbers(text: str, separator: str) -> list[int]:
    words = text.split(separator)
    for word in words:
        if not is_number(word):
            raise InputError(f"{excerpt(word)} in {excerpt(text)} is not a whole number from 0")
    return list(map(int, words))


def _puzzle(task: str) -> Puzzle:
    clue_text, _, rest = task.partition(";")
    clue_count = clue_text.count("_") + 1
    side, odd = divmod(clue_count, 2)
    if odd:
        raise InputError(f"{clue_count} clues; a task has as many row clues as column clues")
    check_size(side, side)
    clues = _numbers(clue_text, "_")
    # An iterator, so that each search for an unused cell goes on where the last one stopped.
    unread = product(range(side), range(side))
    used: set[Cell] = set()
    tubes = []
    for number, part in enumerate(rest.split(";"), 1):
        with located(f"thermometer {number}"):
            start = next((cell for cell in unread if cell not in used), None)
            if start is None:
                raise InputError("the grid is already full")
            tubes.append(_tube(_numbers(part, ","), start, side))
        used.update(tubes[-1])
    return Puzzle(
        col_sums=clues[:side], row_sums=clues[side:], thermometer_waypoints=tubes, name=""
    )


def _tube(numbers: list[int], start: Cell, side: int) -> list[Cell]:
    """Return the cells of one thermometer, bulb first. `start` is the first unused cell."""
    kind, *rest = numbers
    if kind == _CURVED:
        cells = [divmod(index, side) for index in rest]
        if start not in cells:
            raise InputError(f"it must contain the first unused cell, {start}")
        for a, b in pairwise(cells):
            if not adjacent(a, b):
                raise InputError(f"cells {a} and {b} are not neighbours")
        return cells
    if kind not in (_RIGHT, _LEFT, _DOWN, _UP) or len(rest) != 1:
        raise InputError("expected a direction from 1 to 4 and a length, or 5 and cells")
    (row, column), [length] = start, rest
    across = kind in (_RIGHT, _LEFT)
    if length > side - (column if across else row):
        raise InputError(f"a length of {excerpt(length)} from {start} leaves the grid")
    cells = [(row, column + i) if across else (row + i, column) for i in range(length)]
    return cells if kind in (_RIGHT, _DOWN) else cells[::-1]


def write(puzzle: Puzzle) -> str:
    """Return the puzzle as a task string. It must be square and have all of its clues."""
    if puzzle.height != puzzle.width:
        raise InputError(
            f"a task string holds only square grids, and this is {puzzle.height}x{puzzle.width}"
        )
    clues = puzzle.col_sums + puzzle.row_sums
    if None in clues:
        raise InputError("a task string cannot hold a missing clue")
    tubes = [_describe(tube, puzzle.width) for tube in sorted(puzzle.thermometers, key=min)]
    return ";".join(["_".join(map(str, clues)), *tubes]) + "\n"


def _describe(tube: Tube, side: int) -> str:
    rows, columns = {row for row, _ in tube}, {column for _, column in tube}
    if len(rows) > 1 and len(columns) > 1:
        return ",".join(map(str, [_CURVED, *[row * side + column for row, column in tube]]))
    forward, backward = (_RIGHT, _LEFT) if len(rows) == 1 else (_DOWN, _UP)
    return f"{forward if tube[0] < tube[-1] else backward},{len(tube)}"
