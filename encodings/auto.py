from collections.abc import Iterator
from math import ceil

from thermosat.plugin import Context, Filling, Search, deduce, strategy

OPENING_CELLS = 400  # On larger grids a conflict costs more, so the opening gets fewer.
LOOSE = 1.05  # The freedom above which guided search leads.
GROWTH = 1.3
HINTED = "clingo:restarts=luby"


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
    budget: int = 2000,
    tight: float = 0.89,
    reserve: float = 0.12,
) -> Iterator[Filling]:
    """The default: each stage runs only if the cheaper one before it has not answered.

    First comes `logic`: the checksum and bounds propagation, which finish most published puzzles.
    Then `native` has `opening` conflicts. Then `guided`, `hinted` and plain `asp` take turns of
    `budget` conflicts and growing. The more solutions the puzzle seems to have, the more of a turn
    goes to the first of those. Below a freedom of `tight` the last leads, and leaves the share
    `reserve` to `hinted`.
    Source: a portfolio of the above.
    Strength: that of `native`.
    """
    puzzle = context.puzzle
    if logic and (deduced := deduce(puzzle)).status != "stalled":
        if deduced.filling is not None:
            yield deduced.filling
        return
    first = context.load(context.encode("native"))
    opening = opening * OPENING_CELLS // max(OPENING_CELLS, len(puzzle.cells))
    if opening <= 0 or not (yield from first.fillings(opening)).exhausted:
        yield from turns(context, first, max(1, budget), tight, reserve)


def turns(
    context: Context, first: Search, budget: int, tight: float, reserve: float
) -> Iterator[Filling]:
    from guided import Guide
    from hinted import with_hints

    from thermosat.plugin import JointLikelihood

    guide = Guide(context, first)
    freedom = guide.estimate.freedom
    guided = share(freedom / LOOSE, 20, 0.03)
    plain = (1 - guided) * (1 - share(freedom / max(tight, 0.01), 50, min(max(reserve, 0.01), 0.5)))
    hinted = 1 - guided - plain
    conflicts, hinted_credit, renewal = float(budget), 0.0, 2.0 * budget
    joint = hinted_search = plain_search = None
    while not (yield from guide.turn(ceil(conflicts * guided))).exhausted:
        conflicts *= GROWTH
        if hinted_search is None and conflicts * (1 - guided) < budget / 2:
            continue  # Another solver is not yet worth loading.
        turn = ceil(conflicts * hinted)
        if hinted_search is None:  # The quick estimate is often enough, so it has a head start.
            hinted_search, turn = (
                with_hints(context, guide.estimate, "asp", HINTED),
                max(turn, budget),
            )
        elif hinted_credit >= renewal and JointLikelihood.suits(context.puzzle):
            if joint:
                joint.vary()
            joint = joint or JointLikelihood(context.puzzle)
            hinted_search.close()
            hinted_search = with_hints(context, joint, "asp", HINTED)
            hinted_credit, renewal = 0, max(8 * budget, renewal * 1.2)
        hinted_credit += turn
        if (yield from hinted_search.fillings(turn)).exhausted:
            return
        if plain_search or conflicts * plain > budget / 2:
            plain_search = plain_search or context.load(context.encode("asp"), "clingo")
            context.count("plain rounds")
            if (yield from plain_search.fillings(ceil(conflicts * plain))).exhausted:
                return


def share(lean: float, steepness: int, least: float) -> float:
    """A half where `lean` is 1, and more above it, but never all or nothing."""
    return min(1 - least, max(least, 1 - 1 / (1 + min(lean, 2) ** steepness)))
