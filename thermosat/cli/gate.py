from argparse import ArgumentParser, Namespace

from thermosat.benchmarking.comparison import DEFAULT_THRESHOLD
from thermosat.cli import common
from thermosat.gating.verdict import DEFAULT_BASELINE, gate
from thermosat.gating.outputs import as_text

_STATUSES = {
    "passed": common.DONE,
    "updated": common.DONE,
    "failed": common.NEGATIVE,
    "nothing comparable": common.NO_ANSWER,
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("suite", nargs="?", default="ci", metavar="SUITE", help="or a puzzle file (default: ci)")
    common.add_configs(parser, "the suite's and the plug-ins'")
    add("--baseline", metavar="FILE", help=f"the recorded work (default: {DEFAULT_BASELINE})")
    add("--update", action="store_true", help="rewrite the baseline")
    add("--against", metavar="GIT_REF", help="also time the working tree against this revision")
    add(
        "--threshold",
        type=float,
        default=DEFAULT_THRESHOLD,
        metavar="PERCENT",
        help="the growth that fails (default: %(default)g)",
    )
    add("--timeout", type=float, metavar="S", help="for each run (default: the suite's)")
    add("--summary", metavar="FILE", help="write the findings as Markdown")
    add("--junit", metavar="FILE", help="write the findings as JUnit XML")
    common.add_format(parser)
    common.add_extensions(parser)


def run(options: Namespace) -> int:
    names = "baseline", "update", "against", "threshold", "timeout", "summary", "junit", "format"
    verdict = gate(
        options.suite,
        options.config,
        **{name: getattr(options, name) for name in names},
        **common.extensions(options),
        progress=common.complain,
    )
    print(as_text(verdict), end="")
    return _STATUSES[verdict.outcome]
