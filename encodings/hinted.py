from collections.abc import Iterator

from thermosat.plugin import Context, Filling, JointLikelihood, Likelihood, Search, strategy

# For each kind of formula that a backend may take, the encoding that does best in it.
ENCODINGS = {"asp": "asp", "cnf+cardinality": "native", "cnf": "order", "linear": "cpsat"}
GROWTH = 1.2
LEAST_DOUBT = 0.1  # So that no priority is over a few times another.


@strategy(
    "hinted",
    backend="clingo:restarts=luby",
    formula=("asp", "cnf+cardinality", "cnf", "linear"),
    needs=["hints"],
)
def hinted(
    context: Context,
    joint: bool = True,
    budget: int = 15000,
    focus: float = 0.6,
    noise: float = 0.3,
) -> Iterator[Filling]:
    """Hint each cell's likelier value, and have the solver branch on the certain cells first.

    Unlike an assumption, a hint that is wrong is learned to be so. With `joint`, the estimate is
    the sharper one, and each time that a growing `budget` of conflicts is spent, a new solver gets
    a variation of it. `focus` scales the priorities, and `noise` the variations.
    Source: expectation propagation, and the domain heuristic of clingo.
    Strength: that of `native`, or of `order` on a solver that takes only clauses.
    """
    puzzle = context.puzzle
    encoding = next((name for kind, name in ENCODINGS.items() if context.offers(kind)), "native")
    if not (joint and JointLikelihood.suits(puzzle)):
        yield from with_hints(context, Likelihood(puzzle), encoding, None, focus).fillings()
        return
    estimate, conflicts = JointLikelihood(puzzle), float(budget)
    while True:
        search = with_hints(context, estimate, encoding, None, focus)
        if (
            yield from search.fillings(int(conflicts) if context.offers("budgets") else None)
        ).exhausted:
            return
        search.close()
        estimate.vary(noise)
        conflicts = max(1, conflicts) * GROWTH


def with_hints(
    context: Context,
    estimate: Likelihood | JointLikelihood,
    encoding: str,
    backend: str | None,
    focus: float = 0.6,
) -> Search:
    encoded = context.encode(encoding)
    context.count("hinted rounds")
    priorities = (focus / (LEAST_DOUBT + estimate.doubt)).round().clip(1, 1000).astype(int)
    if backend is None and not context.offers("priorities"):
        priorities[:] = 1
    for cell, chance, priority in zip(context.puzzle.places, estimate.filled, priorities.tolist()):
        encoded.formula.hint(encoded.filled[cell], chance > 0.5, priority)
    return context.load(encoded, backend)
