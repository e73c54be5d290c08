from argparse import ArgumentParser, Namespace

from thermosat.cli import common
from thermosat.drawing import draw
from thermosat.formats import load_one
from thermosat.puzzle import violations
from thermosat.solving.engine import solve
from thermosat.solving.config import DEFAULT
from thermosat.solving.exchange import read_solution


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a file of one puzzle; - is standard input")
    mercury = parser.add_mutually_exclusive_group().add_argument
    mercury("--solved", action="store_true", help="solve the puzzle, and draw the mercury")
    mercury("--solution", metavar="SOLUTION", help="draw the mercury of this solution file")
    add("-o", "--out", required=True, metavar="OUT.svg|OUT.png", help="the picture to write")
    add("--config", default=DEFAULT, metavar="C", help="how --solved solves")
    add("--timeout", type=float, metavar="S", help="seconds allowed for --solved")
    common.add_format(parser)
    common.add_extensions(parser)


def run(options: Namespace) -> int:
    puzzle, filled = load_one(options.file, options.format), None
    if options.solution:
        filled = read_solution(options.solution, puzzle)
        if broken := violations(puzzle, filled):
            common.complain(f"{options.solution}: not a solution: {broken[0]}")
            return common.NEGATIVE
    elif options.solved:
        result = solve(
            puzzle, options.config, timeout=options.timeout, **common.extensions(options)
        )
        if (filled := result.filled) is None:
            outcome = "no solution" if result.status == "unsolvable" else result.status
            common.complain(": ".join(filter(None, [options.file, outcome, result.message])))
            return common.NEGATIVE if result.status in ("unsolvable", "wrong") else common.NO_ANSWER
    draw(puzzle, options.out, filled)
    return common.DONE
