"""From waypoints to tubes that tile the grid, and back."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import index
from typing import Any

from thermosat.errors import InputError, excerpt, plural

Cell = tuple[int, int]
Tube = tuple[Cell, ...]  # The cells of one thermometer, bulb first.

MAX_SIDE = 500


def check_size(rows: int, columns: int) -> None:
    if rows < 1 or columns < 1:
        raise InputError("a puzzle needs at least one row and one column")
    if rows > MAX_SIDE or columns > MAX_SIDE:
        raise InputError(
            f"the grid is {excerpt(rows)} by {excerpt(columns)}; "
            f"the limit is {MAX_SIDE} by {MAX_SIDE}"
        )


def name_cells(cells: Sequence[Cell], most: int = 8) -> str:
    more = f" and {len(cells) - most:,} more" if len(cells) > most else ""
    return ", ".join(map(str, cells[:most])) + more


def whole_number(value: Any) -> int | None:
    """The value as an int if it is one, also as NumPy or a spreadsheet writes it (`3.0`)."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    try:
        return None if isinstance(value, bool) else index(value)
    except TypeError:
        return None


def as_list(value: Any, what: str) -> Sequence[Any]:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, str | bytes | dict | set) or not isinstance(value, Iterable):
        raise InputError(f"{what} must be a list, not {excerpt(value)}")
    return list(value)


def _cell(point: Any) -> Cell:
    pair = [whole_number(part) for part in as_list(point, "a waypoint")[:3]]
    if len(pair) != 2 or pair[0] is None or pair[1] is None:
        raise InputError(f"a waypoint is a row and a column, not {excerpt(point)}")
    return pair[0], pair[1]


def trace(waypoints: Any, rows: int, columns: int) -> Tube:
    """Every cell from the first waypoint to the last."""
    cells: list[Cell] = []
    from_row = from_column = 0
    for point in as_list(waypoints, "its waypoints"):
        match point:
            case [row, column] if type(row) is int and type(column) is int:
                pass
            case _:
                row, column = _cell(point)
        if not (0 <= row < rows and 0 <= column < columns):
            raise InputError(
                f"waypoint {excerpt((row, column))} is outside the {rows}x{columns} grid"
            )
        if not cells:
            cells.append((row, column))
        elif row == from_row:
            step = 1 if column > from_column else -1
            cells += zip(repeat(row), range(from_column + step, column + step, step))
        elif column == from_column:
            step = 1 if row > from_row else -1
            cells += zip(range(from_row + step, row + step, step), repeat(column))
        else:
            raise InputError(
                f"waypoints {from_row, from_column} and {row, column} "
                "are in neither one row nor one column"
            )
        if len(cells) > 2 * rows * columns:
            break  # It must overlap itself, and the caller will say where.
        from_row, from_column = row, column
    if len(cells) < 2:
        found = f"only the cell {cells[0]}" if cells else "no cell"
        raise InputError(f"it has {found}; a thermometer has two or more")
    return tuple(cells)


def tile(thermometers: Any, rows: int, columns: int) -> tuple[Tube, ...]:
    """The tubes in reading order of their bulbs, if they cover each cell exactly once."""
    tubes: list[Tube] = []
    covered: set[Cell] = set()
    for number, waypoints in enumerate(as_list(thermometers, "thermometer_waypoints"), 1):
        try:
            tube = trace(waypoints, rows, columns)
        except InputError as error:
            raise error.at(f"thermometer {number}") from None
        tubes.append(tube)
        expected = len(covered) + len(tube)
        covered.update(tube)
        if len(covered) != expected:
            raise InputError(_first_overlap(tubes))
    if len(covered) != rows * columns:
        bare = [(r, c) for r in range(rows) for c in range(columns) if (r, c) not in covered]
        raise InputError(f"no thermometer covers {plural(len(bare), 'cell')}: {name_cells(bare)}")
    return tuple(sorted(tubes))


def _first_overlap(tubes: Sequence[Tube]) -> str:
    *earlier, last = tubes
    owner = {cell: number for number, tube in enumerate(earlier, 1) for cell in tube}
    for cell in last:
        if cell in owner:
            break
        owner[cell] = len(tubes)
    if owner[cell] == len(tubes):
        return f"thermometer {len(tubes)} passes through cell {cell} twice"
    return (
        f"cell {cell} is in both thermometer {owner[cell]} (bulb at {tubes[owner[cell] - 1][0]}) "
        f"and thermometer {len(tubes)} (bulb at {last[0]})"
    )


def corners(tube: Tube) -> list[Cell]:
    """The bulb, each turn and the tip."""
    turns = [b for a, b, c in zip(tube, tube[1:], tube[2:]) if a[0] != c[0] and a[1] != c[1]]
    return [tube[0], *turns, tube[-1]]
