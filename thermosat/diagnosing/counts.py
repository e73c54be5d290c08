"""A formula in which any clue may be switched off, to ask which of them must go."""

from collections.abc import Sequence
from contextlib import closing
from itertools import pairwise
from typing import Any

from thermosat.backends.base import Solver
from thermosat.formula.cnf import Cnf
from thermosat.puzzle import Puzzle
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import registry_for


class GaveUpError(Exception):
    """The effort allowed has been spent."""


class Counts:
    """The grid with each line's count as a unary number, and a switch that ties it to its clue.

    Lines are rows, then columns.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        self.puzzle, self.clues = puzzle, [*puzzle.row_sums, *puzzle.col_sums]
        self._rows_lead = sum(filter(None, puzzle.row_sums)) - sum(filter(None, puzzle.col_sums))
        self._cnf = cnf = Cnf()
        filled = cnf.variables(puzzle.cells)
        for before, after in puzzle.steps:
            cnf.implies(filled[after], filled[before])
        self.cells, width = list(filled.values()), puzzle.width
        lines = [self.cells[r * width : (r + 1) * width] for r in range(puzzle.height)]
        lines += [self.cells[column::width] for column in range(width)]
        self._digits = [cnf.block(len(line)) for line in lines]
        for line, digits in zip(lines, self._digits):
            cnf.clauses += [[lower, -higher] for lower, higher in pairwise(digits)]
            _as_many(cnf, line, digits)
        self.holds = cnf.variables(n for n, clue in enumerate(self.clues) if clue is not None)
        for number, switch in self.holds.items():
            equal = self.equals(number, self.clues[number] or 0)
            cnf.clauses += [[-switch, literal] for literal in equal]
            cnf.add([switch, *[-literal for literal in equal]])

    def equals(self, line: int, value: int) -> list[int]:
        digits = self._digits[line]
        return digits[max(0, value - 1) : value] + [-digit for digit in digits[value : value + 1]]

    def room_to_even_the_totals(self, line: int) -> int:
        """How far this clue could move towards the other axis's total."""
        clue, too_high = self.clues[line] or 0, (line < self.puzzle.height) == (self._rows_lead > 0)
        return clue if too_high else len(self._digits[line]) - clue

    def loaded(self, most_changes: int | None = None) -> "closing[Solver[Any]]":
        cnf, height = self._cnf.copy(), self.puzzle.height
        if most_changes is not None:
            cnf.at_most([-switch for switch in self.holds.values()], most_changes)
        # Both axes count the same cells. A solver would take for ever to learn that.
        if most_changes == 1 and None not in self.clues:
            self._even_the_totals(cnf)
        elif most_changes == 2 and not self._rows_lead and None not in self.clues:
            self._cancel_out(cnf)
        else:
            axes = self._digits[:height], self._digits[height:]
            _as_many(cnf, *[[digit for digits in axis for digit in digits] for axis in axes])
        return closing(registry_for(Extensions()).backend("gluecard4").load(cnf))

    def _even_the_totals(self, cnf: Cnf) -> None:
        """A lone change must make up the whole difference, so each line has one other value."""
        for line, switch in self.holds.items():
            step = -self._rows_lead if line < self.puzzle.height else self._rows_lead
            if abs(step) > self.room_to_even_the_totals(line):
                cnf.add([switch])
            else:
                equal = self.equals(line, (self.clues[line] or 0) + step)
                cnf.clauses += [[switch, literal] for literal in equal]
        cnf.add([-switch for switch in self.holds.values()])

    def _cancel_out(self, cnf: Cnf) -> None:
        """Of two changes, one puts the rows' total ahead by as much as the other puts it behind.

        Swapped clues have thousands of repairs, and this lists them twice as fast as the totals.
        """
        at_least = cnf.block(max(self.puzzle.height, self.puzzle.width))
        for rows_ahead in (True, False):
            # For each line, the literals that say it is off this way by at least 1, 2, ...
            off_by = [
                digits[clue:]
                if (line < self.puzzle.height) == rows_ahead
                else [-digit for digit in reversed(digits[:clue])]
                for line, (digits, clue) in enumerate(zip(self._digits, self.clues))
            ]
            cnf.at_most([literals[0] for literals in off_by if literals], 1)
            for amount, reached in enumerate(at_least):
                lines = [literals[amount] for literals in off_by if amount < len(literals)]
                cnf.clauses += [[-reached, *lines], *[[-line, reached] for line in lines]]


def _as_many(cnf: Cnf, some: Sequence[int], others: Sequence[int]) -> None:
    literals = [*some, *[-other for other in others]]
    cnf.at_most(literals, len(others))
    cnf.at_least(literals, len(others))


def ask(solver: Solver[Any], effort: int, assumptions: Sequence[int] = ()) -> bool:
    """Whether there is a model. `effort` is the conflicts allowed since the solver was loaded."""
    left = effort - solver.counters()["conflicts"]
    if left <= 0 or (answer := solver.solve_within(left, assumptions)) is None:
        raise GaveUpError
    return answer
