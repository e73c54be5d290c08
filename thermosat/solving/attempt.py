"""One configuration at work on one puzzle: the steps that every strategy is made of."""

import gc
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import compress
from random import Random
from typing import Any, NamedTuple, Self

from thermosat.backends.base import Backend, Solver
from thermosat.errors import SolverError, excerpt
from thermosat.formula.base import Formula, Size
from thermosat.options import Value
from thermosat.puzzle import Cell, Filling, Puzzle
from thermosat.solving.clock import Clock
from thermosat.solving.config import Config
from thermosat.solving.declarations import Encoded

# A solver each time one holds a model, and then None for "there is no other".
Models = Iterator[Solver[Any] | None]


class Problem(NamedTuple):
    formula: Formula[Any]
    terms: Sequence[Any]  # One for each cell, in reading order.


class Attempt:
    """A context manager, since freeing the solvers is not part of finding a filling."""

    def __init__(
        self,
        puzzle: Puzzle,
        config: Config,
        clock: Clock | None = None,
        shuffle: int | None = None,
        proof: bool = False,
        on_encoded: Callable[[Size], None] | None = None,
    ) -> None:
        self.puzzle, self.config, self.clock = puzzle, config, clock or Clock()
        self.problem: Problem | None = None  # The first that was encoded, and its size then.
        self.size: Size = {}
        self.work: Counter[str] = Counter()  # A strategy's own counters, and closed solvers'.
        self.solvers: list[Solver[Any]] = []
        self.settled: dict[Cell, bool] = {}  # What presolve found.
        self._shuffle, self._proof, self._on_encoded = shuffle, proof, on_encoded

    def fillings(self) -> Iterator[Filling]:
        """Every solution, each once, unchecked."""
        if self.config.presolve != "off":
            if not self.presolve():
                return
            if len(self.settled) == len(self.puzzle.cells):
                yield frozenset(compress(self.settled, self.settled.values()))
                return
        if self.config.encoding.is_strategy:
            yield from self.config.encoding.function(self, **self.config.options)
        else:
            yield from self._plain()

    def presolve(self) -> bool:
        """Settle what logic can. False if it finds that there is no solution."""
        from thermosat.logic.bounds import Bounds

        self.clock.enter("presolve")
        bounds = Bounds.of(self.puzzle)
        consistent = bounds.propagate()
        if consistent and self.config.presolve == "lookahead":
            consistent = bounds.look_ahead()
        self.settled = bounds.settled()
        return consistent

    def _plain(self) -> Iterator[Filling]:
        def models() -> Models:
            while True:
                solver = self.solvers[0] if self.solvers else self.load(problem)
                yield solver if solver.solve() else None

        problem = self.encode(self.config.encoding.function, self.config.options)
        return self.each_model(problem, models())

    def each_model(self, problem: Problem, models: Models) -> Iterator[Filling]:
        """Decode each model, and rule its filling out before the next is sought."""
        incremental = "incremental" in self.config.backend.abilities
        while solver := next(models):
            values = self.read(solver, problem)
            yield self.filling(values)
            self.clock.enter("load")
            if not incremental:
                self.work.update(solver.counters())
                self.solvers.pop().close()
            if not incremental or self.config.encoding.is_strategy:  # For solvers yet to load.
                problem.formula.forbid(problem.terms, values)
            for loaded in self.solvers:
                loaded.forbid(problem.terms, values)
            self.clock.enter("solve")

    def encode(self, encoder: Callable[..., Encoded], options: Mapping[str, Value]) -> Problem:
        self.clock.enter("encode")
        with _no_collections():
            encoded = encoder(self.puzzle, **options)
        if not isinstance(encoded, Encoded) or not isinstance(encoded.formula, Formula):
            raise SolverError(f"an encoding returns Encoded(formula, filled): {excerpt(encoded)}")
        formula, filled = encoded
        try:
            terms = list(map(filled.__getitem__, self.puzzle.cells))
        except KeyError as error:
            raise SolverError(f"the encoding gives no term for cell {error}") from None
        if self.settled:
            with formula.group("presolve"):
                for cell, value in self.settled.items():
                    formula.forbid([filled[cell]], [not value])
        if self._shuffle is not None:
            with self.clock.paused(), _no_collections():
                formula, terms = formula.shuffled(terms, Random(self._shuffle))
        problem = Problem(formula, terms)
        if self.problem is None:
            self.problem, self.size = problem, formula.size()
            if self._on_encoded:
                self.clock.stop()
                self._on_encoded(self.size)
        return problem

    def load(self, problem: Problem, other: Backend | None = None) -> Solver[Any]:
        """A solver that holds the formula. The clock is left on the solving phase."""
        backend = other or self.config.backend
        if problem.formula.kind not in backend.formulas:
            raise SolverError(f"{backend.name} does not take {problem.formula.kind} formulas")
        options = {} if other else dict(self.config.backend_options)
        if self._proof:
            options["proof"] = True
        self.clock.enter("load")
        with _no_collections():
            self.solvers.append(backend.load(problem.formula, **options))
        self.clock.enter("solve")
        return self.solvers[-1]

    def read(self, solver: Solver[Any], problem: Problem) -> Sequence[bool]:
        """Whether each cell is filled in the solver's model."""
        self.clock.enter("decode")
        return solver.values(problem.terms)

    def filling(self, values: Sequence[bool]) -> Filling:
        return frozenset(compress(self.puzzle.cells, values))

    def counters(self) -> dict[str, int]:
        """The work of the strategy and of all its solvers."""
        total = self.work.copy()
        for solver in self.solvers:
            total.update(solver.counters())
        return dict(total)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        while self.solvers:
            self.solvers.pop().close()


@contextmanager
def _no_collections() -> Iterator[None]:
    """A formula is a great many small lists and no garbage: collecting would double its cost."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
