"""The context through which a strategy builds formulas and loads solvers."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from thermosat.puzzle import Cell, Filling
from thermosat.solving.config import Target, aim, split
from thermosat.solving.declarations import Encoded
from thermosat.solving.encoder import Problem, no_collections, run_encoder
from thermosat.solving.search import Search
from thermosat.support.errors import SolverError
from thermosat.support.kernels import Kernel
from thermosat.support.options import Value

if TYPE_CHECKING:
    from thermosat.solving.attempt import Attempt


class Context:
    """A strategy's access to encodings and solvers. It handles timing, shuffling and counters.

    Attributes:
        puzzle: The puzzle to solve.
        settled: The cells that are known beforehand, from presolve or from a board. Each maps to
            whether it is filled. Every formula that is loaded has them fixed.
        seed: The seed of this run's shuffle, or 0. A randomised strategy should draw from it.
    """

    def __init__(self, attempt: "Attempt", settled: Mapping[Cell, bool]) -> None:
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
        return Search(self._attempt, self._prepared(encoded, target), target)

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

    def _prepared(self, encoded: Encoded, target: Target) -> Problem:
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
