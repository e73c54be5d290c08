"""What `hinted` and `auto` share."""

from collections.abc import Generator

from thermosat.plugin import Answer, Context, Filling, JointLikelihood, Likelihood, Search

LEAST_DOUBT = 0.1  # So that no priority is over a few times another.
FIRST_JOINT, GROWTH = 8, 1.2  # The first joint estimate has 8 budgets, and each later one more.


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
