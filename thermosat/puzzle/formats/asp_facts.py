"""ASP facts for clingo. Two dialects are read, and the one with directions is written.

Both give the size as `dim(2).` or as `r(0..1). c(0..1).`, and clues as `row_clue(0,2).` and
`col_clue(1,0).` They differ in how they describe a thermometer:

    with directions     bulb_at(0,0,right). turn_at(0,1,2). body_at(1,1,down).
    with links          bulb_at(0,0). body_at(0,0,0,1). body_at(0,1,1,1).

The last argument of `turn_at` is the turn's digit in `arrows`.
"""

import re
from collections.abc import Iterator

from thermosat.puzzle import Cell, Clue, Puzzle, adjacent, check_size, name_cells
from thermosat.puzzle.formats.arrows import TURNS, symbol_grid, trace_tubes
from thermosat.puzzle.formats.text import TextLine, content_lines, is_number
from thermosat.support.errors import InputError, excerpt, located, plural

_DIRECTIONS = ("up", "down", "left", "right")
# For each predicate with a direction, the symbol in `arrows` that its last argument stands for.
_SYMBOLS = {
    "bulb_at": dict(zip(_DIRECTIONS, "UDLR")),
    "body_at": dict(zip(_DIRECTIONS, "^v<>")),
    "turn_at": {turn: turn for turn in TURNS},
}
_FACT = re.compile(r"\s*+(?P<name>\w++)\s*+\((?P<arguments>[^()]{0,300}+)\)\s*+\.[\s,;]*+")
_COMMENT = re.compile(r"%\*.*?(?:\*%|\Z)|%[^\n]*", re.DOTALL)  # %* a block *%, or % to the end.


def resembles(text: str) -> bool:
    """Return whether the text uses a predicate of either dialect."""
    return bool(
        re.search(r"(?i)\b((bulb|body|turn)_at|row_clue|col_clue)\s*\(|^\s*dim\([0-9]+\)\.", text)
    )


def read(text: str) -> Iterator[Puzzle]:
    """Yield the one puzzle in the text."""
    facts = _Facts()
    for line, name, arguments in _statements(text):
        with located(f"line {line.number}: {name[:20]}({arguments[:40]})"):
            facts.add(name, arguments.split(","))
    rows, columns = facts.side("r"), facts.side("c")
    row_sums, col_sums = facts.margin("row_clue", rows), facts.margin("col_clue", columns)
    yield Puzzle(row_sums, col_sums, facts.tubes(rows, columns), name="")


class _Facts:
    """The facts read so far. A fact may be repeated, but not contradicted."""

    def __init__(self) -> None:
        self.dim = 0  # Until a fact gives it.
        self.indices: dict[str, set[int]] = {"r": set(), "c": set()}
        self.clues: dict[str, dict[int, int]] = {"row_clue": {}, "col_clue": {}}
        self.symbols: dict[Cell, str] = {}  # The dialect with directions fills this,
        self.bulbs: set[Cell] = set()  # and the one with links fills these two.
        self.successors: dict[Cell, Cell] = {}

    def add(self, name: str, arguments: list[str]) -> None:
        """Record one fact, or raise `InputError` if it is unknown or contradicts an earlier one."""
        agrees = True
        match name, arguments:
            case "dim", [side]:
                check_size(_number(side), _number(side))
                agrees = self.dim in (0, int(side))
                self.dim = int(side)
            case "r" | "c", [span]:
                first, _, last = span.partition("..")
                check_size(rows=_number(last or first) + 1, columns=1)  # One limit fits both axes.
                self.indices[name].update(range(_number(first), _number(last or first) + 1))
            case "row_clue" | "col_clue", [line, clue]:
                agrees = self.clues[name].setdefault(_number(line), _number(clue)) == int(clue)
            case _, [row, column, word] if word in _SYMBOLS.get(name, ()):
                symbol = _SYMBOLS[name][word]
                agrees = self.symbols.setdefault(_cell(row, column), symbol) == symbol
            case "bulb_at", [row, column]:
                self.bulbs.add(_cell(row, column))
            case "body_at", [from_row, from_column, row, column]:
                before, cell = _cell(from_row, from_column), _cell(row, column)
                if not adjacent(before, cell):
                    raise InputError(f"cells {before} and {cell} are not neighbours")
                agrees = self.successors.setdefault(before, cell) == cell
            case _:
                raise InputError("this is not a fact of either dialect")
        if not agrees:
            raise InputError("it contradicts an earlier fact")

    def side(self, axis: str) -> int:
        """Return the number of rows (axis `r`) or of columns (axis `c`)."""
        indices = self.indices[axis]
        side = self.dim or len(indices)
        if not side:
            raise InputError(f"the size is missing: give dim(N), or {axis}(0..N)")
        if indices and indices != set(range(side)):
            raise InputError(f"the {axis} facts must run from 0 to {side - 1}")
        return side

    def margin(self, name: str, length: int) -> list[Clue]:
        """Return the clues given by the predicate `name`, with None where there is no fact."""
        if (line := max(self.clues[name], default=0)) >= length:
            raise InputError(f"{name}({line},...) is outside the grid, whose last is {length - 1}")
        return [self.clues[name].get(line) for line in range(length)]

    def tubes(self, rows: int, columns: int) -> list[list[Cell]]:
        """Return the cells of each thermometer, bulb first."""
        linked = {*self.bulbs, *self.successors, *self.successors.values()}
        if self.symbols and linked:
            raise InputError("the facts mix the two dialects (with and without directions)")
        named = linked or self.symbols.keys()
        if outside := sorted(cell for cell in named if cell[0] >= rows or cell[1] >= columns):
            raise InputError(f"outside the {rows}x{columns} grid: {name_cells(outside)}")
        if bare := [(r, c) for r in range(rows) for c in range(columns) if (r, c) not in named]:
            raise InputError(f"no fact describes {plural(len(bare), 'cell')}: {name_cells(bare)}")
        if self.symbols:
            return trace_tubes([[self.symbols[r, c] for c in range(columns)] for r in range(rows)])
        unused = dict(self.successors)
        tubes = [[bulb] for bulb in sorted(self.bulbs)]
        for tube in tubes:
            while tube[-1] in unused:
                tube.append(unused.pop(tube[-1]))
        if unused:
            raise InputError(f"no bulb leads to {name_cells(sorted(unused))}")
        return tubes


def _number(word: str) -> int:
    if not is_number(word):
        raise InputError(f"{excerpt(word)} is not a whole number from 0")
    return int(word)


def _cell(row: str, column: str) -> Cell:
    cell = _number(row), _number(column)
    check_size(cell[0] + 1, cell[1] + 1)
    return cell


def _statements(text: str) -> Iterator[tuple[TextLine, str, str]]:
    """Yield the line, the predicate and the arguments of each fact."""
    # A comment leaves its line breaks behind, so that errors name the right line.
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    started = False
    for line in content_lines(text, longest=len(text)):
        position, end = 0, len(line.text)
        while position < end:
            if fact := _FACT.match(line.text, position):
                started, position = True, fact.end()
                yield line, fact["name"].lower(), "".join(fact["arguments"].lower().split())
            elif started or re.search(r"(?i)(_at|_clue|\bdim|\b[rc])\s*\(", line.text):
                rest = excerpt(line.text[position : position + 50].strip())
                raise line.error(f"a fact such as row_clue(0,2). is expected at {rest}")
            else:
                break  # A title.


def write(puzzle: Puzzle) -> str:
    """Return the puzzle as facts, with one for each cell."""
    lines = [f"dim({puzzle.height})."] if puzzle.height == puzzle.width else []
    lines.append(f"r(0..{puzzle.height - 1}). c(0..{puzzle.width - 1}).")
    for name, clues in (("row_clue", puzzle.row_sums), ("col_clue", puzzle.col_sums)):
        lines.append(
            " ".join(f"{name}({n},{clue})." for n, clue in enumerate(clues) if clue is not None)
        )
    fact_of = {
        symbol: (name, word) for name, words in _SYMBOLS.items() for word, symbol in words.items()
    }
    for row, symbols in enumerate(symbol_grid(puzzle)):
        for column, symbol in enumerate(symbols):
            name, word = fact_of[symbol]
            lines.append(f"{name}({row},{column},{word}).")
    return "\n".join(filter(None, lines)) + "\n"
