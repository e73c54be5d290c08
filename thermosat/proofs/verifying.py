"""The public `verify`, which tells a certificate from a solution by the content of the file."""

from collections.abc import Iterable, Mapping, Set
from typing import Literal

from thermosat.proofs.checker.checker import CertificateCheck, check_text
from thermosat.proofs.checker.reader import is_certificate
from thermosat.proofs.producer import CLAIMS, describe_count
from thermosat.proofs.solving import BOARD_REFUSAL
from thermosat.puzzle import Board, Cell, Puzzle, violations
from thermosat.puzzle.formats.solutions import as_board
from thermosat.puzzle.rules import against_board
from thermosat.solving.config import DEFAULT, configured
from thermosat.solving.engine import Engine
from thermosat.solving.exchange import read_puzzle, read_solution
from thermosat.solving.mistakes import mistakes
from thermosat.support.errors import InputError, located, unknown
from thermosat.support.files import PathLike, display_name, read_text


def verify(
    puzzle: Puzzle | PathLike,
    solution: Set[Cell] | PathLike | None = None,
    *,
    board: Board | PathLike | None = None,
    format: str | None = None,
    config: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    expect: Literal["unsolvable", "unique"] | None = None,
) -> list[str]:
    """Check a solution, a board or a certificate, and return what is wrong with it.

    A solver's model is read through the term of each cell. The terms come from `puzzle` if that is
    an exported formula, or else from `config`. By default they are those of the built-in
    encodings: 1, 2, ... in reading order, or `filled(ROW,COLUMN)`.

    Args:
        puzzle: The puzzle, its file, or a formula that `export` wrote for it.
        solution: The filled cells, or a file that holds rows, a solver's output or a certificate.
            `check_certificate` also says which claim a certificate proves.
        board: Decided cells, or a file of them, with which the solution must agree. With no
            solution given, some solution must agree with them.
        format: The format of the puzzle's file. By default its content decides.
        config: The configuration that the formula was exported with.
        plugins: Files of encodings, strategies or backends.
        solvers: The command lines of solver programs, by backend name.
        expect: The claim that the certificate must prove. By default any count will do.

    Returns:
        Each broken rule in words, or the first line of a certificate that does not follow. The
        list is empty if all is right.

    Raises:
        InputError: A file is malformed, holds no model, or is another puzzle's certificate.
    """
    outcome = examine(puzzle, solution, board, format, config, plugins, solvers, expect)
    if isinstance(outcome, CertificateCheck):
        return [] if outcome.holds else [outcome.failure]
    return outcome


def examine(
    puzzle: Puzzle | PathLike,
    solution: Set[Cell] | PathLike | None,
    board: Board | PathLike | None,
    format: str | None,
    config: str | None,
    plugins: Iterable[PathLike],
    solvers: Mapping[str, str] | None,
    expect: str | None,
) -> list[str] | CertificateCheck:
    """Do what `verify` does, but return the whole outcome for a certificate."""
    if expect is not None and expect not in CLAIMS:
        raise unknown("claim", expect, CLAIMS)
    puzzle, terms = (puzzle, []) if isinstance(puzzle, Puzzle) else read_puzzle(puzzle, format)
    resolved = configured(config, plugins, solvers, installed=False) if config else None
    if solution is not None and not isinstance(solution, Set):
        with located(display_name(solution)):
            if is_certificate(text := read_text(solution)):
                if board is not None:
                    raise InputError(BOARD_REFUSAL)
                return _held_to_claim(check_text(puzzle, text), expect)
            solution = read_solution(text, puzzle, terms, resolved)
    if expect:
        raise InputError(f"only a certificate can prove that a puzzle is {expect}")
    if solution is not None:
        return violations(puzzle, solution) + against_board(solution, as_board(board, puzzle))
    if board is None:
        raise InputError("there is nothing to verify: give a solution, a board, or both")
    with Engine(configured(config or DEFAULT, plugins, solvers)) as engine:
        mistake = mistakes(
            as_board(board, puzzle),
            solve=lambda marks: engine.solve(puzzle, limit=1, each=None, board=marks),
        )
    return [mistake.text] if mistake else []


def _held_to_claim(check: CertificateCheck, expect: str | None) -> CertificateCheck:
    """Return the check, turned into a failure if it proves another claim than the expected one."""
    if expect is None or check.solution_count is None or check.solution_count == CLAIMS[expect]:
        return check
    proved = describe_count(check.solution_count)
    return CertificateCheck(None, f"it proves that {proved}, and not that it is {expect}")
