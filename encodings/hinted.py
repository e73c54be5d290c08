"""Search that branches first on the cells whose value an estimate is surest of."""

import math
from collections.abc import Iterator

from thermosat.plugin import Context, Filling, JointLikelihood, Likelihood, Search, strategy

# Every constant was chosen by trial on generated puzzles.
# A cell's branching priority is focus / (DOUBT_OFFSET + doubt), rounded. Doubt is a probability,
# and the offset keeps every priority within a few times any other.
DOUBT_OFFSET = 0.1
MAX_PRIORITY = 1000  # This only keeps a user's `focus` within what solvers take.
FIRST_JOINT_ALLOWANCE = 8  # The conflicts under the first joint estimate, in budgets.
ALLOWANCE_GROWTH = 1.2  # The factor by which each later estimate gets more.

# For each kind of formula that a backend may take, the encoding that does best in it.
ENCODINGS = {"asp": "asp", "cnf+cardinality": "native", "cnf": "order", "linear": "cpsat"}


@strategy(
    "hinted",
    backend="clingo:restarts=luby",
    formula=("asp", "cnf+cardinality", "cnf", "linear"),
    needs=["hints"],
)
def hinted(
    context: Context,
    joint: bool = True,
    budget: int = 2000,
    focus: float = 0.6,
    noise: float = 0.3,
) -> Iterator[Filling]:
    """Hint each cell's likelier value, and have the solver branch on the certain cells first.

    Unlike an assumption, a hint that is wrong is learned to be so. The quick estimate has `budget`
    conflicts. With `joint`, new solvers then get the sharper one and variations of it, for longer
    and longer. `focus` scales the priorities, and `noise` the variations.
    Source: expectation propagation (Minka, UAI 2001), and the domain heuristic of clingo (Gebser
    et al., AAAI 2013).
    Strength: that of `native`, or of `order` on a solver that takes only clauses.
    """
    puzzle, budget = context.puzzle, max(1, budget)
    joint = joint and JointLikelihood.suits(puzzle)
    if not joint or not context.offers("budgets"):  # There is one try, with the best estimate.
        best = JointLikelihood(puzzle) if joint else Likelihood(puzzle)
        yield from with_hints(context, best, focus).fillings()
        return
    search = with_hints(context, Likelihood(puzzle), focus)
    conflicts, estimate = budget, None
    # `fillings` yields the solutions within these conflicts, and returns why it stopped.
    while not (yield from search.fillings(conflicts)).exhausted:
        search.close()
        if estimate is None:
            conflicts, estimate = FIRST_JOINT_ALLOWANCE * budget, JointLikelihood(puzzle)
        else:
            conflicts = math.ceil(conflicts * ALLOWANCE_GROWTH)
            estimate.vary(noise)
        search = with_hints(context, estimate, focus)


def with_hints(context: Context, estimate: Likelihood | JointLikelihood, focus: float) -> Search:
    """Load a new solver that has this estimate as its hints."""
    name = next((name for kind, name in ENCODINGS.items() if context.offers(kind)), "native")
    encoded = context.encode(name)
    context.count("hinted rounds")
    priorities = (focus / (DOUBT_OFFSET + estimate.doubt)).round().clip(1, MAX_PRIORITY)
    if not context.offers("priorities"):
        priorities[:] = 1
    # `places` has the cells in the order of the estimate's arrays.
    for cell, chance, priority in zip(context.puzzle.places, estimate.filled, priorities):
        encoded.formula.hint(encoded.filled[cell], chance > 0.5, priority)
    return context.load(encoded)
