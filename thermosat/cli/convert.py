from argparse import ArgumentParser, Namespace

from thermosat.cli import common
from thermosat.formats import WRITABLE, convert, load
from thermosat.errors import located
from thermosat.files import display_name


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a puzzle file; - is standard input")
    add("--to", required=True, choices=WRITABLE, help="the format to write")
    add("-o", "--out", metavar="OUT", help="the file to write (default: standard output)")
    common.add_format(parser)


def run(options: Namespace) -> int:
    puzzles = load(options.file, options.format)
    with located(display_name(options.file)):
        text = convert(puzzles, options.to)
    common.emit(text, options.out)
    return common.DONE
