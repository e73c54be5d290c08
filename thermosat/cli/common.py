"""What the commands share: exit statuses, input and output."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import TYPE_CHECKING, TextIO

from thermosat.support.errors import InputError, plural, printable
from thermosat.support.files import check_outputs, write_file

if TYPE_CHECKING:
    from thermosat.puzzle import Board, Puzzle
    from thermosat.solving.result import Result

DONE, NEGATIVE, BAD_INPUT, NO_ANSWER, INTERRUPTED = 0, 1, 2, 3, 130
MIN_TEXT_COLUMNS, MAX_TEXT_COLUMNS = 30, 100  # The width of wrapped text, chosen for legibility.
AMBIGUOUS = "it has several solutions; `thermosat diagnose` shows where they differ"
_DIAGNOSE = "`thermosat diagnose` says which clues are at fault"


def worst(statuses: Iterable[int]) -> int:
    """Return the most serious of several exit statuses."""
    return max(statuses, key=[DONE, NO_ANSWER, NEGATIVE, BAD_INPUT].index, default=DONE)


def complain(message: object) -> None:
    """Print a message to standard error. Any lines after the first are indented."""
    lines = map(printable, str(message).split("\n"))
    print("thermosat: " + "\n    ".join(lines), file=sys.stderr)


def check_out(out: str | None, *, folder_allowed: bool = False) -> None:
    """Refuse the value of `--out` if it cannot be written. `-` is standard output."""
    check_outputs(None if out == "-" else out, folder_allowed=folder_allowed)


def emit(text: str, out: str | None) -> None:
    """Write text to the file `out`, or to standard output if that is None or `-`."""
    if out in (None, "-"):
        sys.stdout.write(text)
    else:
        write_file(out, text)


def load_readable(options: Namespace) -> tuple[list["Puzzle"], int]:
    """Return the puzzles of every readable file, and an exit status that reflects the others."""
    from thermosat.puzzle.formats import load

    puzzles, status = [], DONE
    for path in options.files:
        try:
            puzzles += load(path, options.format)
        except InputError as error:
            complain(error)
            status = BAD_INPUT
    return puzzles, status


def board_for(puzzles: Sequence["Puzzle"], options: Namespace) -> "Board":
    """Return the board that `--board` names, or an empty board."""
    if options.board is None:
        for puzzle in puzzles:
            if "givens" in puzzle.notes:
                complain(
                    f"warning: {puzzle.name}: givens is only a note; to hold to it, use --board"
                )
        return {}
    if len(puzzles) > 1:
        raise InputError(f"a board belongs to one puzzle, not {len(puzzles)}")
    from thermosat.puzzle.formats.solutions import as_board

    return as_board(options.board, puzzles[0]) if puzzles else {}


def report_unsolved(puzzle: "Puzzle", result: "Result", options: Namespace) -> int:
    """Say why a puzzle was not solved and what to run next, and return the exit status."""
    if result.status != "unsolvable":
        why = f"{result.status}: {result.message}"
        if result.count:
            why += f" after {plural(result.count, 'solution')}; there may be more"
    elif result.message:
        why = f"no solution: {result.message}; {_DIAGNOSE}"
    elif options.board:
        why = "no solution agrees with the board; `thermosat explain --hint` finds the mistake"
    else:
        why = f"no solution; {_DIAGNOSE}"
    complain(f"{puzzle.name}: {why}")
    return NEGATIVE if result.status in ("unsolvable", "wrong") else NO_ANSWER


def paragraph(text: str, label: str = "") -> str:
    """Return the text after its label, wrapped to the terminal's width."""
    import re
    import shutil
    import textwrap

    columns = shutil.get_terminal_size(fallback=(MAX_TEXT_COLUMNS, 24)).columns
    width = max(MIN_TEXT_COLUMNS, min(MAX_TEXT_COLUMNS, columns - 1))
    # The space in a "(row, column)" is hidden as a zero byte, so that no line breaks there.
    joined = re.sub(r"(?<=[0-9],) (?=[0-9]+\))", "\0", text)
    wrapper = textwrap.TextWrapper(
        width, initial_indent=label, subsequent_indent=" " * len(label), break_on_hyphens=False
    )
    return wrapper.fill(joined).replace("\0", " ")


def has_colour() -> bool:
    """Return whether standard output should be coloured."""
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not plain


def shows_tubes() -> bool:
    """Return whether standard output is a terminal that can show box-drawing characters."""
    return sys.stdout.isatty() and sys.stdout.encoding.lower().startswith("utf")


@contextmanager
def diverted() -> Iterator[Callable[[str], None]]:
    """Redirect whatever plug-ins and their libraries print to standard error.

    Yields:
        A function that prints a line to the real standard output.
    """
    stream: TextIO = sys.stdout
    with ExitStack() as stack:
        if (stream, sys.stderr) == (sys.__stdout__, sys.__stderr__):
            # C code writes to descriptor 1, so that is pointed at standard error, which is 2. A
            # copy keeps the real output, and is put back at the end.
            stream.flush()
            stream = os.fdopen(os.dup(1), "w", encoding=stream.encoding, errors=stream.errors)
            stack.enter_context(stream)
            stack.callback(os.dup2, stream.fileno(), 1)
            stack.callback(_flush_c)
            os.dup2(2, 1)
        stack.enter_context(redirect_stdout(sys.stderr))
        yield lambda text: print(text, file=stream, flush=True)


def _flush_c() -> None:
    """Flush the C library's buffers, if any code that could have filled them was loaded."""
    # Plug-ins are loaded by `solving.sources`.
    if os.name == "posix" and {"ctypes", "thermosat.solving.sources"} & sys.modules.keys():
        import ctypes

        ctypes.CDLL(None).fflush(None)


@contextmanager
def resumable(out: str | None) -> Iterator[None]:
    """On Ctrl-C, tell the user that the same command will resume from the file `out`."""
    try:
        yield
    except KeyboardInterrupt:
        if out:
            complain(f"{out} holds what was finished; the same command resumes")
        raise
