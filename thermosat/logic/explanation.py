"""The deductions that solve a puzzle, in words that a player can follow."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from thermosat.errors import SolverError, plural
from thermosat.logic.bounds import Bounds, Grade
from thermosat.logic.steps import Step, along_the_tube, broken_line, propagated, refuted
from thermosat.puzzle import Board, Filling, Puzzle, totals_conflict, violations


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


def _from_board(puzzle: Puzzle, board: Board) -> tuple[Bounds, list[Step], str | None]:
    """What the marks say along their thermometers, and the gap that they leave, if any."""
    bounds, steps = Bounds.of(puzzle), []
    for index, tube in enumerate(puzzle.thermometers if board else ()):
        low = max((n for n, cell in enumerate(tube, 1) if board.get(cell)), default=0)
        high = min(
            (n for n, cell in enumerate(tube) if board.get(cell) is False), default=len(tube)
        )
        if low > high:
            return bounds, [], f"{tube[high]} is empty, but {tube[low - 1]} beyond it is filled"
        bounds.narrow(index, low, high)
        if below := tuple(cell for cell in tube[:low] if cell not in board):
            steps.append(along_the_tube(tube, tube[low - 1], below, ()))
        if beyond := tuple(cell for cell in tube[high:] if cell not in board):
            steps.append(along_the_tube(tube, tube[high], (), beyond))
    return bounds, steps, None


def simplest_step(puzzle: Puzzle, board: Board) -> Step | None:
    """For a board that some solution agrees with. None if logic has nothing to add."""
    bounds, along, _ = _from_board(puzzle, board)
    if along:
        return along[0]
    bounds.log = []
    firsts = filter(None, map(bounds.first_deduction, range(puzzle.height + puzzle.width)))
    if first := min(firsts, key=lambda deduction: deduction.allowance, default=None):
        return propagated(puzzle, first)
    ends = [(index, lowest) for index in bounds.open_thermometers for lowest in (True, False)]
    steps = [refuted(puzzle, found) for end in ends if (found := bounds.refutation(*end))]
    return min(steps, key=lambda step: len(step.trial), default=None)


def explain(puzzle: Puzzle, board: Board | None = None) -> Explanation:
    bounds, steps, gap = _from_board(puzzle, board or {})
    bounds.log = []
    bounds.propagate()
    steps += [propagated(puzzle, deduction) for deduction in bounds.log]
    grade: Grade = "propagation"
    conflict = totals_conflict(puzzle)
    if bounds.broken is None and bounds.open_cells and not conflict and not gap:
        grade = "lookahead"
        for refutation in bounds.refutations():
            steps.append(refuted(puzzle, refutation))
            bounds.log = []
            bounds.drop(refutation)
            steps += [propagated(puzzle, deduction) for deduction in bounds.log]

    outcome: Literal["solved", "stalled", "contradiction"]
    filled = None
    if conflict:
        outcome, conclusion, steps = "contradiction", f"No solution: {conflict}.", []
    elif gap:
        outcome, conclusion, steps = "contradiction", f"The board holds a mistake: {gap}.", []
    elif bounds.broken is not None:
        outcome, conclusion = "contradiction", f"Contradiction: {broken_line(puzzle, bounds)}."
        conclusion += (
            " No solution agrees with the board." if board else " The puzzle has no solution."
        )
    elif bounds.open_cells:
        outcome, grade = "stalled", "search"
        conclusion = (
            f"Logic stalls with {plural(bounds.open_cells, 'cell')} open in "
            f"{plural(len(bounds.open_thermometers), 'thermometer')}. Going on takes search, "
            "and there may be one solution, several or none."
        )
    else:
        outcome, filled = "solved", bounds.filled
        conclusion = f"Solved, and no other solution{' agrees with the board' if board else ''}."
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
