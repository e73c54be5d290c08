"""`thermosat diagnose`: why a puzzle has no solution, or where its solutions differ."""

import json
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any

from thermosat.cli import common, flags
from thermosat.play.diagnosing.diagnosis import Diagnosis, diagnose
from thermosat.play.diagnosing.repairs import LineClue, Repair
from thermosat.play.drawing.terminal import render
from thermosat.puzzle import Puzzle, name_cells, to_rows
from thermosat.support.errors import plural, printable

_STATUSES = {"unique": common.DONE, "multiple": common.NEGATIVE, "unsolvable": common.NEGATIVE}
_MAX_SHOWN = 10  # Repairs in the text form. The JSON form lists them all.


FLAGS = [
    flags.FILES,
    flags.timeout("seconds allowed for each puzzle"),
    flags.MEMORY,
    flags.JSON,
    flags.FORMAT,
]


def run(options: Namespace) -> int:
    puzzles, status = common.load_readable(options)
    for number, puzzle in enumerate(puzzles):
        found = diagnose(puzzle, timeout=options.timeout, memory=options.memory)
        if number and not options.json:
            print()
        print(
            json.dumps(_as_record(found)) if options.json else "\n".join(_as_text(found)),
            flush=True,
        )
        status = common.worst([status, _STATUSES.get(found.status, common.NO_ANSWER)])
    return status


def _as_record(found: Diagnosis) -> dict[str, Any]:
    def listed(clues: Sequence[LineClue] | None) -> list[dict[str, Any]] | None:
        return None if clues is None else [clue._asdict() for clue in clues]

    repairs = found.repairs
    return {
        "name": found.puzzle.name,
        "status": found.status,
        "open": found.open,
        "repairs": None if repairs is None else [listed(repair.changes) for repair in repairs],
        "about_repairs": (
            None if repairs is None else [{"unique": r.unique, "kind": r.kind} for r in repairs]
        ),
        "conflict": listed(found.conflict),
        "exchanged": found.exchange is not None,
        "message": found.message,
    }


def _as_text(found: Diagnosis) -> Iterator[str]:
    name, why = printable(found.puzzle.name), f": {found.message}" if found.message else ""
    if found.status == "unique":
        yield f"{name}: one solution"
    elif found.status == "multiple":
        yield f"{name}: several solutions"
        yield from _ambiguity(found) if found.open else [f"Where they differ is not known{why}"]
    elif found.status == "unsolvable":
        yield f"{name}: no solution{why}"
        yield from _faults(found)
    else:
        yield f"{name}: not known{why}"


def _ambiguity(found: Diagnosis) -> Iterator[str]:
    assert found.open
    assert found.filled is not None
    puzzle, open_, steady = found.puzzle, set(found.open), found.filled.difference(found.open)
    yield common.paragraph(
        f"They differ on {plural(len(open_), 'cell')}, marked ?: {name_cells(found.open, most=12)}"
    )
    if common.shows_tubes():
        yield render(
            puzzle,
            dict.fromkeys(steady, True),
            common.has_colour(),
            numbered=True,
            questioned=open_,
        )
        return
    for row, marks in enumerate(to_rows(puzzle, steady)):
        yield "".join("?" if (row, column) in open_ else mark for column, mark in enumerate(marks))


def _faults(found: Diagnosis) -> Iterator[str]:
    if found.conflict is None:
        yield "Which clues conflict is not known."
    else:
        clues = ", ".join(f"{axis} {number} ({clue})" for axis, number, clue in found.conflict)
        everything = len(found.conflict) == len(found.puzzle.clued_lines)
        # Up to four clues are listed even if the puzzle has no others.
        yield common.paragraph(
            "These clues cannot all hold, though any fewer can: "
            f"{'all of them' if everything and len(found.conflict) > 4 else clues}."
        )
    repairs = found.repairs or []
    if found.exchange and found.exchange not in repairs:
        yield f"It is mended if you {_in_words(found.puzzle, found.exchange)}."
    if found.repairs is None:
        yield "The smallest repairs are not known."
        return
    yield "It is mended by any one of these. Lines count from 0."
    for repair in repairs[:_MAX_SHOWN]:
        yield common.paragraph(_in_words(found.puzzle, repair), label="- ")
    if len(repairs) > _MAX_SHOWN:
        yield f"and {plural(len(repairs) - _MAX_SHOWN, 'more repair')}, which --json lists"


def _in_words(puzzle: Puzzle, repair: Repair) -> str:
    old = {"row": puzzle.row_sums, "column": puzzle.col_sums}
    words = " and ".join(
        f"{axis} {n} from {old[axis][n]} to {clue}" for axis, n, clue in repair.changes
    )
    actions = {
        "swap": f"swap two clues: {words}",
        "exchange": "exchange the row clues with the column clues",
        "change": f"change {words}",
    }
    return f"{actions[repair.kind]} (leaves {'one solution' if repair.unique else 'several'})"
