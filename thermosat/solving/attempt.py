"""Runs one configuration on one puzzle: first its presolve, and then its method."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from itertools import compress
from typing import NamedTuple

from thermosat.puzzle import Board, Cell, Filling, Puzzle
from thermosat.solving.clock import Clock
from thermosat.solving.config import Config
from thermosat.solving.context import Context
from thermosat.solving.encoder import Problem
from thermosat.solving.search import BlockingClauses, Search
from thermosat.support.errors import NoAnswerError, SolverError, excerpt


class RunOptions(NamedTuple):
    """The caller's options for one run, which the method itself does not see."""

    shuffle: int | None = None  # The seed.
    proof: bool = False
    board: Mapping[Cell, bool] = {}  # It is never changed.
    every_cell: bool = False  # See `BlockingClauses`.
    conflict_limit: int | None = None  # For all solver calls together.
    on_first_problem: Callable[[Problem], None] | None = None  # Called off the clock.


_DEFAULT_OPTIONS = RunOptions()


class Attempt(ExitStack):
    """One run of a configuration. Leaving it as a context manager frees its solvers, untimed."""

    def __init__(
        self,
        puzzle: Puzzle,
        config: Config,
        clock: Clock | None = None,
        options: RunOptions = _DEFAULT_OPTIONS,
    ) -> None:
        super().__init__()
        self.puzzle, self.config, self.options = puzzle, config, options
        self.clock = clock or Clock()
        self.problem: Problem | None = None  # The first that a solver was given.
        self.searches: list[Search] = []
        self.work: Counter[str] = Counter()  # The strategy's own counters.
        self.notes: dict[str, None] = {}
        self.blocked = BlockingClauses(puzzle, options.every_cell)
        self.callback(self.searches.clear)  # They refer back to this, which would delay freeing.

    def fillings(self) -> Iterator[Filling]:
        """Yield the fillings that the method gives as solutions. They are not yet checked."""
        config, board = self.config, self.options.board
        if has_presolve := config.presolve != "off":
            self.clock.enter("presolve")
        if (settled := config.settled(self.puzzle, board)) is None:
            return
        if has_presolve and len(settled) == len(self.puzzle.cells):
            yield frozenset(compress(settled, settled.values()))
            return
        self.clock.enter(config.method.first_phase)
        for filling in config.method.search(Context(self, settled), **config.options):
            if not isinstance(filling, (frozenset, set)):
                raise SolverError(f"a strategy yields sets of cells, not {excerpt(filling)}")
            filling = frozenset(filling)
            # A strategy that reasons without a formula need not have looked at the board.
            if not board or all((cell in filling) == value for cell, value in board.items()):
                yield filling
            self.blocked.add(filling)
        if not config.method.is_complete:
            raise NoAnswerError(f"{config.method.name} gave up")

    def search(self, settled: Board) -> Search:
        """Load the formula of an encoding with these cells fixed, for the caller to search."""
        context = Context(self, settled)
        return context.load(context.encode(self.config.method.name, **self.config.options))

    def counters(self) -> dict[str, int]:
        """Return the sum of the counters of the strategy and of all its solvers."""
        total = self.work.copy()
        for search in self.searches:
            total.update(search.counters())
        return dict(total)

    def conflicts_left(self) -> int | None:
        """Return how many conflicts the run may still use, or None if it has no such limit."""
        if self.options.conflict_limit is None:
            return None
        used = sum(search.counters().get("conflicts", 0) for search in self.searches)
        return self.options.conflict_limit - used
