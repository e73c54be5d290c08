"""`thermosat explain`: the deductions that solve a puzzle, a hint, or a summary of many puzzles."""

import json
import math
import shutil
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from thermosat.cli import common, flags
from thermosat.puzzle import Board, Puzzle, to_rows
from thermosat.puzzle.logic.explanation import Explanation, explain, layout_shape, summarise
from thermosat.puzzle.logic.steps import Step
from thermosat.support.errors import InputError, printable

_MAX_BOARDS = 15  # How often the board is drawn in one explanation; chosen by eye.


FLAGS = [
    flags.FILES,
    flags.switch("--summary", "average the facts by size and shape"),
    flags.JSON,
    flags.switch("--hint", "give only the simplest next step, or name a mistake"),
    flags.switch(
        "--reveal", "with --hint: where logic stalls, give one cell on which all solutions agree"
    ),
    flags.BOARD,
    flags.FORMAT,
]


def run(options: Namespace) -> int:
    if options.reveal and not options.hint:
        raise InputError("--reveal goes with --hint")
    puzzles, status = common.load_readable(options)
    if options.summary and (options.hint or options.board):
        raise InputError("--summary goes with neither --hint nor --board")
    board = common.board_for(puzzles, options)
    if options.hint:
        return common.worst([status, *[_hint(puzzle, board, options) for puzzle in puzzles]])
    if options.summary:
        groups = summarise(puzzles)
        if groups:
            print("\n".join(map(json.dumps, groups)) if options.json else _summary_table(groups))
        return status
    for number, explanation in enumerate(explain(puzzle, board=board) for puzzle in puzzles):
        if options.json:
            print(json.dumps(_as_record(explanation)))
        else:
            body = (
                _for_a_person(explanation, board) if common.shows_tubes() else _tersely(explanation)
            )
            if number:
                print()
            print(*_facts(explanation), *body, sep="\n")
        if explanation.outcome == "contradiction":
            status = common.worst([status, common.NEGATIVE])
    return status


def _as_record(explanation: Explanation) -> dict[str, Any]:
    record = {
        "name": explanation.puzzle.name,
        "grade": explanation.grade,
        "facts": asdict(explanation.facts),
        "steps": list(map(_step_record, explanation.steps)),
        "outcome": explanation.outcome,
        "conclusion": explanation.conclusion,
    }
    if explanation.filled is not None:
        record["solution"] = to_rows(explanation.puzzle, explanation.filled)
    return record


def _facts(explanation: Explanation) -> list[str]:
    puzzle, facts = explanation.puzzle, explanation.facts
    rows, columns = ("unknown" if n is None else n for n in (facts.row_total, facts.column_total))
    return [
        f"{printable(puzzle.name)}: {puzzle.height}x{puzzle.width}, {layout_shape(puzzle)}",
        f"  thermometers: {facts.thermometers}",
        f"  fillings before any clue: {_power(facts.log10_fillings)}",
        f"  checksum: rows total {rows}, columns total {columns}",
        f"  share filled: {_percent(facts.share_filled) or 'unknown'}",
        f"  grade: {explanation.grade}",
        "",
        "Cells are (row, column), counted from 0. A thermometer is named by its bulb.",
    ]


def _tersely(explanation: Explanation) -> list[str]:
    lines = []
    for number, step in enumerate(explanation.steps, 1):
        lines += [f"{number:>4}. {step.text}", *[f"        - {text}" for text in step.trial]]
    lines += ["", explanation.conclusion]
    if explanation.filled is not None:
        lines += to_rows(explanation.puzzle, explanation.filled)
    return lines


def _for_a_person(explanation: Explanation, board: Board) -> Iterator[str]:
    """Yield the steps in plain words, with the board every few steps if it fits the terminal."""
    puzzle, steps, marks = explanation.puzzle, explanation.steps, dict(board)
    every = max(3, math.ceil(len(steps) / _MAX_BOARDS))  # Steps from one board to the next.
    yield from _board(puzzle, marks)
    for number, step in enumerate(steps, 1):
        yield from _sentences(step, f"{number:>4}. ")
        marks |= dict.fromkeys(step.filled, True) | dict.fromkeys(step.empty, False)
        if number % every == 0 or number == len(steps):
            yield from _board(puzzle, marks)
    yield common.paragraph(explanation.conclusion)


def _board(puzzle: Puzzle, marks: Board) -> list[str]:
    from thermosat.play.drawing.terminal import render

    # A cell takes up to 3 columns, and the clues and row numbers up to 10.
    if 3 * puzzle.width + 10 > shutil.get_terminal_size().columns:
        return [""]
    return ["", render(puzzle, marks, common.has_colour(), numbered=True), ""]


def _sentences(step: Step, label: str) -> Iterator[str]:
    """Yield a step's sentences, indenting those between a supposition and its conclusion."""
    for place, sentence in enumerate(step.plainly):
        is_inner = 0 < place < len(step.plainly) - 1
        indent = " " * len(label) + ("- " if is_inner else "")
        yield common.paragraph(sentence, label if place == 0 else indent)


def _hint(puzzle: Puzzle, board: Board, options: Namespace) -> int:
    from thermosat.play.diagnosing.hints import hint

    found = hint(puzzle, board, reveal=options.reveal)
    if options.json:
        steps = (
            [_step_record(found.step) | {"text": " ".join(found.step.plainly)}]
            if found.step
            else []
        )
        record = {"name": puzzle.name, "outcome": found.outcome, "conclusion": found.conclusion}
        print(json.dumps(record | {"steps": steps, "mistakes": found.mistakes}))
    else:
        lines = (
            _sentences(found.step, label="") if found.step else [common.paragraph(found.conclusion)]
        )
        drawing = _board(puzzle, board)[1:] if common.shows_tubes() else []  # No blank line first.
        print(*drawing, *lines, sep="\n")
    return common.NEGATIVE if found.outcome in ("mistake", "contradiction") else common.DONE


def _step_record(step: Step) -> dict[str, Any]:
    return {name: value for name, value in vars(step).items() if name != "plainly"}


def _power(log10: float) -> str:
    if log10 < 12:  # Short enough to write out.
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
            group["size"],
            group["shape"],
            group["puzzles"],
            f"{group['thermometers']:.1f}",
            f"10^{group['log10_fillings']:.1f}",
            totals(group),
            _percent(group["share_filled"]),
            *[group[grade] for grade in grades],
        ]
        for group in groups
    ]
    headers = ["size", "shape", "puzzles", "thermometers", "fillings", "checksum", "filled"]
    return tabulate(rows, headers + grades, disable_numparse=True, stralign="right")
