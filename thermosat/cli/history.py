"""`thermosat history`: find the commits at which the cost moved."""

import json
from argparse import Namespace

from thermosat.cli import common, flags
from thermosat.cli.flags import Flag
from thermosat.cli.gate import MEASURING
from thermosat.rendering import tables
from thermosat.rendering.histories import trend_tables
from thermosat.support import log
from thermosat.workflows.gating.history import history

FLAGS = [
    Flag("revisions", metavar="REV_RANGE", help="as in v1.0..main or HEAD~20.."),
    *MEASURING,
    flags.out("HISTORY.jsonl", "append each run here, and resume from it"),
    Flag("--page", metavar="OUT.html", help="draw the trend in a page that works offline"),
    flags.JSON,
]


def run(options: Namespace) -> int:
    with common.resumable(options.out):
        given = flags.keywords(options, history)
        result = history(
            options.revisions, options.suite, options.config, **given, progress=log.info
        )
    if options.json:
        lists = {
            key: [each._asdict() for each in getattr(result, key)]
            for key in ("commits", "steps", "creep")
        }
        print(json.dumps({"measure": result.measure, **lists}))
    else:
        shown = [
            f"{t.title}\n{tables.terminal(t) if t.rows else 'none'}" for t in trend_tables(result)
        ]
        print("\n\n".join(shown))
    measured = sum(bool(commit.ratios) for commit in result.commits)
    if measured < 2:
        common.complain("nothing is comparable: fewer than two commits could be measured")
    return common.DONE if measured >= 2 else common.NO_ANSWER
