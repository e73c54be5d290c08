"""`thermosat convert`: write puzzles in another format."""

from argparse import Namespace

from thermosat.cli import common, flags
from thermosat.cli.flags import Flag
from thermosat.puzzle.formats import WRITABLE, convert, load
from thermosat.support.errors import located, plural
from thermosat.support.files import display_name, is_folder

FLAGS = [
    Flag("file", metavar="FILE", help="a puzzle file; - is standard input"),
    Flag("--to", required=True, choices=WRITABLE, help="the format to write"),
    flags.out("OUT", "the file to write, or DIR/ for a file each (default: standard output)"),
    flags.FORMAT,
]


def run(options: Namespace) -> int:
    common.check_out(options.out, folder_allowed=True)
    puzzles = load(options.file, options.format)
    folder = options.out if options.out and is_folder(options.out) else None
    with located(display_name(options.file)):
        text = convert(puzzles, options.to, folder=folder)
    if folder:
        common.complain(f"wrote {plural(len(puzzles), 'file')} to {folder}")
    else:
        common.emit(text, options.out)
    return common.DONE
