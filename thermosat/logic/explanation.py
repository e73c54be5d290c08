"""The deductions that solve a puzzle, in words that a player can follow."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from thermosat.errors import SolverError, plural
from thermosat.logic.bounds import Bounds, Deduction, Grade, Refutation
from thermosat.puzzle import Cell, Filling, Puzzle, name_cells, totals_conflict, violations


@dataclass(frozen=True)
class Step:
    rule: Literal["propagation", "lookahead"]
    text: str
    bulb: Cell  # Of the thermometer that the step narrows.
    filled: tuple[Cell, ...]
    empty: tuple[Cell, ...]
    trial: tuple[str, ...] = ()  # For lookahead: what followed from the assumption.


@dataclass(frozen=True)
class Facts:
    thermometers: int
    log10_fillings: float  # Before any clue. The number itself can have thousands of digits.
    row_total: int | None  # None where a clue is missing.
    column_total: int | None
    share_filled: float | None


@dataclass(frozen=True)
class Explanation:
    puzzle: Puzzle
    facts: Facts
    grade: Grade
    steps: tuple[Step, ...]
    outcome: Literal["solved", "stalled", "contradiction"]
    conclusion: str
    filled: Filling | None  # The solution, where logic reached it.


def explain(puzzle: Puzzle) -> Explanation:
    """Reason by bounds propagation, and by one-step lookahead wherever that stalls."""
    bounds = Bounds.of(puzzle)
    bounds.log = []
    bounds.propagate()
    steps = [_propagated(puzzle, deduction) for deduction in bounds.log]
    grade: Grade = "propagation"
    conflict = totals_conflict(puzzle)
    if bounds.broken is None and bounds.open_cells and not conflict:
        grade = "lookahead"
        for refutation in bounds.refutations():
            steps.append(_refuted(puzzle, refutation))
            bounds.log = []
            bounds.drop(refutation)
            steps += [_propagated(puzzle, deduction) for deduction in bounds.log]

    outcome: Literal["solved", "stalled", "contradiction"]
    filled = None
    if conflict:
        outcome, conclusion, steps = "contradiction", f"No solution: {conflict}.", []
    elif bounds.broken is not None:
        outcome, conclusion = "contradiction", f"Contradiction: {_break(puzzle, bounds)}."
        conclusion += " The puzzle has no solution."
    elif bounds.open_cells:
        outcome, grade = "stalled", "search"
        conclusion = (
            f"Logic stalls with {plural(bounds.open_cells, 'cell')} open in "
            f"{plural(len(bounds.open_thermometers), 'thermometer')}. Going on takes search, "
            "and there may be one solution, several or none."
        )
    else:
        outcome, conclusion, filled = "solved", "Solved, and no other solution.", bounds.filled
        if broken := violations(puzzle, filled):
            raise SolverError(f"logic reached an illegal filling: {broken[0]}")
    return Explanation(
        puzzle, _facts(puzzle, filled), grade, tuple(steps), outcome, conclusion, filled
    )


def _facts(puzzle: Puzzle, filled: Filling | None) -> Facts:
    rows, columns = (
        None if None in clues else sum(filter(None, clues))
        for clues in (puzzle.row_sums, puzzle.col_sums)
    )
    totals = [total for total in (rows, columns) if total is not None]
    totals += [] if filled is None else [len(filled)]
    return Facts(
        thermometers=len(puzzle.thermometers),
        log10_fillings=sum(math.log10(len(tube) + 1) for tube in puzzle.thermometers),
        row_total=rows,
        column_total=columns,
        share_filled=totals[0] / len(puzzle.cells) if totals else None,
    )


def _line(puzzle: Puzzle, line: int) -> str:
    clue = (puzzle.row_sums + puzzle.col_sums)[line]
    name = f"row {line}" if line < puzzle.height else f"column {line - puzzle.height}"
    return f"{name} (clue {clue})"


def _propagated(puzzle: Puzzle, deduction: Deduction) -> Step:
    line, index, old, new, allowance = deduction
    tube = puzzle.thermometers[index]
    filled, empty = tube[old:new], tube[new:old]
    more = plural(allowance, "more cell")
    if filled:
        why = f"can leave only {more} empty" if allowance else "needs every cell still open"
        bound, verb, cells = "at least", "fill", filled
    else:
        why = f"has room for only {more}" if allowance else "has all its mercury"
        bound, verb, cells = "at most", "empty", empty
    text = (
        f"{_line(puzzle, line).capitalize()} {why}, so the thermometer at {tube[0]} holds "
        f"{bound} {new}: {verb} {name_cells(cells)}."
    )
    return Step("propagation", text, tube[0], filled, empty)


def _refuted(puzzle: Puzzle, refutation: Refutation) -> Step:
    index, level, lowest, trial = refutation
    tube = puzzle.thermometers[index]
    cell = tube[level] if lowest else tube[level - 1]
    bound = f"at least {level + 1}: fill" if lowest else f"at most {level - 1}: empty"
    text = (
        f"Suppose the thermometer at {tube[0]} holds exactly {level}. "
        f"Then {_break(puzzle, trial)}. So it holds {bound} {cell}."
    )
    followed = tuple(_propagated(puzzle, step).text for step in _relevant(trial))
    filled, empty = ((cell,), ()) if lowest else ((), (cell,))
    return Step("lookahead", text, tube[0], filled, empty, followed)


def _relevant(trial: Bounds) -> list[Deduction]:
    """The deductions of a failed trial that its contradiction rests on, found backwards."""
    assert trial.broken is not None
    wanted = {(trial.broken, trial.need[trial.broken] < 0)}  # Lines whose filled cells matter.
    kept = []
    for deduction in reversed(trial.log or []):
        fills = deduction.new > deduction.old
        start, stop = sorted((deduction.old, deduction.new))
        crossings = trial.layout.lines_at[deduction.thermometer][start:stop]
        if any((line, fills) in wanted for crossing in crossings for line in crossing):
            kept.append(deduction)
            wanted.add((deduction.line, not fills))
    return kept[::-1]


def _break(puzzle: Puzzle, bounds: Bounds) -> str:
    assert bounds.broken is not None
    need, spare = bounds.need[bounds.broken], bounds.spare[bounds.broken]
    fault = f"has {plural(-need, 'filled cell')} too many"
    if need >= 0:
        fault = f"falls {plural(-spare, 'cell')} short"
    return f"{_line(puzzle, bounds.broken)} {fault}"


def summarise(puzzles: Iterable[Puzzle]) -> list[dict[str, Any]]:
    """The mean facts and the count of each grade, by size and shape."""
    groups: defaultdict[tuple[int, int, str], list[Explanation]] = defaultdict(list)
    for puzzle in puzzles:
        groups[puzzle.height, puzzle.width, puzzle.shape].append(explain(puzzle))
    return [
        {
            "size": f"{height}x{width}",
            "shape": shape,
            "puzzles": len(group),
            **{
                fact: _mean([getattr(member.facts, fact) for member in group])
                for fact in Facts.__annotations__
            },
            **{
                grade: sum(member.grade == grade for member in group)
                for grade in ("propagation", "lookahead", "search")
            },
        }
        for (height, width, shape), group in sorted(groups.items())
    ]


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
