"""The function `generate`, which turns a request into named puzzles that record their origin."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from random import Random
from typing import Literal, get_args

from thermosat.play.generation import drafts
from thermosat.play.generation.drafts import Draft
from thermosat.play.generation.layouts import Shape, random_tiling
from thermosat.puzzle import Puzzle, check_size, to_rows, violations
from thermosat.puzzle.logic.bounds import Grade, Layout
from thermosat.support.errors import InputError, SolverError, unknown
from thermosat.support.lists import listed

Kind = Literal["unique", "planted", "unsolvable", "mismatched", "random"]

# These were all chosen by trial. Changing one may change the puzzles that a seed gives.
MAX_ATTEMPTS = 300  # Drafts for one puzzle.
_LENGTH_ATTEMPTS = 20  # Every so many drafts, a mean length that was missed is called unreachable.
_LENGTH_TOLERANCE = 0.1  # The relative error in the number of thermometers that is accepted.
_LINES_PER_TRIVIAL_CLUE = 20  # A trivial clue is 0 or a full line.
_ATTEMPTS_PER_TRIVIAL_CLUE = 5  # One more is allowed after this many failures.
MIN_CELLS_FOR_HARD_GRADES = 15 * 15

# What makes a draft into a puzzle of each grade, or of each kind that has no grade.
_MAKERS: dict[str, Callable[[Draft, drafts.DeadlineCheck], bool]] = {
    "propagation": drafts.make_easy,
    "lookahead": drafts.make_lookahead,
    "search": drafts.make_search,
    "planted": lambda draft, check_deadline: True,
    "unsolvable": drafts.make_unsolvable,
    "mismatched": drafts.make_mismatched,
    "random": drafts.make_random,
}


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
    """Generate puzzles. The same seed gives the same ones.

    An argument that is a list is swept: `count` puzzles are made for each combination of values.
    Lists of `rows` and `columns` are paired in order.

    Args:
        rows: The height of the grid.
        columns: The width of the grid.
        shape: `straight`, `curved` or `winding` thermometers.
        kind: `unique`, `planted`, `unsolvable`, `mismatched` or `random`; see docs/generating.md.
        grade: The weakest method that solves a unique puzzle: `propagation` (the default),
            `lookahead` or `search`.
        length: The mean thermometer length. The default follows published puzzles.
        fill: The share of the cells that are filled.
        missing: The number of lines without a clue.
        count: The number of different puzzles to make.
        seed: The seed, which is random by default and is part of each puzzle's name.
        timeout: The seconds allowed for each puzzle.

    Returns:
        An iterator that makes each puzzle when it is asked for.

    Raises:
        InputError: The request is impossible.
        SolverError: No puzzle was found in time. The iterator raises this.

    >>> next(generate(6, 8, shape="curved", seed=1)).expect
    'unique'
    """
    heights, widths = listed(rows), listed(columns)
    if len(heights) != len(widths):
        raise InputError("give as many numbers of rows as of columns")
    requests = [
        _Request(height, width, shape, kind, grade, *numbers)
        for height, width in dict.fromkeys(zip(heights, widths))
        for numbers in dict.fromkeys(product(listed(length), listed(fill), listed(missing)))
    ]
    if count < 1 or not timeout > 0:  # Unlike `<= 0`, this refuses NaN.
        raise InputError("count and timeout must be above 0")
    chosen = Random().randrange(10**6) if seed is None else seed
    return chain.from_iterable(_puzzles(request, count, chosen, timeout) for request in requests)


def usual_length(rows: int, columns: int, shape: Shape) -> float:
    """Return the default mean thermometer length for a grid.

    For straight and curved thermometers, it follows published puzzles, in which the length grows
    linearly with the side, up to a side of 30. Winding ones are half as long again as curved ones.
    """
    side = min(30, math.sqrt(rows * columns))
    length = 2.1 + 0.1 * side if shape == "straight" else max(3, 1.6 + 0.24 * side)
    return length * 1.5 if shape == "winding" else length


@dataclass(frozen=True)
class _Request:
    """One combination of the arguments of `generate`, which is validated when it is made."""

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
            ("grade", self.grade or "propagation", Grade),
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
    def seed_prefix(self) -> str:
        """The text that precedes the seed. It omits `fill` and `missing`, so they share layouts."""
        parts = [self.grade or self.kind, self.shape, f"{self.rows}x{self.columns}"]
        if self.length:
            parts.append(f"L{_plain(self.length)}")
        return "-".join(part for part in parts if part != "unique")

    @property
    def family(self) -> str:
        """The name of the puzzles' family, which differs between any two requests."""
        fill = f"-F{_plain(self.fill)}" if self.fill != 0.5 else ""
        return self.seed_prefix + fill + (f"-M{self.missing}" if self.missing else "")

    @property
    def mean_length(self) -> float:
        return self.length or usual_length(self.rows, self.columns, self.shape)


def _plain(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def _puzzles(request: _Request, count: int, seed: int, timeout: float) -> Iterator[Puzzle]:
    made: set[str] = set()
    for number in range(1, count + 1):
        puzzle = _generate_one(
            request, serial=f"-{seed}-{number}", made=made, deadline=time.monotonic() + timeout
        )
        made.add(puzzle.id)
        yield puzzle


def _generate_one(request: _Request, serial: str, made: set[str], deadline: float) -> Puzzle:
    """Return a puzzle whose id is not in `made`, restarting from new drafts as needed."""

    def give_up(why: str) -> SolverError:
        advice = "try a smaller grid, longer thermometers or fewer missing clues"
        if (
            request.grade in ("lookahead", "search")
            and request.rows * request.columns < MIN_CELLS_FOR_HARD_GRADES
        ):
            advice = "the harder grades are rare on small grids, so try 15x15"
        elif made:
            advice = f"there may be no more than the {len(made)} made so far"
        return SolverError(f"found no {request.family} puzzle {why}; {advice}")

    def check_deadline() -> None:
        if time.monotonic() > deadline:
            raise give_up("within the time limit")

    rng = Random(request.seed_prefix + serial)
    method = (request.grade or "propagation") if request.kind == "unique" else request.kind
    for attempt in range(MAX_ATTEMPTS):
        draft = _draft(request, attempt, rng, check_deadline)
        if draft and _MAKERS[method](draft, check_deadline):
            puzzle = _finish(request, draft, request.family + serial)
            if puzzle.id not in made:
                return puzzle
    raise give_up(f"in {MAX_ATTEMPTS} attempts")


def _draft(
    request: _Request, attempt: int, rng: Random, check_deadline: drafts.DeadlineCheck
) -> Draft | None:
    """Return a random draft, or None if its layout misses the requested mean length."""
    rows, columns = request.rows, request.columns
    length = request.mean_length
    tubes = random_tiling(rows, columns, request.shape, length, rng, check_deadline)
    error = abs(len(tubes) - rows * columns / length)
    if request.length and error > max(1, _LENGTH_TOLERANCE * len(tubes)):
        if (attempt + 1) % _LENGTH_ATTEMPTS != 0:
            return None
        raise SolverError(
            f"{request.shape} thermometers on {rows}x{columns} reach a mean length of about "
            f"{rows * columns / len(tubes):.1f}, not {length:g}; winding ones can have any"
        )
    lines = rows + columns
    # A thin grid, or one that is mostly full or mostly empty, cannot avoid trivial clues.
    can_avoid = min(rows, columns) > 3 and 0.3 <= request.fill <= 0.7
    few = lines // _LINES_PER_TRIVIAL_CLUE + attempt // _ATTEMPTS_PER_TRIVIAL_CLUE
    return Draft(
        Layout(list(map(tuple, tubes)), rows, columns),
        blank=set(rng.sample(range(lines), request.missing)),
        fill=request.fill,
        trivial_allowed=few if can_avoid else lines,
        rng=rng,
    )


def _finish(request: _Request, draft: Draft, name: str) -> Puzzle:
    """Return the draft as a puzzle with its notes, after checking any planted solution."""
    expect = {"unique": "unique", "planted": "solvable"}.get(request.kind, "unsolvable")
    notes: dict[str, object] = {"family": request.family, "kind": request.kind}
    if request.kind != "random":  # Its answer is unknown, though its planted filling is spoilt.
        notes["expect"] = expect
    notes["parameters"] = {
        "size": max(request.rows, request.columns),
        "length": round(request.mean_length, 6),
        "fill": request.fill,
        "missing": request.missing,
    }
    puzzle = draft.puzzle()
    if expect != "unsolvable" and violations(puzzle, draft.filled):
        raise SolverError("the generator planted an illegal filling")
    if expect == "unique":
        notes |= {
            "grade": request.grade or "propagation",
            "solution": to_rows(puzzle, draft.filled),
        }
    return draft.puzzle(name, notes)
