import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

from thermosat.cli import common
from thermosat.errors import printable
from thermosat.logic.explanation import Explanation, explain, summarise
from thermosat.puzzle import to_rows


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="puzzle files; - is standard input")
    add("--summary", action="store_true", help="average the facts by size and shape")
    add("--json", action="store_true", help="print one JSON object a puzzle, or a group")
    common.add_format(parser)


def run(options: Namespace) -> int:
    puzzles, status = common.load_readable(options)
    if options.summary:
        groups = summarise(puzzles)
        if groups:
            print("\n".join(map(json.dumps, groups)) if options.json else _summary_table(groups))
        return status
    for number, explanation in enumerate(map(explain, puzzles)):
        if options.json:
            print(json.dumps(_as_record(explanation)))
        else:
            print("\n" * bool(number) + _as_text(explanation))
        if explanation.outcome == "contradiction":
            status = common.worst([status, common.NEGATIVE])
    return status


def _as_record(explanation: Explanation) -> dict[str, Any]:
    record = {
        "name": explanation.puzzle.name,
        "grade": explanation.grade,
        "facts": asdict(explanation.facts),
        "steps": [vars(step) for step in explanation.steps],
        "outcome": explanation.outcome,
        "conclusion": explanation.conclusion,
    }
    if explanation.filled is not None:
        record["solution"] = to_rows(explanation.puzzle, explanation.filled)
    return record


def _as_text(explanation: Explanation) -> str:
    puzzle, facts = explanation.puzzle, explanation.facts
    rows, columns = ("unknown" if n is None else n for n in (facts.row_total, facts.column_total))
    lines = [
        f"{printable(puzzle.name)}: {puzzle.height}x{puzzle.width}, {puzzle.shape}",
        f"  thermometers: {facts.thermometers}",
        f"  fillings before any clue: {_power(facts.log10_fillings)}",
        f"  checksum: rows total {rows}, columns total {columns}",
        f"  share filled: {_percent(facts.share_filled) or 'unknown'}",
        f"  grade: {explanation.grade}",
        "",
        "Cells are (row, column), counted from 0. A thermometer is named by its bulb.",
    ]
    for number, step in enumerate(explanation.steps, 1):
        lines += [f"{number:>4}. {step.text}", *[f"        - {text}" for text in step.trial]]
    lines += ["", explanation.conclusion]
    if explanation.filled is not None:
        lines += to_rows(puzzle, explanation.filled)
    return "\n".join(lines)


def _power(log10: float) -> str:
    if log10 < 12:
        return f"{round(10**log10):,}"
    return f"about {10 ** (log10 % 1):.2f} x 10^{int(log10)}"


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def _summary_table(groups: list[dict[str, Any]]) -> str:
    from tabulate import tabulate

    def totals(group: dict[str, Any]) -> str:
        means = group["row_total"], group["column_total"]
        return "/".join("?" if mean is None else f"{mean:.0f}" for mean in means)

    grades = ["propagation", "lookahead", "search"]
    rows = [
        [
            *(group["size"], group["shape"], group["puzzles"], f"{group['thermometers']:.1f}"),
            *(f"10^{group['log10_fillings']:.1f}", totals(group), _percent(group["share_filled"])),
            *[group[grade] for grade in grades],
        ]
        for group in groups
    ]
    headers = ["size", "shape", "puzzles", "thermometers", "fillings", "checksum", "filled"]
    return tabulate(rows, headers + grades, disable_numparse=True, stralign="right")
