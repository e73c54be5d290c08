"""The command `report`, which ranks, explains and plots stored results."""

from argparse import Namespace

from thermosat.cli import common, flags
from thermosat.cli.bench import RANK_BY
from thermosat.cli.flags import Flag
from thermosat.measuring.commands import replay
from thermosat.workflows.reporting import report

FLAGS = [
    Flag("results", nargs="+", metavar="RESULTS.jsonl", help="results files or shards to merge"),
    flags.out("OUT", "a file that ends in .html, .md, .csv, .json, .tex or .txt"),
    RANK_BY,
    Flag(
        "--config",
        dest="configs",
        action="append",
        default=[],
        metavar="C",
        help="show only these rows; a|b and * match several",
    ),
    Flag("--relative-to", metavar="C", help="make every ratio one over this (default: the best)"),
    Flag(
        "--task", choices=["solve", "unique"], help="which runs (default: the latest plan's task)"
    ),
    flags.FILTER,
    Flag("--by", metavar="KEY", help="group the puzzles on size, length, entropy, answer, ..."),
    Flag("--why", nargs=2, metavar=("A", "B"), help="explain the time of B over that of A"),
    Flag("--bundle", metavar="DIR", help="write all that it takes to run the study again"),
    Flag("--plots", metavar="DIR", help="also save every plot here, as SVG and PDF"),
    Flag("--pair", nargs=2, metavar="C", help="the two sides of plots and of --by"),
    Flag("--replay", metavar="KEY|PUZZLE", help="only print the command that repeats such runs"),
]


def run(options: Namespace) -> int:
    if options.replay is not None:
        print(*replay(options.results, options.replay), sep="\n")
        return common.DONE
    text = report(options.results, options.out, **flags.keywords(options, report))
    if options.out is None:
        print(text, end="")
    elif text.has_faults:
        common.complain("some runs were wrong or ended in an error")
    return common.NEGATIVE if text.has_faults else common.DONE
