"""The command line. Each command has a module, which is imported only when the command is run.

A command's module lists its `FLAGS`, and provides `run(options)`, which returns the exit status.
"""

import io
import os
import sys
from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import NoReturn

import thermosat
from thermosat.cli import flags
from thermosat.cli.common import BAD_INPUT, NEGATIVE, NO_ANSWER, complain
from thermosat.cli.guard import guarded, interruptible
from thermosat.support.errors import (
    InputError,
    SolverError,
    WrongAnswerError,
    require_posix,
    reraise_interrupt,
)
from thermosat.support.files import protecting_inputs

GROUPS = {
    "study encodings": {
        "bench": "time configurations against each other",
        "report": "turn results into tables, plots or a page",
        "compare": "set two results files side by side",
        "tune": "race configurations, and confirm the winner",
        "check": "test a plug-in's correctness, strength and size",
        "profile": "show where one run spends its time",
        "export": "write a formula for another solver",
        "list": "show the encodings, their options and the backends",
    },
    "guard a repository": {
        "gate": "fail CI on a wrong answer or a slowdown",
        "history": "find the commits at which the cost moved",
    },
    "solve puzzles": {
        "solve": "solve puzzles, or count their solutions",
        "verify": "check a solution or a certificate",
        "explain": "solve by logic, step by step",
        "diagnose": "say why a puzzle has no solution, or several",
        "generate": "make new puzzles",
        "draw": "show a puzzle, or make a picture or a sheet to print",
        "convert": "write a puzzle in another format",
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}
# These commands start worker processes, and their modules cannot be imported on Windows.
_POSIX_COMMANDS = ("bench", "tune", "gate", "history", "profile")

# NumPy would otherwise start a thread for each core: through OpenBLAS, or Accelerate on macOS.
_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_BROKEN_PIPE = 141  # As if SIGPIPE had ended the process.


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    return interruptible(partial(_run_command, sys.argv[1:] if argv is None else argv))


def program() -> NoReturn:
    """Run a command as the whole process, so that a crash cannot be mistaken for an answer."""
    guarded(_status)


def _status() -> int:
    """Return the exit status of the command, however it ends, unless it is interrupted."""
    try:
        return _run_command(sys.argv[1:])
    except SystemExit as usage:  # From argparse.
        return int(usage.code or 0)
    except BaseException as error:  # A bug. Python's own exit status, 1, would mean "no solution".
        import traceback

        reraise_interrupt(error)
        traceback.print_exc()
        return NO_ANSWER


def _run_command(arguments: Sequence[str]) -> int:
    for variable in _THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        parser = _parser(arguments)
        if not arguments:
            parser.print_help()
            return BAD_INPUT
        options = parser.parse_args(arguments)
        with protecting_inputs(), ExitStack() as stack:
            if options.verbose or options.reports_progress:
                from thermosat.cli.progress import showing_the_log

                stack.enter_context(showing_the_log(options.verbose))
            status: int = options.run(options)
        sys.stdout.flush()
        return status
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
    except WrongAnswerError as error:
        complain(error)
        return NEGATIVE
    except (SolverError, MemoryError) as error:
        reraise_interrupt(error)
        complain(str(error) or "memory ran out")
        return NO_ANSWER


def _parser(arguments: Sequence[str]) -> ArgumentParser:
    """Return the argument parser, with the flags of only the command that `arguments` name."""
    listing = [
        "\n".join([f"{title}:", *[f"  {name:<10}{summary}" for name, summary in group.items()]])
        for title, group in GROUPS.items()
    ]
    parser = ArgumentParser(
        "thermosat",
        usage="thermosat [-h] [--version] COMMAND ...",
        description="\n\n".join(
            ["Solve Thermometers puzzles, and compare encodings of them.", *listing]
        ),
        epilog="Run `thermosat COMMAND --help` for the options of a command.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"thermosat {thermosat.__version__}")
    commands = parser.add_subparsers(
        prog="thermosat", metavar="COMMAND", required=True, help=SUPPRESS
    )
    # If no command is named, all are added without flags, so that an error can list them.
    is_named = len(arguments) > 0 and arguments[0] in COMMANDS
    for name in [arguments[0]] if is_named else COMMANDS:
        command = commands.add_parser(name, description=f"{COMMANDS[name]}.", allow_abbrev=False)
        if is_named:
            if name in _POSIX_COMMANDS:
                require_posix(f"thermosat {name}")
            module = import_module(f"{__name__}.{name}")
            function = getattr(module, name, None)  # The public one, if the command calls it.
            defaults = flags.keyword_defaults(function) if function else {}
            flags.add_flags(command, [*module.FLAGS, flags.VERBOSE], defaults)
            command.set_defaults(
                run=module.run, reports_progress=name in (*_POSIX_COMMANDS, "report")
            )
    return parser


def _discard_output() -> None:
    """Drop unwritable output, which Python would otherwise retry at exit with a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
