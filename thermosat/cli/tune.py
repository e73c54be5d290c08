"""`thermosat tune`: race configurations, and confirm the winner."""

import json
import math
from argparse import Namespace
from collections import Counter

from thermosat.cli import common, flags
from thermosat.cli.bench import harness_flags
from thermosat.cli.flags import Flag
from thermosat.cli.progress import progress_bar
from thermosat.rendering.tables import wrapped
from thermosat.support.errors import plural
from thermosat.workflows.tuning import Tuning, tune

_MAX_FAULTS, _MAX_FAULT_LENGTH = 10, 300  # For the terminal. The JSON form has them in full.

FLAGS = [
    *harness_flags(tune, "the suite's; the first is the one to beat"),
    Flag("--budget", type=float, metavar="S", help="seconds in all"),
    Flag("--holdout", type=float, metavar="SHARE", help="of the puzzles, kept to test the winner"),
    flags.JSON,
]


def run(options: Namespace) -> int:
    with progress_bar(None, "run") as bar, common.resumable(options.out):
        given = flags.keywords(options, tune)
        tuning = tune(
            options.sources or (), options.config, **given, progress=lambda _: bar.update()
        )
    for fault in tuning.faults[:_MAX_FAULTS]:
        common.complain(fault[:_MAX_FAULT_LENGTH])
    print(_as_json(tuning) if options.json else _as_text(tuning))
    return common.NEGATIVE if tuning.faults else common.DONE


def _as_json(tuning: Tuning) -> str:
    ratio = tuning.ratio
    interval = [ratio.low, ratio.high] if ratio and ratio.high < math.inf else None
    numbers = {"ratio": ratio.value if ratio else None, "interval": interval}
    return json.dumps(vars(tuning) | numbers | {"dropped": [d._asdict() for d in tuning.dropped]})


def _as_text(tuning: Tuning) -> str:
    entrants = plural(len(tuning.finalists) + len(tuning.dropped), "configuration")
    reasons = Counter(dropped.reason for dropped in tuning.dropped)
    lines = [
        (
            f"raced {entrants} on {plural(tuning.trained_on, 'puzzle')}: "
            f"{plural(tuning.runs, 'run')}, {tuning.seconds:.0f} s"
        ),
        *[f"dropped {count}: {reason}" for reason, count in reasons.most_common(5)],
        # The first finalist is the best, and three more are shown.
        *[f"runner-up: {label}" for label in tuning.finalists[1:4]],
        f"best: {tuning.best}",
        tuning.message,
    ]
    return "\n".join(map(wrapped, lines))
