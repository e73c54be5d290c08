from argparse import ArgumentParser, Namespace
from pathlib import Path

from thermosat.cli import common
from thermosat.formats import load_one
from thermosat.solving.exchange import COMMENT_MARKS, export

_BY_ENDING = {".cnf": "dimacs", ".smt2": "smt2", ".opb": "opb", ".lp": "lp"}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a file of one puzzle; - is standard input")
    add("--config", required=True, metavar="C", help="the encoding and its options")
    add("--to", choices=COMMENT_MARKS, help="(default: what fits the encoding and OUT's ending)")
    add("-o", "--out", metavar="OUT", help="the file to write (default: standard output)")
    common.add_format(parser)
    common.add_extensions(parser)


def run(options: Namespace) -> int:
    common.refuse_to_replace(options.out, [options.file])
    puzzle = load_one(options.file, options.format)
    to = options.to or _BY_ENDING.get(Path(options.out or "").suffix.lower())
    common.emit(export(puzzle, options.config, to, **common.extensions(options)), options.out)
    return common.DONE
