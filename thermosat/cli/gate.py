"""`thermosat gate`: fail CI on a wrong answer or a slowdown."""

from argparse import Namespace

from thermosat.cli import flags
from thermosat.cli.flags import Flag
from thermosat.rendering.rulings import as_text
from thermosat.support import log
from thermosat.workflows.gating.comparing import MEASURES
from thermosat.workflows.gating.gate import DEFAULT_BASELINE, FAIL_ON, gate

# These go with `history` too.
MEASURING = [
    Flag("suite", nargs="?", default="ci", metavar="SUITE", help="or a puzzle file"),
    flags.configs("the suite's and the plug-ins'"),
    Flag("--measure", choices=MEASURES, help="auto counts instructions where valgrind can"),
    flags.THRESHOLD,
    flags.BUILD,
    flags.timeout("for each run (default: the suite's)"),
    flags.FORMAT,
    *flags.EXTENSIONS,
]
FLAGS = [
    *MEASURING,
    Flag("--baseline", metavar="FILE", help=f"the recorded work (default: {DEFAULT_BASELINE})"),
    flags.switch("--update", "rewrite the baseline"),
    Flag("--against", metavar="GIT_REF", help="also compare with this; A... is the merge base"),
    Flag("--fail-on", choices=FAIL_ON, help="what makes the exit status 1"),
    Flag(
        "--warn-threshold", type=float, metavar="PERCENT", help="a smaller growth that only warns"
    ),
    Flag("--cache", metavar="FILE", help="keep the runs in this results file, and reuse them"),
    Flag("--base-python", metavar="PYTHON", help="run that revision with this interpreter"),
    Flag("--summary", metavar="FILE", help="append the findings as Markdown"),
    Flag("--json", metavar="FILE", help="write the findings as JSON"),
    Flag("--junit", metavar="FILE", help="write the findings as JUnit XML"),
]


def run(options: Namespace) -> int:
    ruling = gate(options.suite, options.config, **flags.keywords(options, gate), progress=log.info)
    print(as_text(ruling), end="")
    return ruling.exit_status
