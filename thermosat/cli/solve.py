import os
import signal
import sys
import time
from _thread import start_new_thread
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from thermosat.cli import common
from thermosat.errors import InputError, plural, printable
from thermosat.puzzle import Filling, Puzzle, to_rows
from thermosat.solving.api import Engine
from thermosat.solving.config import DEFAULT
from thermosat.solving.registry import Extensions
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
    common.add_format(parser)
    common.add_extensions(parser)


def run(options: Namespace) -> int:
    if options.limit is not None and not (options.count or options.all):
        raise InputError("--limit goes with --count or --all")
    limit = options.limit if options.count or options.all else 2 if options.unique else 1
    extensions = Extensions.read(**common.extensions(options))
    in_process = options.timeout is None and options.memory is None
    with (
        Engine(options.config, extensions, options.timeout, options.memory) as engine,
        _prompt_interrupts() if in_process else nullcontext(),
    ):
        puzzles, status = common.load_readable(options)
        for number, puzzle in enumerate(puzzles):
            if options.json:
                result = _as_json(engine, puzzle, limit, options)
            else:
                if len(puzzles) > 1:
                    print("\n" * bool(number) + f"# {printable(puzzle.name)}")
                result = _as_text(engine, puzzle, limit, options)
            sys.stdout.flush()
            status = common.worst([status, _conclude(puzzle, result, options)])
    return status


def _as_json(engine: Engine, puzzle: Puzzle, limit: int | None, options: Namespace) -> Result:
    import json

    solutions: list[list[str]] = []
    keep = (lambda filled: solutions.append(to_rows(puzzle, filled))) if options.all else None
    result = engine.solve(puzzle, limit, keep)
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
    print(json.dumps(record))
    return result


def _as_text(engine: Engine, puzzle: Puzzle, limit: int | None, options: Namespace) -> Result:
    shown = 0

    def show(filled: Filling) -> None:
        nonlocal shown
        if options.all or not shown:
            print("\n" * bool(shown) + _picture(puzzle, filled), flush=True)
        shown += 1

    result = engine.solve(puzzle, limit, None if options.count else show)
    if options.count:
        print(result.count if result.complete else f"at least {result.count}")
    if options.unique and result.count and result.unique is not None:
        print("# unique" if result.unique else "# not unique")
    return result


def _picture(puzzle: Puzzle, filled: Filling) -> str:
    if sys.stdout.isatty() and sys.stdout.encoding.lower().startswith("utf"):
        from thermosat.drawing.terminal import render

        colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        return render(puzzle, filled, colour)
    return "\n".join(to_rows(puzzle, filled))


def _conclude(puzzle: Puzzle, result: Result, options: Namespace) -> int:
    found = plural(result.count, "solution")
    if result.status == "solved":
        if not result.complete and (options.count or options.all):
            common.complain(f"{puzzle.name}: stopped at the limit of {found}; there may be more")
        return common.NEGATIVE if options.unique and not result.unique else common.DONE
    if result.status == "unsolvable":
        common.complain(": ".join(filter(None, [puzzle.name, "no solution", result.message])))
        return common.NEGATIVE
    so_far = f" after {found}; there may be more" if result.count else ""
    common.complain(f"{puzzle.name}: {result.status}: {result.message}{so_far}")
    return common.NEGATIVE if result.status == "wrong" else common.NO_ANSWER


@contextmanager
def _prompt_interrupts() -> Iterator[None]:
    """Python sees Ctrl-C only between bytecodes, and a solver may not return for hours."""

    def watch() -> None:
        while signals := os.read(reader, 1):
            if signals[0] == signal.SIGINT:
                time.sleep(0.5)  # The main thread's chance to end in order.
                common.complain("interrupted")
                os._exit(common.INTERRUPTED)
        os.close(reader)

    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    before = signal.set_wakeup_fd(writer)
    start_new_thread(watch, ())
    try:
        yield
    finally:
        signal.set_wakeup_fd(before)
        os.close(writer)
