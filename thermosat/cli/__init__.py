"""Arguments in, text and exit status out. One module a command, imported when it is run."""

import io
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import thermosat
from thermosat.cli.common import BAD_INPUT, INTERRUPTED, NO_ANSWER, complain
from thermosat.errors import InputError, SolverError
from thermosat.files import protecting_inputs

COMMANDS = {
    "bench": "time configurations against each other",
    "solve": "solve puzzles, or count their solutions",
    "list": "show the encodings, their options and the backends",
    "verify": "check a solution against the rules",
    "convert": "write a puzzle in another format",
    "draw": "show a puzzle, or make a picture or a sheet to print",
    "explain": "solve by logic, step by step",
    "generate": "make new puzzles",
    "check": "test a plug-in's correctness, strength and size",
    "export": "write a formula for another solver",
    "report": "turn results into tables, plots or a page",
    "compare": "set two results files side by side",
    "gate": "fail CI on a wrong answer or a slowdown",
    "history": "find the commits at which the cost moved",
    "tune": "race configurations, and confirm the winner",
    "diagnose": "say why a puzzle has no solution, or several",
}

_BROKEN_PIPE = 141  # As if SIGPIPE had ended the process.


def _parser(arguments: Sequence[str]) -> ArgumentParser:
    parser = ArgumentParser(
        "thermosat", description="Solve Thermometers puzzles, and compare encodings of them."
    )
    parser.add_argument("--version", action="version", version=f"thermosat {thermosat.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    chosen = [name for name in arguments[:1] if name in COMMANDS]
    for name in chosen or COMMANDS:
        command = commands.add_parser(
            name, help=COMMANDS[name], description=f"{COMMANDS[name]}.", allow_abbrev=False
        )
        if chosen:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = sys.argv[1:] if argv is None else argv
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start one for each core.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = _parser(arguments).parse_args(arguments)
        with protecting_inputs():
            status: int = options.run(options)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        complain("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _BROKEN_PIPE
    except InputError as error:
        complain(error)
        return BAD_INPUT
    except OSError as error:
        if error.filename is None:
            _discard_output()
        complain(f"{error.filename or 'output'}: {error.strerror or error}")
        return BAD_INPUT
    except (SolverError, MemoryError) as error:
        complain(str(error) or "memory ran out")
        return NO_ANSWER


def program() -> NoReturn:
    """`main` as a process of its own, in which no crash can pass for an answer."""
    from thermosat.cli.guard import guarded

    guarded(_status)


def _status() -> int:
    try:
        return main()
    except SystemExit as usage:  # From argparse.
        return int(usage.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BaseException:  # A fault of ours. Python's own status would mean "no solution".
        import traceback

        traceback.print_exc()
        return NO_ANSWER


def _discard_output() -> None:
    """Or Python would try the write again as it exits, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
