"""Changing a draft, one level at a time, until it is the kind of puzzle that was asked for.

Each function returns whether it got there within its effort; if not, the caller starts afresh.
"""

from bisect import bisect_left
from collections.abc import Callable

from thermosat.generation.draft import Draft
from thermosat.logic.bounds import Bounds
from thermosat.puzzle import Puzzle, violations
from thermosat.solving.attempt import Attempt
from thermosat.solving.config import configure
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import registry_for

Tick = Callable[[], None]

_PROOF_CONFLICTS = 300_000


def make_easy(draft: Draft, tick: Tick) -> bool:
    """Until propagation alone solves it, which also proves that the solution is unique.

    Redraw a level that propagation left open, and keep it unless fewer cells get decided.
    """
    rng, bounds, blemishes = draft.rng, draft.propagated(), draft.blemishes
    stale, patience = 0, 100 + 10 * len(draft.levels)
    while bounds.open_cells or blemishes:
        tick()
        stale += 1
        if stale > patience:
            return False
        if blemishes:
            index = rng.randrange(len(draft.levels))
            level = draft.random_level(index)
        else:
            index, level = _promising_change(draft, bounds)
        old = draft.set_level(index, level)
        if level != old and (now := draft.blemishes) <= blemishes:
            changed = draft.propagated()
            if now < blemishes or changed.open_cells <= bounds.open_cells:
                if (now, changed.open_cells) != (blemishes, bounds.open_cells):
                    stale = 0
                bounds, blemishes = changed, now
                continue
        draft.set_level(index, old)
    return True


def _promising_change(draft: Draft, bounds: Bounds) -> tuple[int, int]:
    """Any open level at random; or one that tightens a line which nearly says something.

    Without the second kind, a large grid has no first deduction to build on.
    """
    rng = draft.rng
    index = rng.choice(bounds.open_thermometers)
    if rng.random() < 0.5:
        need, spare = bounds.need, bounds.spare
        live = [line for line in range(len(need)) if need[line] and spare[line]]
        sample = rng.sample(live, min(len(live), 12))
        line = min(sample, key=lambda line: min(need[line], spare[line]), default=0)
        drain = need[line] < spare[line]
        options = []
        for other, depths in draft.layout.chains[line]:
            has = bisect_left(depths, draft.levels[other])
            if drain and has > bisect_left(depths, bounds.low[other]):
                options.append((other, depths[has - 1]))
            elif not drain and has < bisect_left(depths, bounds.high[other]):
                options.append((other, depths[has] + 1))
        if options:
            return rng.choice(options)
    return index, draft.random_level(index)


def make_lookahead(draft: Draft, tick: Tick) -> bool:
    """Until propagation stalls with a good part open, and lookahead still finishes."""
    if not make_easy(draft, tick):
        return False
    cells = sum(map(len, draft.layout.tubes))
    still_open = 0
    for _ in range(40 + 10 * len(draft.levels)):
        tick()
        undo = _redraw(draft)
        bounds = draft.propagated()
        now = bounds.open_cells
        if draft.blemishes or now < still_open or not bounds.look_ahead() or bounds.open_cells:
            undo()
            continue
        still_open = now
        if still_open >= cells / 4:
            break
    return still_open > 0


def make_search(draft: Draft, tick: Tick) -> bool:
    """Until lookahead stalls, while a solver proves at each step that the solution is unique."""
    if not make_easy(draft, tick):
        return False
    still_open = 0
    for _ in range(100 + 30 * len(draft.levels)):
        tick()
        undo = _redraw(draft)
        bounds = draft.propagated()
        now = bounds.open_cells
        if draft.blemishes or now < still_open or (now and _count(draft.puzzle(), 2) != 1):
            undo()
            continue
        still_open = now
        if bounds.look_ahead() and bounds.open_cells:
            return True
    return False


def _redraw(draft: Draft) -> Callable[[], int]:
    index = draft.rng.randrange(len(draft.levels))
    length = len(draft.layout.tubes[index])
    level = (draft.levels[index] + draft.rng.randint(1, length)) % (length + 1)
    old = draft.set_level(index, level)
    return lambda: draft.set_level(index, old)


def make_unsolvable(draft: Draft, tick: Tick) -> bool:
    """Move units between clues, keeping both totals, until a solver proves there is no solution."""
    moves = 1
    for _ in range(30):
        _move_units(draft, moves)
        tick()
        if _count(draft.puzzle(), 1) == 0:
            return True
        moves = min(2 * moves, 1000)
    return False


def make_random(draft: Draft, tick: Tick) -> bool:
    """Move a unit for every fifth line. No solver is asked, so none is favoured."""
    _move_units(draft, max(1, len(draft.counts) // 5))
    return True


def _move_units(draft: Draft, moves: int) -> None:
    """Each from one clue to another of the same axis, so that both totals stay."""
    clues, height = draft.clues, draft.layout.height
    axes = [range(height), range(height, len(clues))]
    for _ in range(moves):
        lines = [line for line in draft.rng.choice(axes) if clues[line] is not None]
        if len(lines) > 1:
            giver, taker = draft.rng.sample(lines, 2)
            if draft.counts[giver] and draft.counts[taker] < draft.layout.line_lengths[taker]:
                draft.counts[giver] -= 1
                draft.counts[taker] += 1


def make_mismatched(draft: Draft, tick: Tick) -> bool:
    """Change one clue by 1, so that the row and column totals differ."""
    line = draft.rng.randrange(len(draft.counts))
    draft.counts[line] += -1 if 2 * draft.counts[line] > draft.layout.line_lengths[line] else 1
    return True


def _count(puzzle: Puzzle, limit: int) -> int | None:
    """Up to `limit` solutions. None if the budget ran out: conflicts, so that seeds repeat."""
    config = configure("native@minicard", registry_for(Extensions()))
    with Attempt(puzzle, config) as attempt:
        context = attempt.context()
        search = context.load(context.encode("native"))
        for count in range(limit):
            answer = search.solve(_PROOF_CONFLICTS)
            if answer.filling is None:
                return count if answer.exhausted else None
            if violations(puzzle, answer.filling):
                return None
            search.forbid({cell: cell in answer.filling for cell in puzzle.cells})
    return limit
