"""The command `report`, which ranks, explains and plots stored results."""

from argparse import ArgumentParser, Namespace

from thermosat.cli import common
from thermosat.cli.bench import add_rank_by
from thermosat.measuring.commands import replay
from thermosat.workflows.reporting import report


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("results", nargs="+", metavar="RESULTS.jsonl", help="results files or shards to merge")
    add(
        "-o",
        "--out",
        metavar="OUT",
        help="a file that ends in .html, .md, .csv, .json, .tex or .txt",
    )
    add_rank_by(parser)
    add(
        "--config",
        dest="configs",
        action="append",
        default=[],
        metavar="C",
        help="show only these rows; a|b and * match several",
    )
    add("--relative-to", metavar="C", help="make every ratio one over this (default: the best)")
    add("--task", choices=["solve", "unique"], help="which runs (default: the latest plan's task)")
    add("--filter", metavar="EXPR", help="which puzzles, as in 'family=curved*,length>=10'")
    add("--by", metavar="KEY", help="group the puzzles on size, length, entropy, answer, ...")
    add(
        "--why",
        nargs=2,
        default=(),
        metavar=("A", "B"),
        help="explain the time of B over that of A",
    )
    add("--bundle", metavar="DIR", help="write all that it takes to run the study again")
    add("--plots", metavar="DIR", help="also save every plot here, as SVG and PDF")
    add("--pair", nargs=2, default=(), metavar="C", help="the two sides of plots and of --by")
    add("--replay", metavar="KEY|PUZZLE", help="only print the command that repeats such runs")


def run(options: Namespace) -> int:
    """Print or write the report, and return the exit status."""
    if options.replay is not None:
        print(*replay(options.results, options.replay), sep="\n")
        return common.DONE
    text = report(options.results, options.out, **common.keywords(options, report))
    if options.out is None:
        print(text, end="")
    elif text.has_faults:
        common.complain("some runs were wrong or ended in an error")
    return common.NEGATIVE if text.has_faults else common.DONE
