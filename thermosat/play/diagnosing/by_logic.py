"""Diagnose a puzzle with no solution by bounds propagation, before any large formula is built.

The searches for suspects and for a core both divide the clues in halves and propagate
incrementally. Each level of the recursion reads each cell a few times, so the whole costs about
cells x log(lines) steps. Asking a solver about each clue in turn costs cells x lines or more.

Lines are numbered rows first, and `clues` maps each line that has a clue to that clue.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from thermosat.puzzle.logic.bounds import Bounds, Layout, Tally

Clues = Mapping[int, int]


class Core(NamedTuple):
    """Lines whose clues cannot all hold, split by whether each is known to be needed for that."""

    needed: list[int]
    undecided: list[int]


def _without_clues(layout: Layout) -> Bounds:
    return Bounds(layout, [None] * len(layout.line_lengths))


def _adding(bounds: Bounds, clues: Clues, lines: Sequence[int]) -> Bounds:
    return bounds.with_clues({line: clues[line] for line in lines})


def _strongest_first(layout: Layout, clues: Clues) -> list[int]:
    """Order the lines by their longest chains, since those lines decide the most cells alone."""
    return sorted(clues, key=lambda line: -max(len(depths) for _, depths in layout.chains[line]))


def suspects(layout: Layout, clues: Clues) -> Iterator[tuple[int, Bounds]]:
    """Yield each line without whose clue propagation finds no contradiction, with those bounds.

    Only such a line can be the single clue that is wrong.
    """

    def among(lines: Sequence[int], others: Bounds) -> Iterator[tuple[int, Bounds]]:
        # `others` has the clues of all but these lines, so if it fails, the fault lies elsewhere.
        if others.broken is not None:
            return
        if len(lines) == 1:
            yield lines[0], others
            return
        first, second = lines[: len(lines) // 2], lines[len(lines) // 2 :]
        yield from among(first, _adding(others, clues, second))
        yield from among(second, _adding(others, clues, first))

    return among(_strongest_first(layout, clues), _without_clues(layout))


def unsatisfiable_core(layout: Layout, clues: Clues) -> Core | None:
    """Return clues that propagation refutes, or None if it does not refute all of them together.

    If no line is left undecided, the core is a minimal unsatisfiable subset (MUS).
    """
    free, lines = _without_clues(layout), _strongest_first(layout, clues)
    if _adding(free, clues, lines).broken is None:
        return None
    core = {line: clues[line] for line in _quickxplain(free, clues, lines)}
    needed: set[int] = set()
    # Propagation needs each of these lines, but a solver might not. A line is proved to be needed
    # by levels that meet all the other clues of the core.
    for line, others in suspects(layout, core):
        if line in needed:
            continue
        if levels := dive(others, lowest=True) or dive(others, lowest=False):
            needed |= _rotate_model(layout, core, levels, line)
            if len(needed) == len(core):
                break
    return Core(sorted(needed), sorted(core.keys() - needed))


def _quickxplain(background: Bounds, clues: Clues, lines: Sequence[int]) -> list[int]:
    """Return a minimal subset of the lines that propagation refutes together with the background.

    This is QuickXplain (Junker, "QuickXplain: preferred explanations and relaxations for
    over-constrained problems", AAAI 2004). It prefers lines that come early.
    """
    if background.broken is not None:
        return []
    if len(lines) == 1:
        return list(lines)
    first, second = lines[: len(lines) // 2], lines[len(lines) // 2 :]
    from_second = _quickxplain(_adding(background, clues, first), clues, second)
    return _quickxplain(_adding(background, clues, from_second), clues, first) + from_second


def dive(bounds: Bounds, lowest: bool) -> list[int] | None:
    """Return the lexicographically lowest or highest levels that meet the clues, or None.

    Each thermometer in turn takes the most extreme level that propagation does not refute. There is
    no backtracking, so None does not prove that there is no solution.
    """
    bounds = bounds.copy()
    ends = bounds.low if lowest else bounds.high  # The list itself, which narrowing updates.
    for index in bounds.open_thermometers:
        while bounds.low[index] < bounds.high[index]:
            if (failed := bounds.refutation(index, lowest)) is None:
                bounds.restrict(index, ends[index], ends[index])
            elif not bounds.drop(failed):
                return None
    return ends


def _rotate_model(layout: Layout, core: Clues, levels: list[int], violated: int) -> set[int]:
    """Return lines that are needed in the core, given levels that violate only one of its clues.

    Levels that violate exactly one clue show that this clue is needed. Changing one level so that
    the clue holds often violates exactly one other clue, which is then needed too. This is
    recursive model rotation (Belov and Marques-Silva, "Accelerating MUS extraction with recursive
    model rotation", FMCAD 2011).
    """
    counts = Tally(layout).recount(levels)
    assert [line for line in core if counts[line] != core[line]] == [violated]
    needed = {violated}
    # The one violated line, its count less its clue, and the levels changed on the way there.
    pending: list[tuple[int, int, dict[int, int]]] = [
        (violated, counts[violated] - core[violated], {})
    ]
    while pending:
        line, excess, moved = pending.pop()
        for index, depths in layout.chains[line]:
            old = moved.get(index, levels[index])
            share = bisect_left(depths, old) - excess  # What this chain must fill to meet the clue.
            if not 0 <= share <= len(depths):
                continue
            # The level nearest to the old one at which the chain has that share.
            new = depths[share] if excess > 0 else depths[share - 1] + 1
            cells = layout.lines_at[index][min(old, new) : max(old, new)]
            affected = Counter(
                other for cell in cells for other in cell if other != line and other in core
            )
            if len(affected) == 1 and not needed.issuperset(affected):
                [(other, amount)] = affected.items()
                needed.add(other)
                pending.append((other, amount if new > old else -amount, moved | {index: new}))
    return needed
