"""Find a minimal unsatisfiable subset (MUS) of the clues of a puzzle that has no solution.

A diagnosis calls that subset the puzzle's `conflict`. The budgets count a SAT solver's conflicts.
"""

from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import Any

from thermosat.backends.base import Solver
from thermosat.play.diagnosing.by_logic import Core, unsatisfiable_core
from thermosat.play.diagnosing.relaxation import GaveUpError, RelaxedClues, is_satisfiable
from thermosat.play.diagnosing.repairs import LineClue, clues_by_line, line_clue
from thermosat.puzzle import Puzzle
from thermosat.puzzle.logic.bounds import Layout

# In conflicts; chosen by trial on the puzzles of benchmarks/diagnosis.py.
MAX_CONFLICTS = 1_000_000
_FIRST_CONFLICT_BUDGET = 3000  # For the first order of the clues. Each later one has a fifth more.


def conflict(puzzle: Puzzle) -> list[LineClue]:
    """Return clues that cannot all hold, though they can without any one of them.

    Raises:
        GaveUpError: If the search needs more than `MAX_CONFLICTS`.
    """
    clues = clues_by_line(puzzle)
    layout = Layout(puzzle.thermometers, puzzle.height, puzzle.width)
    core = unsatisfiable_core(layout, clues) or Core(needed=[], undecided=list(clues))
    lines = _minimise(puzzle, core) if core.undecided else core.needed
    return [line_clue(puzzle, line, clues[line]) for line in sorted(lines)]


def _minimise(puzzle: Puzzle, core: Core) -> list[int]:
    """Decide the rest of a core with a solver.

    One order of the clues can take a hundred times as long as another, so a slow attempt is
    restarted with a new order and a larger budget.
    """
    formula, rng = RelaxedClues(puzzle), Random(0)
    # The lines that could best even the totals come last, and so are the first to be left out.
    order = sorted(core.undecided, key=formula.room_to_even_the_totals)
    conflict_budget, spent = _FIRST_CONFLICT_BUDGET, 0
    while (spent := spent + conflict_budget) < MAX_CONFLICTS:
        with formula.loaded() as solver, suppress(GaveUpError):
            return _deletion_based_mus(core.needed, order, formula, solver, conflict_budget)
        rng.shuffle(order)
        conflict_budget += conflict_budget // 5
    raise GaveUpError


def _deletion_based_mus(
    known: Sequence[int],
    lines: Sequence[int],
    formula: RelaxedClues,
    solver: Solver[Any],
    conflict_budget: int,
) -> list[int]:
    """Leave out each line, the last first, and put it back if the others can then hold.

    This is deletion-based MUS extraction with clause-set refinement, in which an unsatisfiable
    core removes many lines at once (Marques-Silva and Lynce, "On improving MUS extraction
    algorithms", SAT 2011). The `known` lines are already known to be needed.
    """
    needed, untried = list(known), list(lines)
    while untried:
        line = untried.pop()
        selectors = [formula.selectors[other] for other in needed + untried]
        if is_satisfiable(solver, conflict_budget, selectors):
            needed.append(line)
        else:
            core = set(solver.core())
            untried = [other for other in untried if formula.selectors[other] in core]
    return needed
