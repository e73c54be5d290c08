import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from dataclasses import fields

from thermosat.benchmarking.api import Benchmark
from thermosat.benchmarking.plan import Settings
from thermosat.benchmarking.ranking import METRICS, check_metric
from thermosat.cli import common
from thermosat.errors import InputError, plural
from thermosat.reporting.api import as_text
from thermosat.reporting.summary import Summary


def add_arguments(parser: ArgumentParser) -> None:
    add, usual = parser.add_argument, Settings()
    add("sources", nargs="*", metavar="FILE|DIR|SUITE", help="puzzles (default: the suite default)")
    common.add_configs(parser, "the suite's, or the five core ones")
    add("--filter", metavar="EXPR", help="which puzzles, as in 'family=curved*,size>=15'")
    add("--task", choices=["solve", "unique"], help="unique also times the proof of uniqueness")
    add("--timeout", type=float, metavar="S", help=f"for each run (default: {usual.timeout:g})")
    add("--memory", type=int, metavar="MB", help=f"for each run (default: {usual.memory})")
    add("--repeats", type=int, metavar="N", help="runs of each configuration on each puzzle")
    add("--seed", type=int, metavar="N", help="decides the order of runs, and the shuffles")
    add("--shuffle", action=BooleanOptionalAction, help="permute the formula in every repeat")
    add("--certify", action=BooleanOptionalAction, help="check the proof behind each unsolvable")
    add("--certify-timeout", type=float, metavar="S", help="time allowed for checking one proof")
    add("--drat-trim", metavar="PROGRAM", help="check proofs with this drat-trim")
    add("--jobs", type=int, default=1, metavar="N", help="runs at a time (default: 1)")
    add("--rank-by", choices=METRICS, default="total", help="what is ranked (default: total)")
    add("--out", metavar="RESULTS.jsonl", help="append each run here, and resume from it")
    add("--dry-run", action="store_true", help="only count the runs and their worst-case time")
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="run part I of N, from 1")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    common.add_format(parser)
    common.add_extensions(parser)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not match:
        raise ArgumentTypeError("write I/N, as in 2/8")
    return int(match[1]), int(match[2])


def run(options: Namespace) -> int:
    passed_on = ["filter", "format", "out", "jobs", "scheduler", "shard"]
    passed_on += [field.name for field in fields(Settings)]
    benchmark = Benchmark(
        options.sources,
        options.config,
        **{name: getattr(options, name) for name in passed_on},
        **common.extensions(options),
    )
    backends = {config.backend.name: config.backend for config in benchmark.plan.configs}
    check_metric(options.rank_by, set(backends))
    for name, backend in backends.items():
        if options.rank_by == "conflicts" and "counters" not in backend.abilities:
            raise InputError(f"{name} does not count conflicts")
    for note in benchmark.notes:
        common.complain(note)
    if options.dry_run:
        print(benchmark.estimate())
        return common.DONE

    with common.progress_bar(benchmark.total, "run") as bar:

        def starting(pending: int) -> None:
            bar.clear()
            done = benchmark.total - pending
            common.complain(plural(pending, "run") + " to do" + f", {done:,} recorded" * bool(done))
            bar.reset(pending)

        try:
            results = benchmark.run(lambda run: bar.update(), starting)
        except KeyboardInterrupt:
            bar.close()
            if options.out:
                common.complain(f"{options.out} holds the finished runs; the same command resumes")
            raise
    if results.runs:
        summary = Summary(results, options.rank_by)
        print(as_text(summary, summary.headlines()), end="")
    return common.NEGATIVE if results.faults else common.DONE
