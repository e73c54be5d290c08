"""The default strategy: three stages, from the cheapest to the dearest. See docs/auto.md."""

import math
from collections.abc import Generator, Iterator
from typing import Annotated

from thermosat.plugin import Context, Filling, Kernel, Puzzle, deduce, strategy

# A stage yields the solutions that it finds, and returns whether there are no others.
Stage = Generator[Filling, None, bool]

# In cells. On a larger grid a conflict costs more, so the opening gets fewer. Chosen by trial.
FULL_OPENING_CELLS = 400
# In solutions. If the opening finds this many, clingo lists the rest far sooner. Chosen by trial.
MAX_OPENING_SOLUTIONS = 500

# Local search gets half of each round at this entropy, in nats, and its odds grow with this power
# of the entropy. Both were chosen by trial on generated puzzles.
EVEN_ENTROPY, STEEPNESS = 245, 7
# clingo always gets at least this share of a round. Local search is not loaded for a smaller one.
MIN_SHARE = 0.04
VISITS_PER_CONFLICT = 500  # Local search visits this many thermometers in the time of a conflict.

# clingo is there to refute, and `thermosat tune` found these options for that.
CLINGO = "clingo:scoring=multiset,restarts=luby,interval=2000"
# On several cores, its threads are alike but for their seeds, and share their nogoods.
PARALLEL_OPTIONS = "parallel=compete,configuration=tweety"


@strategy(
    "auto",
    backend="minicard",
    needs=("incremental", "assumptions", "budgets", "counters"),
    portfolio=True,
)
def auto(
    context: Context,
    logic: bool = True,
    opening: int = 1000,
    budget: int = 30_000,
    cores: Annotated[int, 1, 64] | None = None,
) -> Iterator[Filling]:
    """The default: each stage runs only if the cheaper one before it has not answered.

    First comes `logic`: a comparison of the row and column totals, and bounds propagation, which
    finish most published puzzles. Then `native` has `opening` conflicts. Then `local` and `asp`
    take turns, in rounds that are worth `budget` conflicts. The larger the search space, the less
    hope there is of a refutation, and the more of a round goes to `local`. This last stage uses
    `cores` cores, and one by default.
    Source: a portfolio of the above.
    Strength: that of `native`.
    """
    if logic and (yield from propagation(context.puzzle)):
        return
    if (yield from opening_search(context, opening)):
        return
    yield from turns(context, budget=max(1, budget), cores=cores or 1)


def propagation(puzzle: Puzzle) -> Stage:
    """Stage 1: compare the row and column totals, and propagate bounds, with no solver."""
    deduced = deduce(puzzle)
    if deduced.filling is not None:
        yield deduced.filling
    return deduced.status != "stalled"


def opening_search(context: Context, conflicts: int) -> Stage:
    """Stage 2: a short search on the formula that is cheapest to build."""
    conflicts = conflicts * FULL_OPENING_CELLS // max(FULL_OPENING_CELLS, len(context.puzzle.cells))
    if conflicts <= 0:
        return False
    native = context.load(context.encode("native"))
    for _ in range(MAX_OPENING_SOLUTIONS):
        answer = native.solve(conflicts)
        if answer.filling is None:
            return answer.exhausted
        yield answer.filling
    yield from context.load(context.encode("asp"), "clingo").fillings()
    return True


def turns(context: Context, budget: int, cores: int) -> Iterator[Filling]:
    """Stage 3: local search and clingo take turns, until clingo finds no further solution."""
    share = local_share(context.puzzle)
    local = clingo = None  # clingo is loaded on its first turn, which may never come.
    sweeps = int(share * budget * VISITS_PER_CONFLICT / len(context.puzzle.thermometers))
    if share >= MIN_SHARE and Kernel.can_compile():
        from local import DEFAULTS, LocalSearch  # It needs NumPy, which an easy puzzle does not.

        local = LocalSearch(context, DEFAULTS, seeds=list(range(cores)))
    elif share >= MIN_SHARE:
        context.note("Numba is not installed, so auto went without local search")
    threads = f"cores={cores},{PARALLEL_OPTIONS}" if cores > 1 else "cores=1"
    while True:
        if local:
            yield from local.fillings(sweeps)
        clingo = clingo or context.load(context.encode("asp"), f"{CLINGO},{threads}")
        context.count("plain rounds")
        conflicts = math.ceil((1 - share) * budget) if local else None
        if (yield from clingo.fillings(conflicts)).exhausted:
            return


def local_share(puzzle: Puzzle) -> float:
    """Return local search's share of a round, from the logarithm of the number of fillings."""
    entropy = sum(math.log(len(tube) + 1) for tube in puzzle.thermometers)
    odds = (entropy / EVEN_ENTROPY) ** STEEPNESS
    return min(1 - MIN_SHARE, odds / (1 + odds))
