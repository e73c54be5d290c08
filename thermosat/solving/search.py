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
        # The solutions that all searches share, and how many of them this solver has been given.
        self._blocked, self._blocked_so_far = attempt.blocked, 0
        self._forbidden: list[Nogood] = []  # From `forbid`, and not yet given to the solver.
        self._enumeration: Generator[Iterable[Any], None, None] | None = None
        self._closed_work: Counter[str] = Counter()  # The counters of solvers that were freed.
        self._formula, self._was_asked = problem.formula, False
        self._load_solver()
        attempt.searches.append(self)
        attempt.callback(self._free)

    def _load_solver(self) -> None:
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
        # A call with assumptions always takes a budget. If the caller gave none, it is renewed.
        while left is None or left > 0:
            budget = min(int(n) for n in (conflicts, left, MAX_CONFLICTS) if n is not None)
            found = self._solver.solve_within(max(1, budget), assumptions)
            if (
                found is None and budget == left
            ):  # The run's limit is spent, not the caller's budget.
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
        is_unrestricted, found = conflicts is None and not assuming, 0
        while (answer := self._next(conflicts, assuming)).filling is not None:
            yield answer.filling
            self._blocked.add(answer.filling)
            found += 1
            hands_over = (
                is_unrestricted
                and found == NATIVE_ENUMERATION_AFTER
                and "enumeration" in self._backend.abilities
            )
            if hands_over and (yield from self._enumerate_natively()):
                return Answer("refuted")
        return answer

    def _enumerate_natively(self) -> Generator[Filling, None, bool]:
        """Yield the solver's own enumeration. Return False if blocking clauses must take over."""
        self._add_pending_nogoods()
        cells = dict(zip(self._problem.terms, self._puzzle.cells))
        if len(cells) < len(self._puzzle.cells):
            return False  # Some cells share a term.
        self._enumeration = self._solver.models(self._problem.terms)
        with closing(self._enumeration) as models:
            for true_terms in models:
                if (filling := frozenset(map(cells.__getitem__, true_terms))) in self._blocked:
                    return False  # Its models differ on other variables too.
                yield filling
                self._blocked.add(filling)
                if self._forbidden or self._enumeration is None:
                    return False  # The strategy has used this search since the last yield.
        return True

    def _make_idle(self) -> None:
        """End any enumeration, and any search in the background."""
        if "background" in self._backend.abilities and not self._is_closed:
            self._solver.stop()
        if self._enumeration:
            self._enumeration.close()
            self._enumeration = None

    def forbid(self, cells: Mapping[Cell, bool]) -> None:
        """Add a nogood: from now on, these cells do not all have these values."""
        width = self._puzzle.width
        self._forbidden.append(([row * width + column for row, column in cells], [*cells.values()]))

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
        return {
            literal(terms[row * width + column], value): (row, column)
            for (row, column), value in assuming.items()
        }

    def _need(self, ability: Ability) -> None:
        if ability not in self._backend.abilities:
            raise SolverError(f"{self._backend.name} has no {ability}; list them among the needs")

    def _add_pending_nogoods(self) -> None:
        """Add the pending nogoods. A backend that is not incremental gets a new solver."""
        nogoods = self._blocked.nogoods(self._blocked_so_far) + self._forbidden
        self._blocked_so_far, self._forbidden = len(self._blocked), []
        incremental = "incremental" in self._backend.abilities
        is_spent = self._was_asked and not incremental  # Such a solver answers only once.
        self._was_asked = True
        if not nogoods and not is_spent:
            return
        self._clock.enter("load")
        if not incremental:
            self._formula = self._formula.copy()
        for places, values in nogoods:
            terms = list(map(self._problem.terms.__getitem__, places))
            (self._solver if incremental else self._formula).forbid(terms, values)
        if not incremental:
            self.close()
            self._load_solver()
        self._clock.enter("solve")


class BlockingClauses:
    """The solutions found so far, and for each one a nogood that excludes it.

    A thermometer's level is determined by its last filled cell and its first empty one, so the
    nogood names only those. That would also exclude fillings with gaps, which a faulty formula may
    allow, so `check` asks for `every_cell`.
    """

    def __init__(self, puzzle: Puzzle, every_cell: bool = False) -> None:
        self._puzzle, self._every_cell = puzzle, every_cell
        self._known: dict[bytes, None] = {}  # An ordered set of `marks`, the oldest first.
        self._last_filling: Filling | None = None
        self._last_marks = b""

    def __len__(self) -> int:
        return len(self._known)

    def marks(self, filling: Filling) -> bytes:
        """Return a byte for each cell, which is 1 if it is filled. The last answer is cached."""
        if filling is not self._last_filling:
            self._last_marks = bytes(map(filling.__contains__, self._puzzle.cells))
            self._last_filling = filling
        return self._last_marks

    def __contains__(self, filling: Filling) -> bool:
        return bool(self._known) and self.marks(filling) in self._known

    def add(self, filling: Filling) -> None:
        self._known[self.marks(filling)] = None

    def nogoods(self, start: int) -> list[Nogood]:
        """Return the nogoods of the solutions from index `start` on."""
        # Reading from the end avoids a walk over all the earlier solutions.
        newest_first = islice(reversed(self._known), len(self) - start)
        return list(map(self._nogood, newest_first))[::-1]

    def _nogood(self, marks: bytes) -> Nogood:
        if self._every_cell:
            return range(len(marks)), [mark == 1 for mark in marks]
        places, width = [], self._puzzle.width
        for tube in self._puzzle.thermometers:
            last_filled = None
            for row, column in tube:
                if not marks[place := row * width + column]:
                    places.append(place)
                    break
                last_filled = place
            if last_filled is not None:
                places.append(last_filled)
        return places, [marks[place] == 1 for place in places]
