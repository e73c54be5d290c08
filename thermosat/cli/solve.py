import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from thermosat.cli import common
from thermosat.errors import InputError, plural, printable
from thermosat.puzzle import Board, Filling, Puzzle, to_rows
from thermosat.solving.config import DEFAULT
from thermosat.solving.engine import Engine
from thermosat.solving.extensions import Extensions
from thermosat.solving.result import Result


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="puzzle files; - is standard input")
    add("--config", default=DEFAULT, metavar="C", help="how to solve (default: %(default)s)")
    add("--timeout", type=float, metavar="S", help="seconds allowed for each puzzle")
    add("--memory", type=int, metavar="MB", help="memory allowed for each puzzle")
    task = parser.add_mutually_exclusive_group().add_argument
    task("--unique", action="store_true", help="say whether the solution is the only one")
    task("--count", action="store_true", help="count the solutions")
    task("--all", action="store_true", help="print every solution as it is found")
    add("--limit", type=int, metavar="N", help="with --count or --all, stop at N solutions")
    add("--json", action="store_true", help="print one JSON object a puzzle")
    common.add_board(parser)
    common.add_format(parser)
    common.add_extensions(parser)


def run(options: Namespace) -> int:
    if options.limit is not None and not (options.count or options.all):
        raise InputError("--limit goes with --count or --all")
    extensions = Extensions.read(**common.extensions(options))
    picture = _painter()
    with (
        common.diverted() as say,
        Engine(options.config, extensions, options.timeout, options.memory) as engine,
    ):
        puzzles, status = common.load_readable(options)
        solver = _Solver(engine, options, common.board_for(puzzles, options), say)
        for number, puzzle in enumerate(puzzles):
            if options.json:
                result = solver.as_json(puzzle)
            else:
                if len(puzzles) > 1:
                    say(("\n" if number else "") + f"# {printable(puzzle.name)}")
                result = solver.as_text(puzzle, picture)
            status = common.worst([status, _conclude(puzzle, result, options)])
    return status


def _painter() -> Callable[[Puzzle, Filling], str]:
    if not common.shows_tubes():
        return lambda puzzle, filled: "\n".join(to_rows(puzzle, filled))
    from thermosat.drawing.terminal import render

    colour = common.has_colour()
    return lambda puzzle, filled: render(puzzle, dict.fromkeys(filled, True), colour)


class _Solver:
    def __init__(
        self, engine: Engine, options: Namespace, board: Board, say: Callable[[str], None]
    ) -> None:
        self._engine, self._options, self._board, self._say = engine, options, board, say
        self._limit = options.limit if options.count or options.all else 2 if options.unique else 1

    def as_json(self, puzzle: Puzzle) -> Result:
        options = self._options
        solutions: list[list[str]] = []
        keep = (lambda filled: solutions.append(to_rows(puzzle, filled))) if options.all else None
        result = self._engine.solve(puzzle, self._limit, keep, self._board)
        record: dict[str, object] = {"name": puzzle.name, "status": result.status}
        record["solution"] = None if result.first is None else to_rows(puzzle, result.first)
        if options.unique:
            record["unique"] = result.unique
        if options.count or options.all:
            record |= {"count": result.count, "complete": result.complete}
        if options.all:
            record["solutions"] = solutions
        if result.message:
            record["message"] = result.message
        self._say(json.dumps(record))
        return result

    def as_text(self, puzzle: Puzzle, picture: Callable[[Puzzle, Filling], str]) -> Result:
        options, shown = self._options, 0

        def show(filled: Filling) -> None:
            nonlocal shown
            if options.all or not shown:
                self._say(("\n" if shown else "") + picture(puzzle, filled))
            shown += 1

        result = self._engine.solve(
            puzzle, self._limit, None if options.count else show, self._board
        )
        if options.count:
            self._say(str(result.count) if result.complete else f"at least {result.count}")
        if options.unique and result.count and result.unique is not None:
            self._say("# unique" if result.unique else "# not unique")
        return result


def _conclude(puzzle: Puzzle, result: Result, options: Namespace) -> int:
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
