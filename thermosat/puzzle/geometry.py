"""Convert between waypoints and the cells of thermometers, and check that they tile the grid.

A thermometer's waypoints are its bulb, each turn and its tip. `tile` turns them into cells, and
`corners` turns cells back into waypoints.
"""

from collections.abc import Iterable, Iterator, Sequence
from operator import index, itemgetter
from typing import Any

from thermosat.support.errors import InputError, excerpt, plural

Cell = tuple[int, int]  # The row and the column, from 0.
Tube = tuple[Cell, ...]  # The cells of one thermometer, bulb first.

MAX_SIDE = 500  # In cells. It bounds the memory that an input can claim.
_MAX_DIGITS = 100  # Far more than any clue has, and far fewer than `int` refuses to read.


def check_size(rows: int, columns: int) -> None:
    """Raise `InputError` if the grid is empty or too large."""
    if rows < 1 or columns < 1:
        raise InputError("a puzzle needs at least one row and one column")
    if rows > MAX_SIDE or columns > MAX_SIDE:
        raise InputError(
            f"the grid is {excerpt(rows)} by {excerpt(columns)}; "
            f"the limit is {MAX_SIDE} by {MAX_SIDE}"
        )


def adjacent(a: Cell, b: Cell) -> bool:
    """Return whether two cells share an edge."""
    return abs(a[0] - b[0]) + abs(a[1] - b[1]) == 1


def line_slices(height: int, width: int) -> list[slice]:
    """Return the slice of each row and then of each column, for cells in reading order."""
    rows = [slice(row * width, (row + 1) * width) for row in range(height)]
    return rows + [slice(column, None, width) for column in range(width)]


def name_cells(cells: Sequence[Cell], most: int = 8) -> str:
    """Return the first `most` cells as text, with the number that are left out."""
    more = f" and {len(cells) - most:,} more" if len(cells) > most else ""
    return ", ".join(map(str, cells[:most])) + more


def whole_number(value: Any) -> int | None:
    """Return the value as an int, or None. NumPy integers, 3.0 and "3" are all accepted."""
    if isinstance(value, str):
        return int(value) if len(value) < _MAX_DIGITS and value.strip().isdecimal() else None
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    try:
        return None if isinstance(value, bool) else index(value)
    except TypeError:
        return None


def as_list(value: Any, what: str) -> Sequence[Any]:
    """Return the value as a sequence, or raise an `InputError` that calls it `what`."""
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, str | bytes | dict | set) or not isinstance(value, Iterable):
        raise InputError(f"{what} must be a list, not {excerpt(value)}")
    return list(value)


def _cell(point: Any) -> Cell:
    # A third part is enough to show that there are too many, however long the list is.
    pair = [whole_number(part) for part in as_list(point, "a waypoint")[:3]]
    if len(pair) != 2 or pair[0] is None or pair[1] is None:
        raise InputError(f"a waypoint is a row and a column, not {excerpt(point)}")
    return pair[0], pair[1]


def trace(waypoints: Any, grid: tuple[Cell, ...], columns: int) -> Tube:
    """Return every cell along the waypoints. `grid` holds all cells in reading order.

    This is the hot loop of loading. So the tests of `type` spare well-formed input the general
    conversions, and each straight run is one slice of `grid`, from the index `origin` of one
    waypoint up to the index `target` of the next.
    """
    cells: list[Cell] = []
    rows, origin = len(grid) // columns, -1  # No waypoint has been read yet.
    from_row = from_column = 0
    for point in waypoints if type(waypoints) is list else as_list(waypoints, "its waypoints"):
        if (type(point) is list or type(point) is tuple) and len(point) == 2:
            row, column = point
            if type(row) is not int or type(column) is not int:
                row, column = _cell(point)
        else:
            row, column = _cell(point)
        if not (0 <= row < rows and 0 <= column < columns):
            raise InputError(
                f"waypoint {excerpt((row, column))} is outside the {rows}x{columns} grid"
            )
        target = row * columns + column
        if origin < 0:
            pass  # This is the bulb, where the first run starts.
        elif row == from_row:
            cells += grid[origin : target : 1 if target > origin else -1]
        elif column == from_column:
            cells += grid[origin : target : columns if target > origin else -columns]
        else:
            raise InputError(
                f"waypoints {from_row, from_column} and {row, column} "
                "are in neither one row nor one column"
            )
        origin, from_row, from_column = target, row, column
        if len(cells) > len(grid):
            break  # It must overlap itself, and the caller will say where.
    if not cells:
        found = f"only the cell {grid[origin]}" if origin >= 0 else "no cell"
        raise InputError(f"it has {found}; a thermometer has two or more")
    cells.append(grid[origin])
    return tuple(cells)


def tile(thermometers: Any, grid: tuple[Cell, ...], columns: int) -> tuple[Tube, ...]:
    """Return the cells of each thermometer, in reading order of the bulbs.

    Raises:
        InputError: Unless the thermometers cover each cell exactly once.
    """
    tubes: list[Tube] = []
    covered: list[Cell] = []
    listed = as_list(thermometers, "thermometer_waypoints")
    try:
        for waypoints in listed:
            tubes.append(tube := trace(waypoints, grid, columns))
            covered += tube
            if len(covered) > len(grid):
                break  # There must be an overlap, so spend no more memory.
    except InputError as error:
        raise InputError(f"thermometer {len(tubes) + 1}: {error}") from None
    if len(set(covered)) < len(covered):
        raise InputError(next(_overlap_messages(tubes)))
    if len(covered) < len(grid):
        bare = sorted(set(grid).difference(covered))
        raise InputError(f"no thermometer covers {plural(len(bare), 'cell')}: {name_cells(bare)}")
    tubes.sort(key=itemgetter(0))
    return tuple(tubes)


def _overlap_messages(tubes: Sequence[Tube]) -> Iterator[str]:
    owner: dict[Cell, int] = {}
    for number, tube in enumerate(tubes, 1):
        for cell in tube:
            if owner.get(cell) == number:
                yield f"thermometer {number} passes through cell {cell} twice"
            elif other := owner.get(cell):
                yield (
                    f"cell {cell} is in both thermometer {other} (bulb at {tubes[other - 1][0]}) "
                    f"and thermometer {number} (bulb at {tube[0]})"
                )
            owner[cell] = number


def corners(tube: Tube) -> list[Cell]:
    """Return the waypoints of a thermometer: its bulb, each turn and its tip."""
    # At a turn b, the cells a before it and c after it share neither a row nor a column.
    turns = [b for a, b, c in zip(tube, tube[1:], tube[2:]) if a[0] != c[0] and a[1] != c[1]]
    return [tube[0], *turns, tube[-1]]
