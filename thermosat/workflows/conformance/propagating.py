"""Propagation strength: how much a formula's unit propagation finds of what logic can force."""

from random import Random
from typing import NamedTuple

from thermosat.formula.cnf import Clauses, Cnf
from thermosat.formula.lazy import LazyCnf, PropagatorQueue
from thermosat.formula.propagation import UnitPropagator
from thermosat.puzzle import Cell, Puzzle
from thermosat.puzzle.logic.bounds import Bounds
from thermosat.solving.config import Config
from thermosat.workflows.conformance.cases import planted

# The sample of planted puzzles, chosen by trial. Changing it changes every published figure.
_HEIGHTS = (3, 4, 5, 6, 8, 10, 12)  # In cells. Each grid is one cell wider than it is high.
_PUZZLES_PER_HEIGHT = 6
_MEAN_LENGTHS = (3, 5, 8)  # Of a thermometer, in cells.


class Miss(NamedTuple):
    """An inference that was missed: with the `given` cells, `cell` must be `filled` or empty."""

    puzzle: Puzzle
    given: dict[Cell, bool]
    cell: Cell
    filled: bool


class Strength(NamedTuple):
    """The measured propagation strength of an encoding.

    Attributes:
        found: How many of the `forced` cells unit propagation found.
        forced: How many cells bounds propagation forced.
        miss: The first forced cell that was not found, if there is one.
        found_beyond: How many of the `forced_beyond` cells unit propagation found.
        forced_beyond: How many cells were forced by one-step lookahead alone.
    """

    found: int
    forced: int
    miss: Miss | None
    found_beyond: int
    forced_beyond: int

    @property
    def share(self) -> float:
        """The share found of the cells that bounds propagation forced."""
        return self.found / self.forced

    @property
    def lookahead_share(self) -> float:
        """The share found of all the cells that lookahead forced."""
        return (self.found + self.found_beyond) / (self.forced + self.forced_beyond)


class RootPropagation(UnitPropagator):
    """The fixed point of unit propagation and of a formula's propagators, as units are added."""

    def __init__(self, formula: Clauses) -> None:
        super().__init__(formula)
        self._queue = PropagatorQueue(formula) if isinstance(formula, LazyCnf) else None
        self._reported = 0  # How much of the trail the propagators have seen.
        self._run_propagators()

    def decide(self, literal: int) -> None:
        """Make a literal true, and propagate."""
        self.add([literal])
        self._run_propagators()

    def _run_propagators(self) -> None:
        while self._queue and not self.refuted:
            for literal in self.trail[self._reported :]:
                self._queue.assign(literal)
            self._reported = len(self.trail)
            if not (reasons := self._queue.next_reasons()):
                return
            for reason in reasons:
                self.add(reason)


def propagation_strength(config: Config, seed: int = 0) -> Strength | None:
    """Measure how strongly an encoding propagates, in the calling process.

    Planted solutions are revealed cell by cell. At each step, the cells that unit propagation
    has fixed are compared with those that bounds propagation and one-step lookahead force. The
    propagators of a lazy encoding count as part of its unit propagation.

    Args:
        config: A resolved configuration.
        seed: Decides the puzzles and the order in which cells are revealed.

    Returns:
        The strength, or None for a strategy and for a formula that does not become clauses.
    """
    if config.method.encoder is None:
        return None
    rng, miss = Random(seed), None
    found = forced = found_beyond = forced_beyond = 0
    for height in [height for height in _HEIGHTS for _ in range(_PUZZLES_PER_HEIGHT)]:
        puzzle, solution = planted(height, height + 1, rng, rng.choice(_MEAN_LENGTHS))
        problem = config.problem(puzzle)
        if not isinstance(problem.formula, Cnf | LazyCnf):
            problem = config.target.lowered(problem)
        formula, term = problem.formula, dict(zip(puzzle.cells, problem.terms))
        if not isinstance(formula, Cnf | LazyCnf):
            return None
        units, bounds = RootPropagation(formula), Bounds.of(puzzle)
        bounds.propagate()
        given: dict[Cell, bool] = {}
        while True:
            settled = bounds.settled()
            for cell in sorted(settled.keys() - given.keys()):
                forced += 1
                if formula.literal(term[cell], settled[cell]) in units.true:
                    found += 1
                elif miss is None:
                    miss = Miss(puzzle, dict(given), cell, settled[cell])
            if not bounds.open_cells:
                break
            further = bounds.copy()
            further.look_ahead()
            for cell, value in further.settled().items() - settled.items():
                forced_beyond += 1
                found_beyond += formula.literal(term[cell], value) in units.true
            cell = rng.choice([cell for cell in puzzle.cells if cell not in settled])
            given[cell] = cell in solution
            units.decide(formula.literal(term[cell], given[cell]))
            bounds.assume(puzzle.places, {cell: given[cell]})
    return Strength(found, forced, miss, found_beyond, forced_beyond)
