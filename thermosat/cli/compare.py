"""The command `compare`, which sets two results files side by side."""

from argparse import Namespace

from thermosat.analysis.comparison import FAILING
from thermosat.cli import common, flags
from thermosat.cli.bench import RANK_BY
from thermosat.cli.flags import Flag
from thermosat.rendering import tables
from thermosat.workflows.comparing import compare

FLAGS = [
    Flag("base", metavar="BASE.jsonl", help="the results from before"),
    Flag("head", metavar="HEAD.jsonl", help="the results from after"),
    flags.THRESHOLD,
    RANK_BY,
]


def run(options: Namespace) -> int:
    comparison = compare(options.base, options.head, **flags.keywords(options, compare))
    for note in comparison.notes:
        common.complain(note)
    if not comparison.differences:
        common.complain("nothing is comparable: no configuration ran the same puzzle in both")
        return common.NO_ANSWER
    table = comparison.table()
    print(table.title, tables.terminal(table), sep="\n")
    verdicts = {difference.verdict for difference in comparison.differences}
    return common.NEGATIVE if verdicts.intersection(FAILING) else common.DONE
