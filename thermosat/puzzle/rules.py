"""The rules of the puzzle, checked with no solver and none of the views that encodings read."""

from collections.abc import Iterable, Set
from operator import itemgetter

from thermosat.puzzle.geometry import Cell, line_slices
from thermosat.puzzle.ir import Board, Filling, Puzzle
from thermosat.support.errors import SolverError, plural


def violations(puzzle: Puzzle, filled: Set[Cell]) -> list[str]:
    """Return each rule that the filling breaks, in words. A solution breaks none."""
    broken = []
    in_row, in_column = [0] * puzzle.height, [0] * puzzle.width
    for tube in puzzle.thermometers:
        gap = None  # The first empty cell since the last filled one.
        for cell in tube:
            if cell in filled:
                in_row[cell[0]] += 1
                in_column[cell[1]] += 1
                if gap is not None:
                    broken.append(
                        f"the thermometer with its bulb at {tube[0]} has a gap: "
                        f"{gap} is empty but {cell} is filled"
                    )
                    gap = None
            elif gap is None:
                gap = cell
    if sum(in_row) != len(filled):
        strays = sorted(set(filled).difference(puzzle.cells), key=repr)
        broken += [f"{cell} is filled but is not in the grid" for cell in strays]
    for axis, clues, counts in (
        ("row", puzzle.row_sums, in_row),
        ("column", puzzle.col_sums, in_column),
    ):
        for number, (clue, count) in enumerate(zip(clues, counts)):
            if clue is not None and clue != count:
                broken.append(
                    f"{axis} {number} has {plural(count, 'filled cell')} and a clue of {clue}"
                )
    return broken


class QuickCheck:
    """A faster checker for many fillings of one puzzle. It does not say what is broken.

    To find gaps, it lists the cells' bytes along the thermometers, with a 2 after each thermometer.
    A gap is then a 0 directly before a 1.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        width, clues = puzzle.width, puzzle.row_sums + puzzle.col_sums
        lines = line_slices(puzzle.height, width)
        self._clues = [(line, clue) for line, clue in zip(lines, clues) if clue is not None]
        # The index -1 reads the 2 that `passes` puts after the marks.
        places = [[*[r * width + c for r, c in tube], -1] for tube in puzzle.thermometers]
        self._along_the_tubes = itemgetter(*[place for tube in places for place in tube])

    def passes(self, marks: bytes, count: int) -> bool:
        """Return whether a filling is a solution.

        Args:
            marks: One byte for each cell in reading order, which is 1 if the cell is filled.
            count: The size of the filling, which exposes any cell outside the grid.
        """
        for line, clue in self._clues:
            if marks[line].count(1) != clue:
                return False
        has_gap = b"\0\1" in bytes(self._along_the_tubes(marks + b"\2"))
        return not has_gap and marks.count(1) == count


def totals_conflict(puzzle: Puzzle) -> str | None:
    """Say why the row and column clues cannot have equal totals, or return None if they can."""
    rows_least = sum(filter(None, puzzle.row_sums))
    columns_least = sum(filter(None, puzzle.col_sums))
    rows_most = rows_least + puzzle.row_sums.count(None) * puzzle.width
    columns_most = columns_least + puzzle.col_sums.count(None) * puzzle.height
    if rows_least <= columns_most and columns_least <= rows_most:
        return None
    reason = f"the row clues total {rows_least} and the column clues {columns_least}"
    if None in puzzle.row_sums + puzzle.col_sums:
        reason += ", and the lines without a clue cannot make up the difference"
    return reason


def to_rows(puzzle: Puzzle, filled: Set[Cell]) -> list[str]:
    """Return a filling as rows of `x` and `.`."""
    return [
        "".join(["x" if (row, column) in filled else "." for column in range(puzzle.width)])
        for row in range(puzzle.height)
    ]


def from_rows(rows: Iterable[str]) -> Filling:
    """Return the filling that rows of `x` and `.` show."""
    return frozenset(
        (row, column)
        for row, text in enumerate(rows)
        for column, mark in enumerate(text)
        if mark == "x"
    )


def checked(puzzle: Puzzle, filled: Filling, finder: str = "the solver") -> Filling:
    """Return the filling if it is a solution, and otherwise raise `SolverError`."""
    if broken := violations(puzzle, filled):
        raise SolverError(f"{finder} gave an illegal filling: {broken[0]}")
    return filled


def against_board(filled: Set[Cell], board: Board) -> list[str]:
    """Return each cell on which a filling differs from the board, in words."""
    return [
        f"{cell} is not as on the board"
        for cell in sorted(board)
        if (cell in filled) != board[cell]
    ]
