"""Search under the assumption that the cells that an estimate is surest of are right."""

from collections.abc import Iterator
from random import Random

import numpy as np

from thermosat.plugin import Answer, Cell, Context, Filling, Likelihood, Search, strategy

# Every constant was chosen by trial on generated puzzles.
# A cell is assumed if its doubt, the probability that it is wrong, is below a threshold.
FIRST_THRESHOLD, MIN_THRESHOLD, MAX_THRESHOLD = 0.12, 0.01, 0.4
THRESHOLD_FACTORS = 0.9, 2.4  # A new threshold is the old one times a factor from this range.
DROPPED_SHARE = 0.1  # Of the cells in an unsatisfiable core.
CALL_COST = 10  # In conflicts, so that a budget also ends a run of instant refutations.
BUDGET_GROWTH = 1.2  # From one round of `guided` to the next.


@strategy("guided", backend="minicard", needs=("incremental", "assumptions", "budgets", "counters"))
def guided(context: Context, budget: int = 2000) -> Iterator[Filling]:
    """Estimate how likely each cell is to be filled, and assume the most certain ones.

    When the solver refutes the assumptions, the least certain tenth of its core is dropped; an
    empty core means no solution. When `budget` conflicts are spent, other cells are assumed and
    the budget grows. It wins where solutions are many, and is slow to prove that there is none.
    Source: maximum entropy with a reaction term, over the formula of `native`.
    Strength: that of `native`.
    """
    search = GuidedSearch(context, context.load(context.encode("native")))
    conflicts = float(max(1, budget))
    while not (answer := search.solve(int(conflicts))).exhausted:
        if answer.filling is None:
            conflicts *= BUDGET_GROWTH
        else:
            yield answer.filling


class GuidedSearch:
    """A solver, and the cells that it currently assumes.

    Assumptions never change the formula, so all that the solver learns stays true. The arrays go
    along the thermometers. They have a slot for each cell, and before each bulb a separator that
    is never assumed.
    """

    def __init__(self, context: Context, search: Search) -> None:
        self.estimate = Likelihood(context.puzzle)
        context.count("fit steps", self.estimate.steps)
        self.context, self.search, self.rng = context, search, Random(0)
        thermometers = context.puzzle.thermometers
        # A separator's slot repeats the bulb, and its infinite doubt keeps it from being assumed.
        self.cells = [cell for each in thermometers for cell in (each[0], *each)]
        bulbs = np.cumsum([0, *map(len, thermometers[:-1])])
        self.seems_filled = np.insert(self.estimate.filled > 0.5, bulbs, False)
        self.doubt = np.insert(self.estimate.doubt, bulbs, np.inf)
        self.assumed = self.doubt < FIRST_THRESHOLD

    def solve(self, conflicts: int) -> Answer:
        """Look for one solution. After giving up, the next call assumes other cells."""
        self.context.count("guided rounds")
        deadline = self.search.counters()["conflicts"] + conflicts
        while (remaining := deadline - self.search.counters()["conflicts"]) > 0:
            slots = self._strongest_assumptions()
            values = self.seems_filled[list(slots.values())].tolist()
            answer = self.search.solve(remaining, dict(zip(slots, values)))
            if answer.core:
                self._drop_least_certain([slots[cell] for cell in answer.core])
                deadline -= CALL_COST
            elif answer.status != "gave up":
                return answer
            else:
                break
        self._draw_new_threshold()
        return Answer("gave up")

    def _strongest_assumptions(self) -> dict[Cell, int]:
        """Return the cells that imply all other assumptions, most certain first, with slots."""
        filled, empty = self.assumed & self.seems_filled, self.assumed & ~self.seems_filled
        # A filled cell implies those before it, and an empty one those after it. So of each run of
        # neighbours, only one end is needed. The separators end a run with its thermometer.
        last_filled, first_empty = filled & ~np.roll(filled, -1), empty & ~np.roll(empty, 1)
        slots = np.flatnonzero(last_filled | first_empty)
        by_doubt = slots[np.argsort(self.doubt[slots], kind="stable")]
        return {self.cells[slot]: slot for slot in by_doubt.tolist()}

    def _drop_least_certain(self, core: list[int]) -> None:
        count = 1 + int(DROPPED_SHARE * len(core))
        self.assumed[sorted(core, key=lambda slot: self.doubt[slot])[-count:]] = False

    def _draw_new_threshold(self) -> None:
        """Start from the threshold that would assume as many cells as have not been dropped."""
        survivors = int(self.assumed.sum())
        # `partition` finds the doubt of that rank without a full sort.
        old = max(MIN_THRESHOLD, np.partition(self.doubt, survivors)[survivors])
        self.assumed = self.doubt < min(MAX_THRESHOLD, old * self.rng.uniform(*THRESHOLD_FACTORS))
