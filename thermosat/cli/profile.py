"""`thermosat profile`: show where one run spends its time, and what its solver learned."""

import json
import math
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

from thermosat.analysis.profiles import ProfiledFunction
from thermosat.cli import common, flags
from thermosat.cli.flags import Flag
from thermosat.rendering.findings import from_to
from thermosat.rendering.tables import Seconds, Table, duration, percent, terminal, wrapped
from thermosat.solving.config import DEFAULT
from thermosat.support.errors import plural, printable
from thermosat.workflows.conformance.inspection import LearnedClauses
from thermosat.workflows.gating.profiling import Profile, profile

MAX_FUNCTIONS = 12  # The terminal shows this many, and JSON has them all.
SHADES = ".123456789"  # A cell of the heat map, in ninths of the highest count.


FLAGS = [
    Flag("file", metavar="FILE", help="a puzzle file or a suite; its largest puzzle is taken"),
    Flag("--config", default=DEFAULT, metavar="C", help="one configuration"),
    Flag("--against", metavar="GIT_REF", help="compare the working tree with this revision"),
    flags.BUILD,
    flags.FILTER,
    flags.timeout("for each run (default: the suite's, or 10)"),
    flags.JSON,
    flags.FORMAT,
    *flags.EXTENSIONS,
]


def run(options: Namespace) -> int:
    result = profile(options.file, options.config, **flags.keywords(options, profile))
    print(json.dumps(_as_data(result)) if options.json else "\n\n".join(_sections(result)))
    return common.DONE


def _as_data(result: Profile) -> dict[str, Any]:
    return vars(result) | {
        "puzzle": result.puzzle.name,
        "functions": [function.to_data() for function in result.functions],
        "groups": [{"name": group.name, **group.size} for group in result.groups],
        "learned": _learned_data(result.learned, result.puzzle.width) if result.learned else None,
    }


def _learned_data(learned: LearnedClauses, width: int) -> dict[str, Any]:
    return learned._asdict() | {
        "groups": [group._asdict() for group in learned.groups],
        "by_cell": _grid(learned, width),
    }


def _grid(learned: LearnedClauses, width: int) -> list[list[int]]:
    counts = [count for _, count in sorted(learned.by_cell.items())]
    return [counts[start : start + width] for start in range(0, len(counts), width)]


def _sections(result: Profile) -> Iterator[str]:
    phases = ", ".join(f"{phase} {duration(seconds)}" for phase, seconds in result.phases.items())
    lines = [f"{result.config} on {result.puzzle.name}: {result.status}", f"CPU time: {phases}"]
    if result.counters:
        lines.append("counters: " + ", ".join(f"{k} {n:,.12g}" for k, n in result.counters.items()))
    if result.changes:
        lines.append(f"the formula or the search has changed: {from_to(result.changes)}")
    yield "\n".join(map(wrapped, lines))
    yield _titled(_function_table(result))
    if result.groups:
        names = list(dict.fromkeys(name for group in result.groups for name in group.size))
        rows = [[g.name, *[f"{g.size.get(name, 0):,}" for name in names]] for g in result.groups]
        yield _titled(Table("Groups of the formula", ["group", *names], rows))
    if result.learned:
        yield from _learned_sections(result.learned, result.puzzle.width)
    if result.notes:
        yield "\n".join(map(wrapped, result.notes))


def _titled(table: Table) -> str:
    return f"{printable(table.title)}\n{terminal(table)}"


def _function_table(result: Profile) -> Table:
    def place(function: ProfiledFunction) -> str:
        return ":".join(str(part) for part in (function.file, function.line) if part)

    shown = result.functions[:MAX_FUNCTIONS]
    if result.against is None:
        title, headers = "Functions by their own time", ["time", "share", "calls"]
        figures = [[Seconds(f.seconds), percent(f.share), f"{f.calls or ''}"] for f in shown]
    else:
        title = f"Functions by their growth since {result.against[:10]}"
        headers = ["before", "now", "share of growth", "calls"]
        figures = [
            [
                Seconds(f.base_seconds or 0),
                Seconds(f.seconds),
                percent(f.share),
                f"{f.base_calls} to {f.calls}" if f.file else "",
            ]
            for f in shown
        ]
    rows: list[list[Any]] = [
        [function.name, place(function), *row] for function, row in zip(shown, figures)
    ]
    return Table(
        f"{title}, under the profiler", ["function", "file", *headers], rows, text_columns=2
    )


def _learned_sections(learned: LearnedClauses, width: int) -> Iterator[str]:
    if not learned.clauses:
        yield "The solver learned no clause of two or more literals."
        return
    title = (
        f"{plural(learned.clauses, 'learned clause')}, without units, by their variables' groups"
    )
    rows = [
        [g.name, percent(g.clauses / learned.clauses), f"{g.literals:,}"] for g in learned.groups
    ]
    title += "" if learned.finished else " (the log was cut short)"
    yield _titled(Table(title, ["group", "share of the clauses", "literals in them"], rows))
    bins = Counter[int]()  # Bin n holds the lengths above 2 ** (n - 1), up to 2 ** n.
    for length, count in learned.lengths.items():
        bins[(length - 1).bit_length()] += count
    rows = [
        [f"{2 ** (n - 1) + 1} to {2**n}" if n > 1 else str(2**n), f"{count:,}"]
        for n, count in sorted(bins.items())
    ]
    yield _titled(Table("Their lengths", ["literals", "clauses"], rows))
    highest = max(learned.by_cell.values())
    lines = [
        " ".join(SHADES[math.ceil(9 * count / max(1, highest))] for count in row)
        for row in _grid(learned, width)
    ]
    legend = f"Learned clauses on each cell, where . is none and 9 is the most, {highest:,}"
    yield "\n".join([legend, *lines])
