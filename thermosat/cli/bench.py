"""The command `bench`."""

import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from dataclasses import replace
from inspect import signature
from typing import get_args, get_type_hints

from thermosat.analysis.costs import METRICS
from thermosat.analysis.report import Question, analyse
from thermosat.cli import common
from thermosat.cli.progress import progress_bar
from thermosat.measuring.merging import merge
from thermosat.measuring.records import Settings
from thermosat.rendering.conclusion import next_steps
from thermosat.rendering.layout import headlines
from thermosat.rendering.writing import as_text
from thermosat.workflows.benchmark import bench


def add_harness(
    parser: ArgumentParser, function: Callable[..., object], default_configs: str
) -> None:
    """Add the flags that `bench` and `tune` share, with each setting that the function takes."""
    add = parser.add_argument
    add("sources", nargs="*", metavar="FILE|DIR|SUITE", help="puzzles (default: the suite default)")
    common.add_configs(parser, default_configs)
    add("--filter", metavar="EXPR", help="which puzzles, as in 'family=curved*,size>=15'")
    for name, hint in get_type_hints(Settings, include_extras=True).items():
        kind, about = get_args(hint)
        flag, default = f"--{name.replace('_', '-')}", getattr(Settings(), name)
        text = f"{about.description} (default: {default})" if default else about.description
        if name in signature(function).parameters and kind is bool:
            add(flag, action=BooleanOptionalAction, help=text)
        elif name in signature(function).parameters:
            add(flag, type=(get_args(kind) or [kind])[0], metavar=about.extra["metavar"], help=text)
    add("--jobs", type=int, default=1, metavar="N", help="runs at a time (default: 1)")
    add("-o", "--out", metavar="RESULTS.jsonl", help="append each run here, and resume from it")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    common.add_format(parser)
    common.add_extensions(parser)


def add_rank_by(parser: ArgumentParser) -> None:
    """Add the flag `--rank-by`."""
    text = "the measure (default: total, or conflicts under a conflict limit)"
    parser.add_argument("--rank-by", choices=METRICS, help=text)


def add_arguments(parser: ArgumentParser) -> None:
    add_harness(parser, bench, "the suite's, or the five core ones")
    add_rank_by(parser)
    add = parser.add_argument
    add(
        "--against",
        metavar="GIT_REF",
        help="also run each configuration as it was there, or in DIR/",
    )
    add("--certificates", metavar="DIR", help="keep the certificates here; implies --certify")
    add("--rerun", action="append", default=[], metavar="C", help="run this again; * means all")
    add("--dry-run", action="store_true", help="only count the runs and their worst-case time")
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="run part I of N, from 1")


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not match:
        raise ArgumentTypeError("write I/N, as in 2/8")
    return int(match[1]), int(match[2])


def run(options: Namespace) -> int:
    with progress_bar(None, "run") as bar, common.resumable(options.out):
        given = common.keywords(options, bench)
        results = bench(
            options.sources or (), options.config, **given, progress=lambda _: bar.update()
        )
    if options.dry_run:
        print(results.notes[-1])
    elif results.runs:
        study = replace(merge(results), notes=results.notes)
        report = analyse(study, Question(options.rank_by), named=True)
        print(
            "\n".join(
                [as_text(report, headlines(report)), *next_steps(report, options.out)]
            ).rstrip()
        )
    return common.NEGATIVE if results.faults else common.DONE
