"""The intermediate representation (IR) of a puzzle, which every other layer reads."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise, product
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, NoReturn

from thermosat.puzzle.geometry import (
    Cell,
    Tube,
    as_list,
    check_size,
    corners,
    line_slices,
    tile,
    whole_number,
)
from thermosat.support.errors import InputError, excerpt, plural
from thermosat.support.files import digest

Clue = int | None
Filling = frozenset[Cell]  # The cells that are filled. All others are empty.
Board = Mapping[Cell, bool]  # The cells that are decided, and whether each is filled.
Axis = Literal["row", "column", "grid"]  # `grid` is for the implied clue of all cells together.

KEYS = ("row_sums", "col_sums", "thermometer_waypoints")  # What every puzzle's record must have.
EXPECTATIONS = ("unique", "multiple", "solvable", "unsolvable")


class Line(NamedTuple):
    """A row or column, as a cardinality constraint: exactly `clue` of its cells are filled.

    A chain is the cells that one thermometer has in the line, in bulb order. They fill in that
    order, so a chain is already a sorted unary number. Chains are ordered by their first cells.
    """

    axis: Axis
    number: int
    clue: int
    cells: tuple[Cell, ...]
    chains: tuple[tuple[Cell, ...], ...]


class Puzzle:
    """A valid Thermometers puzzle. Cells are (row, column) from 0; a missing clue is None.

    Thermometers are kept in reading order of their bulbs, so a puzzle is the same whatever file
    it came from. Equality looks at the clues and thermometers, not at `name` or `notes`.

    Args:
        row_sums: The clue of each row, from the top.
        col_sums: The clue of each column, from the left.
        thermometer_waypoints: For each thermometer, its bulb, each turn and its tip.
        name: The name that outputs show.
        notes: Any further fields of the puzzle's record, such as `family` and `expect`.

    Raises:
        InputError: If a clue is out of range, or the thermometers do not tile the grid.

    >>> puzzle = Puzzle([2, None], [1, 1, 1], [[(0, 0), (0, 1), (1, 1), (1, 0)], [(1, 2), (0, 2)]])
    >>> puzzle.clued_lines[0].chains
    (((0, 0), (0, 1)), ((0, 2),))
    """

    row_sums: tuple[Clue, ...]
    col_sums: tuple[Clue, ...]
    height: int
    width: int
    cells: tuple[Cell, ...]  # In reading order.
    thermometers: tuple[Tube, ...]
    name: str
    notes: Mapping[str, Any]

    def __init__(
        self,
        row_sums: Iterable[Clue],
        col_sums: Iterable[Clue],
        thermometer_waypoints: Iterable[Iterable[Sequence[int]]],
        name: str = "puzzle",
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        rows, columns = as_list(row_sums, "row_sums"), as_list(col_sums, "col_sums")
        height, width = len(rows), len(columns)
        check_size(height, width)
        notes = dict(notes or {})
        if isinstance(notes.get("expect"), str):
            notes["expect"] = notes["expect"].strip().lower()
        if notes.get("expect") not in (None, *EXPECTATIONS):
            raise InputError(
                f"expect is one of {', '.join(EXPECTATIONS)}, not {excerpt(notes['expect'])}"
            )
        cells = tuple(product(range(height), range(width)))
        self.__dict__.update(  # Plain assignment is refused, as a puzzle is immutable.
            row_sums=checked_clues(rows, "row", width),
            col_sums=checked_clues(columns, "column", height),
            height=height,
            width=width,
            cells=cells,
            thermometers=tile(thermometer_waypoints, cells, width),
            name=name,
            notes=MappingProxyType(notes),
        )

    def to_data(self) -> dict[str, Any]:
        """Return the puzzle as its JSON object: the name, the three keys, and the notes."""
        parts = list(self.row_sums), list(self.col_sums), self.thermometer_waypoints
        return {"name": self.name, **dict(zip(KEYS, parts)), **self.notes}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Puzzle":
        """Build a puzzle from its JSON object. Any key that is not its own becomes a note."""
        notes = dict(data)
        if absent := [key for key in KEYS if key not in notes]:
            raise InputError(f"the puzzle has no {' and no '.join(absent)}")
        row_sums, col_sums, waypoints = map(notes.pop, KEYS)
        return cls(row_sums, col_sums, waypoints, notes.pop("name", "puzzle"), notes)

    def replace(self, **changes: Any) -> "Puzzle":
        """Return a copy with some of the constructor's arguments changed."""
        return Puzzle(**self._arguments() | changes)

    def _arguments(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in (*KEYS, "name")} | {"notes": dict(self.notes)}

    @cached_property
    def steps(self) -> tuple[tuple[Cell, Cell], ...]:
        """Each pair of neighbours in a thermometer, the one nearer the bulb first."""
        return tuple([step for tube in self.thermometers for step in pairwise(tube)])

    @cached_property
    def places(self) -> Mapping[Cell, tuple[int, int]]:
        """For each cell, its thermometer's index and its depth there (0 at the bulb)."""
        tubes = enumerate(self.thermometers)
        return MappingProxyType(
            {cell: (index, depth) for index, tube in tubes for depth, cell in enumerate(tube)}
        )

    @cached_property
    def clued_lines(self) -> tuple[Line, ...]:
        """The rows and then the columns that have a clue."""
        height, clues = self.height, self.row_sums + self.col_sums
        # Lines are numbered rows first, so column c is line `height + c`.
        chains: list[list[tuple[Cell, ...]]] = [[] for _ in clues]
        for tube in self.thermometers:
            in_line: defaultdict[int, list[Cell]] = defaultdict(list)
            for cell in tube:
                in_line[cell[0]].append(cell)
                in_line[height + cell[1]].append(cell)
            for line, chain in in_line.items():
                chains[line].append(tuple(chain))
        names: list[tuple[Axis, int]] = [("row", row) for row in range(height)]
        names += [("column", column) for column in range(self.width)]
        lines = zip(names, clues, line_slices(height, self.width), chains)
        return tuple(
            Line(axis, number, clue, self.cells[span], tuple(sorted(its_chains)))
            for (axis, number), clue, span, its_chains in lines
            if clue is not None
        )

    @property
    def thermometer_waypoints(self) -> list[list[Cell]]:
        """For each thermometer, its bulb, each turn and its tip."""
        return [corners(tube) for tube in self.thermometers]

    @cached_property
    def id(self) -> str:
        """A digest of the clues and thermometers."""
        return digest(repr((self.row_sums, self.col_sums, self.thermometer_waypoints)))

    @property
    def shape(self) -> str:
        """`curved` if any thermometer turns, and otherwise `straight`."""
        bends = any(len(corners(tube)) > 2 for tube in self.thermometers)  # Bulb and tip are two.
        return "curved" if bends else "straight"

    @property
    def family(self) -> str:
        """The family in the notes, or else the shape and size."""
        return str(self.notes.get("family") or f"{self.shape}-{self.height}x{self.width}")

    @property
    def expect(self) -> str | None:
        """The answer that the notes expect, which is one of `EXPECTATIONS`, or None."""
        expect: str | None = self.notes.get("expect")
        return expect

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Puzzle) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def _content(self) -> tuple[object, ...]:
        return self.row_sums, self.col_sums, self.thermometers

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Puzzle cannot be changed")

    def __reduce__(self) -> tuple[object, ...]:
        # Only the arguments are pickled, since the read-only mappings cannot be.
        return Puzzle, tuple(self._arguments().values())

    def __repr__(self) -> str:
        tubes = plural(len(self.thermometers), "thermometer")
        return f"<Puzzle {self.name!r}: {self.height}x{self.width}, {tubes}>"


def checked_clues(values: Sequence[Any], axis: str, length: int) -> tuple[Clue, ...]:
    """Return the clues of an axis whose lines have this length, or raise `InputError`."""
    clues = list(values)
    for number, value in enumerate(values):
        if value is None or (type(value) is int and 0 <= value <= length):
            continue
        clue = clues[number] = whole_number(value)
        if clue is None or clue < 0:
            raise InputError(
                f"the clue of {axis} {number} is {excerpt(value)}; "
                "a clue is a whole number from 0, or null (None) if it is missing"
            )
        if clue > length:
            first = f" (the first {axis})" if number == 0 else " (counting from 0)"
            raise InputError(
                f"{axis} {number}{first} has {plural(length, 'cell')} and a clue of {excerpt(clue)}"
            )
    return tuple(clues)
