"""`thermosat draw`: show puzzles in the terminal, or write pictures or a sheet to print."""

import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from thermosat.cli import common
from thermosat.play.diagnosing.diagnosis import shows_another
from thermosat.play.drawing import ENDINGS, draw, output_format
from thermosat.play.drawing.terminal import render
from thermosat.puzzle import Board, Filling, Puzzle, violations
from thermosat.puzzle.formats import load
from thermosat.solving.config import DEFAULT
from thermosat.solving.engine import Engine
from thermosat.solving.exchange import read_solution
from thermosat.solving.extensions import Extensions
from thermosat.support.errors import InputError, printable


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="puzzle files; - is standard input")
    mercury = parser.add_mutually_exclusive_group().add_argument
    mercury(
        "--solved",
        "--answers",
        action="store_true",
        help="draw the mercury; in a PDF, on pages at the end",
    )
    mercury("--solution", metavar="SOLUTION", help="draw the mercury of this solution file")
    common.add_board(parser)
    add(
        "-o",
        "--out",
        metavar="OUT",
        help="a .svg, .png or .pdf, or DIR/ for a file each (default: show it)",
    )
    add("--to", choices=ENDINGS, help="the kind of file in a folder (default: svg)")
    add("--config", default=DEFAULT, metavar="C", help="how --solved solves")
    add("--timeout", type=float, metavar="S", help="seconds allowed for --solved")
    common.add_format(parser)
    common.add_extensions(parser)


def run(options: Namespace) -> int:
    """Draw the puzzles, and return the exit status."""
    common.check_out(options.out, folder_allowed=True)
    puzzles = [puzzle for path in options.files for puzzle in load(path, options.format)]
    board, answers = common.board_for(puzzles, options), list[Filling]()
    if options.out is not None:
        output_format(options.out, options.to, len(puzzles))
        common.check_out(options.out, folder_allowed=True)  # Now that the inputs are known.
    if options.solution:
        if len(puzzles) > 1:
            raise InputError(f"a solution belongs to one puzzle, not {len(puzzles)}")
        answers = [read_solution(options.solution, puzzles[0])]
        against = [f"{c} is not as on the board" for c in board if (c in answers[0]) != board[c]]
        if broken := violations(puzzles[0], answers[0]) + against:
            common.complain(f"{options.solution}: not a solution: {broken[0]}")
            return common.NEGATIVE
    elif options.solved:
        with common.diverted():
            if status := _solve(puzzles, board, options, answers):
                return status
    if options.out is not None:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            draw(puzzles, options.out, board=board or None, answers=answers, to=options.to)
        for warning in caught:
            common.complain(f"warning: {warning.message}")
        return common.DONE
    for number, puzzle in enumerate(puzzles):
        if len(puzzles) > 1:
            print(("\n" if number else "") + f"# {printable(puzzle.name)}")
        marks = dict.fromkeys(answers[number], True) if answers else board
        print(render(puzzle, marks, common.has_colour()))
    return common.DONE


def _solve(
    puzzles: Sequence[Puzzle], board: Board, options: Namespace, answers: list[Filling]
) -> int:
    """Append a solution of each puzzle to `answers`, and return the exit status.

    If a puzzle is seen to have other solutions, the user is told before printing it.
    """
    extensions = Extensions.read(**common.extensions(options))
    with Engine(options.config, extensions, options.timeout, None) as engine:
        for puzzle in puzzles:
            result = engine.solve(puzzle, 1, None, board)
            if result.status == "unsolvable":
                common.complain(f"{puzzle.name}: {common.no_solution(result.message, options)}")
                return common.NEGATIVE
            if result.first is None or result.status == "wrong":
                common.complain(f"{puzzle.name}: {result.status}: {result.message}")
                return common.NEGATIVE if result.status == "wrong" else common.NO_ANSWER
            if shows_another(puzzle, result.first, board):
                common.complain(f"{puzzle.name}: {common.AMBIGUOUS}")
            answers.append(result.first)
    return common.DONE
