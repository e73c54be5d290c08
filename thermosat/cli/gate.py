"""The command `gate`."""

from argparse import ArgumentParser, Namespace

from thermosat.analysis.rule import DEFAULT_THRESHOLD
from thermosat.cli import common
from thermosat.rendering.rulings import as_text
from thermosat.support import log
from thermosat.workflows.gating.comparing import MEASURES
from thermosat.workflows.gating.gate import DEFAULT_BASELINE, FAIL_ON, gate


def add_measuring(parser: ArgumentParser) -> None:
    """Add the flags that `gate` and `history` share."""
    add = parser.add_argument
    add("suite", nargs="?", default="ci", metavar="SUITE", help="or a puzzle file (default: ci)")
    common.add_configs(parser, "the suite's and the plug-ins'")
    add(
        "--measure",
        choices=MEASURES,
        default="auto",
        help="auto counts instructions where valgrind can",
    )
    add(
        "--threshold",
        type=float,
        default=DEFAULT_THRESHOLD,
        metavar="PERCENT",
        help="the growth that counts (default: %(default)g)",
    )
    add(
        "--build", metavar="COMMAND", help="run this in each revision's copy (default: the suite's)"
    )
    add("--timeout", type=float, metavar="S", help="for each run (default: the suite's)")
    common.add_format(parser)
    common.add_extensions(parser)


def add_arguments(parser: ArgumentParser) -> None:
    add_measuring(parser)
    add = parser.add_argument
    add("--baseline", metavar="FILE", help=f"the recorded work (default: {DEFAULT_BASELINE})")
    add("--update", action="store_true", help="rewrite the baseline")
    add("--against", metavar="GIT_REF", help="also compare with this; A... is the merge base")
    add("--fail-on", choices=FAIL_ON, default="fail", help="what makes the exit status 1")
    add("--warn-threshold", type=float, metavar="PERCENT", help="a smaller growth that only warns")
    add("--cache", metavar="FILE", help="keep the runs in this results file, and reuse them")
    add("--base-python", metavar="PYTHON", help="run that revision with this interpreter")
    add("--summary", metavar="FILE", help="append the findings as Markdown")
    add("--json", metavar="FILE", help="write the findings as JSON")
    add("--junit", metavar="FILE", help="write the findings as JUnit XML")


def run(options: Namespace) -> int:
    ruling = gate(
        options.suite, options.config, **common.keywords(options, gate), progress=log.info
    )
    print(as_text(ruling), end="")
    return ruling.exit_status
