from argparse import ArgumentParser, Namespace

from thermosat.cli import common
from thermosat.errors import InputError, plural
from thermosat.solving.exchange import NoModelError, verify

_MOST_SHOWN = 50


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="the puzzle, or a formula that export wrote")
    add("solution", nargs="?", metavar="SOLUTION", help="rows of x and ., or a solver's output")
    common.add_board(parser)
    add("--config", metavar="C", help="what FILE was exported with, to read a solver's model")
    common.add_format(parser)
    common.add_extensions(parser)


def run(options: Namespace) -> int:
    if [options.file, options.solution, options.board].count("-") > 1:
        raise InputError("only one of FILE, SOLUTION and the board can be standard input")
    try:
        with common.diverted():
            broken = verify(
                options.file,
                options.solution,
                board=options.board,
                format=options.format,
                config=options.config,
                **common.extensions(options),
            )
    except NoModelError as error:
        common.complain(error)
        return common.NEGATIVE if error.claims_unsolvable else common.NO_ANSWER
    if not broken:
        print("valid: every rule holds" if options.solution else "valid: the board is right so far")
        return common.DONE
    print(
        "not a solution:" if options.solution else "not right:", *broken[:_MOST_SHOWN], sep="\n- "
    )
    if len(broken) > _MOST_SHOWN:
        print(f"and {plural(len(broken) - _MOST_SHOWN, 'more broken rule')}")
    return common.NEGATIVE
