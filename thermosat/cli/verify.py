from argparse import ArgumentParser, Namespace

from thermosat.cli import common
from thermosat.errors import InputError, plural
from thermosat.solving.exchange import NoModelError, verify

_MOST_SHOWN = 50


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="the puzzle, or a formula that export wrote")
    add("solution", metavar="SOLUTION", help="rows of x and ., or a solver's s and v lines")
    add("--config", metavar="C", help="what FILE was exported with, to read a solver's model")
    common.add_format(parser)
    common.add_extensions(parser)


def run(options: Namespace) -> int:
    if options.file == options.solution == "-":
        raise InputError("only one of FILE and SOLUTION can be standard input")
    try:
        broken = verify(
            options.file,
            options.solution,
            format=options.format,
            config=options.config,
            **common.extensions(options),
        )
    except NoModelError as error:
        common.complain(error)
        return common.NEGATIVE if error.claims_unsolvable else common.NO_ANSWER
    if not broken:
        print("valid: every rule holds")
        return common.DONE
    print("not a solution:", *broken[:_MOST_SHOWN], sep="\n- ")
    if len(broken) > _MOST_SHOWN:
        print(f"and {plural(len(broken) - _MOST_SHOWN, 'more broken rule')}")
    return common.NEGATIVE
