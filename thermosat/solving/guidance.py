"""Search under the assumption that the most certain cells are as they seem."""

from random import Random

import numpy as np

from thermosat.backends.base import Solver
from thermosat.logic.likelihood import Likelihood
from thermosat.solving.attempt import Attempt, Problem

# A cell is assumed if its chance of being wrong is below a threshold.
_FIRST_DOUBT, _LEAST_DOUBT, _MOST_DOUBT = 0.12, 0.01, 0.4
_REDRAW = 0.9, 2.4
_DROPPED_SHARE = 0.1
_CALL_COST = 10  # In conflicts, so that a budget also ends a run of instant refutations.


class Guide:
    """Assumptions never change the formula, so all that the solver learns stays true."""

    def __init__(self, attempt: Attempt, problem: Problem, solver: Solver[int]) -> None:
        estimate = Likelihood(attempt.puzzle)
        attempt.work["fit steps"] += estimate.steps
        self.freedom = estimate.freedom
        self._work, self._solver, self._rng = attempt.work, solver, Random(0)
        self._seems_filled = estimate.filled > 0.5
        doubt = np.minimum(estimate.filled, 1 - estimate.filled)
        self._doubt = np.where(estimate.cell < 0, np.inf, doubt)
        signs = np.where(self._seems_filled, 1, -1)
        self._literals = np.array(problem.terms)[estimate.cell] * signs
        self._assumed = self._doubt < _FIRST_DOUBT

    def search(self, conflicts: int) -> bool | None:
        """As `Solver.solve_within`. After giving up, the next call assumes other cells."""
        self._work["guided rounds"] += 1
        deadline = self._conflicts() + conflicts
        while (remaining := deadline - self._conflicts()) > 0:
            slots = self._frontier()
            answer = self._solver.solve_within(remaining, list(slots))
            if answer is None:
                break
            core = [] if answer or not slots else self._solver.core()
            if not core:
                return answer
            blamed = sorted((slots[literal] for literal in core), key=self._doubt.__getitem__)
            self._assumed[blamed[-1 - int(_DROPPED_SHARE * len(blamed)) :]] = False
            deadline -= _CALL_COST
        # Start from as many cells as survived, so the threshold follows what the puzzle bears.
        survived = int(self._assumed.sum())
        borne = np.partition(self._doubt, survived)[survived]
        threshold = max(_LEAST_DOUBT, borne) * self._rng.uniform(*_REDRAW)
        self._assumed = self._doubt < min(_MOST_DOUBT, threshold)
        return None

    def _frontier(self) -> dict[int, int]:
        """The literals that imply all other assumptions, most certain first, with their slots."""
        filled, empty = self._assumed & self._seems_filled, self._assumed & ~self._seems_filled
        slots = np.flatnonzero(filled & ~np.roll(filled, -1) | empty & ~np.roll(empty, 1))
        slots = slots[np.argsort(self._doubt[slots], kind="stable")]
        return dict(zip(self._literals[slots].tolist(), slots.tolist()))

    def _conflicts(self) -> int:
        return self._solver.counters().get("conflicts", 0)
