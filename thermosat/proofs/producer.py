"""Find all solutions of a puzzle, and write the proof that there are no others.

The cheapest argument that works is used: differing totals, then bounds propagation, then search.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from thermosat.proofs.checker.checker import check_steps, variable
from thermosat.proofs.checker.reader import VERSION, CertificateFile
from thermosat.proofs.search import Clause, Enumeration, ProofLine, refute
from thermosat.puzzle import KEYS, Filling, Puzzle, totals_conflict
from thermosat.puzzle.logic.bounds import Bounds
from thermosat.support.errors import InputError, SolverError, located, plural
from thermosat.support.files import MAX_BYTES, PathLike, check_outputs, write_file

CLAIMS = {"unsolvable": 0, "unique": 1}  # The number of solutions that each claim states.
_COMMENT_WIDTH = 200  # Characters of the puzzle in each comment, as in exported formulas.
_PUZZLE_COMMENT = re.compile(r"^[^\S\n]*+c puzzle (.*)$", re.MULTILINE)


class Proof(NamedTuple):
    """The solutions that were found, and a certificate if they are all there are."""

    solutions: list[Filling]
    text: str | None


class Certification(NamedTuple):
    """The outcome of `certify`.

    Attributes:
        solutions: The solutions that were found. Each has passed the rule checker.
        certified: Whether the checker accepted a proof that there are no others. If not, there
            is one more solution than was allowed.
        lines: The number of lines of the certificate, or 0 if there is none.
        size: Its size in bytes, or 0 if there is none.
    """

    solutions: list[Filling]
    certified: bool
    lines: int = 0
    size: int = 0


def certify(
    puzzle: Puzzle, max_solutions: int | None, path: PathLike | None = None
) -> Certification:
    """Count the solutions of a puzzle, and have the trusted checker confirm the count.

    No configuration or plug-in takes part, and there is no limit on time or memory.

    Args:
        puzzle: The puzzle.
        max_solutions: The search stops when it has found one more than this. None is no limit.
        path: Where to keep the certificate. It is written only once it has been checked.

    Returns:
        The solutions, and whether they are certified to be all.

    Raises:
        InputError: `path` would replace an input.
        SolverError: A solver failed, or the certificate is too large or does not hold.
    """
    check_outputs(path)
    solutions, text = checked_proof(puzzle, max_solutions)
    if text is None:
        return Certification(solutions, False)
    if path is not None:
        write_file(path, text)
    return Certification(solutions, True, text.count("\n"), len(text))


def checked_proof(
    puzzle: Puzzle, max_solutions: int | None, known: Iterable[Filling] = ()
) -> Proof:
    """Do what `prove` does, and raise `SolverError` unless the checker accepts the text."""
    from tempfile import TemporaryDirectory

    proof = prove(puzzle, max_solutions, known)
    if proof.text is not None:
        with TemporaryDirectory(prefix="thermosat-") as folder:
            write_file(draft := Path(folder, "certificate"), proof.text)
            check = check_steps(puzzle, CertificateFile(draft).steps(puzzle))
        if check.solution_count != len(proof.solutions):
            raise SolverError(f"the checker rejected the certificate: {check.failure}")
    return proof


def prove(puzzle: Puzzle, max_solutions: int | None, known: Iterable[Filling] = ()) -> Proof:
    """Complete the `known` solutions, and write a certificate unless there are too many."""
    if totals_conflict(puzzle):
        return Proof([], _text(puzzle, [], [ProofLine("t", ())]))
    found = Enumeration(puzzle, max_solutions)
    for solution in known:
        found.add(solution)
    bounds = Bounds.of(puzzle)
    bounds.log = []
    is_consistent = bounds.propagate()
    lines = [ProofLine("", clause) for clause in _deduced_units(puzzle, bounds)]
    if is_consistent and bounds.open_cells:
        lines += refute(found, [line.literals for line in lines])
    elif is_consistent and not found.solutions:
        found.add(bounds.filled)
    solutions = found.solutions
    return Proof(solutions, None if found.has_too_many else _text(puzzle, solutions, lines))


def _deduced_units(puzzle: Puzzle, bounds: Bounds) -> list[Clause]:
    """Return a unit clause for each step of bounds propagation that counting alone would miss.

    Each follows by unit propagation: one cell more, or one fewer, takes the rest of its
    thermometer's cells in the line with it, and that breaks the clue.
    """
    units: list[Clause] = []
    for step in bounds.log or ():
        if step.allowance > 0:
            tube = puzzle.thermometers[step.thermometer]
            if step.new > step.old:
                units.append((variable(puzzle, tube[step.new - 1]),))
            else:
                units.append((-variable(puzzle, tube[step.new]),))
    return units


def describe_count(count: int) -> str:
    """Return the claim of a certificate with this many solutions, in words."""
    amount = f"exactly {plural(count, 'solution')}" if count else "no solution"
    return f"the puzzle has {amount}"


def _text(puzzle: Puzzle, solutions: list[Filling], lines: list[ProofLine]) -> str:
    data = json.dumps({key: getattr(puzzle, key) for key in KEYS}, separators=(",", ":"))
    starts = range(0, len(data), _COMMENT_WIDTH)
    listed = [
        ProofLine("s", tuple(sorted(variable(puzzle, c) for c in cells))) for cells in solutions
    ]
    parts = [
        f"p thermosat {VERSION} {puzzle.id}",
        *[f"c puzzle {data[start : start + _COMMENT_WIDTH]}" for start in starts],
        *[" ".join([kind, *map(str, literals), "0"]).lstrip() for kind, literals in listed + lines],
        "0\n",
    ]
    text = "\n".join(parts)
    if len(text) > MAX_BYTES:
        raise SolverError(f"the certificate is larger than the limit of {MAX_BYTES // 2**20} MB")
    return text


def embedded_puzzle(file: CertificateFile) -> Puzzle:
    """Return the puzzle that a certificate carries in its comments, if it has the header's id."""
    from thermosat.puzzle import formats

    puzzle_id = file.puzzle_id()
    pieces = [piece.strip() for block in file.blocks() for piece in _PUZZLE_COMMENT.findall(block)]
    if not pieces:
        raise InputError("the certificate does not carry its puzzle, so give the puzzle as well")
    with located("the puzzle in its comments"):
        puzzle = formats.only(formats.parse("".join(pieces), "json"))
    if puzzle.id != puzzle_id:
        raise InputError("the puzzle in its comments is not the one that its header names")
    return puzzle
