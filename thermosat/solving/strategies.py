"""The configurations that make many solver calls. Every budget is in conflicts, so runs repeat."""

from collections.abc import Callable, Iterator
from itertools import chain
from math import ceil

from thermosat.backends.base import Solver
from thermosat.logic.bitwise import propagate
from thermosat.options import options_of, resolve
from thermosat.puzzle import Filling, totals_conflict
from thermosat.solving.attempt import Attempt, Models, Problem
from thermosat.solving.declarations import Encoding
from thermosat.solving.registry import Extensions, registry_for

_ENCODING = "native"
_PLAIN_BACKEND = "gluecard4"  # It refutes tight puzzles in under half of MiniCard's time.
_MOST_BITWISE_CELLS = 2500  # Beyond this the integers are so long that a solver is quicker.
_OPENING_CELLS = 400  # On larger grids a conflict costs more, so the opening gets fewer.
_GROWTH = 1.2
_EVEN_FREEDOM = 1.05  # Where guided and plain search share a turn equally.
_MOST_LEAN = 5  # Neither gets over this many times the conflicts of the other.
_MOST_CONFLICTS = 2**30


def guided(attempt: Attempt, budget: int = 2000) -> Iterator[Filling]:
    """Estimate how likely each cell is to be filled, and assume the most certain ones.

    When the solver refutes the assumptions, the least certain tenth of its core is dropped; an
    empty core means no solution. When `budget` conflicts are spent, other cells are assumed and
    the budget grows. It wins where solutions are many, and is slow to prove that there is none.
    Source: maximum entropy with a reaction term, over the formula of `native`.
    Strength: that of `native`.
    """
    from thermosat.solving.guidance import Guide

    problem = _encode(attempt)
    solver = attempt.load(problem)
    guide = Guide(attempt, problem, solver)
    turns = (_models(solver, guide.search, conflicts) for conflicts in _growing(budget))
    return attempt.each_model(problem, chain.from_iterable(turns))


def auto(
    attempt: Attempt, logic: bool = True, opening: int = 1000, budget: int = 2000
) -> Iterator[Filling]:
    """The default: each stage runs only if the cheaper one before it has not answered.

    First comes `logic`: the checksum and bounds propagation, which finish most published puzzles.
    Then `native` has `opening` conflicts. Then `guided` and plain search take turns of `budget`
    conflicts and growing, each in its own solver. The more solutions the puzzle seems to have,
    the more of a turn goes to `guided`.
    Source: a portfolio of the above.
    Strength: that of `native`.
    """
    puzzle = attempt.puzzle
    if logic:
        attempt.clock.enter("solve")
        if totals_conflict(puzzle):
            return iter(())
        if len(puzzle.cells) <= _MOST_BITWISE_CELLS and (found := propagate(puzzle)) is not True:
            return iter(() if found is False else [found])
    problem = _encode(attempt)
    opening = opening * _OPENING_CELLS // max(_OPENING_CELLS, len(puzzle.cells))
    return attempt.each_model(problem, _stages(attempt, problem, opening, budget))


def _stages(attempt: Attempt, problem: Problem, opening: int, budget: int) -> Models:
    first, second = attempt.load(problem), None
    if opening > 0:
        yield from _models(first, first.solve_within, min(opening, _MOST_CONFLICTS))

    from thermosat.solving.guidance import Guide

    guide = Guide(attempt, problem, first)
    lean = min(_MOST_LEAN, max(1 / _MOST_LEAN, (guide.freedom / _EVEN_FREEDOM) ** 10))
    for conflicts in _growing(budget):
        yield from _models(first, guide.search, ceil(conflicts * min(1, lean)))
        # What plain search learns would only slow the guided solver down.
        second = second or attempt.load(problem, registry_for(Extensions()).backend(_PLAIN_BACKEND))
        attempt.work["plain rounds"] += 1
        yield from _models(second, second.solve_within, ceil(conflicts / max(1, lean)))


def _models(solver: Solver[int], search: Callable[[int], bool | None], conflicts: int) -> Models:
    """Until a search runs out of conflicts."""
    while (answer := search(conflicts)) is not None:
        yield solver if answer else None


def _growing(first: int) -> Iterator[int]:
    conflicts = max(1.0, min(first, _MOST_CONFLICTS))
    while True:
        yield int(conflicts)
        conflicts = min(conflicts * _GROWTH, _MOST_CONFLICTS)


def _encode(attempt: Attempt) -> Problem:
    encoding = registry_for(Extensions()).encoding(_ENCODING)
    return attempt.encode(encoding.function, resolve(encoding.options, {}))


def _declare(function: Callable[..., Iterator[Filling]]) -> Encoding:
    return Encoding(
        function.__name__,
        function,
        backend="minicard",
        formula="cnf+cardinality",
        options=options_of(function),
        builds_on=_ENCODING,
        is_portfolio=function is auto,
        needs=("incremental", "assumptions", "budgets", "counters"),
        modules=["thermosat.solving.guidance"],
    )


STRATEGIES = [_declare(auto), _declare(guided)]
