"""A formula with a selector variable for each clue, to ask which of the clues must change."""

from collections.abc import Sequence
from contextlib import closing
from itertools import chain, pairwise
from typing import Any

from thermosat.backends.base import Solver
from thermosat.formula.cnf import Cnf
from thermosat.puzzle import Puzzle
from thermosat.puzzle.geometry import line_slices
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import registry_for


class GaveUpError(Exception):
    """A search has spent its budget of conflicts without an answer."""


class RelaxedClues:
    """The grid, with each line's count as a unary number and a selector for each clue.

    A selector is true exactly when its line's count equals its clue. Lines are numbered rows
    first. `cells` holds the variables of the cells in reading order.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        self.puzzle, self.clues = puzzle, [*puzzle.row_sums, *puzzle.col_sums]
        self._row_surplus = sum(filter(None, puzzle.row_sums)) - sum(filter(None, puzzle.col_sums))
        self._cnf = cnf = Cnf()
        filled = cnf.variables(puzzle.cells)
        for before, after in puzzle.steps:
            cnf.implies(filled[after], filled[before])
        self.cells = list(filled.values())
        lines = [self.cells[span] for span in line_slices(puzzle.height, puzzle.width)]
        # A line's digit k, from 0, is true if the line has more than k filled cells.
        self._digits = [cnf.block(len(line)) for line in lines]
        for line, digits in zip(lines, self._digits):
            cnf.clauses += [[lower, -higher] for lower, higher in pairwise(digits)]
            _equal_counts(cnf, line, digits)
        self.selectors = cnf.variables(n for n, clue in enumerate(self.clues) if clue is not None)
        for number, selector in self.selectors.items():
            equal = self.equals(number, self.clues[number] or 0)
            cnf.clauses += [[-selector, literal] for literal in equal]
            cnf.add([selector, *[-literal for literal in equal]])

    def equals(self, line: int, value: int) -> list[int]:
        """Return the literals that are all true when the line's count is this value."""
        digits = self._digits[line]
        at_least = [digits[value - 1]] if value > 0 else []
        at_most = [-digits[value]] if value < len(digits) else []
        return at_least + at_most

    def room_to_even_the_totals(self, line: int) -> int:
        """Return how far this clue could move towards the other axis's total."""
        clue, is_row = self.clues[line] or 0, line < self.puzzle.height
        too_high = self._row_surplus > 0 if is_row else self._row_surplus <= 0
        return clue if too_high else len(self._digits[line]) - clue

    def loaded(self, max_changes: int | None = None) -> "closing[Solver[Any]]":
        """Return a new solver whose models break at most `max_changes` clues, if that is given."""
        cnf, height = self._cnf.copy(), self.puzzle.height
        if max_changes is not None:
            cnf.at_most([-selector for selector in self.selectors.values()], max_changes)
        # Both axes count the same cells. Clause learning needs exponential time to find that.
        rows, columns = self._digits[:height], self._digits[height:]
        _equal_counts(cnf, list(chain(*rows)), list(chain(*columns)))
        return closing(registry_for(Extensions()).backend("gluecard4").load(cnf))


def _equal_counts(cnf: Cnf, some: Sequence[int], others: Sequence[int]) -> None:
    # sum(some) = sum(others) exactly when sum(some) + sum(not others) = len(others).
    literals = [*some, *[-other for other in others]]
    cnf.at_most(literals, len(others))
    cnf.at_least(literals, len(others))


def is_satisfiable(
    solver: Solver[Any], conflict_budget: int, assumptions: Sequence[int] = ()
) -> bool:
    """Return whether there is a model under the assumptions.

    Raises:
        GaveUpError: If the solver has had `conflict_budget` conflicts since it was loaded.
    """
    left = conflict_budget - solver.counters()["conflicts"]
    if left <= 0 or (answer := solver.solve_within(left, assumptions)) is None:
        raise GaveUpError
    return answer
