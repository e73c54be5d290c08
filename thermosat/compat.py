"""The classes of thermometers-mip-solver 0.2.0, so that its scripts need only a new import."""

from collections.abc import Sequence, Set
from itertools import product
from typing import Any, cast

from thermosat.backends.scip_solver import MipSolver
from thermosat.formula.linear import Linear
from thermosat.proofs.solving import solve
from thermosat.puzzle import Cell, Clue, Puzzle, check_size, checked, totals_conflict, violations
from thermosat.puzzle.geometry import trace
from thermosat.solving.encoder import encode
from thermosat.support.errors import InputError, SolverError, needs_extra

__all__ = ["Thermometer", "ThermometerPuzzle", "ThermometersSolver"]


class Thermometer:
    """A path of cells that fills from the first one, which is the bulb.

    Args:
        thermometer_id: The number that becomes the attribute `id`.
        waypoints: The bulb, each turn and the tip. The attribute `positions` lists every cell.

    Raises:
        ValueError: The waypoints do not describe a path.
    """

    def __init__(self, thermometer_id: int, waypoints: Sequence[Cell]) -> None:
        self.id = thermometer_id
        # A thermometer by itself has no grid, so it is traced within its bounding box.
        # With no waypoints any box will do, since `trace` then refuses them.
        axes = zip(*(waypoints or [(0, 0)]), strict=True)
        rows, columns = (range(min(axis), max(axis) + 1) for axis in axes)
        check_size(len(rows), len(columns))
        within = [(row - rows[0], column - columns[0]) for row, column in waypoints]
        box = tuple(product(rows, columns))
        # The package lets a waypoint that is given twice stand for a thermometer of one cell.
        is_point = len(waypoints) > 1 and len(box) == 1
        self.positions = list(box if is_point else trace(within, box, len(columns)))
        if len(set(self.positions)) < len(self.positions):
            raise InputError("a thermometer cannot have duplicate positions")

    @property
    def length(self) -> int:
        """The number of cells."""
        return len(self.positions)

    @property
    def bulb_position(self) -> Cell:
        """The first cell."""
        return self.positions[0]

    @property
    def top_position(self) -> Cell:
        """The last cell."""
        return self.positions[-1]

    def is_valid_fill_state(self, filled_positions: Set[Cell]) -> bool:
        """Return whether these cells fill the thermometer from the bulb without gaps."""
        marks = [cell in filled_positions for cell in self.positions]
        return marks == sorted(marks, reverse=True)  # Every True comes before every False.

    def __repr__(self) -> str:
        return f"Thermometer({self.id}, {self.positions})"


class ThermometerPuzzle:
    """A puzzle, with attributes that a script may edit.

    Args:
        row_sums: The clue of each row, or None where it is missing.
        col_sums: The clue of each column, or None where it is missing.
        thermometer_waypoints: For each thermometer, its bulb, each turn and its tip.

    Raises:
        ValueError: The puzzle is malformed, or its row and column totals differ.
    """

    def __init__(
        self,
        row_sums: Sequence[Clue],
        col_sums: Sequence[Clue],
        thermometer_waypoints: Sequence[Sequence[Cell]],
    ) -> None:
        puzzle = Puzzle(row_sums, col_sums, thermometer_waypoints)
        if None not in puzzle.row_sums + puzzle.col_sums and (reason := totals_conflict(puzzle)):
            raise InputError(reason)
        self.height, self.width = puzzle.height, puzzle.width
        self.row_sums, self.col_sums = list(puzzle.row_sums), list(puzzle.col_sums)
        self.thermometers = [Thermometer(*pair) for pair in enumerate(thermometer_waypoints)]

    def _snapshot(self) -> Puzzle:
        """Return the puzzle as it is now, since a script may have edited the attributes."""
        return Puzzle(self.row_sums, self.col_sums, [tube.positions for tube in self.thermometers])

    def is_valid_solution(self, filled_positions: Set[Cell]) -> bool:
        """Return whether filling exactly these cells satisfies every rule."""
        return not violations(self._snapshot(), set(filled_positions))

    def get_thermometer_at(self, position: Cell) -> Thermometer | None:
        """Return the thermometer that covers a cell, or None outside the grid."""
        return next((tube for tube in self.thermometers if position in tube.positions), None)

    def get_position_to_thermometer_map(self) -> dict[Cell, Thermometer]:
        """Return the thermometer that covers each cell."""
        return {cell: tube for tube in self.thermometers for cell in tube.positions}

    def __repr__(self) -> str:
        count = len(self.thermometers)
        return f"ThermometerPuzzle({self.height}x{self.width}, {count} thermometers)"


class ThermometersSolver:
    """A solver that runs the `mip` encoding on OR-Tools.

    If OR-Tools is not installed and no `solver_type` is given, thermosat's own solver is used
    instead. The attribute `solver` is then None, and `cell_vars` is empty.

    Args:
        puzzle: The puzzle to solve.
        solver_type: The name of an OR-Tools solver. The default is SCIP.

    Raises:
        ValueError: The puzzle has the wrong type, or that solver is not available.
    """

    def __init__(self, puzzle: ThermometerPuzzle, solver_type: str | None = None) -> None:
        if not isinstance(puzzle, ThermometerPuzzle):
            raise InputError("puzzle must be a ThermometerPuzzle instance")
        self.puzzle, self._frozen = puzzle, puzzle._snapshot()
        self._program, self._numbers = cast(
            tuple[Linear, dict[Cell, int]], encode("mip", self._frozen)
        )
        self._mip: MipSolver | None = None
        self.solver: Any = None
        self.cell_vars: dict[Cell, Any] = {}
        names = {number: f"cell_{row}_{column}" for (row, column), number in self._numbers.items()}
        try:
            self._mip = MipSolver(
                self._program, "SCIP" if solver_type is None else solver_type, names
            )
        except ImportError:
            if solver_type is not None:
                raise needs_extra(f"the solver type {solver_type!r}", "ortools") from None
        else:
            self.solver = self._mip.solver
            self.cell_vars = {c: self._mip.variables[n - 1] for c, n in self._numbers.items()}

    def solve(self, verbose: bool = False) -> set[Cell] | None:
        """Return the filled cells, or None if no solution was found. `verbose` prints progress.

        As in the original package, None is also the result when a limit that the script has set on
        `solver` stops the search.
        """
        say = print if verbose else lambda line: None
        info = self.get_solver_info()
        say(f"Solving {info['grid_size']} puzzle with {info['num_thermometers']} thermometers...")
        try:
            filled, why_none = self._search(), "INFEASIBLE"
        except SolverError:
            if self._mip is None:
                raise
            filled, why_none = None, "NOT_SOLVED"  # As under a limit that the script has set.
        if filled is None:
            say(f"Solver status: {why_none}\nNo solution found")
            return None
        checked(self._frozen, frozenset(filled), info["solver_type"])  # Raises if it is wrong.
        say("Solver status: OPTIMAL")
        if self.solver is not None:
            say(f"Objective value: {self.solver.Objective().Value()}")
            say(f"Time: {self.solver.WallTime()} ms")
        say(f"Solution found with {len(filled)} filled cells")
        return filled

    def _search(self) -> set[Cell] | None:
        if self._mip is not None:
            if not self._mip.solve():
                return None
            values = self._mip.values(list(self._numbers.values()))
            return {cell for cell, value in zip(self._numbers, values) if value}
        result = solve(self._frozen)
        if result.status not in ("solved", "unsolvable"):
            raise SolverError(result.message)
        return None if result.filled is None else set(result.filled)

    def get_solver_info(self) -> dict[str, Any]:
        """Return the solver's version, and the sizes of the model and of the puzzle."""
        solver, size = self.solver, self._program.size()
        fallback = "thermosat (fallback: OR-Tools is not installed)"
        return {
            "solver_type": solver.SolverVersion() if solver else fallback,
            "num_variables": solver.NumVariables() if solver else size["variables"],
            "num_constraints": solver.NumConstraints() if solver else size["constraints"],
            "grid_size": f"{self.puzzle.height}x{self.puzzle.width}",
            "num_thermometers": len(self.puzzle.thermometers),
            "total_cells": self.puzzle.height * self.puzzle.width,
        }

    def validate_solution(self, solution: Set[Cell]) -> bool:
        """Return whether filling exactly these cells satisfies every rule."""
        return self.puzzle.is_valid_solution(solution)
