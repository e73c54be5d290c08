"""`thermosat solve`: print solutions, counts or uniqueness, and write certificates."""

import json
from argparse import Namespace
from collections.abc import Callable, Sequence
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
    """Solve each puzzle, print the answers, and return the worst exit status."""
    if options.limit is not None and not (options.count or options.all):
        raise InputError("--limit goes with --count or --all")
    picture = _painter()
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
        printer = _AnswerPrinter(engine, options, common.board_for(puzzles, options), say)
        for number, (puzzle, certificate) in enumerate(zip(puzzles, certificates)):
            if options.json:
                result = printer.as_json(puzzle, certificate)
            else:
                if len(puzzles) > 1:
                    say(("\n" if number else "") + f"# {printable(puzzle.name)}")
                result = printer.as_text(puzzle, certificate, picture)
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


class _AnswerPrinter:
    """Solves one puzzle at a time, and prints its answer on standard output."""

    def __init__(
        self, engine: Engine, options: Namespace, board: Board, say: Callable[[str], None]
    ) -> None:
        self._engine, self._options, self._board, self._say = engine, options, board, say
        self._limit: int | None = 2 if options.unique else 1
        if options.count or options.all:
            self._limit = options.limit

    def _solve(
        self, puzzle: Puzzle, each: SolutionCallback | None, certificate: str | None
    ) -> Result:
        if certificate is None:
            return self._engine.solve(puzzle, self._limit, each, self._board)
        from thermosat.proofs.solving import solve_and_certify

        return solve_and_certify(self._engine, puzzle, self._limit, each, certificate)

    def as_json(self, puzzle: Puzzle, certificate: str | None) -> Result:
        options = self._options
        solutions: list[list[str]] = []
        keep = (lambda filled: solutions.append(to_rows(puzzle, filled))) if options.all else None
        result = self._solve(puzzle, keep, certificate)
        record: dict[str, object] = {"name": puzzle.name, "status": result.status}
        record["solution"] = None if result.first is None else to_rows(puzzle, result.first)
        if options.unique:
            record["unique"] = result.unique
        if options.count or options.all:
            record |= {"count": result.count, "complete": result.complete}
        if options.all:
            record["solutions"] = solutions
        if certificate is not None:
            record["certificate"] = cast("CertifiedResult", result).certificate
        if result.message:
            record["message"] = result.message
        self._say(json.dumps(record))
        return result

    def as_text(
        self, puzzle: Puzzle, certificate: str | None, picture: Callable[[Puzzle, Filling], str]
    ) -> Result:
        options, shown = self._options, 0

        def show(filled: Filling) -> None:
            nonlocal shown
            if options.all or not shown:
                self._say(("\n" if shown else "") + picture(puzzle, filled))
            shown += 1

        result = self._solve(puzzle, None if options.count else show, certificate)
        if options.count:
            self._say(str(result.count) if result.complete else f"at least {result.count}")
        if options.unique and result.count and result.unique is not None:
            self._say("# unique" if result.unique else "# not unique")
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
    found = plural(result.count, "solution")
    for note in result.notes:
        common.complain(f"{puzzle.name}: {note}")
    if result.status == "solved":
        if not result.complete and (options.count or options.all):
            common.complain(f"{puzzle.name}: stopped at the limit of {found}; there may be more")
        if options.unique and not result.unique:
            common.complain(f"{puzzle.name}: {common.AMBIGUOUS}")
            return common.NEGATIVE
        return common.DONE
    if result.status == "unsolvable":
        common.complain(f"{puzzle.name}: {common.no_solution(result.message, options)}")
        return common.NEGATIVE
    so_far = f" after {found}; there may be more" if result.count else ""
    common.complain(f"{puzzle.name}: {result.status}: {result.message}{so_far}")
    return common.NEGATIVE if result.status == "wrong" else common.NO_ANSWER
