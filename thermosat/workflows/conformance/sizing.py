"""The size of a formula by group, and how it grows with the grid."""

from random import Random
from typing import Any, NamedTuple

from thermosat.analysis.sizes import growth_exponent
from thermosat.formula.base import Formula, Size
from thermosat.solving.config import Config
from thermosat.workflows.conformance.cases import planted

SIDES = (10, 20, 40)  # Of the square grids that are measured, in cells.
UNGROUPED = "ungrouped"  # The name for whatever is added outside every group.

_MEAN_LENGTH = 5  # Of a thermometer, in cells. Published puzzles are near this.


class Sizes(NamedTuple):
    """The sizes of an encoding's formulas.

    Attributes:
        by_side: The counts by side of the grid and then by group. The group `total` is the whole.
    """

    by_side: dict[int, dict[str, Size]]

    def growth(self, group: str, measure: str) -> float | None:
        """Return the exponent e in `size = c * cells ** e`, fitted over all sizes.

        It is the least-squares slope of log size on log cells. Sizes of 0 are left out, and the
        result is None if fewer than two remain.
        """
        sizes = {side: each.get(group, {}).get(measure, 0) for side, each in self.by_side.items()}
        return growth_exponent([(side * side, size) for side, size in sizes.items() if size > 0])


def group_sizes(formula: Formula[Any]) -> dict[str, Size]:
    """Return the size of each group that is not empty, and of what lies outside them all."""
    groups = {name: size for name, size in formula.groups.items() if any(size.values())}
    rest = {
        measure: count - sum(size.get(measure, 0) for size in groups.values())
        for measure, count in formula.size().items()
    }
    return groups | ({UNGROUPED: rest} if any(rest.values()) else {})


def formula_sizes(config: Config, seed: int = 0) -> Sizes:
    """Return the sizes of an encoding's formula on one planted puzzle of each of `SIDES`."""
    by_side = {}
    for side in SIDES:
        puzzle, _ = planted(side, side, Random(seed), _MEAN_LENGTH)
        formula = config.problem(puzzle).formula
        by_side[side] = group_sizes(formula) | {"total": formula.size()}
    return Sizes(by_side)
