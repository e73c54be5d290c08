"""`thermosat solve`: print solutions, counts or uniqueness, and write certificates."""

import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from thermosat.cli import common, flags
from thermosat.cli.flags import Flag
from thermosat.puzzle import Board, Filling, Puzzle, to_rows
from thermosat.solving.config import DEFAULT, configured
from thermosat.solving.engine import Engine, SolutionCallback
from thermosat.solving.result import Result
from thermosat.support.errors import InputError, plural, printable
from thermosat.support.files import check_outputs, file_names, is_folder

if TYPE_CHECKING:
    from thermosat.proofs.solving import CertifiedResult

_Solve = Callable[[SolutionCallback | None], Result]  # Solves one puzzle, given what to call.

FLAGS = [
    flags.FILES,
    Flag("--config", default=DEFAULT, metavar="C", help="how to solve"),
    flags.timeout("seconds allowed for each puzzle"),
    flags.MEMORY,
    (
        flags.switch("--unique", "say whether the solution is the only one"),
        flags.switch("--count", "count the solutions"),
        flags.switch("--all", "print every solution as it is found"),
    ),
    Flag("--limit", type=int, metavar="N", help="with --count or --all, stop at N solutions"),
    Flag(
        "--certificate",
        metavar="FILE",
        help="write a proof that the solutions found are all, for verify; DIR/ takes many",
    ),
    flags.JSON,
    flags.BOARD,
    flags.FORMAT,
    *flags.EXTENSIONS,
]


def run(options: Namespace) -> int:
    if options.limit is not None and not (options.count or options.all):
        raise InputError("--limit goes with --count or --all")
    picture = _painter()  # It must see the real standard output, before that is diverted.
    with (
        common.diverted() as say,
        Engine(
            configured(options.config, options.plugins, options.solvers),
            options.timeout,
            options.memory,
        ) as engine,
    ):
        puzzles, status = common.load_readable(options)
        certificates = _certificate_paths(puzzles, options)
        board = common.board_for(puzzles, options)
        for number, (puzzle, certificate) in enumerate(zip(puzzles, certificates)):
            solve = partial(_solve, engine, puzzle, board, certificate, options)
            if options.json:
                result = _print_json(puzzle, solve, options, say)
            else:
                if len(puzzles) > 1:
                    say(("\n" if number else "") + f"# {printable(puzzle.name)}")
                result = _print_text(partial(picture, puzzle), solve, options, say)
            status = common.worst([status, _report_result(puzzle, result, options)])
            if certificate is not None:
                status = common.worst([status, _report_certificate(puzzle, result, certificate)])
    return status


def _certificate_paths(puzzles: list[Puzzle], options: Namespace) -> Sequence[str | None]:
    """Return where each puzzle's certificate goes, after refusing what cannot work."""
    if (target := options.certificate) is None:
        return [None] * len(puzzles)
    from thermosat.proofs.solving import BOARD_REFUSAL

    if options.board is not None:
        raise InputError(BOARD_REFUSAL)
    if not target or not is_folder(target):
        if len(puzzles) > 1:
            raise InputError("the certificates of several puzzles go to a folder: give DIR/")
        return [target]
    names = file_names(puzzle.name for puzzle in puzzles)
    paths = [str(Path(target, f"{name}.cert")) for name in names]
    check_outputs(*paths)
    return paths


def _painter() -> Callable[[Puzzle, Filling], str]:
    """Return the function that shows a solution: a drawing on a terminal, and otherwise rows."""
    if not common.shows_tubes():
        return lambda puzzle, filled: "\n".join(to_rows(puzzle, filled))
    from thermosat.play.drawing.terminal import render

    colour = common.has_colour()
    return lambda puzzle, filled: render(puzzle, dict.fromkeys(filled, True), colour)


def _solve(
    engine: Engine,
    puzzle: Puzzle,
    board: Board,
    certificate: str | None,
    options: Namespace,
    each: SolutionCallback | None,
) -> Result:
    limit = 2 if options.unique else 1  # A second solution refutes uniqueness.
    if options.count or options.all:
        limit = options.limit
    if certificate is None:
        return engine.solve(puzzle, limit, each, board)
    from thermosat.proofs.solving import solve_and_certify

    return solve_and_certify(engine, puzzle, limit, each, certificate)


def _print_json(
    puzzle: Puzzle, solve: _Solve, options: Namespace, say: Callable[[str], None]
) -> Result:
    solutions: list[list[str]] = []
    keep = (lambda filled: solutions.append(to_rows(puzzle, filled))) if options.all else None
    result = solve(keep)
    record: dict[str, object] = {
        "name": puzzle.name,
        "status": result.status,
        "solution": None if result.first is None else to_rows(puzzle, result.first),
    }
    if options.unique:
        record["unique"] = result.unique
    if options.count or options.all:
        record |= {"count": result.count, "complete": result.complete}
    if options.all:
        record["solutions"] = solutions
    if options.certificate is not None:
        record["certificate"] = cast("CertifiedResult", result).certificate
    if result.message:
        record["message"] = result.message
    say(json.dumps(record))
    return result


def _print_text(
    picture: Callable[[Filling], str], solve: _Solve, options: Namespace, say: Callable[[str], None]
) -> Result:
    shown = 0

    def show(filled: Filling) -> None:
        nonlocal shown
        if options.all or not shown:
            say(("\n" if shown else "") + picture(filled))
        shown += 1

    result = solve(None if options.count else show)
    if options.count:
        say(str(result.count) if result.complete else f"at least {result.count}")
    if options.unique and result.count and result.unique is not None:
        say("# unique" if result.unique else "# not unique")
    return result


def _report_certificate(puzzle: Puzzle, result: Result, path: str) -> int:
    """Say on standard error what became of the certificate, and return an exit status."""
    from thermosat.proofs.producer import describe_count

    if reason := cast("CertifiedResult", result).uncertified_reason:
        stale = f"; {path} is left as it was" if Path(path).is_file() else ""
        common.complain(f"{puzzle.name}: no certificate was written: {reason}{stale}")
        return common.NO_ANSWER
    common.complain(
        f"{puzzle.name}: wrote {path}, a certificate that {describe_count(result.count)}"
    )
    return common.DONE


def _report_result(puzzle: Puzzle, result: Result, options: Namespace) -> int:
    """Say on standard error what the answer leaves open, and return its exit status."""
    for note in result.notes:
        common.complain(f"{puzzle.name}: {note}")
    if result.status != "solved":
        return common.report_unsolved(puzzle, result, options)
    if not result.complete and (options.count or options.all):
        found = plural(result.count, "solution")
        common.complain(f"{puzzle.name}: stopped at the limit of {found}; there may be more")
    if options.unique and not result.unique:
        common.complain(f"{puzzle.name}: {common.AMBIGUOUS}")
        return common.NEGATIVE
    return common.DONE
