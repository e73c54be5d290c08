"""Check a certificate against the rules of the puzzle, one step at a time.

Cell (r, c) is the variable r * columns + c + 1, and is true when the cell is filled. The invariant
is that every solution that no `s` line has listed satisfies every clause accepted so far. Once the
empty clause is accepted, the listed solutions are therefore all that there are.
"""

from array import array
from collections.abc import Iterable, Set
from itertools import accumulate, chain, pairwise
from time import perf_counter
from typing import Any, NamedTuple

from thermosat.proofs.checker import propagation
from thermosat.proofs.checker.propagation import AXIOM, DELETION, LEMMA, REFUTED, UNDECIDED
from thermosat.proofs.checker.reader import Step, read_steps
from thermosat.puzzle import Cell, Puzzle, totals_conflict, violations
from thermosat.support.errors import InputError, located
from thermosat.support.files import PathLike, display_name, read_text

# A check starts in plain Python, and moves on to machine code if it seems that it would take longer
# than this in all. That is about how long the compiled function takes to load.
UNCOMPILED_SECONDS = 0.6
STEPS_PER_CALL = 32  # Few enough for Ctrl-C to be prompt.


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
        return check_text(puzzle, read_text(certificate))


def check_text(puzzle: Puzzle, text: str) -> CertificateCheck:
    """Check the steps of a certificate in order."""
    clauses = _Clauses(puzzle)
    listed: dict[tuple[int, ...], int] = {}  # The line of each solution, by its blocking clause.
    failure, malformed = "", None
    try:
        for step in read_steps(text, puzzle):
            if failure := _record(step, puzzle, clauses, listed):
                break
    except InputError as error:
        malformed = error  # An earlier line that does not follow is reported first.
    outcome = clauses.check()
    if outcome not in (REFUTED, UNDECIDED):  # Then it is the index of a step.
        failure = f"line {clauses.lines[outcome]} does not follow by unit propagation"
    elif malformed:
        raise malformed
    elif outcome == UNDECIDED and not failure:
        failure = "the empty clause is never derived"
    return CertificateCheck(None if failure else len(listed), failure)


def _record(
    step: Step, puzzle: Puzzle, clauses: "_Clauses", listed: dict[tuple[int, ...], int]
) -> str:
    """Add a step to the clauses. Return why it is false, if that needs no propagation."""
    line, kind, literals = step
    if kind == "s":
        filled = {puzzle.cells[literal - 1] for literal in literals}
        if broken := violations(puzzle, filled):
            return f"line {line} is not a solution: {broken[0]}"
        clause = blocking_clause(puzzle, filled)
        if (first := listed.setdefault(clause, line)) != line:
            return f"line {line} repeats the solution of line {first}"
        clauses.add(AXIOM, clause, line)
    elif kind == "t":
        if not totals_conflict(puzzle):
            return f"line {line} is false: the totals can agree"
        clauses.add(AXIOM, [], line)
    elif kind == "d":
        clauses.delete(literals)
    else:
        clauses.add(LEMMA, literals, line)
    return ""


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


class _Clauses:
    """The rules of a puzzle and the steps of a certificate, in the arrays of `propagation`.

    Literals are coded as they are there: 2 * v says that cell v is filled, and 2 * v + 1 empty.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        self._puzzle = puzzle
        self.lines = array("i")  # The line of the file that each step comes from, or 0.
        self._kinds, self._starts, self._literals = array("i"), array("i", [0]), array("i")
        self._copies: dict[bytes, list[int]] = {}  # The steps that hold each clause of the file.
        self._members: list[list[int]] = []  # The literals of each at-most constraint.
        self._slack: list[int] = []
        for tube in puzzle.thermometers:
            for lower, upper in pairwise(variable(puzzle, cell) for cell in tube):
                self._append(AXIOM, [2 * lower, 2 * upper + 1])  # No gaps.
        cells, width = range(1, len(puzzle.cells) + 1), puzzle.width
        rows = [cells[row * width : (row + 1) * width] for row in range(puzzle.height)]
        columns = [cells[column::width] for column in range(width)]
        for line, clue in zip(rows + columns, puzzle.row_sums + puzzle.col_sums):
            # Every literal must be in two constraints, so a line with no clue gets loose ones.
            loose = len(line) + 1
            filled, empty = [2 * cell for cell in line], [2 * cell + 1 for cell in line]
            self._at_most(loose if clue is None else clue, filled)
            self._at_most(loose if clue is None else len(line) - clue, empty)
        self._rule_count = len(self._kinds)

    def _at_most(self, bound: int, literals: list[int]) -> None:
        self._members.append(literals)
        self._slack.append(bound)
        if bound == 0:  # Counting only notices a slack that falls to 0.
            for literal in literals:
                self._append(AXIOM, [literal ^ 1])

    def _append(self, kind: int, literals: Iterable[int], line: int = 0) -> None:
        self.lines.append(line)
        self._kinds.append(kind)
        self._literals.extend(literals)
        self._starts.append(len(self._literals))

    def add(self, kind: int, clause: Iterable[int], line: int) -> None:
        literals = _coded(clause)
        self._copies.setdefault(literals.tobytes(), []).append(len(self._kinds))
        self._append(kind, literals, line)

    def delete(self, clause: Iterable[int]) -> None:
        """Forget one copy of a clause, if there is one."""
        if copies := self._copies.get(_coded(clause).tobytes()):
            self._append(DELETION, [copies.pop()])

    def check(self) -> int:
        """Return the index of the first step that does not follow, `REFUTED` or `UNDECIDED`."""
        literal_count, step_count = 2 * len(self._puzzle.cells) + 2, len(self._kinds)
        # There is no variable 0, so the literals 0 and 1 only get padding.
        constraints: list[list[int]] = [[0, 0], [0, 0], *[[] for _ in range(2, literal_count)]]
        for constraint, members in enumerate(self._members):
            for literal in members:
                constraints[literal].append(constraint)
        state: list[Any] = [  # The arguments of `propagation.check`, from `kinds` on.
            self._kinds,
            self._starts,
            self._literals,
            [0, *accumulate(map(len, self._members))],  # member_starts
            list(chain.from_iterable(self._members)),
            list(chain.from_iterable(constraints)),
            self._slack,
            [0] * literal_count,  # true
            [0] * literal_count,  # trail
            [-1] * literal_count,  # first_watch
            array("i", [-1]) * (2 * step_count),  # next_watch
            array("i", [0]) * (2 * step_count),  # blockers
        ]
        check, may_compile = propagation.check.function, propagation.check.can_compile()
        outcome, start = check(0, self._rule_count, *state), perf_counter()
        for first in range(self._rule_count, step_count, STEPS_PER_CALL):
            if outcome != UNDECIDED:
                break
            last = min(step_count, first + STEPS_PER_CALL)
            outcome = check(first, last, *state)
            seconds_per_step = (perf_counter() - start) / (last - self._rule_count)
            is_long = seconds_per_step * (step_count - last) > UNCOMPILED_SECONDS
            if may_compile and (is_long or propagation.check.is_loaded):
                import numpy as np

                check, may_compile = propagation.check.compiled, False
                state = [np.array(part, np.int32) for part in state]
        return int(outcome)


def _coded(clause: Iterable[int]) -> "array[int]":
    # Sorted, so that a deletion finds its clause whatever the order of the literals.
    return array("i", sorted({2 * abs(literal) + (literal < 0) for literal in clause}))
