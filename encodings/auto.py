from collections.abc import Iterator
from math import ceil, exp

from thermosat.plugin import Answer, Context, Filling, Search, deduce, strategy

OPENING_CELLS = 400  # On larger grids a conflict costs more, so the opening gets fewer.
LOOSE = 1.05  # The freedom above which guided search gets most of a turn.
GROWTH = 1.3
PLENTY = 500  # If the opening finds this many solutions, clingo lists the rest far sooner.
MINOR = 0.05  # The share of whichever of hinted and plain search does not lead.
REFUTER = "clingo:scoring=multiset,restarts=luby,interval=2000"  # Found by `tune`.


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
    lead: float = 0.06,
    reach: int = 100_000,
) -> Iterator[Filling]:
    """The default: each stage runs only if the cheaper one before it has not answered.

    First comes `logic`: the checksum and bounds propagation, which finish most published puzzles.
    Then `native` has `opening` conflicts. Then `guided`, `hinted` and plain `asp` take turns of
    `budget` conflicts and growing. The more solutions the puzzle seems to have, the more goes to
    `guided`. Of the rest, `hinted` leads for the share `lead` of what plain search is expected to
    need, and for far longer if that is over `reach` conflicts.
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
    for _ in range(PLENTY):
        answer = first.solve(opening) if opening > 0 else Answer("gave up")
        if answer.filling is None:
            if not answer.exhausted:
                yield from turns(context, first, max(1, budget), lead, max(1, reach))
            return
        yield answer.filling
    yield from context.load(context.encode("asp"), "clingo").fillings()


def turns(
    context: Context, first: Search, budget: int, lead: float, reach: int
) -> Iterator[Filling]:
    from _hints import Hints
    from guided import Guide

    guide = Guide(context, first)
    guided = min(0.97, max(0.02, 1 - 1 / (1 + min(guide.estimate.freedom / LOOSE, 2) ** 30)))
    # Fitted to refutations of generated puzzles, of which it gets most within a factor of 3.
    needed = exp(min(50, 1.4 + 0.075 * guide.estimate.entropy))
    head_start = lead * needed * (1 + (needed / reach) ** 2)
    hints = Hints(context, guide.estimate, "asp", "clingo:restarts=luby", budget)
    conflicts, hinted_credit, plain_credit, plain = float(budget), 0.0, 0.0, None
    while not (yield from guide.turn(ceil(conflicts * guided))).exhausted:
        rest, conflicts = conflicts * (1 - guided), conflicts * GROWTH
        ahead = min(rest * (1 - MINOR), max(rest * MINOR, head_start - hints.spent - hinted_credit))
        hinted_credit, plain_credit = hinted_credit + ahead, plain_credit + rest - ahead
        # A solver is not loaded, or woken, for a few conflicts.
        if hinted_credit >= budget / 2:
            hints.may_refine = max(head_start / 6, hints.spent / 2) > budget
            if (yield from hints.turn(ceil(hinted_credit))).exhausted:
                return
            hinted_credit = 0
        if plain_credit >= budget / 2:
            plain = plain or context.load(context.encode("asp"), REFUTER)
            context.count("plain rounds")
            if (yield from plain.fillings(ceil(plain_credit))).exhausted:
                return
            plain_credit = 0
