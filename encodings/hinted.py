from collections.abc import Generator, Iterator

from thermosat.plugin import Answer, Context, Filling, JointLikelihood, Likelihood, Search, strategy

# For each kind of formula that a backend may take, the encoding that does best in it.
ENCODINGS = {"asp": "asp", "cnf+cardinality": "native", "cnf": "order", "linear": "cpsat"}
LEAST_DOUBT = 0.1  # So that no priority is over a few times another.
FIRST_JOINT, GROWTH = 8, 1.2  # The first joint estimate has 8 budgets, and each later one more.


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


class Hints:
    """Search under one estimate after another. `backend` None is the configuration's."""

    may_refine, focus, noise = True, 0.6, 0.3

    def __init__(
        self, context: Context, first: Likelihood, encoding: str, backend: str | None, budget: int
    ) -> None:
        self.context, self.encoding, self.backend = context, encoding, backend
        self.estimate: Likelihood | JointLikelihood = first
        self.search: Search | None = None
        self.spent, self.left, self.allowance = 0, budget, FIRST_JOINT * budget

    def turn(self, conflicts: int) -> Generator[Filling, None, Answer]:
        if self.left <= 0:
            self.refine()
        self.search = self.search or self.loaded()
        self.spent, self.left = self.spent + conflicts, self.left - conflicts
        return (yield from self.search.fillings(conflicts))

    def refine(self) -> None:
        if not (self.may_refine and JointLikelihood.suits(self.context.puzzle)):
            return
        if isinstance(self.estimate, JointLikelihood):
            self.estimate.vary(self.noise)
        else:
            self.estimate = JointLikelihood(self.context.puzzle)
        if self.search:
            self.search.close()
        self.search, self.left, self.allowance = None, self.allowance, int(self.allowance * GROWTH)

    def loaded(self) -> Search:
        context, estimate, encoded = self.context, self.estimate, self.context.encode(self.encoding)
        context.count("hinted rounds")
        priorities = (self.focus / (LEAST_DOUBT + estimate.doubt)).round().clip(1, 1000)
        if self.backend is None and not context.offers("priorities"):
            priorities[:] = 1
        for cell, chance, priority in zip(context.puzzle.places, estimate.filled, priorities):
            encoded.formula.hint(encoded.filled[cell], chance > 0.5, priority)
        return context.load(encoded, self.backend)
