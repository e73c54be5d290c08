"""The command `compare`, which sets two results files side by side."""

from argparse import ArgumentParser, Namespace

from thermosat.analysis.comparison import FAILING
from thermosat.analysis.rule import DEFAULT_THRESHOLD
from thermosat.cli import common
from thermosat.cli.bench import add_rank_by
from thermosat.rendering import tables
from thermosat.workflows.comparing import compare


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("base", metavar="BASE.jsonl", help="the results from before")
    parser.add_argument("head", metavar="HEAD.jsonl", help="the results from after")
    parser.add_argument(
        "--threshold",
        type=float,
        default=DEFAULT_THRESHOLD,
        metavar="PERCENT",
        help="a smaller change counts as the same (default: %(default)g)",
    )
    add_rank_by(parser)


def run(options: Namespace) -> int:
    """Print the comparison, and return the exit status."""
    comparison = compare(options.base, options.head, **common.keywords(options, compare))
    for note in comparison.notes:
        common.complain(note)
    if not comparison.differences:
        common.complain("nothing is comparable: no configuration ran the same puzzle in both")
        return common.NO_ANSWER
    table = comparison.table()
    print(table.title, tables.terminal(table), sep="\n")
    verdicts = {difference.verdict for difference in comparison.differences}
    return common.NEGATIVE if verdicts.intersection(FAILING) else common.DONE
