"""The size of each configuration's formulas, and how it grows with the grid."""

import math
import re
from collections.abc import Iterator, Sequence
from statistics import linear_regression, median
from typing import NamedTuple

from thermosat.measuring.merging import by_label, grouped
from thermosat.measuring.records import PuzzleInfo, Run


class FormulaSize(NamedTuple):
    """One measure of the size of one configuration's formulas, on one family at all its sizes.

    `smallest` and `largest` are the medians on the smallest and the largest grids, whose numbers of
    cells are in `cells`. The size grows as the cells to the power `exponent`, which is None if the
    family has only one size.
    """

    family: str
    config: str
    measure: str
    cells: tuple[int, int]
    smallest: float
    largest: float
    exponent: float | None


def family_without_size(puzzle: PuzzleInfo) -> str:
    """Return the puzzle's family without its size, since only like puzzles show growth."""
    rows, columns = puzzle.rows, puzzle.columns
    # As in `curved-20x20` or `curved-20`, but not as a part of a word or of a longer number.
    sizes = rf"[-_ ]?(?<![0-9A-Za-z.])({rows}x{columns}|{max(rows, columns)})(?![0-9.])"
    return re.sub(sizes, "", puzzle.family, count=1)


def formula_sizes(runs: Sequence[Run]) -> Iterator[FormulaSize]:
    """Yield the sizes by family, configuration and measure, for the runs that built a formula."""
    puzzles = {run.puzzle.id: run.puzzle for run in runs}
    families = {key: family_without_size(puzzle) for key, puzzle in puzzles.items()}
    for family, members in grouped(runs, lambda run: families[run.puzzle.id]).items():
        for label, its_runs in by_label(members).items():
            sizes = {
                run.puzzle.id: run.measurement.size for run in its_runs if run.measurement.size
            }
            for measure in dict.fromkeys(name for size in sizes.values() for name in size):
                points = sorted(
                    (puzzles[key].rows * puzzles[key].columns, size[measure])
                    for key, size in sizes.items()
                    if size.get(measure)
                )
                if points:
                    ends = min(cells for cells, _ in points), max(cells for cells, _ in points)
                    smallest, largest = (
                        median(size for cells, size in points if cells == end) for end in ends
                    )
                    yield FormulaSize(
                        family, label, measure, ends, smallest, largest, growth_exponent(points)
                    )


def growth_exponent(points: Sequence[tuple[int, int]]) -> float | None:
    """Return the least-squares slope of the logarithm of the size on that of the cells."""
    if len({cells for cells, _ in points}) < 2:
        return None
    cells, sizes = ([math.log(value) for value in column] for column in zip(*points))
    return linear_regression(cells, sizes).slope
