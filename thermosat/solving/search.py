"""A solver with a formula loaded, whose assumptions and answers are given in cells."""

from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import compress, islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from thermosat.backends.base import Ability
from thermosat.puzzle import Cell, Filling, Puzzle
from thermosat.solving.config import Target
from thermosat.solving.encoder import Problem, no_collections
from thermosat.support.errors import NoAnswerError, SolverError

if TYPE_CHECKING:
    from thermosat.solving.attempt import Attempt

Nogood = tuple[Sequence[int], Sequence[bool]]  # Cells by their place in reading order, and values.

MAX_CONFLICTS = 2**30  # Solvers count them in 32 bits.
# After this many solutions, a solver that can enumerate them itself does so. Chosen by trial.
NATIVE_ENUMERATION_AFTER = 10


class BlockingClauses:
    """The solutions found so far, and for each one a nogood that excludes it.

    A thermometer's level is determined by its last filled cell and its first empty one, so the
    nogood names only those. That would also exclude fillings with gaps, which a faulty formula may
    allow, so `check` asks for `every_cell`.
    """

    def __init__(self, puzzle: Puzzle, every_cell: bool = False) -> None:
        self._puzzle, self._every_cell = puzzle, every_cell
        self._known: dict[bytes, None] = {}  # In the order in which they were found.
        self._last: tuple[Filling | None, bytes] = None, b""

    def __len__(self) -> int:
        return len(self._known)

    def marks(self, filling: Filling) -> bytes:
        """Return a byte for each cell, which is 1 if it is filled. The last answer is cached."""
        if filling is not self._last[0]:
            self._last = filling, bytes(map(filling.__contains__, self._puzzle.cells))
        return self._last[1]

    def __contains__(self, filling: Filling) -> bool:
        return bool(self._known) and self.marks(filling) in self._known

    def add(self, filling: Filling) -> None:
        self._known[self.marks(filling)] = None

    def nogoods(self, start: int) -> list[Nogood]:
        """Return the nogoods of the solutions from index `start` on."""
        newest_first = islice(reversed(self._known), len(self) - start)
        return list(map(self._nogood, newest_first))[::-1]

    def _nogood(self, marks: bytes) -> Nogood:
        places, width = list(range(len(marks))) if self._every_cell else [], self._puzzle.width
        for tube in () if self._every_cell else self._puzzle.thermometers:
            last_filled = None
            for row, column in tube:
                if not marks[place := row * width + column]:
                    places.append(place)
                    break
                last_filled = place
            if last_filled is not None:
                places.append(last_filled)
        return places, [marks[place] == 1 for place in places]


class Answer(NamedTuple):
    """The outcome of one solver call.

    Attributes:
        status: Whether a solution was `found`, the call was `refuted`, or the solver `gave up`
            because its conflict budget ran out.
        filling: The filled cells, if a solution was found.
        core: After a refutation, the assumed cells in the unsatisfiable core. If it is empty,
            there is no further solution under any assumptions.
    """

    status: Literal["found", "refuted", "gave up"]
    filling: Filling | None = None
    core: Sequence[Cell] = ()

    @property
    def exhausted(self) -> bool:
        """Whether there is no further solution, whatever is assumed."""
        return self.status == "refuted" and not self.core


class Search:
    """An incremental solver that `Context.load` has made.

    It never finds a filling that the strategy has already yielded.
    """

    def __init__(self, attempt: "Attempt", problem: Problem, target: Target) -> None:
        self._attempt, self._puzzle, self._clock = attempt, attempt.puzzle, attempt.clock
        self._problem, self._backend = problem, target.backend
        self._options = {**target.options, **({"proof": True} if attempt.options.proof else {})}
        self._blocked, self._blocked_so_far = attempt.blocked, 0
        self._own: list[Nogood] = []
        self._listing: Generator[Iterable[Any], None, None] | None = None
        self._closed_work: Counter[str] = Counter()
        self._formula, self._was_asked = problem.formula, False
        self._start()
        attempt.searches.append(self)
        attempt.callback(self._free)

    def _start(self) -> None:
        self._clock.enter("load")
        with no_collections():
            self._solver = self._backend.load(self._formula, **self._options)
        self._is_closed = False
        self._clock.enter("solve")

    def solve(
        self, conflicts: int | None = None, assuming: Mapping[Cell, bool] | None = None
    ) -> Answer:
        """Look for one solution.

        Args:
            conflicts: The conflict budget of this call, or None for no budget.
            assuming: Cells that are assumed to be filled (True) or empty (False).

        Raises:
            SolverError: If the backend lacks budgets or assumptions, and they are asked for.
            NoAnswerError: If the whole run has reached its conflict limit.
        """
        answer = self._next(conflicts, assuming)
        self._clock.enter("solve")
        return answer

    def start(self, conflicts: int | None = None) -> None:
        """Begin to look for one solution on another core, and return at once.

        Any other use of this search, apart from `wait`, stops it. Only `stop` gives its answer.

        Raises:
            SolverError: If the backend lacks the ability `background`, or the configuration has
                declared only one core.
        """
        self._need("background")
        if self._attempt.config.cores == 1:
            raise SolverError("a search in the background needs the option cores, at 2 or more")
        self._prepare()
        self._solver.start(None if conflicts is None else max(1, min(conflicts, MAX_CONFLICTS)))

    def wait(self, seconds: float = 0) -> bool:
        """Wait at most this long for what `start` began, and return whether it has ended."""
        return self._solver.wait(seconds)

    def stop(self) -> Answer:
        """End what `start` began, and return its answer, which is `gave up` if it had none yet."""
        answer = self._answer(self._solver.stop(), {})
        self._clock.enter("solve")
        is_stale = answer.filling is not None and answer.filling in self._blocked
        return Answer("gave up") if is_stale else answer  # Another search yielded it meanwhile.

    def _prepare(self) -> None:
        if self._is_closed:
            raise SolverError("the search has been closed")
        self._clock.enter("solve")
        self._make_idle()
        self._add_pending_nogoods()

    def _next(self, conflicts: int | None, assuming: Mapping[Cell, bool] | None) -> Answer:
        self._prepare()
        assumed = self._literals(assuming) if assuming else {}
        return self._answer(self._call_solver(conflicts, list(assumed)), assumed)

    def _answer(self, found: bool | None, assumed: Mapping[Any, Cell]) -> Answer:
        if found is None:
            return Answer("gave up")
        if not found:
            core = self._solver.core() if assumed else ()
            return Answer("refuted", core=[assumed[literal] for literal in core])
        self._clock.enter("decode")
        filling = frozenset(compress(self._puzzle.cells, self._solver.values(self._problem.terms)))
        return Answer("found", filling)

    def _call_solver(self, conflicts: int | None, assumptions: list[Any]) -> bool | None:
        left = self._attempt.conflicts_left()
        if conflicts is None and left is None and not assumptions:
            found: bool | None = self._solver.solve()
            if found is None:
                raise SolverError(f"{self._backend.name} answered neither SAT nor UNSAT")
            return found
        if conflicts is not None or left is not None:
            self._need("budgets")
        while left is None or left > 0:
            budget = min(int(n) for n in (conflicts, left, MAX_CONFLICTS) if n is not None)
            found = self._solver.solve_within(max(1, budget), assumptions)
            if found is None and budget == left:
                break
            if found is not None or conflicts is not None:
                return found
            left = self._attempt.conflicts_left()
        raise NoAnswerError("the conflict limit was reached")

    def fillings(
        self, conflicts: int | None = None, assuming: Mapping[Cell, bool] | None = None
    ) -> Generator[Filling, None, Answer]:
        """Yield every further solution, by calling `solve` with these arguments repeatedly.

        The value of `yield from` is the `Answer` that ended the search.
        """
        is_free, found = conflicts is None and not assuming, 0
        while (answer := self._next(conflicts, assuming)).filling is not None:
            yield answer.filling
            self._blocked.add(answer.filling)
            found += 1
            lists = (
                is_free
                and found == NATIVE_ENUMERATION_AFTER
                and "enumeration" in self._backend.abilities
            )
            if lists and (yield from self._listed()):
                return Answer("refuted")
        return answer

    def _listed(self) -> Generator[Filling, None, bool]:
        """Yield the solver's own enumeration. Return False if blocking clauses must take over."""
        self._add_pending_nogoods()
        cells = dict(zip(self._problem.terms, self._puzzle.cells))
        if len(cells) < len(self._puzzle.cells):
            return False
        self._listing = self._solver.models(self._problem.terms)
        with closing(self._listing) as models:
            for true in models:
                if (filling := frozenset(map(cells.__getitem__, true))) in self._blocked:
                    return False  # Its models differ on other variables too.
                yield filling
                self._blocked.add(filling)
                if self._own or self._listing is None:
                    return False
        return True

    def _make_idle(self) -> None:
        """End any enumeration, and any search in the background."""
        if "background" in self._backend.abilities and not self._is_closed:
            self._solver.stop()
        if self._listing:
            self._listing.close()
            self._listing = None

    def forbid(self, cells: Mapping[Cell, bool]) -> None:
        """Add a nogood: from now on, these cells do not all have these values."""
        width = self._puzzle.width
        self._own.append(([row * width + column for row, column in cells], [*cells.values()]))

    def counters(self) -> dict[str, int]:
        """Return this solver's counters so far, such as `conflicts`."""
        self._make_idle()  # A solver has no counters to show in the middle of a call.
        total = self._closed_work.copy()
        total.update({} if self._is_closed else self._solver.counters())
        return dict(total)

    def close(self) -> None:
        """Free the solver now, and not only when the run ends. Its work still counts."""
        if not self._is_closed:
            self._closed_work = Counter(self.counters())
            self._free()

    def _free(self) -> None:
        if not self._is_closed:
            self._make_idle()
            self._is_closed = True
            self._solver.close()

    def _literals(self, assuming: Mapping[Cell, bool]) -> dict[Any, Cell]:
        self._need("assumptions")
        terms, width, literal = self._problem.terms, self._puzzle.width, self._formula.literal
        return {literal(terms[c[0] * width + c[1]], value): c for c, value in assuming.items()}

    def _need(self, ability: Ability) -> None:
        if ability not in self._backend.abilities:
            raise SolverError(f"{self._backend.name} has no {ability}; list them among the needs")

    def _add_pending_nogoods(self) -> None:
        """Add the pending nogoods. A backend that is not incremental gets a new solver."""
        nogoods = self._blocked.nogoods(self._blocked_so_far) + self._own
        self._blocked_so_far, self._own = len(self._blocked), []
        incremental = "incremental" in self._backend.abilities
        was_asked, self._was_asked = self._was_asked, True
        if not nogoods and (incremental or not was_asked):
            return
        self._clock.enter("load")
        if not incremental:
            self._formula = self._formula.copy()
        for places, values in nogoods:
            terms = list(map(self._problem.terms.__getitem__, places))
            (self._solver if incremental else self._formula).forbid(terms, values)
        if not incremental:
            self.close()
            self._start()
        self._clock.enter("solve")
