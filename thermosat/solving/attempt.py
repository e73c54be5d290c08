"""Runs one configuration on one puzzle: first its presolve, and then its method."""

from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Self

from thermosat.puzzle import Cell, Filling, Puzzle
from thermosat.solving.clock import Clock
from thermosat.solving.config import Config
from thermosat.solving.context import Context, RunOptions, RunState
from thermosat.support.errors import NoAnswerError, SolverError, excerpt

_DEFAULT_OPTIONS = RunOptions()


class Attempt:
    """One run of a configuration. Leaving it as a context manager frees its solvers, untimed."""

    def __init__(
        self,
        puzzle: Puzzle,
        config: Config,
        clock: Clock | None = None,
        options: RunOptions = _DEFAULT_OPTIONS,
    ) -> None:
        self.puzzle, self.config, self.clock = puzzle, config, clock or Clock()
        self.options, self.state = options, RunState(puzzle, options)

    def fillings(self) -> Iterator[Filling]:
        """Yield the fillings that the method gives as solutions. They are not yet checked."""
        config, board = self.config, self.options.board
        settled = board
        if config.presolve != "off":
            from thermosat.solving.presolve import settle

            self.clock.enter("presolve")
            if (by_logic := settle(self.puzzle, config.presolve, board)) is None:
                return
            if len(settled := by_logic) == len(self.puzzle.cells):
                yield frozenset(compress(settled, settled.values()))
                return
        self.clock.enter(config.method.first_phase)
        for filling in config.method.search(self.context(settled), **config.options):
            if not isinstance(filling, (frozenset, set)):
                raise SolverError(f"a strategy yields sets of cells, not {excerpt(filling)}")
            filling = frozenset(filling)
            # A strategy that reasons without a formula need not have looked at the board.
            if not board or all((cell in filling) == value for cell, value in board.items()):
                yield filling
            self.state.blocked.add(filling)
        if not config.method.is_complete:
            raise NoAnswerError(f"{config.method.name} gave up")

    def context(self, settled: Mapping[Cell, bool] | None = None) -> Context:
        """Return the context through which the method reaches encodings and solvers."""
        return Context(
            self.puzzle, settled or {}, self.config, self.clock, self.options, self.state
        )

    def counters(self) -> dict[str, int]:
        """Return the sum of the counters of the strategy and of all its solvers."""
        total = self.state.work.copy()
        for search in self.state.searches:
            total.update(search.counters())
        return dict(total)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        while self.state.searches:
            self.state.searches.pop()._free()
