"""`thermosat draw`: show puzzles in the terminal, or write pictures or a sheet to print."""

import warnings
from argparse import Namespace
from collections.abc import Sequence

from thermosat.cli import common, flags
from thermosat.cli.flags import Flag
from thermosat.play.drawing import ENDINGS, draw, output_format
from thermosat.play.drawing.terminal import render
from thermosat.play.searches import shows_another
from thermosat.puzzle import Board, Filling, Puzzle, against_board, violations
from thermosat.puzzle.formats import load
from thermosat.solving.config import DEFAULT, configured
from thermosat.solving.engine import Engine
from thermosat.solving.exchange import read_solution
from thermosat.support.errors import InputError, located, printable
from thermosat.support.files import display_name, read_text

FLAGS = [
    flags.FILES,
    (
        Flag(
            "--solved",
            "--answers",
            action="store_true",
            help="draw the mercury; in a PDF, on pages at the end",
        ),
        Flag("--solution", metavar="SOLUTION", help="draw the mercury of this solution file"),
    ),
    flags.BOARD,
    flags.out("OUT", "a .svg, .png or .pdf, or DIR/ for a file each (default: show it)"),
    Flag("--to", choices=ENDINGS, help="the kind of file in a folder (default: svg)"),
    Flag("--config", default=DEFAULT, metavar="C", help="how --solved solves"),
    flags.timeout("seconds allowed for --solved"),
    flags.FORMAT,
    *flags.EXTENSIONS,
]


def run(options: Namespace) -> int:
    common.check_out(options.out, folder_allowed=True)
    puzzles = [puzzle for path in options.files for puzzle in load(path, options.format)]
    board, answers = common.board_for(puzzles, options), list[Filling]()
    if options.out is not None:
        output_format(options.out, options.to, len(puzzles))  # Refuses a bad one before solving.
    if options.solution:
        if len(puzzles) > 1:
            raise InputError(f"a solution belongs to one puzzle, not {len(puzzles)}")
        with located(display_name(options.solution)):
            answers = [read_solution(read_text(options.solution), puzzles[0])]
        if broken := violations(puzzles[0], answers[0]) + against_board(answers[0], board):
            common.complain(f"{options.solution}: not a solution: {broken[0]}")
            return common.NEGATIVE
    elif options.solved:
        with common.diverted():
            if (status := _solve(puzzles, board, options, answers)) != common.DONE:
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
    with Engine(
        configured(options.config, options.plugins, options.solvers), options.timeout
    ) as engine:
        for puzzle in puzzles:
            result = engine.solve(puzzle, limit=1, each=None, board=board)
            if result.first is None or result.status == "wrong":
                return common.report_unsolved(puzzle, result, options)
            if shows_another(puzzle, result.first, board):
                common.complain(f"{puzzle.name}: {common.AMBIGUOUS}")
            answers.append(result.first)
    return common.DONE
