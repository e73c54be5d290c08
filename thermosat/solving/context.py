"""The context through which a strategy builds formulas and loads solvers."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from thermosat.puzzle import Cell, Filling, Puzzle
from thermosat.solving.clock import Clock
from thermosat.solving.config import Config, Target, aim, split
from thermosat.solving.declarations import Encoded
from thermosat.solving.encoder import Problem, no_collections, run_encoder
from thermosat.solving.search import BlockingClauses, Search
from thermosat.support.errors import SolverError
from thermosat.support.kernels import Kernel
from thermosat.support.options import Value


class RunOptions(NamedTuple):
    """The caller's options for one run, which the method itself does not see."""

    shuffle: int | None = None  # The seed.
    proof: bool = False
    board: Mapping[Cell, bool] = {}
    every_cell: bool = False  # See `BlockingClauses`.
    conflict_limit: int | None = None  # For all solver calls together.
    on_first_problem: Callable[[Problem], None] | None = None  # Called off the clock.


class RunState:
    """The formula, solvers, counters and solutions that a run has produced so far."""

    def __init__(self, puzzle: Puzzle, options: RunOptions) -> None:
        self.problem: Problem | None = None  # The first that a solver was given.
        self.searches: list[Search] = []
        self.work: Counter[str] = Counter()  # The strategy's own counters.
        self.notes: dict[str, None] = {}
        self.blocked = BlockingClauses(puzzle, options.every_cell)
        self._conflict_limit = options.conflict_limit

    def conflicts_left(self) -> int | None:
        """Return how many conflicts the run may still use, or None if it has no such limit."""
        if self._conflict_limit is None:
            return None
        used = sum(search.counters().get("conflicts", 0) for search in self.searches)
        return self._conflict_limit - used


class Context:
    """A strategy's access to encodings and solvers. It handles timing, shuffling and counters.

    Attributes:
        puzzle: The puzzle to solve.
        settled: The cells that are known beforehand, from presolve or from a board. Each maps to
            whether it is filled. Every formula that is loaded has them fixed.
        seed: The seed of this run's shuffle, or 0. A randomised strategy should draw from it.
    """

    def __init__(
        self,
        puzzle: Puzzle,
        settled: Mapping[Cell, bool],
        config: Config,
        clock: Clock,
        options: RunOptions,
        state: RunState,
    ) -> None:
        self.puzzle, self.settled, self.seed = puzzle, settled, options.shuffle or 0
        self._config, self._clock = config, clock
        self._options, self._state = options, state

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
        problem = self._prepared(encoded, target)
        solver_options: dict[str, object] = dict(target.options)
        if self._options.proof:
            solver_options["proof"] = True
        state = self._state
        search = Search(
            puzzle=self.puzzle,
            problem=problem,
            backend=target.backend,
            options=solver_options,
            clock=self._clock,
            blocked=state.blocked,
            conflicts_left=state.conflicts_left,
            may_run_in_background=self._config.cores > 1,
        )
        state.searches.append(search)
        return search

    def compile(self, kernel: Kernel) -> Callable[..., Any]:
        """Return a kernel as machine code. No clock and no limit counts the wait for that."""
        with self._clock.paused():
            return kernel.compiled

    def is_new(self, filling: Filling) -> bool:
        """Return whether the strategy has not yielded this filling yet."""
        return filling not in self._state.blocked

    def note(self, message: str) -> None:
        """Add a sentence that is shown with the answer."""
        self._state.notes[message] = None

    def offers(self, what: str) -> bool:
        """Return whether the backend has this ability, or takes this formula kind natively."""
        backend = self._config.backend
        return what in backend.abilities or what in backend.formulas

    def count(self, name: str, amount: int = 1) -> None:
        """Add to a counter of the strategy's own, which is recorded beside the solvers'."""
        self._state.work[name] += int(amount)

    def _prepared(self, encoded: Encoded, target: Target) -> Problem:
        backend, options = target.backend, self._options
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
        if self._state.problem is None:
            self._state.problem = lowered
            if options.on_first_problem:
                self._clock.stop()
                options.on_first_problem(lowered)
        return lowered
