"""`generate`: from a request to named puzzles that say how they were made."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from random import Random
from typing import Any, Literal, get_args

from thermosat.errors import InputError, SolverError, unknown
from thermosat.generation import repair
from thermosat.generation.draft import Draft
from thermosat.generation.layouts import Shape, layout
from thermosat.logic.bounds import Grade, Layout
from thermosat.puzzle import Puzzle, check_size, to_rows, violations

Kind = Literal["unique", "planted", "unsolvable", "mismatched", "random"]

_MOST_ATTEMPTS = 300
_REPAIRS: dict[str, Callable[[Draft, repair.Tick], bool]] = {
    "propagation": repair.make_easy,
    "lookahead": repair.make_lookahead,
    "search": repair.make_search,
    "planted": lambda draft, tick: True,
    "unsolvable": repair.make_unsolvable,
    "mismatched": repair.make_mismatched,
    "random": repair.make_random,
}


class GaveUpError(SolverError):
    """The request may be possible, but no such puzzle turned up within the effort allowed."""


def usual_length(rows: int, columns: int, shape: Shape) -> float:
    """The mean length in published puzzles, which grows with the grid."""
    side = min(30, math.sqrt(rows * columns))
    length = 2.1 + 0.1 * side if shape == "straight" else max(3, 1.6 + 0.24 * side)
    return length * 1.5 if shape == "winding" else length


@dataclass(frozen=True)
class _Request:
    rows: int
    columns: int
    shape: Shape
    kind: Kind
    grade: Grade | None
    length: float | None
    fill: float
    missing: int

    def __post_init__(self) -> None:
        check_size(self.rows, self.columns)
        for what, value, choices in (
            ("shape", self.shape, Shape),
            ("kind", self.kind, Kind),
            ("grade", self.grade or "search", Grade),
        ):
            if value not in get_args(choices):
                raise unknown(what, value, get_args(choices))
        cells, lines = self.rows * self.columns, self.rows + self.columns
        longest = max(self.rows, self.columns) if self.shape == "straight" else cells
        for fault, message in (
            (cells < 2, "a grid needs two cells to hold a thermometer"),
            (not 0 <= self.fill <= 1, f"the share filled is from 0 to 1, not {self.fill}"),
            (not 0 <= self.missing <= lines, f"from 0 to {lines} clues can be missing"),
            (
                self.length is not None and not 2 <= self.length <= longest,
                f"the mean length of {self.shape} thermometers here is from 2 to {longest}",
            ),
            (self.grade and self.kind != "unique", "only unique puzzles have a grade"),
            (self.missing and self.kind == "mismatched", "totals need every clue"),
            (self.missing == lines and self.kind != "planted", "such a puzzle needs some clue"),
        ):
            if fault:
                raise InputError(message)

    @property
    def lineage(self) -> str:
        """What a seed is joined to. Puzzles that differ only in fill or clues share a layout."""
        parts = [self.grade or self.kind, self.shape, f"{self.rows}x{self.columns}"]
        parts += [f"L{_plain(self.length)}"] if self.length else []
        return "-".join(part for part in parts if part != "unique")

    @property
    def family(self) -> str:
        """Different for any two requests."""
        fill = f"-F{_plain(self.fill)}" if self.fill != 0.5 else ""
        return self.lineage + fill + (f"-M{self.missing}" if self.missing else "")

    @property
    def mean_length(self) -> float:
        return self.length or usual_length(self.rows, self.columns, self.shape)


def _plain(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def _each(value: Any) -> list[Any]:
    return list(dict.fromkeys(value)) if isinstance(value, Iterable) else [value]


def generate(
    rows: int | Sequence[int],
    columns: int | Sequence[int],
    *,
    shape: Shape = "straight",
    kind: Kind = "unique",
    grade: Grade | None = None,
    length: float | Sequence[float] | None = None,
    fill: float | Sequence[float] = 0.5,
    missing: int | Sequence[int] = 0,
    count: int = 1,
    seed: int | None = None,
    timeout: float = 60,
) -> Iterator[Puzzle]:
    """Make `count` different puzzles. The same seed gives the same ones.

    `length` is the mean thermometer length, `fill` the share of cells filled, and `missing` the
    number of lines with no clue. Raises a `RuntimeError` if one takes over `timeout` seconds.
    Lists sweep: `count` puzzles are made for each combination, with `rows` and `columns` in step.

    >>> next(generate(6, 8, shape="curved", seed=1)).expect
    'unique'
    """
    heights, widths = (
        list(side) if isinstance(side, Iterable) else [side] for side in (rows, columns)
    )
    if len(heights) != len(widths):
        raise InputError("give as many numbers of rows as of columns")
    requests = [
        _Request(height, width, shape, kind, grade, *numbers)
        for height, width in dict.fromkeys(zip(heights, widths))
        for numbers in product(_each(length), _each(fill), _each(missing))
    ]
    if count < 1 or not timeout > 0:
        raise InputError("count and timeout must be above 0")
    chosen = Random().randrange(10**6) if seed is None else seed
    return chain.from_iterable(_puzzles(request, count, chosen, timeout) for request in requests)


def _puzzles(request: _Request, count: int, seed: int, timeout: float) -> Iterator[Puzzle]:
    made: set[str] = set()
    for number in range(1, count + 1):
        puzzle = _one(request, f"-{seed}-{number}", made, time.monotonic() + timeout)
        made.add(puzzle.id)
        yield puzzle


def _one(request: _Request, serial: str, made: set[str], deadline: float) -> Puzzle:
    def give_up(why: str) -> GaveUpError:
        advice = "try a smaller grid, longer thermometers or fewer missing clues"
        if request.grade in ("lookahead", "search") and request.rows * request.columns < 225:
            advice = "the harder grades are rare on small grids, so try 15x15"
        elif made:
            advice = f"there may be no more than the {len(made)} made so far"
        return GaveUpError(f"found no {request.family} puzzle {why}; {advice}")

    def tick() -> None:
        if time.monotonic() > deadline:
            raise give_up("within the time limit")

    rng = Random(request.lineage + serial)
    method = (request.grade or "propagation") if request.kind == "unique" else request.kind
    for attempt in range(_MOST_ATTEMPTS):
        draft = _draft(request, attempt, rng, tick)
        if draft and _REPAIRS[method](draft, tick):
            puzzle = _finish(request, draft, request.family + serial)
            if puzzle.id not in made:
                return puzzle
    raise give_up(f"in {_MOST_ATTEMPTS} attempts")


def _draft(request: _Request, attempt: int, rng: Random, tick: repair.Tick) -> Draft | None:
    rows, columns = request.rows, request.columns
    length = request.mean_length
    tubes = layout(rows, columns, request.shape, length, rng, tick)
    if request.length and abs(len(tubes) - rows * columns / length) > max(1, 0.1 * len(tubes)):
        if attempt % 20 < 19:
            return None
        raise GaveUpError(
            f"{request.shape} thermometers on {rows}x{columns} reach a mean length of about "
            f"{rows * columns / len(tubes):.1f}, not {length:g}; winding ones can have any"
        )
    lines = rows + columns
    # Thin or lopsided grids cannot avoid clues of 0 or full; nor can one that keeps failing.
    can_avoid = min(rows, columns) > 3 and 0.3 <= request.fill <= 0.7
    allowed = lines // 20 + attempt // 5 if can_avoid else lines
    blank = set(rng.sample(range(lines), request.missing))
    return Draft(Layout(list(map(tuple, tubes)), rows, columns), blank, request.fill, allowed, rng)


def _finish(request: _Request, draft: Draft, name: str) -> Puzzle:
    expect = {"unique": "unique", "planted": "solvable"}.get(request.kind, "unsolvable")
    notes: dict[str, object] = {"family": request.family, "kind": request.kind}
    if request.kind != "random":
        notes["expect"] = expect
    numbers = {
        "length": round(request.mean_length, 6),
        "fill": request.fill,
        "missing": request.missing,
    }
    notes["parameters"] = {"size": max(request.rows, request.columns), **numbers}
    puzzle = draft.puzzle()
    if expect != "unsolvable" and violations(puzzle, draft.filled):
        raise SolverError("the generator planted an illegal filling")
    if expect == "unique":
        notes |= {
            "grade": request.grade or "propagation",
            "solution": to_rows(puzzle, draft.filled),
        }
    return draft.puzzle(name, notes)
