"""`thermosat bench`: time configurations against each other, and print their ranking."""

import re
from argparse import ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import get_args, get_type_hints

from thermosat.analysis.costs import METRICS
from thermosat.analysis.report import Question, analyse
from thermosat.cli import common, flags
from thermosat.cli.flags import Flag
from thermosat.cli.progress import progress_bar
from thermosat.measuring.merging import merge
from thermosat.measuring.records import Settings
from thermosat.rendering.conclusion import next_steps
from thermosat.rendering.layout import headlines
from thermosat.rendering.writing import as_text
from thermosat.workflows.benchmark import bench


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not match:
        raise ArgumentTypeError("write I/N, as in 2/8")
    return int(match[1]), int(match[2])


def _setting_flags(function: object) -> Iterator[Flag]:
    """Yield a flag for each of the `Settings` that the function takes."""
    for name, hint in get_type_hints(Settings, include_extras=True).items():
        kind, about = get_args(hint)  # Each field is `Annotated[kind, about]`.
        flag, default = f"--{name.replace('_', '-')}", getattr(Settings(), name)
        text = f"{about.description} (default: {default})" if default else about.description
        if name in flags.keyword_defaults(function) and kind is bool:
            yield Flag(flag, action=BooleanOptionalAction, help=text)
        elif name in flags.keyword_defaults(function):
            parse = get_args(kind)[0] if get_args(kind) else kind  # `int | None` is read as int.
            yield Flag(flag, type=parse, metavar=about.extra["metavar"], help=text)


def harness_flags(function: object, default_configs: str) -> list[Flag]:
    """Return the flags that `bench` and `tune` share."""
    return [
        Flag(
            "sources",
            nargs="*",
            metavar="FILE|DIR|SUITE",
            help="puzzles (default: the suite default)",
        ),
        flags.configs(default_configs),
        flags.FILTER,
        *_setting_flags(function),
        Flag("--jobs", type=int, metavar="N", help="runs at a time"),
        flags.out("RESULTS.jsonl", "append each run here, and resume from it"),
        Flag("--scheduler", metavar="ADDRESS", help="run on this Dask cluster"),
        flags.FORMAT,
        *flags.EXTENSIONS,
    ]


RANK_BY = Flag(
    "--rank-by",
    choices=METRICS,
    help="the measure (default: total, or conflicts under a conflict limit)",
)
FLAGS = [
    *harness_flags(bench, "the suite's, or the five core ones"),
    RANK_BY,
    Flag(
        "--against",
        metavar="GIT_REF",
        help="also run each configuration as it was there, or in DIR/",
    ),
    Flag("--certificates", metavar="DIR", help="keep the certificates here; implies --certify"),
    Flag("--rerun", action="append", default=[], metavar="C", help="run this again; * means all"),
    flags.switch("--dry-run", "only count the runs and their worst-case time"),
    Flag("--shard", type=_shard, metavar="I/N", help="run part I of N, from 1"),
]


def run(options: Namespace) -> int:
    with progress_bar(None, "run") as bar, common.resumable(options.out):
        given = flags.keywords(options, bench)
        results = bench(
            options.sources or (), options.config, **given, progress=lambda _: bar.update()
        )
    if options.dry_run:
        print(results.notes[-1])  # The count of the runs.
    elif results.runs:
        study = replace(merge(results), notes=results.notes)
        report = analyse(study, Question(options.rank_by), named=True)
        print(
            "\n".join(
                [as_text(report, headlines(report)), *next_steps(report, options.out)]
            ).rstrip()
        )
    return common.NEGATIVE if results.faults else common.DONE
