"""The command `check`, which tests configurations and prints their strength and size."""

import math
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from thermosat.cli import common, flags
from thermosat.cli.flags import Flag
from thermosat.puzzle import to_rows
from thermosat.puzzle.formats import convert
from thermosat.support.errors import printable
from thermosat.support.files import file_name, write_file
from thermosat.workflows.conformance.checking import Check, check
from thermosat.workflows.conformance.propagating import Strength
from thermosat.workflows.conformance.sizing import SIDES, Sizes

FLAGS = [
    flags.configs("each method of the plug-ins with its default options, or else all"),
    Flag("--seed", type=int, metavar="N", help="decides the puzzles"),
    flags.timeout("what counts as a hang"),
    Flag("--out", default=".", metavar="DIR", help="where counterexamples are written"),
    *flags.EXTENSIONS,
]


def run(options: Namespace) -> int:
    status = common.DONE
    for number, report in enumerate(check(options.config, **flags.keywords(options, check))):
        verdict = f"passed on {report.puzzles} puzzles" if report.passed else "FAILED"
        if number:
            print()
        print(f"{printable(report.config)}: {verdict}")
        for block in _details(report, Path(options.out)):
            print("  " + block.replace("\n", "\n  "), flush=True)
        status = status if report.passed else common.NEGATIVE
    return status


def _details(report: Check, folder: Path) -> Iterator[str]:
    if report.finding:
        yield printable(report.finding.message)
    if report.finding and (puzzle := report.counterexample):
        path = folder / f"counterexample-{file_name(report.config)}.json"
        write_file(path, convert(puzzle, "json"))
        yield f"counterexample ({puzzle.height}x{puzzle.width}): {path}"
        if report.finding.traceback:
            yield "the notes in that file hold the traceback"
        if report.finding.filling is not None:
            rows = to_rows(puzzle, report.finding.filling)
            yield "\n  ".join([f"the filling that is {report.finding.kind}:", *rows])
    yield from report.notes
    if report.strength:
        yield from _strength(report.strength)
    if report.sizes:
        yield _sizes(report.sizes)


def _strength(strength: Strength) -> Iterator[str]:
    yield (
        f"strength: {_percent(strength.share)} (unit propagation finds {strength.found:,} of the "
        f"{strength.forced:,} cells that bounds propagation forces)"
    )
    yield (
        f"lookahead strength: {_percent(strength.lookahead_share)} "
        f"({strength.found + strength.found_beyond:,} of "
        f"{strength.forced + strength.forced_beyond:,}, including {strength.found_beyond:,} of the "
        f"{strength.forced_beyond:,} that only lookahead forces)"
    )
    if miss := strength.miss:
        state = {True: "filled", False: "empty"}
        given = ", ".join(f"{cell} {state[value]}" for cell, value in miss.given.items())
        yield "an inference that it misses, which is no fault (cells are row and column, from 0):"
        yield f"  given {given or 'only the clues'}, {miss.cell} must be {state[miss.filled]}"
        yield f"  in {convert(miss.puzzle, 'json').strip()}"


def _percent(share: float) -> str:
    return f"{math.floor(1000 * share) / 10:g}%"  # Rounded down, so that only all is 100%.


def _sizes(sizes: Sizes) -> str:
    rows = []
    for group, size in sizes.by_side[SIDES[-1]].items():  # Those of the largest grid.
        for measure in [name for name, count in size.items() if count]:
            counts = [sizes.by_side[side].get(group, {}).get(measure, 0) for side in SIDES]
            growth = sizes.growth(group, measure)
            power = "" if growth is None else f"cells^{growth:.2f}"
            rows.append([printable(group), measure, *[f"{count:,}" for count in counts], power])
    headers = ["group", "size", *[f"{side}x{side}" for side in SIDES], "growth"]
    alignment = ["left", "left", *["right"] * (len(SIDES) + 1)]
    return tabulate(rows, headers, disable_numparse=True, colalign=alignment)
