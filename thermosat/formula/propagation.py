"""Unit propagation in Python, with two watched literals for each clause.

PySAT's `propagate` cannot serve, because it leaves out the literals that are fixed at the root.
Source: Moskewicz, Madigan, Zhao, Zhang and Malik, "Chaff: engineering an efficient SAT solver"
(DAC 2001).
"""

from collections import defaultdict
from collections.abc import Iterable

from thermosat.formula.cnf import Clauses, Cnf


class UnitPropagator:
    """A set of clauses and at-most constraints, and the literals that they force to be true."""

    def __init__(self, cnf: Clauses) -> None:
        self.true: set[int] = set()
        self.refuted = False  # Whether propagation alone contradicts the clauses.
        self.trail: list[int] = []  # The literals of `true`, in the order of assignment.
        self._watchers: defaultdict[int, list[list[int]]] = defaultdict(list)
        self._at_mosts: defaultdict[int, list[tuple[list[int], int]]] = defaultdict(list)
        at_mosts = cnf.at_mosts if isinstance(cnf, Cnf) else []
        for literals, bound in at_mosts:
            for literal in literals:
                self._at_mosts[literal].append((literals, bound))
        units = [[-x] for literals, bound in at_mosts if bound == 0 for x in literals]
        self.clauses = [self.add(clause) for clause in units + cnf.clauses]

    def add(self, literals: Iterable[int]) -> list[int]:
        """Add a clause and propagate. To delete the clause, empty the list that is returned."""
        true = self.true
        # False literals go last, because the first two are watched.
        clause = sorted(dict.fromkeys(literals), key=lambda literal: -literal in true)
        if len(clause) > 1:
            self._watchers[clause[0]].append(clause)
            self._watchers[clause[1]].append(clause)
        # If all the other literals are false, the first is set, and that may end in a conflict.
        if not clause or ((len(clause) == 1 or -clause[1] in true) and not self._set(clause[:1])):
            self.refuted = True
        return clause

    def implies(self, clause: Iterable[int]) -> bool:
        """Return whether the clause follows by reverse unit propagation (RUP)."""
        mark = len(self.trail)
        follows = self.refuted or not self._set(-literal for literal in clause)
        self.true.difference_update(self.trail[mark:])
        del self.trail[mark:]
        return follows

    def _set(self, literals: Iterable[int]) -> bool:
        """Make the literals true and propagate. Return False on a conflict."""
        true, trail = self.true, self.trail
        pending = list(literals)
        for literal in pending:  # The list grows as it is read.
            if -literal in true:
                return False
            if literal in true:
                continue
            true.add(literal)
            trail.append(literal)
            self._visit(-literal, pending)
            for members, bound in self._at_mosts.get(literal, ()):
                count = sum(member in true for member in members)
                if count > bound:
                    return False
                if count == bound:
                    pending += [-member for member in members if member not in true]
        return True

    def _visit(self, false: int, pending: list[int]) -> None:
        """Find another watch for each clause that watched a literal now false."""
        true, watchers = self.true, self._watchers
        kept = []
        for clause in watchers[false]:
            if not clause:  # It was deleted.
                continue
            if clause[0] == false:  # The false watch is kept second.
                clause[0], clause[1] = clause[1], false
            if clause[0] in true:
                kept.append(clause)
                continue
            for position in range(2, len(clause)):
                candidate = clause[position]
                if -candidate not in true:
                    clause[1], clause[position] = candidate, false
                    watchers[candidate].append(clause)
                    break
            else:  # No other literal can be watched, so the first must be true.
                kept.append(clause)
                pending.append(clause[0])
        watchers[false] = kept
