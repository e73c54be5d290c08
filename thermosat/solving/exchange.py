"""Formulas out to other solvers, and their answers back in."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any

from thermosat import formats
from thermosat.errors import InputError, SolverError, unknown
from thermosat.files import PathLike
from thermosat.formats.solutions import is_solver_output, read_filling
from thermosat.formats.text import display_name, located, read_text
from thermosat.formula.answers import read_answer
from thermosat.formula.asp import Asp
from thermosat.formula.base import Formula
from thermosat.formula.cnf import Cnf, truth_values
from thermosat.formula.linear import Linear
from thermosat.formula.smt import Smt, to_text
from thermosat.puzzle import Cell, Filling, Puzzle, violations
from thermosat.solving.attempt import Attempt, Problem
from thermosat.solving.config import Config, configure
from thermosat.solving.registry import Extensions, registry_for

COMMENT_MARKS = {"dimacs": "c", "opb": "*", "lp": "\\", "smt2": ";", "asp": "%"}

_PUZZLE_COMMENT = re.compile(r"^[c*\\;%] thermosat puzzle (.*)$", re.MULTILINE)
_CELL_COMMENT = re.compile(r"^[c*\\] cell [0-9]+ [0-9]+ (-?[0-9]{1,12})\s*$", re.MULTILINE)


def _writers(formula: Formula[Any]) -> dict[str, Callable[[], str]]:
    """The text forms that can hold the formula, its own first."""
    match formula:
        case Cnf():
            linear = {
                "opb": lambda: Linear.from_cnf(formula).opb(),
                "lp": lambda: Linear.from_cnf(formula).lp(),
            }
            return {**({} if formula.at_mosts else {"dimacs": formula.dimacs}), **linear}
        case Linear():
            return {"lp": formula.lp, "opb": formula.opb}
        case Smt():
            return {"smt2": formula.smtlib}
        case Asp():
            return {"asp": formula.program}
    return {}


def _encode(puzzle: Puzzle, config: Config) -> Problem:
    if config.encoding.is_strategy:
        raise InputError(
            f"{config.label} is a strategy that makes many solver calls, and has no single "
            f"formula; the one it starts from is that of {config.encoding.builds_on}"
        )
    attempt = Attempt(puzzle, config)
    consistent = config.presolve == "off" or attempt.presolve()
    try:
        problem = attempt.encode(config.encoding.function, config.options)
    except Exception as error:
        raise SolverError(f"{config.label} failed: {type(error).__name__}: {error}") from error
    for value in () if consistent else (False, True):
        problem.formula.forbid(problem.terms[:1], [value])
    return problem


def export(
    puzzle: Puzzle,
    config: str,
    to: str | None = None,
    *,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
) -> str:
    """The formula as `dimacs`, `opb`, `lp`, `smt2` or `asp`; by default, the one that fits it.

    Comments hold the puzzle and the term of each cell, so the file is enough to verify a model.
    """
    if to is not None and to not in COMMENT_MARKS:
        raise unknown("format", to, COMMENT_MARKS)
    resolved = configure(config, registry_for(Extensions.read(plugins, solvers)))
    formula, terms = _encode(puzzle, resolved)
    writers = _writers(formula)
    if to is None or (to == "lp" and "asp" in writers):  # clingo's files end in .lp too.
        to = next(iter(writers))
    if to not in writers:
        raise InputError(f"{config} cannot be written as {to}, only as {' or '.join(writers)}")
    # JSON escapes every line break, so no name can leave its comment.
    bare = Puzzle(puzzle.row_sums, puzzle.col_sums, puzzle.thermometers, puzzle.name)
    comments = [
        f"thermosat puzzle {formats.convert(bare, 'json').strip()}",
        f"thermosat config {json.dumps(resolved.spec)}",
        "Each line below gives a row, a column, and what is true when that cell is filled.",
    ]
    spell = to_text if to == "smt2" else str
    comments += [f"cell {r} {c} {spell(term)}" for (r, c), term in zip(puzzle.cells, terms)]
    header = "".join(f"{COMMENT_MARKS[to]} {comment}\n" for comment in comments)
    if to != "opb":
        return header + writers[to]()
    sizes, _, body = writers[to]().partition("\n")  # OPB wants its sizes on the first line.
    return f"{sizes}\n{header}{body}"


class NoModelError(InputError):
    """A solver's output holds no filling to verify."""

    def __init__(self, message: str, claims_unsolvable: bool) -> None:
        super().__init__(message)
        self.claims_unsolvable = claims_unsolvable


def verify(
    puzzle: Puzzle | PathLike,
    solution: Set[Cell] | PathLike,
    *,
    format: str | None = None,
    config: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
) -> list[str]:
    """Each rule that the solution breaks, in words; none if it is right.

    `solution` is a set of cells, or a file of rows or of a solver's `s` and `v` lines. For the
    last, the cells' variables come from `puzzle` if that is the exported formula, else from
    `config`, and else are 1, 2, ... in reading order, as in every built-in encoding.
    """
    literals: list[Any] = []
    if not isinstance(puzzle, Puzzle):
        with located(display_name(puzzle)):
            text = read_text(puzzle)
            if exported := _PUZZLE_COMMENT.search(text):
                literals = list(map(int, _CELL_COMMENT.findall(text)))
                text, format = exported[1], "json"
            puzzle = formats.only(formats.parse(text, format))
    if config:
        registry = registry_for(Extensions.read(plugins, solvers))
        literals = list(_encode(puzzle, configure(config, registry)).terms)
    if not isinstance(solution, Set):
        solution = read_solution(solution, puzzle, literals)
    return violations(puzzle, solution)


def read_solution(path: PathLike, puzzle: Puzzle, literals: list[Any] | None = None) -> Filling:
    with located(display_name(path)):
        text = read_text(path)
        if not is_solver_output(text):
            return read_filling(text, puzzle)
        satisfiable, model = read_answer(text.splitlines())
        literals = literals or list(range(1, len(puzzle.cells) + 1))
        if len(literals) != len(puzzle.cells) or not isinstance(literals[0], int):
            raise InputError("the formula has no variable for each cell to read a model by")
    if not satisfiable or not model:
        claim = "reports no solution" if satisfiable is False else "gives no model"
        message = f"{display_name(path)}: the solver {claim}, so there is no filling to check"
        raise NoModelError(message, satisfiable is False)
    return frozenset(c for c, true in zip(puzzle.cells, truth_values(literals, model)) if true)
