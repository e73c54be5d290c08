"""Put a deduction into words, in a terse form for programs and a plain one for a person."""

from dataclasses import dataclass
from typing import Literal

from thermosat.puzzle import Cell, Puzzle, Tube, name_cells
from thermosat.puzzle.logic.bounds import Bounds, Deduction, Refutation
from thermosat.support.errors import plural


@dataclass(frozen=True)
class Step:
    """One deduction, with its reason.

    Attributes:
        rule: The kind of reasoning. `reveal` is a cell that search found, and no deduction.
        text: The step in one terse line.
        bulb: The bulb of the thermometer that the step narrows.
        filled: The cells that the step fills.
        empty: The cells that the step leaves empty.
        trial: For lookahead, the deductions that led from the assumption to a contradiction.
        plainly: The step as sentences for a person, with the conclusion last.
    """

    rule: Literal["propagation", "lookahead", "no gaps", "reveal"]
    text: str
    bulb: Cell
    filled: tuple[Cell, ...]
    empty: tuple[Cell, ...]
    trial: tuple[str, ...] = ()
    plainly: tuple[str, ...] = ()


def _name_line(puzzle: Puzzle, line: int) -> str:
    if line < puzzle.height:  # Lines are numbered rows first.
        return f"row {line} (clue {puzzle.row_sums[line]})"
    column = line - puzzle.height
    return f"column {column} (clue {puzzle.col_sums[column]})"


def _action(filled: tuple[Cell, ...], empty: tuple[Cell, ...]) -> str:
    return f"fill {name_cells(filled)}" if filled else f"leave {name_cells(empty)} empty"


def along_the_tube(
    tube: Tube, cell: Cell, filled: tuple[Cell, ...], empty: tuple[Cell, ...]
) -> Step:
    """Return the step in which a marked cell decides others of its thermometer."""
    why = (
        "filled, and mercury rises from the bulb without gaps"
        if filled
        else "empty, and mercury cannot pass a gap"
    )
    text = f"{cell} is {why}. So {_action(filled, empty)}."
    return Step("no gaps", text, bulb=tube[0], filled=filled, empty=empty, plainly=(text,))


def revealed(tube: Tube, cell: Cell, is_filled: bool) -> Step:
    """Return the step that gives away a cell on which all solutions agree."""
    filled, empty = ((cell,), ()) if is_filled else ((), (cell,))
    text = (
        f"No single step follows, but search shows that every solution agrees on {cell}: "
        f"{_action(filled, empty)}."
    )
    return Step("reveal", text, bulb=tube[0], filled=filled, empty=empty, plainly=(text,))


def propagated(puzzle: Puzzle, deduction: Deduction) -> Step:
    """Return the step for one deduction of bounds propagation."""
    line, index, old, new, allowance = deduction
    tube, name = puzzle.thermometers[index], _name_line(puzzle, line).capitalize()
    filled, empty = tube[old:new], tube[new:old]  # A bound moves one way, so one has no cells.
    more, who = plural(allowance, "more cell"), f"the thermometer at {tube[0]}"
    if filled:
        why = f"can leave only {more} empty" if allowance else "needs every cell still open"
        bound, verb, effect = "at least", "fill", f"must reach {filled[-1]}"
    else:
        why = f"has room for only {more}" if allowance else "has all its mercury"
        bound, verb = "at most", "empty"
        effect = f"must stop before {empty[0]}" if new else "stays empty"
    text = f"{name} {why}, so {who} holds {bound} {new}: {verb} {name_cells(filled or empty)}."
    plainly = f"{name} {why}, so {who} {effect}: {_action(filled, empty)}."
    return Step("propagation", text, bulb=tube[0], filled=filled, empty=empty, plainly=(plainly,))


def refuted(puzzle: Puzzle, refutation: Refutation) -> Step:
    """Return the lookahead step for a failed literal."""
    index, level, lowest, trial = refutation
    tube, fault = puzzle.thermometers[index], broken_line(puzzle, trial)
    if lowest:
        cell, bound = tube[level], f"at least {level + 1}: fill"
        supposed = f"stops before {cell}" if level else "stays empty"
    else:
        cell, bound = tube[level - 1], f"at most {level - 1}: empty"
        supposed = f"reaches {cell}"
    supposing = f"Suppose the thermometer at {tube[0]}"
    text = f"{supposing} holds exactly {level}. Then {fault}. So it holds {bound} {cell}."
    followed = [propagated(puzzle, step) for step in _relevant(trial)]
    filled, empty = ((cell,), ()) if lowest else ((), (cell,))
    plainly = (
        f"{supposing} {supposed}.",
        *[sentence for step in followed for sentence in step.plainly],
        f"Then {fault}. That cannot be, so {_action(filled, empty)}.",
    )
    return Step(
        "lookahead",
        text,
        bulb=tube[0],
        filled=filled,
        empty=empty,
        trial=tuple(step.text for step in followed),
        plainly=plainly,
    )


def _relevant(trial: Bounds) -> list[Deduction]:
    """Return the deductions that a failed probe's contradiction rests on, by conflict analysis."""
    assert trial.broken is not None
    # Each entry is a line, and whether its filled cells or its empty cells are the reason.
    wanted = {(trial.broken, trial.need[trial.broken] < 0)}
    kept = []
    for deduction in reversed(trial.log or []):
        fills = deduction.new > deduction.old
        start, stop = sorted((deduction.old, deduction.new))
        crossings = trial.layout.lines_at[deduction.thermometer][start:stop]
        if any((line, fills) in wanted for crossing in crossings for line in crossing):
            kept.append(deduction)
            # A line fills cells because of its empty ones, and empties them because of its filled.
            wanted.add((deduction.line, not fills))
    return kept[::-1]


def broken_line(puzzle: Puzzle, bounds: Bounds) -> str:
    """Say which line is broken after a contradiction, and by how many cells."""
    assert bounds.broken is not None
    need, spare = bounds.need[bounds.broken], bounds.spare[bounds.broken]
    if need < 0:
        fault = f"has {plural(-need, 'filled cell')} too many"
    else:
        fault = f"falls {plural(-spare, 'cell')} short"
    return f"{_name_line(puzzle, bounds.broken)} {fault}"
