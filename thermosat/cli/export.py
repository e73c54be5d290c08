from argparse import ArgumentParser, Namespace
from pathlib import Path

from thermosat.cli import common
from thermosat.errors import InputError, plural
from thermosat.files import is_folder
from thermosat.formats import load_one
from thermosat.solving.exchange import ENDINGS, export

_BY_ENDING = {ending: format for format, ending in reversed(ENDINGS.items())}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", metavar="FILE|DIR|SUITE", help="puzzles; - is standard input")
    add(
        "--config", action="append", required=True, metavar="C", help="the encoding and its options"
    )
    add("--to", choices=ENDINGS, help="(default: what fits the encoding and OUT's ending)")
    add(
        "-o",
        "--out",
        metavar="OUT",
        help="a file, or DIR/ for many and a manifest (default: standard output)",
    )
    add(
        "--shuffle",
        type=int,
        metavar="SEED",
        help="rename the variables and reorder the constraints",
    )
    add("--filter", metavar="EXPR", help="with a folder: which puzzles")
    common.add_format(parser)
    common.add_extensions(parser)


def run(options: Namespace) -> int:
    shared = {"shuffle": options.shuffle, **common.extensions(options)}
    if options.out and is_folder(options.out):
        from thermosat.benchmarking.exporting import MANIFEST, export_all

        shared |= {name: getattr(options, name) for name in ("to", "filter", "format")}
        with common.diverted():
            entries = export_all(options.sources, options.config, options.out, **shared)
        common.complain(f"wrote {plural(len(entries), 'formula')} and {MANIFEST} to {options.out}")
        return common.DONE
    if len(options.sources) > 1 or len(options.config) > 1 or options.filter:
        raise InputError("several puzzles or configurations go to a folder: give -o DIR/")
    puzzle = load_one(options.sources[0], options.format)
    to = options.to or _BY_ENDING.get(Path(options.out or "").suffix.lower())
    with common.diverted():
        text = export(puzzle, options.config[0], to, **shared)
    common.emit(text, options.out)
    return common.DONE
