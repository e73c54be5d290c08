import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import get_args

from thermosat.cli import common
from thermosat.errors import plural
from thermosat.files import write_file
from thermosat.formats import convert
from thermosat.generation.requests import Kind, generate
from thermosat.generation.layouts import Shape
from thermosat.logic.bounds import Grade


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--size", required=True, type=_size, metavar="ROWSxCOLUMNS", help="as in 10x10")
    add("--shape", choices=get_args(Shape), default="straight", help="(default: straight)")
    add("--grade", choices=get_args(Grade), help="the weakest method that finishes the puzzle")
    add("--kind", choices=get_args(Kind), default="unique", help="(default: unique)")
    add("--length", type=float, metavar="L", help="the mean thermometer length")
    add("--fill", type=float, default=0.5, metavar="SHARE", help="of the cells (default: 0.5)")
    add("--missing", type=int, default=0, metavar="N", help="lines with no clue (default: 0)")
    add("--count", type=int, default=1, metavar="N", help="puzzles to make (default: 1)")
    add("--seed", type=int, metavar="N", help="the same seed gives the same puzzles")
    add("--timeout", type=float, default=60, metavar="S", help="for each puzzle (default: 60)")
    add("-o", "--out", metavar="OUT", help="the JSON Lines file to write")


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[x×X]\s*([0-9]{1,9})\s*)?", text)
    if not match:
        raise ArgumentTypeError("write ROWSxCOLUMNS, as in 10x12")
    return int(match[1]), int(match[2] or match[1])


def run(options: Namespace) -> int:
    names = "shape", "grade", "kind", "length", "fill", "missing", "count", "seed", "timeout"
    puzzles = generate(*options.size, **{name: getattr(options, name) for name in names})
    to_file = options.out not in (None, "-")
    lines = []
    try:
        with common.progress_bar(options.count, "puzzle") as bar:
            for puzzle in puzzles:
                if to_file:
                    lines.append(convert(puzzle, "json"))
                else:
                    bar.clear()
                    sys.stdout.write(convert(puzzle, "json"))
                    sys.stdout.flush()
                bar.update()
    finally:  # Giving up, or Ctrl-C, keeps what was made.
        if lines:
            write_file(options.out, "".join(lines))
            common.complain(f"wrote {plural(len(lines), 'puzzle')} to {options.out}")
    return common.DONE
