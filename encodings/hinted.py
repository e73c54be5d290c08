from collections.abc import Iterator

from _hints import Hints

from thermosat.plugin import Context, Filling, Likelihood, strategy

# For each kind of formula that a backend may take, the encoding that does best in it.
ENCODINGS = {"asp": "asp", "cnf+cardinality": "native", "cnf": "order", "linear": "cpsat"}


@strategy(
    "hinted",
    backend="clingo:restarts=luby",
    formula=("asp", "cnf+cardinality", "cnf", "linear"),
    needs=["hints"],
)
def hinted(
    context: Context, joint: bool = True, budget: int = 2000, focus: float = 0.6, noise: float = 0.3
) -> Iterator[Filling]:
    """Hint each cell's likelier value, and have the solver branch on the certain cells first.

    Unlike an assumption, a hint that is wrong is learned to be so. The quick estimate has `budget`
    conflicts. With `joint`, new solvers then get the sharper one and variations of it, for longer
    and longer. `focus` scales the priorities, and `noise` the variations.
    Source: expectation propagation, and the domain heuristic of clingo.
    Strength: that of `native`, or of `order` on a solver that takes only clauses.
    """
    encoding = next((name for kind, name in ENCODINGS.items() if context.offers(kind)), "native")
    hints = Hints(context, Likelihood(context.puzzle), encoding, None, max(1, budget))
    hints.may_refine, hints.focus, hints.noise = joint, focus, noise
    if context.offers("budgets"):
        while not (yield from hints.turn(max(hints.left, budget, 1))).exhausted:
            pass
    else:  # There is only one try, so it gets the best estimate.
        hints.refine()
        yield from hints.loaded().fillings()
