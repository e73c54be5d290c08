"""Write formulas for other solvers, and check the models that those solvers print."""

import json
import re
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

from thermosat.formula.answers import answered_format, parse_terms, read_claim
from thermosat.formula.base import Size
from thermosat.formula.kinds import KINDS, kinds_written_as, route, write
from thermosat.formula.smt import to_text
from thermosat.puzzle import Filling, Puzzle, formats
from thermosat.puzzle.formats.solutions import read_filling
from thermosat.solving.config import Config
from thermosat.solving.encoder import Problem
from thermosat.support.errors import InputError, SolverError, located, unknown
from thermosat.support.files import PathLike, display_name, read_text

COMMENT_MARKS = {"dimacs": "c", "opb": "*", "lp": "\\", "smt2": ";", "asp": "%"}
ENDINGS = {"dimacs": ".cnf", "opb": ".opb", "lp": ".lp", "smt2": ".smt2", "asp": ".lp"}

_COMMENT_WIDTH = 200  # Characters. Some solvers abort on a long line, even in a comment.
_PUZZLE_COMMENT = re.compile(r"^[c*\\;%] thermosat puzzle (.*)$", re.MULTILINE)
_CELL_COMMENT = re.compile(r"^[c*\\;%] cell [0-9]+ [0-9]+ (.*?)\s*$", re.MULTILINE)


class Exported(NamedTuple):
    """The text of a formula, the format that it is in, and its size."""

    text: str
    format: str
    size: Size


def exported(puzzle: Puzzle, config: Config, to: str | None, shuffle: int | None) -> Exported:
    """Return a formula as text, with comments that hold the puzzle and each cell's term."""
    if to is not None and to not in COMMENT_MARKS:
        raise unknown("format", to, COMMENT_MARKS)
    problem, to = _lower_for_format(_encode(puzzle, config), config, to)
    formula, terms, _ = problem if shuffle is None else problem.shuffled(shuffle)
    # JSON escapes every line break, so no name can leave its comment. Spaces are escaped too,
    # because `read_puzzle` strips each piece.
    data = formats.convert(puzzle.replace(notes={}), "json").strip().replace(" ", r"\u0020")
    pieces = [data[at : at + _COMMENT_WIDTH] for at in range(0, len(data), _COMMENT_WIDTH)]
    comments = [
        *[f"thermosat puzzle {piece}" for piece in pieces],
        f"thermosat config {json.dumps(config.spec)}",
        "Each line below gives a row, a column, and what is true when that cell is filled.",
    ]
    spell = to_text if to == "smt2" else str
    comments += [f"cell {r} {c} {spell(term)}" for (r, c), term in zip(puzzle.cells, terms)]
    header = "".join(f"{COMMENT_MARKS[to]} {line}\n" for line in comments)
    text = write(formula, to, shown=terms)
    if to == "opb":  # OPB requires its sizes on the first line.
        return Exported(text.replace("\n", "\n" + header, 1), to, formula.size())
    return Exported(header + text, to, formula.size())


def check_exportable(config: Config) -> None:
    """Raise `InputError` unless the configuration has a single formula."""
    if config.method.encoder is None:
        raise InputError(
            f"{config.label} is a strategy that makes many solver calls, and has no single formula"
        )


def _encode(puzzle: Puzzle, config: Config) -> Problem:
    """Return the formula of a puzzle, with any cells that presolve decides fixed."""
    check_exportable(config)
    settled = config.settled(puzzle, {})
    try:
        problem = config.problem(puzzle, settled)
    except (Exception, SystemExit) as error:
        raise SolverError(f"{config.label} failed: {type(error).__name__}: {error}") from error
    if settled is None:  # Presolve found that there is no solution.
        for value in False, True:  # Forbid both values of the first cell.
            problem.formula.forbid([problem.terms[0]], [value])
    return problem


def _lower_for_format(problem: Problem, config: Config, to: str | None) -> tuple[Problem, str]:
    """Return the formula lowered to a kind that the format can hold, and the format.

    With no format given, this is the formula that the configuration's backend would get, or the
    nearest one that has a text form.
    """
    problem = config.target.lowered(problem) if to is None else problem
    kind = problem.formula.kind
    to = to or next(iter(KINDS[kind].writers), "opb")  # A kind with no format can become linear.
    to = "asp" if (to, kind) == ("lp", "asp") else to  # clingo's files end in .lp too.
    routes = {
        format: [kind] if format in KINDS[kind].writers else route(kind, kinds_written_as(format))
        for format in COMMENT_MARKS
    }
    if not (steps := routes[to]):
        possible = " or ".join(format for format, way in routes.items() if way)
        raise InputError(f"{config.label} cannot be written as {to}, only as {possible}")
    return problem.lowered(steps, config.target.lowering), to


class NoModelError(InputError):
    """The error for a solver's output that holds no filling to verify."""

    def __init__(self, message: str, claims_unsolvable: bool) -> None:
        super().__init__(message)
        self.claims_unsolvable = claims_unsolvable


def read_puzzle(path: PathLike, format: str | None) -> tuple[Puzzle, list[str]]:
    """Return the puzzle in a file, and the terms of its cells if it is an exported formula."""
    with located(display_name(path)):
        text = read_text(path)
        if pieces := _PUZZLE_COMMENT.findall(text):
            puzzle = formats.only(formats.parse("".join(map(str.strip, pieces)), "json"))
            return puzzle, _CELL_COMMENT.findall(text)
        return formats.only(formats.parse(text, format)), []


def read_solution(
    text: str,
    puzzle: Puzzle,
    written: Sequence[str] = (),
    config: Config | None = None,
) -> Filling:
    """Return the filling in rows of `x` and `.`, or in a solver's output.

    `written` holds the terms of the cells as an exported file spells them. Without it they are
    taken from `config`, or else assumed to be those of the built-in encodings.
    """
    if (format := answered_format(text)) is None:
        return read_filling(text, puzzle)
    status, values_of = read_claim(text, format)
    if status != "satisfiable" or not values_of:
        claim = "reports no solution" if status == "unsatisfiable" else "gives no model"
        message = f"the solver {claim}, so there is no filling to check"
        raise NoModelError(message, claims_unsolvable=status == "unsatisfiable")
    if config and not written:
        # DIMACS and OPB have models of the same form, and no lowering to OPB renumbers a variable.
        to = "opb" if format == "dimacs" else format
        written = _CELL_COMMENT.findall(exported(puzzle, config, to, shuffle=None).text)
    return frozenset(compress(puzzle.cells, values_of(_cell_terms(puzzle, format, written))))


def _cell_terms(puzzle: Puzzle, format: str, written: Sequence[str]) -> Sequence[Any]:
    """Return the term that stands for each cell in a model of this format."""
    terms: Sequence[Any]
    if format == "asp":
        terms = written or [f"filled({row},{column})" for row, column in puzzle.cells]
    elif format == "smt2":
        terms = parse_terms("\n".join(written))
    else:
        numbers = [int(term) for term in written if re.fullmatch("-?[0-9]{1,12}", term)]
        terms = numbers if written else range(1, len(puzzle.cells) + 1)
    if len(terms) != len(puzzle.cells):
        raise InputError(
            "no term for each cell is known to read this model by; give the exported formula "
            "in place of the puzzle, or --config"
        )
    return terms
