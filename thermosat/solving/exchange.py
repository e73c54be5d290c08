"""Formulas out to other solvers, and their answers back in."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

from thermosat import formats
from thermosat.errors import InputError, SolverError, located, unknown
from thermosat.files import PathLike, display_name, read_text
from thermosat.formats.solutions import as_board, read_filling
from thermosat.formula.answers import answered_format, read_claim
from thermosat.formula.base import Size
from thermosat.formula.kinds import KINDS, kinds_written_as, route, write
from thermosat.formula.smt import to_text
from thermosat.formula.smt_models import parse_terms
from thermosat.puzzle import Board, Cell, Filling, Puzzle, violations
from thermosat.solving.config import DEFAULT, Config, configure
from thermosat.solving.encoder import run_encoder
from thermosat.solving.engine import Engine
from thermosat.solving.extensions import Extensions
from thermosat.solving.mistakes import mistakes
from thermosat.solving.presolve import settle
from thermosat.solving.problem import Problem
from thermosat.solving.registry import registry_for

COMMENT_MARKS = {"dimacs": "c", "opb": "*", "lp": "\\", "smt2": ";", "asp": "%"}
ENDINGS = {"dimacs": ".cnf", "opb": ".opb", "lp": ".lp", "smt2": ".smt2", "asp": ".lp"}

_COMMENT_WIDTH = 200  # Some readers abort on a long line, even of comment.
_PUZZLE_COMMENT = re.compile(r"^[c*\\;%] thermosat puzzle (.*)$", re.MULTILINE)
_CELL_COMMENT = re.compile(r"^[c*\\;%] cell [0-9]+ [0-9]+ (.*?)\s*$", re.MULTILINE)


class Exported(NamedTuple):
    text: str
    format: str
    size: Size


def check_exportable(config: Config) -> None:
    if config.method.encoder is None:
        raise InputError(
            f"{config.label} is a strategy that makes many solver calls, and has no single formula"
        )


def _problem(puzzle: Puzzle, config: Config) -> Problem:
    check_exportable(config)
    settled = {} if config.presolve == "off" else settle(puzzle, config.presolve)
    try:
        encoded = run_encoder(config.registry, config.method.name, puzzle, config.options)
        problem = Problem.of(encoded, puzzle, settled or {})
    except (Exception, SystemExit) as error:
        raise SolverError(f"{config.label} failed: {type(error).__name__}: {error}") from error
    if settled is None:  # Presolve found that there is no solution.
        problem.formula.forbid(problem.terms[:1], [False])
        problem.formula.forbid(problem.terms[:1], [True])
    return problem


def _in_format(problem: Problem, config: Config, to: str | None) -> tuple[Problem, str]:
    """By default, the formula that the configuration's backend gets, or the nearest with a text."""
    kind, lowering = problem.formula.kind, config.target.lowering
    if to is None:
        problem = problem.lowered(config.backend.route(kind) or [kind], lowering)
        kind = problem.formula.kind
        to = next(iter(KINDS[kind].writers), "opb")
    to = "asp" if (to, kind) == ("lp", "asp") else to  # clingo's files end in .lp too.
    ways = {
        format: [kind] if format in KINDS[kind].writers else route(kind, kinds_written_as(format))
        for format in COMMENT_MARKS
    }
    if not (way := ways[to]):
        possible = " or ".join(filter(ways.get, ways))
        raise InputError(f"{config.label} cannot be written as {to}, only as {possible}")
    return problem.lowered(way, lowering), to


def export(
    puzzle: Puzzle,
    config: str,
    to: str | None = None,
    *,
    shuffle: int | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
) -> str:
    """The formula as `dimacs`, `opb`, `lp`, `smt2` or `asp`; by default, the one that fits it.

    Comments hold the puzzle and the term of each cell, so the file is enough to verify a model.
    `shuffle` is a seed.
    """
    resolved = configure(config, registry_for(Extensions.read(plugins, solvers)), installed=False)
    return exported(puzzle, resolved, to, shuffle).text


def exported(puzzle: Puzzle, config: Config, to: str | None, shuffle: int | None) -> Exported:
    if to is not None and to not in COMMENT_MARKS:
        raise unknown("format", to, COMMENT_MARKS)
    problem, to = _in_format(_problem(puzzle, config), config, to)
    formula, terms, _ = problem if shuffle is None else problem.shuffled(shuffle)
    # JSON escapes every line break, so no name can leave its comment.
    data = formats.convert(puzzle.replace(notes={}), "json").strip().replace(" ", r"\u0020")
    pieces = [data[at : at + _COMMENT_WIDTH] for at in range(0, len(data), _COMMENT_WIDTH)]
    comments = [
        *[f"thermosat puzzle {piece}" for piece in pieces],
        f"thermosat config {json.dumps(config.spec)}",
        "Each line below gives a row, a column, and what is true when that cell is filled.",
    ]
    spell = to_text if to == "smt2" else str
    comments += [f"cell {r} {c} {spell(term)}" for (r, c), term in zip(puzzle.cells, terms)]
    header, text = "".join(f"{COMMENT_MARKS[to]} {line}\n" for line in comments), write(formula, to)
    if to == "opb":  # It wants its sizes on the first line.
        return Exported(text.replace("\n", "\n" + header, 1), to, formula.size())
    return Exported(header + text, to, formula.size())


class NoModelError(InputError):
    """A solver's output holds no filling to verify."""

    def __init__(self, message: str, claims_unsolvable: bool) -> None:
        super().__init__(message)
        self.claims_unsolvable = claims_unsolvable


def verify(
    puzzle: Puzzle | PathLike,
    solution: Set[Cell] | PathLike | None = None,
    *,
    board: Board | PathLike | None = None,
    format: str | None = None,
    config: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
) -> list[str]:
    """Each rule that the solution breaks, in words; none if it is right.

    `solution` is a set of cells, or a file of rows or of a solver's output. For the last, the
    cells' terms come from `puzzle` if that is the exported formula, else from `config`, and else
    are those of the built-in encodings: 1, 2, ... in reading order, or `filled(ROW,COLUMN)`.

    The solution must also agree with any `board`. With a board alone, some solution must.
    """
    terms: list[str] = []
    if not isinstance(puzzle, Puzzle):
        with located(display_name(puzzle)):
            text = read_text(puzzle)
            if pieces := _PUZZLE_COMMENT.findall(text):
                terms = _CELL_COMMENT.findall(text)
                text, format = "".join(map(str.strip, pieces)), "json"
            puzzle = formats.only(formats.parse(text, format))
    marks, resolved = {} if board is None else as_board(board, puzzle), None
    if solution is None:
        if board is None:
            raise InputError("there is nothing to verify: give a solution, a board, or both")
        with Engine(config or DEFAULT, Extensions.read(plugins, solvers), None, None) as engine:
            found = mistakes(marks, partial(engine.solve, puzzle, 1, None))
        return [found.text] if found else []
    if config:
        registry = registry_for(Extensions.read(plugins, solvers))
        resolved = configure(config, registry, installed=False)
    if not isinstance(solution, Set):
        solution = read_solution(solution, puzzle, terms, resolved)
    against = [cell for cell, filled in sorted(marks.items()) if (cell in solution) != filled]
    return violations(puzzle, solution) + [f"{cell} is not as on the board" for cell in against]


def read_solution(
    path: PathLike, puzzle: Puzzle, written: Sequence[str] = (), config: Config | None = None
) -> Filling:
    """`written` are the cells' terms as an exported file spells them."""
    with located(display_name(path)):
        text = read_text(path)
        if (format := answered_format(text)) is None:
            return read_filling(text, puzzle)
        status, values = read_claim(text, format)
        if status == "satisfiable" and values:
            if config and not written:
                wanted = "opb" if format == "dimacs" else format  # No lowering to it renumbers.
                written = _CELL_COMMENT.findall(exported(puzzle, config, wanted, None).text)
            return frozenset(compress(puzzle.cells, values(_terms(puzzle, format, written))))
    claim = "reports no solution" if status == "unsatisfiable" else "gives no model"
    message = f"{display_name(path)}: the solver {claim}, so there is no filling to check"
    raise NoModelError(message, status == "unsatisfiable")


def _terms(puzzle: Puzzle, format: str, written: Sequence[str]) -> Sequence[Any]:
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
