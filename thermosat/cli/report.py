from argparse import ArgumentParser, Namespace

from thermosat.benchmarking.ranking import METRICS
from thermosat.benchmarking.results import replay
from thermosat.cli import common
from thermosat.reporting.api import render, summarise


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("results", nargs="+", metavar="RESULTS.jsonl", help="results files or shards to merge")
    add("-o", "--out", metavar="OUT", help="a file that ends in .html, .md, .csv, .tex or .txt")
    add("--rank-by", choices=METRICS, default="total", help="what is ranked (default: total)")
    add("--task", choices=["solve", "unique"], help="which runs (default: the latest plan's task)")
    add("--plots", metavar="DIR", help="also save every plot here, as SVG and PDF")
    add("--pair", nargs=2, default=(), metavar="C", help="the two sides of the saved scatter plot")
    add("--replay", metavar="KEY|PUZZLE", help="only print the command that repeats such runs")


def run(options: Namespace) -> int:
    if options.replay is not None:
        print(*replay(options.results, options.replay), sep="\n")
        return common.DONE
    common.refuse_to_replace(options.out, options.results)
    summary = summarise(options.results, options.rank_by, options.task)
    text = render(summary, options.out, options.plots, options.pair)
    if options.out is None:
        print(text, end="")
    else:
        for note in summary.results.notes:
            common.complain(note)
    return common.DONE
