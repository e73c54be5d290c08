"""One run of a configuration on a puzzle, and the context through which its method works."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from itertools import compress
from typing import Any, NamedTuple

from thermosat.puzzle import Board, Cell, Filling, Puzzle
from thermosat.solving.clock import Clock
from thermosat.solving.config import Config, Target, aim, split
from thermosat.solving.declarations import Encoded
from thermosat.solving.encoder import Problem, no_collections, run_encoder
from thermosat.solving.search import BlockingClauses, Search
from thermosat.support.errors import NoAnswerError, SolverError, excerpt
from thermosat.support.kernels import Kernel
from thermosat.support.options import Value


class Attempt(ExitStack):
    """One run of a configuration. Leaving it as a context manager frees its solvers, untimed."""

    def __init__(
        self,
        puzzle: Puzzle,
        config: Config,
        clock: Clock | None = None,
        options: "RunOptions | None" = None,
    ) -> None:
        super().__init__()
        self.puzzle, self.config = puzzle, config
        self.clock, self.options = clock or Clock(), options or RunOptions()
        self.problem: Problem | None = None  # The first that a solver was given.
        self.searches: list[Search] = []
        self.work: Counter[str] = Counter()  # The strategy's own counters.
        self.notes: dict[str, None] = {}  # An ordered set: only the keys matter.
        self.blocked = BlockingClauses(puzzle, self.options.every_cell)
        self.callback(self.searches.clear)  # They refer back to this, which would delay freeing.

    def fillings(self) -> Iterator[Filling]:
        """Yield the fillings that the method gives as solutions. They are not yet checked."""
        config, board = self.config, self.options.board
        if config.presolve != "off":
            self.clock.enter("presolve")
        if (settled := config.settled(self.puzzle, board)) is None:
            return  # Presolve has found a contradiction.
        if config.presolve != "off" and len(settled) == len(self.puzzle.cells):
            yield frozenset(compress(settled, settled.values()))  # No solver is needed.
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


class RunOptions(NamedTuple):
    """The caller's options for one run, which the method itself does not see."""

    shuffle: int | None = None  # The seed.
    proof: bool = False  # Whether the solvers log a DRAT proof.
    board: Mapping[Cell, bool] = {}  # Cells that solutions must agree with. It is never changed.
    every_cell: bool = False  # See `BlockingClauses`.
    conflict_limit: int | None = None  # For all solver calls together.
    on_first_problem: Callable[[Problem], None] | None = None  # Called off the clock.


class Context:
    """A strategy's access to encodings and solvers. It handles timing, shuffling and counters.

    Attributes:
        puzzle: The puzzle to solve.
        settled: The cells that are known beforehand, from presolve or from a board. Each maps to
            whether it is filled. Every formula that is loaded has them fixed.
        seed: The seed of this run's shuffle, or 0. A randomised strategy should draw from it.
    """

    def __init__(self, attempt: Attempt, settled: Mapping[Cell, bool]) -> None:
        self.puzzle, self.settled, self.seed = attempt.puzzle, settled, attempt.options.shuffle or 0
        self._attempt, self._config, self._clock = attempt, attempt.config, attempt.clock

    def encode(self, name: str, /, **options: Value) -> Encoded:
        """Return the formula of the named encoding. Clauses and hints may still be added.

        The time from here to the next `load` or search counts as encoding.
        """
        self._clock.enter("encode")
        return run_encoder(self._config.scope, name, self.puzzle, options)

    def load(self, encoded: Encoded, backend: str | None = None) -> Search:
        """Load a formula into a new solver, and return the search on it.

        Args:
            encoded: What `encode` or an encoding function returned.
            backend: A backend with its options, such as `clingo:seed=3`. The default is the
                configuration's own.

        Raises:
            SolverError: If the backend cannot take this kind of formula, or would use more cores
                than the configuration declares.
        """
        self._clock.enter("encode")
        target = self._config.target
        if backend is not None:
            name, given = split(backend)
            target = aim(self._config.scope.backend(name), given, [encoded.formula.kind])
            if target.cores > self._config.cores:
                raise SolverError(f"{backend} uses more cores than the strategy's option cores")
        return Search(self._attempt, self._lowered_and_shuffled(encoded, target), target)

    def compile(self, kernel: Kernel) -> Callable[..., Any]:
        """Return a kernel as machine code. No clock and no limit counts the wait for that."""
        with self._clock.paused():
            return kernel.compiled

    def is_new(self, filling: Filling) -> bool:
        """Return whether the strategy has not yielded this filling yet."""
        return filling not in self._attempt.blocked

    def note(self, message: str) -> None:
        """Add a sentence that is shown with the answer."""
        self._attempt.notes[message] = None

    def offers(self, what: str) -> bool:
        """Return whether the backend has this ability, or takes this formula kind natively."""
        backend = self._config.backend
        return what in backend.abilities or what in backend.formulas

    def count(self, name: str, amount: int = 1) -> None:
        """Add to a counter of the strategy's own, which is recorded beside the solvers'."""
        self._attempt.work[name] += int(amount)

    def _lowered_and_shuffled(self, encoded: Encoded, target: Target) -> Problem:
        backend, options = target.backend, self._attempt.options
        with no_collections():
            problem = Problem.of(encoded, self.puzzle, self.settled)
            if (way := backend.route(problem.formula.kind)) is None:
                raise SolverError(f"{backend.name} does not take {problem.formula.kind} formulas")
            lowered = problem.lowered(way, target.lowering)
            if options.shuffle is not None:
                with self._clock.paused():
                    lowered = lowered.shuffled(options.shuffle)
        if ignored := backend.ignored(lowered.formula.hints.values()):
            self.note(f"{backend.name} cannot use the {ignored} of hints")
        if self._attempt.problem is None:
            self._attempt.problem = lowered
            if options.on_first_problem:
                self._clock.stop()
                options.on_first_problem(lowered)
        return lowered
