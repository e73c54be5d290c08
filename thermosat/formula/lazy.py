"""Lazy encodings: clauses, and propagators that give further clauses during the search.

This is lazy clause generation (Ohrimenko, Stuckey and Codish, "Propagation via lazy clause
generation", Constraints 2009). Propagators are part of the formula, so they are copied, shuffled
and digested with it. `PropagatorQueue` is the part of running them that every solver shares.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence, Set
from itertools import chain
from random import Random
from typing import NoReturn, Self

from thermosat.formula.base import Kind, Size, permuted
from thermosat.formula.cnf import Clauses, Cnf
from thermosat.support.errors import InputError, SolverError, excerpt


class Propagator(ABC):
    """A constraint that is enforced by code, which explains each inference with a clause.

    A propagator is given the whole assignment at every call and must keep no state about the
    search. That is why it needs no code for backtracking, and can serve several solvers at once.

    Args:
        watched: The literals that wake the propagator when they become true. Its clauses may
            use their variables, with either sign.
    """

    def __init__(self, watched: Iterable[int]) -> None:
        self.watched = list(watched)

    @abstractmethod
    def propagate(self, true: Set[int]) -> Iterable[Sequence[int]]:
        """Yield a reason clause for each inference that the assignment allows.

        Every clause must follow from the rules of the puzzle. If all its literals are false, it
        reports a conflict. If one is unassigned, that one becomes true. If one is true, the
        clause is ignored. A complete assignment for which no false clause is given is accepted.

        Args:
            true: The literals that are now true, over all watched variables.
        """


class LazyCnf(Clauses):
    """A conjunction of clauses and propagators.

    Args:
        eager: A plain CNF formula to start from, such as that of another encoding.

    Raises:
        ValueError: If `eager` has native cardinality constraints.
    """

    def __init__(self, eager: Cnf | None = None) -> None:
        super().__init__()
        if eager is not None:
            if eager.at_mosts:
                raise ValueError("a LazyCnf cannot hold native cardinality constraints")
            vars(self).update(vars(eager.copy()))  # Its clauses, variables, groups and hints.
            del vars(self)["at_mosts"]
        self.propagators: list[Propagator] = []
        # For each literal as the propagators know it, the literal that the solver knows. A
        # shuffle changes this table, so that a propagator never has to rename anything.
        self.solver_literals: dict[int, int] = {}

    def add_propagator(self, propagator: Propagator) -> None:
        """Have the solver call `propagator` during its search."""
        self.propagators.append(propagator)
        for literal in propagator.watched:
            self.solver_literals[literal], self.solver_literals[-literal] = literal, -literal

    @property
    def watched_variables(self) -> list[int]:
        """The variables whose assignments the solver must report, in increasing order."""
        return sorted(literal for literal in self.solver_literals.values() if literal > 0)

    @property
    def kind(self) -> Kind:
        return "cnf+propagator"

    def size(self) -> Size:
        return {
            "variables": self.variable_count,
            "clauses": len(self.clauses),
            "propagators": len(self.propagators),
        }

    def shuffled(self, terms: Sequence[int], rng: Random) -> tuple[Self, list[int]]:
        rename = self._renaming(rng)
        other = self._renamed(rename, LazyCnf)
        other.clauses = [list(map(rename, clause)) for clause in permuted(self.clauses, rng)]
        other.propagators = permuted(self.propagators, rng)
        other.solver_literals = {own: rename(old) for own, old in self.solver_literals.items()}
        return other, list(map(rename, terms))

    def _literals(self) -> Iterable[int]:
        return chain(*self.clauses, self.solver_literals.values())

    def content(self) -> object:
        def class_name(value: object) -> str:  # A `repr` could hold an address.
            return type(value).__qualname__

        propagators = [
            (class_name(each), json.dumps(vars(each), skipkeys=True, default=class_name))
            for each in self.propagators
        ]
        return self.clauses, propagators, self.solver_literals

    def text(self) -> NoReturn:
        """Refuse to write the formula, since a file would lack all that the propagators enforce."""
        raise InputError(
            "a lazy encoding cannot be exported: its propagators make clauses during the search, "
            "so there is no whole formula"
        )


class PropagatorQueue:
    """The assignment as the propagators see it, and the propagators that it has woken.

    Every literal that goes in or comes out is numbered as in the solver.
    """

    def __init__(self, formula: LazyCnf) -> None:
        self.calls = 0  # Of `Propagator.propagate`.
        self.reasons = 0  # The clauses passed on to the solver.
        self._propagators, self._to_solver = formula.propagators, formula.solver_literals
        self._from_solver = {theirs: own for own, theirs in self._to_solver.items()}
        self._true: set[int] = set()
        # By literal, the indexes of the propagators that it wakes. The dict is an ordered set.
        self._watchers: dict[int, dict[int, None]] = {literal: {} for literal in self._from_solver}
        for index, propagator in enumerate(self._propagators):
            for literal in propagator.watched:
                self._watchers[self._to_solver[literal]][index] = None
        self._woken: dict[int, None] = {}  # A first-in, first-out queue without duplicates.
        self.wake_all()

    def wake_all(self) -> None:
        """Queue every propagator, as is needed at the start and before a model is accepted."""
        self._woken.update(dict.fromkeys(range(len(self._propagators))))

    def assign(self, literal: int) -> None:
        """Record that a literal has become true. One that is not watched is ignored."""
        if own := self._from_solver.get(literal):
            self._true.add(own)
            self._woken.update(self._watchers[literal])

    def unassign(self, literals: Iterable[int]) -> None:
        """Record that the solver has backtracked over these literals."""
        self._true.difference_update(map(self._from_solver.get, literals))

    def next_reasons(self) -> list[list[int]]:
        """Run woken propagators until one infers something, and return its reason clauses.

        The implied literal comes first in each. A conflict is returned alone, and an empty list
        means that a fixed point is reached.

        Raises:
            SolverError: If a propagator raises an exception, or gives a malformed clause.
        """
        while self._woken:
            index = next(iter(self._woken))
            self.calls += 1
            if reasons := self._checked_reasons(self._propagators[index]):
                self.reasons += len(reasons)
                return reasons  # It stays queued, since the solver may backtrack instead.
            del self._woken[index]
        return []

    def _checked_reasons(self, propagator: Propagator) -> list[list[int]]:
        name, true, reasons = type(propagator).__name__, self._true, []
        try:
            clauses = [list(dict.fromkeys(clause)) for clause in propagator.propagate(true)]
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            raise SolverError(
                f"the propagator {name} raised {type(error).__name__}: {error}"
            ) from error
        for clause in filter(true.isdisjoint, clauses):  # Those that are not yet satisfied.
            if not all(map(self._to_solver.__contains__, clause)):
                raise SolverError(
                    f"the propagator {name} gave the clause {excerpt(clause)}, "
                    "which has a variable that no propagator watches"
                )
            unassigned = [literal for literal in clause if -literal not in true]
            if len(unassigned) > 1:
                raise SolverError(
                    f"the propagator {name} gave the clause {excerpt(clause)}, "
                    "which implies nothing: more than one of its literals is unassigned"
                )
            ordered = dict.fromkeys(unassigned + clause)  # Moves the implied literal to the front.
            reason = list(map(self._to_solver.__getitem__, ordered))
            if not unassigned:
                return [reason]
            reasons.append(reason)
        return reasons
