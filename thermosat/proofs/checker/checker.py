"""Check a certificate against the rules of the puzzle, one step at a time.

Cell (r, c) is the variable r * columns + c + 1, and is true when the cell is filled. The invariant
is that every solution that no `s` line has listed satisfies every clause accepted so far. Once the
empty clause is accepted, the listed solutions are therefore all that there are.

A clause is accepted by reverse unit propagation (RUP; Goldberg and Novikov, "Verification of proofs
of unsatisfiability for CNF formulas", DATE 2003): assume that its literals are false, propagate,
and require a conflict.
"""

from collections.abc import Iterable, Iterator, Set
from itertools import pairwise
from typing import NamedTuple

from thermosat.proofs.checker.reader import CertificateFile, Step
from thermosat.puzzle import Cell, Puzzle, totals_conflict, violations
from thermosat.support.errors import InputError, located
from thermosat.support.files import PathLike, display_name

# Batches affect only the speed and the memory. These limits were chosen by trial.
MIN_BATCH, MAX_BATCH = 256, 2048  # Clauses. A shorter run does not repay importing NumPy.
MAX_BATCH_CELLS = 64 * 64  # A batch takes a few bytes for each cell and clause.


class CertificateCheck(NamedTuple):
    """The outcome of checking a well-formed certificate.

    Attributes:
        solution_count: How many solutions it proves the puzzle to have, or None if it fails.
        failure: The first line that does not follow and the reason, or "" if it holds.
    """

    solution_count: int | None
    failure: str = ""

    @property
    def holds(self) -> bool:
        """Whether every step follows, up to and including the empty clause."""
        return self.solution_count is not None


def check_certificate(puzzle: Puzzle, certificate: PathLike) -> CertificateCheck:
    """Check a certificate, and return the number of solutions that it proves.

    Args:
        puzzle: The puzzle that the certificate should be about.
        certificate: The path of the file, or `-` for standard input.

    Returns:
        The proved count, or else the first line that does not follow.

    Raises:
        InputError: The file is malformed or truncated, or is about another puzzle.
    """
    with located(display_name(certificate)):
        return check_steps(puzzle, CertificateFile(certificate).steps(puzzle))


def check_steps(puzzle: Puzzle, steps: Iterable[Step]) -> CertificateCheck:
    """Check the steps of a certificate in order."""
    state = _Propagator(puzzle)
    listed: dict[tuple[int, ...], int] = {}  # The line of each solution, by its blocking clause.
    for (line, kind, literals), is_confirmed in _with_batches(puzzle, state, steps):
        if kind == "s":
            filled = {puzzle.cells[literal - 1] for literal in literals}
            if broken := violations(puzzle, filled):
                return CertificateCheck(None, f"line {line} is not a solution: {broken[0]}")
            clause = blocking_clause(puzzle, filled)
            if (first := listed.setdefault(clause, line)) != line:
                return CertificateCheck(None, f"line {line} repeats the solution of line {first}")
            state.add(clause)
        elif kind == "t":
            if not totals_conflict(puzzle):
                return CertificateCheck(None, f"line {line} is false: the totals can agree")
            state.refuted = True
        elif kind == "d":
            state.delete(literals)
        elif is_confirmed or state.implies(literals):
            state.add(literals)
        else:
            return CertificateCheck(None, f"line {line} does not follow by unit propagation")
    if not state.refuted:
        return CertificateCheck(None, "the empty clause is never derived")
    return CertificateCheck(len(listed))


def _with_batches(
    puzzle: Puzzle, state: "_Propagator", steps: Iterable[Step]
) -> Iterator[tuple[Step, bool]]:
    """Yield each step, and whether it was confirmed in a batch of consecutive clauses.

    A confirmation holds only if all earlier steps do, and the caller must have applied each step to
    `state` before it asks for the next.
    """
    batch: list[Step] = []
    try:
        for step in steps:
            is_lemma = step.kind == "" and bool(step.literals)
            if not is_lemma or len(batch) == MAX_BATCH:
                yield from _confirm(puzzle, state, batch)
                batch = []
            if is_lemma:
                batch.append(step)
            else:
                yield step, False
    except InputError:  # A line that does not follow is reported before a later malformed one.
        yield from _confirm(puzzle, state, batch)
        raise
    yield from _confirm(puzzle, state, batch)


def _confirm(
    puzzle: Puzzle, state: "_Propagator", batch: list[Step]
) -> Iterator[tuple[Step, bool]]:
    found: set[int] = set()
    cells = len(puzzle.cells)
    if len(batch) >= MIN_BATCH and cells <= MAX_BATCH_CELLS and not state.refuted:
        from thermosat.proofs.checker.batches import confirmed

        facts = [literal for literal in range(-cells, cells + 1) if state.true[literal]]
        found = confirmed(puzzle, facts, list(state.slots), [set(s.literals) for s in batch])
    return ((step, index in found) for index, step in enumerate(batch))


def variable(puzzle: Puzzle, cell: Cell) -> int:
    """Return the variable that is true when the cell is filled."""
    return cell[0] * puzzle.width + cell[1] + 1


def blocking_clause(puzzle: Puzzle, solution: Set[Cell]) -> tuple[int, ...]:
    """Return a clause that this solution falsifies and every other solution satisfies.

    Another solution has some thermometer lower or higher. If none is lower, it fills extra cells,
    which can only be cells whose row and column both lack a clue.
    """
    clause = []
    for tube in puzzle.thermometers:
        level = sum(cell in solution for cell in tube)
        if level > 0:
            clause.append(-variable(puzzle, tube[level - 1]))
        if level < len(tube):
            row, column = tube[level]
            if puzzle.row_sums[row] is None and puzzle.col_sums[column] is None:
                clause.append(variable(puzzle, tube[level]))
    return tuple(clause)


class _Propagator:
    """Unit propagation over the rules and the accepted clauses.

    Lists that are indexed by a literal use Python's negative indices for the negative literals.

    A clue is two at-most constraints: one on the filled cells of its line and one on the empty
    cells. The slack of a constraint is how many more of its literals may become true.

    Each clause has a slot, and a set of clauses is an integer with one bit for each slot. This
    lets one integer operation update all clauses at once, which in Python is quicker than watched
    literals. Bit `slot` of `digits[i]` is binary digit i of the number of literals of that clause
    that are not false.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        size, width = 2 * len(puzzle.cells) + 1, puzzle.width
        self.refuted = False
        self.true = [False] * size
        self.implied = [0] * size  # The literal that "no gaps" derives from each literal, or 0.
        for tube in puzzle.thermometers:
            for lower, upper in pairwise(variable(puzzle, cell) for cell in tube):
                self.implied[upper], self.implied[-lower] = lower, -upper

        self.members: list[list[int]] = []  # The literals of each at-most constraint.
        self.slack: list[int] = []
        self.constraints: list[tuple[int, ...]] = [()] * size  # Those that count each literal.
        cells = range(1, len(puzzle.cells) + 1)
        lines = [cells[row * width : (row + 1) * width] for row in range(puzzle.height)]
        lines += [cells[column::width] for column in range(width)]
        for line, clue in zip(lines, puzzle.row_sums + puzzle.col_sums):
            if clue is not None:
                self._add_at_most(list(line), clue)
                self._add_at_most([-cell for cell in line], len(line) - clue)

        self.clauses: list[frozenset[int]] = []  # By slot.
        self.slots: dict[frozenset[int], list[int]] = {}  # The slots of each clause's copies.
        self.free_slots: list[int] = []
        self.containing = [0] * size  # The set of clauses that contain each literal.
        self.live = 0  # The set of clauses that are not deleted.
        self.satisfied = 0
        self.digits = [0] * size.bit_length()

        tight = [members for members, slack in zip(self.members, self.slack) if slack == 0]
        self.refuted = not self._propagate([-literal for line in tight for literal in line], [])

    def _add_at_most(self, literals: list[int], bound: int) -> None:
        for literal in literals:
            self.constraints[literal] += (len(self.members),)
        self.members.append(literals)
        self.slack.append(bound)

    def implies(self, clause: Iterable[int]) -> bool:
        """Return whether the negation of the clause propagates to a conflict."""
        if self.refuted:
            return True
        saved = self.slack[:], self.digits[:], self.satisfied
        trail: list[int] = []
        has_conflict = not self._propagate([-literal for literal in clause], trail)
        self.slack, self.digits, self.satisfied = saved
        for literal in trail:
            self.true[literal] = False
        return has_conflict

    def add(self, literals: Iterable[int]) -> None:
        """Accept a clause, and keep whatever it propagates."""
        clause = frozenset(literals)
        if self.refuted or any(self.true[literal] for literal in clause):
            return
        unassigned = [literal for literal in clause if not self.true[-literal]]
        if len(unassigned) <= 1:
            self.refuted = not unassigned or not self._propagate(unassigned, [])
            return
        slot = self.free_slots.pop() if self.free_slots else len(self.clauses)
        self.clauses[slot : slot + 1] = [clause]
        self.slots.setdefault(clause, []).append(slot)
        bit = 1 << slot
        self.live |= bit
        for literal in clause:
            self.containing[literal] |= bit
        for place in range(len(unassigned).bit_length()):
            if len(unassigned) >> place & 1:
                self.digits[place] |= bit

    def delete(self, literals: Iterable[int]) -> None:
        """Forget one copy of a clause, if there is one. What it has propagated remains true."""
        clause = frozenset(literals)
        if clause not in self.slots:
            return
        self.free_slots.append(slot := self.slots[clause].pop())
        if not self.slots[clause]:
            del self.slots[clause]
        others = ~(1 << slot)
        self.live &= others
        self.satisfied &= others
        self.digits = [digit & others for digit in self.digits]
        for literal in clause:
            self.containing[literal] &= others

    def _propagate(self, units: list[int], trail: list[int]) -> bool:
        """Make the units true and record all that follows on the trail; False on a conflict."""
        while units:
            start = len(trail)
            if not self._propagate_rules(units, trail):
                return False
            units = []
            for clause in self._unit_clauses(trail[start:]):
                for literal in clause:
                    if not self.true[-literal]:
                        units.append(literal)
                        break
                else:
                    return False
        return True

    def _propagate_rules(self, queue: list[int], trail: list[int]) -> bool:
        """Do the same with the thermometers and the clues alone."""
        true, slack, implied, constraints = self.true, self.slack, self.implied, self.constraints
        tight: list[int] = []
        while True:
            for literal in queue:
                while literal and not true[literal]:
                    if true[-literal]:
                        return False
                    true[literal] = True
                    trail.append(literal)
                    for constraint in constraints[literal]:
                        slack[constraint] -= 1
                        if slack[constraint] <= 0:
                            if slack[constraint] < 0:
                                return False
                            tight.append(constraint)
                    literal = implied[literal]
            if not tight:
                return True
            queue = [-literal for literal in self.members[tight.pop()] if not true[literal]]

    def _unit_clauses(self, assigned: list[int]) -> Iterator[frozenset[int]]:
        """Count newly true literals, and yield the clauses that are now unit or falsified."""
        containing, batch = self.containing, 0
        for clauses in filter(None, [containing[-literal] for literal in assigned]):
            if batch & clauses:  # Disjoint sets, as along a thermometer, share one subtraction.
                self._decrement(batch)
                batch = clauses
            else:
                batch |= clauses
        self._decrement(batch)
        for clauses in filter(None, [containing[literal] for literal in assigned]):
            self.satisfied |= clauses
        idle = self.satisfied
        for digit in filter(None, self.digits[1:]):  # These have two or more literals left.
            idle |= digit
        found = self.live ^ idle
        while found:
            slot = found.bit_length() - 1
            found ^= 1 << slot
            yield self.clauses[slot]

    def _decrement(self, borrow: int) -> None:
        """Subtract 1 from the count of each clause in a set, one binary digit at a time."""
        digits, place = self.digits, 0
        while borrow:
            digits[place] ^= borrow
            borrow &= digits[place]
            place += 1
