from collections.abc import Iterator
from math import ceil

from thermosat.plugin import Context, Filling, deduce, strategy

OPENING_CELLS = 400  # On larger grids a conflict costs more, so the opening gets fewer.
EVEN_FREEDOM = 1.05  # Where guided and plain search share a turn equally.
MOST_LEAN = 5  # Neither gets over this many times the conflicts of the other.


@strategy(
    "auto",
    backend="minicard",
    needs=("incremental", "assumptions", "budgets", "counters"),
    portfolio=True,
)
def auto(
    context: Context, logic: bool = True, opening: int = 1000, budget: int = 2000
) -> Iterator[Filling]:
    """The default: each stage runs only if the cheaper one before it has not answered.

    First comes `logic`: the checksum and bounds propagation, which finish most published puzzles.
    Then `native` has `opening` conflicts. Then `guided` and plain search take turns of `budget`
    conflicts and growing, each in its own solver. The more solutions the puzzle seems to have,
    the more of a turn goes to `guided`.
    Source: a portfolio of the above.
    Strength: that of `native`.
    """
    if logic and (deduced := deduce(context.puzzle)).status != "stalled":
        if deduced.filling is not None:
            yield deduced.filling
        return
    problem = context.encode("native")
    first, second = context.load(problem), None
    opening = opening * OPENING_CELLS // max(OPENING_CELLS, len(context.puzzle.cells))
    if opening > 0 and (yield from first.fillings(opening)).exhausted:
        return

    from guided import GROWTH, Guide

    guide = Guide(context, first)
    lean = min(MOST_LEAN, max(1 / MOST_LEAN, (guide.estimate.freedom / EVEN_FREEDOM) ** 10))
    conflicts = float(max(1, budget))
    while not (yield from guide.turn(ceil(int(conflicts) * min(1, lean)))).exhausted:
        second = second or context.load(problem, "gluecard4")
        context.count("plain rounds")
        if (yield from second.fillings(ceil(int(conflicts) / max(1, lean)))).exhausted:
            return
        conflicts *= GROWTH
