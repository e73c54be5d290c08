"""What a strategy works through. It owns the clock, shuffling, counters and closing of solvers."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from thermosat.errors import SolverError
from thermosat.options import Value
from thermosat.puzzle import Cell, Puzzle
from thermosat.solving.clock import Clock
from thermosat.solving.config import Config, Target, aim, split
from thermosat.solving.declarations import Encoded
from thermosat.solving.encoder import no_collections, run_encoder
from thermosat.solving.problem import Problem
from thermosat.solving.ruled_out import RuledOut
from thermosat.solving.search import Search


class Conditions(NamedTuple):
    """How whoever runs a method wants it run. The method is not told."""

    shuffle: int | None = None  # The seed.
    proof: bool = False
    board: Mapping[Cell, bool] = {}
    every_cell: bool = False  # See `RuledOut`.
    on_first_problem: Callable[[Problem], None] | None = None  # Called off the clock.


class Ledger:
    """What a run has made and met so far."""

    def __init__(self, puzzle: Puzzle, conditions: Conditions) -> None:
        self.problem: Problem | None = None  # The first that a solver was given.
        self.searches: list[Search] = []
        self.work: Counter[str] = Counter()  # The strategy's own counters.
        self.notes: dict[str, None] = {}
        self.ruled_out = RuledOut(puzzle, conditions.every_cell)


class Context:
    """`settled` holds the cells known beforehand, from presolve or a board: True where filled."""

    def __init__(
        self,
        puzzle: Puzzle,
        settled: Mapping[Cell, bool],
        config: Config,
        clock: Clock,
        conditions: Conditions,
        ledger: Ledger,
    ) -> None:
        self.puzzle, self.settled = puzzle, settled
        self._config, self._clock = config, clock
        self._conditions, self._ledger = conditions, ledger

    def encode(self, name: str, /, **options: Value) -> Encoded:
        """The formula of an encoding. Clauses and hints may be added before it is loaded.

        The time from here to the next `load` or search counts as encoding.
        """
        self._clock.enter("encode")
        return run_encoder(self._config.registry, name, self.puzzle, options)

    def load(self, encoded: Encoded, backend: str | None = None) -> Search:
        """A new solver: the configuration's, or one such as `clingo:seed=3`."""
        self._clock.enter("encode")
        target = self._config.target
        if backend is not None:
            name, given = split(backend)
            target = aim(self._config.registry.backend(name), given, [encoded.formula.kind])
        problem = self._prepared(encoded, target)
        options: dict[str, object] = dict(target.options)
        if self._conditions.proof:
            options["proof"] = True
        ledger = self._ledger
        search = Search(
            self.puzzle, problem, target.backend, options, self._clock, ledger.ruled_out
        )
        ledger.searches.append(search)
        return search

    def offers(self, what: str) -> bool:
        """Whether the configuration's backend has this ability, or takes this kind as it is."""
        backend = self._config.backend
        return what in backend.abilities or what in backend.formulas

    def count(self, name: str, amount: int = 1) -> None:
        """Add to a counter of the strategy's own, which is recorded beside the solvers'."""
        self._ledger.work[name] += int(amount)

    def _prepared(self, encoded: Encoded, target: Target) -> Problem:
        backend, conditions = target.backend, self._conditions
        with no_collections():
            problem = Problem.of(encoded, self.puzzle, self.settled)
            if (way := backend.route(problem.formula.kind)) is None:
                raise SolverError(f"{backend.name} does not take {problem.formula.kind} formulas")
            lowered = problem.lowered(way, target.lowering)
            if conditions.shuffle is not None:
                with self._clock.paused():
                    lowered = lowered.shuffled(conditions.shuffle)
        if ignored := backend.ignored(lowered.formula.hints.values()):
            self._ledger.notes[f"{backend.name} cannot use the {ignored} of hints"] = None
        if self._ledger.problem is None:
            self._ledger.problem = lowered
            if conditions.on_first_problem:
                self._clock.stop()
                conditions.on_first_problem(lowered)
        return lowered
