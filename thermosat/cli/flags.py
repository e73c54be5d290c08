"""How a command declares its flags, and the flags that several commands share.

A flag has the name of a parameter of the command's public function. Its default is that
parameter's, so no command states a default again.
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Mapping
from typing import Any


class Flag:
    """A flag or a positional argument. It takes what `ArgumentParser.add_argument` takes."""

    def __init__(self, *names: str, **settings: Any) -> None:
        self.names, self.settings = names, settings

    def add_to(self, add_argument: Callable[..., Any], defaults: Mapping[str, Any]) -> None:
        """Add the flag with its default among these, which the help then shows."""
        action = add_argument(*self.names, **self.settings)
        if action.default is None:
            action.default = defaults.get(action.dest)
        if action.default and type(action.default) in (str, int, float):  # Not a switch or list.
            shown = "%(default)s" if isinstance(action.default, str) else "%(default)g"
            action.help = f"{action.help} (default: {shown})"


def add_flags(
    parser: ArgumentParser, flags: Iterable[Flag | tuple[Flag, ...]], defaults: Mapping[str, Any]
) -> None:
    """Add the flags with these defaults. Those in one tuple exclude each other."""
    for entry in flags:
        if isinstance(entry, tuple):
            group = parser.add_mutually_exclusive_group()
            for flag in entry:
                flag.add_to(group.add_argument, defaults)
        else:
            entry.add_to(parser.add_argument, defaults)


def keyword_defaults(function: Any) -> dict[str, Any]:
    """Return the keyword-only parameters of a function, without the slow import of `inspect`."""
    return dict(getattr(function, "__wrapped__", function).__kwdefaults__ or {})


def keywords(options: Namespace, function: object) -> dict[str, Any]:
    """Return the options that a public function has as keyword-only arguments."""
    return {name: getattr(options, name) for name in keyword_defaults(function) if name in options}


def _named_command(text: str) -> tuple[str, str]:
    name, _, command = text.partition("=")
    if not name.strip() or not command.strip():
        raise ArgumentTypeError("write NAME=COMMAND, as in cms='cryptominisat5 --verb 0'")
    return name.strip(), command


def configs(default: str) -> Flag:
    """Return the flag `--config` of a command that takes several, given its default in words."""
    text = f"METHOD[:option=value,...][@BACKEND]; a|b and * sweep (default: {default})"
    return Flag("--config", action="append", default=[], metavar="C", help=text)


def switch(name: str, help: str) -> Flag:
    """Return a flag that takes no value."""
    return Flag(name, action="store_true", help=help)


def out(metavar: str, help: str) -> Flag:
    """Return the flag `--out`."""
    return Flag("-o", "--out", metavar=metavar, help=help)


def timeout(help: str) -> Flag:
    """Return the flag `--timeout`, in seconds."""
    return Flag("--timeout", type=float, metavar="S", help=help)


FILES = Flag("files", nargs="+", metavar="FILE", help="puzzle files; - is standard input")
BOARD = Flag("--board", metavar="FILE", help="a grid in progress: rows of x, . and ?")
FORMAT = Flag(
    "--format", help="json, ascii, lp, labels, task or python (default: what the content shows)"
)
FILTER = Flag("--filter", metavar="EXPR", help="which puzzles, as in 'family=curved*,size>=15'")
MEMORY = Flag("--memory", type=int, metavar="MB", help="memory allowed for each puzzle")
BUILD = Flag(
    "--build", metavar="COMMAND", help="run this in each revision's copy (default: the suite's)"
)
THRESHOLD = Flag("--threshold", type=float, metavar="PERCENT", help="the change that counts")
JSON = switch("--json", "print JSON, with one object on each line")
VERBOSE = switch("--verbose", "show what is run, reused, built and checked")
EXTENSIONS = [
    Flag(
        "--plugin",
        dest="plugins",
        action="append",
        default=[],
        metavar="FILE",
        help="a Python file or package of encodings, strategies or backends",
    ),
    Flag(
        "--solver",
        dest="solvers",
        action="append",
        default=[],
        type=_named_command,
        metavar="NAME=COMMAND",
        help="a solver program, as the backend NAME; COMMAND may hold {cnf}, {opb} or {smt2}",
    ),
]
