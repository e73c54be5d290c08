"""What the commands share: exit statuses, flags and output."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from thermosat.errors import InputError, printable
from thermosat.files import write_file

if TYPE_CHECKING:
    from tqdm import tqdm

    from thermosat.puzzle import Puzzle

DONE, NEGATIVE, BAD_INPUT, NO_ANSWER, INTERRUPTED = 0, 1, 2, 3, 130


def worst(statuses: Iterable[int]) -> int:
    return max(statuses, key=[DONE, NO_ANSWER, NEGATIVE, BAD_INPUT].index, default=DONE)


def complain(message: object) -> None:
    print(f"thermosat: {printable(str(message))}", file=sys.stderr)


def emit(text: str, out: str | None) -> None:
    if out in (None, "-"):
        sys.stdout.write(text)
    else:
        write_file(out, text)


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        help="json, ascii, lp, labels, task or python (default: what the content shows)",
    )


def add_extensions(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE",
        help="a Python file of encodings or backends",
    )
    parser.add_argument(
        "--solver",
        action="append",
        default=[],
        type=_named_command,
        metavar="NAME=COMMAND",
        help="a program that speaks the SAT Competition protocol, as the backend NAME",
    )


def add_configs(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--config",
        action="append",
        default=[],
        metavar="C",
        help=f"ENCODING[:option=value,...][@BACKEND]; a|b and * sweep (default: {default})",
    )


def extensions(options: Namespace) -> dict[str, Any]:
    return {"plugins": options.plugin, "solvers": dict(options.solver)}


def _named_command(text: str) -> tuple[str, str]:
    name, _, command = text.partition("=")
    if not name.strip() or not command.strip():
        raise ArgumentTypeError("write NAME=COMMAND, as in cms='cryptominisat5 --verb 0'")
    return name.strip(), command


def load_readable(options: Namespace) -> tuple[list["Puzzle"], int]:
    """The puzzles of every good file, and an exit status that remembers the bad ones."""
    from thermosat.formats import load

    puzzles, status = [], DONE
    for path in options.files:
        try:
            puzzles += load(path, options.format)
        except InputError as error:
            complain(error)
            status = BAD_INPUT
    return puzzles, status


def refuse_to_replace(out: str | None, inputs: Iterable[str]) -> None:
    for path in filter(os.path.isfile, inputs):
        if out and os.path.isfile(out) and os.path.samefile(out, path):  # noqa: PTH113, PTH121
            raise InputError(f"{out}: the output would replace the input")


@contextmanager
def progress_bar(total: int, unit: str) -> Iterator["tqdm[Any]"]:
    """Shown only on a terminal. Its clock keeps moving through one long item."""
    from threading import Event, Thread

    from tqdm import tqdm

    def keep_moving() -> None:
        while not finished.wait(1):
            bar.refresh()

    finished = Event()
    with tqdm(total=total, unit=unit, disable=None, leave=False, miniters=1) as bar:
        Thread(target=keep_moving, daemon=True).start()
        try:
            yield bar
        finally:
            finished.set()
