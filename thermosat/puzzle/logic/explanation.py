"""The deductions that solve a puzzle, in words that a player can follow."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from thermosat.puzzle import Board, Filling, Puzzle, totals_conflict
from thermosat.puzzle.formats.solutions import as_board
from thermosat.puzzle.logic.bounds import Bounds, Grade
from thermosat.puzzle.logic.steps import Step, along_the_tube, broken_line, propagated, refuted
from thermosat.puzzle.rules import checked
from thermosat.support.errors import plural
from thermosat.support.files import PathLike
from thermosat.support.lists import group_by


@dataclass(frozen=True)
class Facts:
    """The figures that open an explanation.

    Attributes:
        thermometers: The number of thermometers.
        log10_fillings: The logarithm of the number of fillings before any clue is used. The
            number itself can have thousands of digits.
        row_total: The sum of the row clues, or None if one is missing.
        column_total: The same for the columns.
        share_filled: The share of the cells that a solution fills, if that is known.
    """

    thermometers: int
    log10_fillings: float
    row_total: int | None
    column_total: int | None
    share_filled: float | None


@dataclass(frozen=True)
class Explanation:
    """The deductions that logic makes on a puzzle, and where they end.

    Attributes:
        puzzle: The puzzle that is explained.
        facts: Figures about the puzzle.
        grade: The weakest method that finishes it: `propagation`, `lookahead` or `search`.
        steps: The deductions, in order.
        outcome: Where they end.
        conclusion: The outcome as a sentence.
        filled: The solution, if logic reached it.
    """

    puzzle: Puzzle
    facts: Facts
    grade: Grade
    steps: tuple[Step, ...]
    outcome: Literal["solved", "stalled", "contradiction"]
    conclusion: str
    filled: Filling | None


def explain(puzzle: Puzzle, *, board: Board | PathLike | None = None) -> Explanation:
    """Reason by bounds propagation, and by one-step lookahead wherever that stalls.

    Args:
        puzzle: The puzzle.
        board: The cells that are already marked, or a file that holds them.

    Returns:
        Every deduction with its reason, the puzzle's grade, and where the deductions end.

    Raises:
        InputError: If the board cannot be read or does not fit the puzzle.
    """
    board = as_board(board, puzzle)
    bounds = Bounds.of(puzzle)
    steps, gap = _apply_board(puzzle, bounds, board)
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
        outcome, filled = "solved", checked(puzzle, bounds.filled, "logic")
        conclusion = f"Solved, and no other solution{' agrees with the board' if board else ''}."
    return Explanation(
        puzzle, _facts(puzzle, filled), grade, tuple(steps), outcome, conclusion, filled
    )


def simplest_step(puzzle: Puzzle, board: Board, initial: Bounds) -> Step | None:
    """Return the easiest next deduction, or None if logic has nothing to add.

    Easiest is a step along one thermometer, then propagation from the line with the least room,
    and then the lookahead with the shortest trial.

    Args:
        puzzle: The puzzle.
        board: Marks that some solution agrees with.
        initial: The puzzle's bounds before any propagation. They are not changed.
    """
    bounds = initial.copy()
    along, _ = _apply_board(puzzle, bounds, board)
    if along:
        return along[0]
    bounds.log = []
    firsts = filter(None, map(bounds.first_deduction, range(puzzle.height + puzzle.width)))
    if first := min(firsts, key=lambda deduction: deduction.allowance, default=None):
        return propagated(puzzle, first)
    ends = [(index, lowest) for index in bounds.open_thermometers for lowest in (True, False)]
    steps = [refuted(puzzle, found) for end in ends if (found := bounds.refutation(*end))]
    return min(steps, key=lambda step: len(step.trial), default=None)


def _apply_board(puzzle: Puzzle, bounds: Bounds, board: Board) -> tuple[list[Step], str | None]:
    """Narrow the bounds to the board's marks, without propagating.

    Returns:
        The steps that follow along each thermometer, and a gap between marks if there is one.
    """
    steps = []
    for index, tube in enumerate(puzzle.thermometers if board else ()):
        # The level is beyond the last cell marked filled, and stops at the first marked empty.
        low = max((n for n, cell in enumerate(tube, 1) if board.get(cell)), default=0)
        high = min(
            (n for n, cell in enumerate(tube) if board.get(cell) is False), default=len(tube)
        )
        if low > high:
            return [], f"{tube[high]} is empty, but {tube[low - 1]} beyond it is filled"
        bounds.narrow(index, low, high)
        if below := tuple(cell for cell in tube[:low] if cell not in board):
            steps.append(along_the_tube(tube, tube[low - 1], filled=below, empty=()))
        if beyond := tuple(cell for cell in tube[high:] if cell not in board):
            steps.append(along_the_tube(tube, tube[high], filled=(), empty=beyond))
    return steps, None


def _facts(puzzle: Puzzle, filled: Filling | None) -> Facts:
    rows, columns = (
        None if None in clues else sum(filter(None, clues))
        for clues in (puzzle.row_sums, puzzle.col_sums)
    )
    totals = [total for total in (rows, columns) if total is not None]
    if filled is not None:
        totals.append(len(filled))
    return Facts(
        thermometers=len(puzzle.thermometers),
        log10_fillings=sum(math.log10(len(tube) + 1) for tube in puzzle.thermometers),
        row_total=rows,
        column_total=columns,
        share_filled=totals[0] / len(puzzle.cells) if totals else None,
    )


def summarise(puzzles: Iterable[Puzzle]) -> list[dict[str, Any]]:
    """Group puzzles by size and shape, and average their facts.

    Args:
        puzzles: The puzzles to explain.

    Returns:
        One dictionary for each group, as `explain --summary --json` prints it. It has `size`,
        `shape`, `puzzles`, the mean of each field of `Facts`, and the count of each grade.
    """
    groups = group_by(
        map(explain, puzzles),
        lambda each: (each.puzzle.height, each.puzzle.width, layout_shape(each.puzzle)),
    )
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


def layout_shape(puzzle: Puzzle) -> str:
    """Return `straight`, `curved` or `winding`, as `generate --shape` names the layouts.

    Winding thermometers are pieces of one path through the grid. Recognising that from the cells
    alone is a Hamiltonian path problem, so this relies on the family that the generator recorded.
    """
    is_winding = "winding" in str(puzzle.notes.get("family", "")).split("-")
    return "winding" if is_winding and puzzle.shape == "curved" else puzzle.shape


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
