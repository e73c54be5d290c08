"""`thermosat generate`: make new puzzles."""

import re
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from math import prod
from typing import TypeVar, get_args

from thermosat.cli import common, flags
from thermosat.cli.flags import Flag
from thermosat.cli.progress import progress_bar
from thermosat.play.generation.layouts import Shape
from thermosat.play.generation.requests import Kind, generate
from thermosat.puzzle import Puzzle
from thermosat.puzzle.formats import convert
from thermosat.puzzle.logic.bounds import Grade
from thermosat.support.errors import excerpt, plural
from thermosat.support.files import write_file

T = TypeVar("T")


def _sweep(parse: Callable[[str], T]) -> Callable[[str], list[T]]:
    """Return an argument type that parses `a|b|c` into a list of distinct values."""

    def values(text: str) -> list[T]:
        try:
            return list(dict.fromkeys(map(parse, text.split("|"))))
        except ValueError:
            raise ArgumentTypeError(
                f"write a number, or several as a|b, not {excerpt(text)}"
            ) from None

    return values


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[x×X]\s*([0-9]{1,9})\s*)?", text)
    if not match:
        raise ArgumentTypeError("write ROWSxCOLUMNS, as in 10x12")
    return int(match[1]), int(match[2] or match[1])  # One number means a square.


FLAGS = [
    Flag(
        "--size",
        required=True,
        type=_sweep(_size),
        metavar="ROWSxCOLUMNS",
        help="as in 10x10, or 10|20|30",
    ),
    Flag("--shape", choices=get_args(Shape), help="of the thermometers"),
    Flag("--grade", choices=get_args(Grade), help="the weakest method that finishes the puzzle"),
    Flag("--kind", choices=get_args(Kind), help="what is known of the solutions"),
    Flag("--length", type=_sweep(float), metavar="L", help="the mean thermometer length"),
    Flag("--fill", type=_sweep(float), metavar="SHARE", help="of the cells"),
    Flag("--missing", type=_sweep(int), metavar="N", help="lines with no clue"),
    Flag("--count", type=int, metavar="N", help="for each combination of a|b"),
    Flag("--seed", type=int, metavar="N", help="the same seed gives the same puzzles"),
    flags.timeout("for each puzzle"),
    flags.out("OUT", "the JSON Lines file to write"),
]


def run(options: Namespace) -> int:
    common.check_out(options.out)
    rows, columns = zip(*options.size)
    puzzles = generate(rows, columns, **flags.keywords(options, generate))
    # Each flag of the type `_sweep` holds a list, and every combination gets `count` puzzles.
    swept = [values for values in vars(options).values() if isinstance(values, list)]
    to_file = options.out not in (None, "-")
    lines = []
    try:
        with progress_bar(options.count * prod(map(len, swept)), "puzzle") as bar:
            for puzzle in puzzles:
                if to_file:
                    lines.append(convert(puzzle, "json"))
                else:
                    bar.clear()
                    print(_shown(puzzle), end="", flush=True)
                bar.update()
    finally:  # Giving up, or Ctrl-C, keeps what was made.
        if lines:
            write_file(options.out, "".join(lines))
            common.complain(f"wrote {plural(len(lines), 'puzzle')} to {options.out}")
    return common.DONE


def _shown(puzzle: Puzzle) -> str:
    if not common.shows_tubes():
        return convert(puzzle, "json")
    from thermosat.play.drawing.terminal import render

    return f"# {puzzle.name}\n{render(puzzle, {}, colour=False)}\n\n"
