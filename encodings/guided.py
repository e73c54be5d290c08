from collections.abc import Generator, Iterator
from random import Random

import numpy as np

from thermosat.plugin import Answer, Cell, Context, Filling, Likelihood, Search, strategy

# A cell is assumed if its chance of being wrong is below a threshold.
FIRST_DOUBT, LEAST_DOUBT, MOST_DOUBT = 0.12, 0.01, 0.4
REDRAW = 0.9, 2.4
DROPPED_SHARE = 0.1
CALL_COST = 10  # In conflicts, so that a budget also ends a run of instant refutations.
GROWTH = 1.2


@strategy("guided", backend="minicard", needs=("incremental", "assumptions", "budgets", "counters"))
def guided(context: Context, budget: int = 2000) -> Iterator[Filling]:
    """Estimate how likely each cell is to be filled, and assume the most certain ones.

    When the solver refutes the assumptions, the least certain tenth of its core is dropped; an
    empty core means no solution. When `budget` conflicts are spent, other cells are assumed and
    the budget grows. It wins where solutions are many, and is slow to prove that there is none.
    Source: maximum entropy with a reaction term, over the formula of `native`.
    Strength: that of `native`.
    """
    guide = Guide(context, context.load(context.encode("native")))
    conflicts = float(max(1, budget))
    while not (yield from guide.turn(int(conflicts))).exhausted:
        conflicts *= GROWTH


class Guide:
    """Assumptions never change the formula, so all that the solver learns stays true."""

    def __init__(self, context: Context, search: Search) -> None:
        self.estimate = Likelihood(context.puzzle)
        context.count("fit steps", self.estimate.steps)
        self.context, self.search, self.rng = context, search, Random(0)
        # The cells go along their thermometers, with a gap that is never assumed before each.
        tubes = context.puzzle.thermometers
        self.cells = [cell for tube in tubes for cell in (tube[0], *tube)]
        bulbs = np.cumsum([0, *map(len, tubes[:-1])])
        self.seems_filled = np.insert(self.estimate.filled > 0.5, bulbs, False)
        self.doubt = np.insert(self.estimate.doubt, bulbs, np.inf)
        self.assumed = self.doubt < FIRST_DOUBT

    def turn(self, conflicts: int) -> Generator[Filling, None, Answer]:
        while (answer := self.solve(conflicts)).filling is not None:
            yield answer.filling
        return answer

    def solve(self, conflicts: int) -> Answer:
        """After giving up, the next call assumes other cells."""
        self.context.count("guided rounds")
        deadline = self.search.counters()["conflicts"] + conflicts
        while (remaining := deadline - self.search.counters()["conflicts"]) > 0:
            slots = self.frontier()
            values = self.seems_filled[list(slots.values())].tolist()
            answer = self.search.solve(remaining, dict(zip(slots, values)))
            if answer.status == "gave up":
                break
            if not answer.core:
                return answer
            blamed = sorted((slots[cell] for cell in answer.core), key=self.doubt.__getitem__)
            self.assumed[blamed[-1 - int(DROPPED_SHARE * len(blamed)) :]] = False
            deadline -= CALL_COST
        # Start from as many cells as survived, so the threshold follows what the puzzle bears.
        survived = int(self.assumed.sum())
        borne = np.partition(self.doubt, survived)[survived]
        threshold = max(LEAST_DOUBT, borne) * self.rng.uniform(*REDRAW)
        self.assumed = self.doubt < min(MOST_DOUBT, threshold)
        return Answer("gave up")

    def frontier(self) -> dict[Cell, int]:
        """The cells that imply all other assumptions, most certain first, with their slots."""
        filled, empty = self.assumed & self.seems_filled, self.assumed & ~self.seems_filled
        slots = np.flatnonzero(filled & ~np.roll(filled, -1) | empty & ~np.roll(empty, 1))
        return {
            self.cells[s]: s for s in slots[np.argsort(self.doubt[slots], kind="stable")].tolist()
        }
