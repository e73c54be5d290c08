"""Find all solutions of a puzzle, and write the proof that there are no others.

The cheapest argument that works is used: differing totals, then bounds propagation, then search.
"""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from thermosat.proofs.checker.checker import check_text, variable
from thermosat.proofs.checker.reader import VERSION, puzzle_id
from thermosat.proofs.search import Clause, Enumeration, refute
from thermosat.puzzle import KEYS, Filling, Puzzle, totals_conflict
from thermosat.puzzle.logic.bounds import Bounds
from thermosat.support.errors import InputError, SolverError, located, plural
from thermosat.support.files import MAX_BYTES

CLAIMS = {"unsolvable": 0, "unique": 1}  # The number of solutions that each claim states.
_COMMENT_WIDTH = 200  # Characters of the puzzle in each comment, as in exported formulas.
_PUZZLE_COMMENT = re.compile(r"^[^\S\n]*+c puzzle (.*)$", re.MULTILINE)


class Proof(NamedTuple):
    """The solutions that were found, and a certificate if they are all there are."""

    solutions: list[Filling]
    text: str | None


def checked_proof(
    puzzle: Puzzle, max_solutions: int | None, known: Iterable[Filling] = ()
) -> Proof:
    """Do what `prove` does, and raise `SolverError` unless the checker accepts the text."""
    proof = prove(puzzle, max_solutions, known)
    if proof.text is not None:
        check = check_text(puzzle, proof.text)
        if check.solution_count != len(proof.solutions):
            raise SolverError(f"the checker rejected the certificate: {check.failure}")
    return proof


def prove(puzzle: Puzzle, max_solutions: int | None, known: Iterable[Filling] = ()) -> Proof:
    """Complete the `known` solutions, and write a certificate unless there are too many."""
    if totals_conflict(puzzle):
        return Proof([], _text(puzzle, ["t 0"]))  # The step that says that the totals differ.
    bounds = Bounds.of(puzzle)
    bounds.log = []  # Has it record its deductions.
    is_consistent = bounds.propagate()
    clauses = _deduced_units(puzzle, bounds)
    found = Enumeration(puzzle, max_solutions, clauses)
    for solution in known:
        found.add(solution)
    if is_consistent and bounds.open_cells:
        clauses += refute(found)
    elif is_consistent and not found.solutions:  # Propagation has decided every cell.
        found.add(bounds.filled)
    if found.has_too_many:
        return Proof(found.solutions, None)
    listed = [("s", *sorted(variable(puzzle, c) for c in cells)) for cells in found.solutions]
    steps = [" ".join([*map(str, step), "0"]) for step in [*listed, *clauses]]
    return Proof(found.solutions, _text(puzzle, steps))


def _deduced_units(puzzle: Puzzle, bounds: Bounds) -> list[Clause]:
    """Return a unit clause for each step of bounds propagation that counting alone would miss.

    Each follows by unit propagation: one cell more, or one fewer, takes the rest of its
    thermometer's cells in the line with it, and that breaks the clue.
    """
    units: list[Clause] = []
    for step in bounds.log or ():
        if step.allowance > 0:  # With none, the line is at its limit, which counting sees.
            tube = puzzle.thermometers[step.thermometer]
            if step.new > step.old:  # The lowest level rose, so the cell below it is filled.
                units.append((variable(puzzle, tube[step.new - 1]),))
            else:  # The highest level fell, so the cell above it is empty.
                units.append((-variable(puzzle, tube[step.new]),))
    return units


def describe_count(count: int) -> str:
    """Return the claim of a certificate with this many solutions, in words."""
    amount = f"exactly {plural(count, 'solution')}" if count else "no solution"
    return f"the puzzle has {amount}"


def _text(puzzle: Puzzle, steps: list[str]) -> str:
    data = json.dumps({key: getattr(puzzle, key) for key in KEYS}, separators=(",", ":"))
    starts = range(0, len(data), _COMMENT_WIDTH)
    parts = [
        f"p thermosat {VERSION} {puzzle.id}",
        *[f"c puzzle {data[start : start + _COMMENT_WIDTH]}" for start in starts],
        *steps,
        "0\n",  # The empty clause.
    ]
    text = "\n".join(parts)
    if len(text) > MAX_BYTES:
        raise SolverError(f"the certificate is larger than the limit of {MAX_BYTES // 2**20} MB")
    return text


def embedded_puzzle(text: str) -> Puzzle:
    """Return the puzzle that a certificate carries in its comments, if it has the header's id."""
    from thermosat.puzzle import formats

    named, pieces = puzzle_id(text), list(map(str.strip, _PUZZLE_COMMENT.findall(text)))
    if not pieces:
        raise InputError("the certificate does not carry its puzzle, so give the puzzle as well")
    with located("the puzzle in its comments"):
        puzzle = formats.only(formats.parse("".join(pieces), "json"))
    if puzzle.id != named:
        raise InputError("the puzzle in its comments is not the one that its header names")
    return puzzle
