"""The public `export`, and the translation of a certificate into a CNF and a DRAT proof.

Each clue is encoded with a sequential counter (Sinz, "Towards an optimal CNF encoding of Boolean
cardinality constraints", CP 2005). Unit propagation on it derives all that the checker derives by
counting, so each clause of the certificate follows by unit propagation from the CNF as well.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, overload

from thermosat.formula.cardinality import exactly
from thermosat.formula.cnf import Cnf
from thermosat.proofs.checker.checker import blocking_clause, check_text
from thermosat.proofs.checker.reader import Step, read_steps
from thermosat.proofs.producer import describe_count, embedded_puzzle
from thermosat.proofs.search import clues, gap_clauses
from thermosat.puzzle import Puzzle, totals_conflict
from thermosat.solving.config import configured
from thermosat.solving.exchange import exported
from thermosat.solving.extensions import Configuration
from thermosat.support.errors import InputError, located
from thermosat.support.files import PathLike, display_name, read_text

MAX_CLAUSES = 10**7  # Chosen so that the CNF takes about 2 GB while it is built.


class DratExport(NamedTuple):
    """A certificate in the form that a standard proof checker reads.

    Attributes:
        cnf: The rules, and a clause that excludes each listed solution, in DIMACS.
        proof: A DRAT proof that `cnf` is unsatisfiable, as text.
    """

    cnf: str
    proof: str


@overload
def export(
    puzzle: Puzzle,
    config: Configuration,
    to: str | None = None,
    *,
    shuffle: int | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
) -> str: ...
@overload
def export(
    puzzle: Puzzle | PathLike, *, to: Literal["drat"], certificate: PathLike | None = None
) -> DratExport: ...
def export(
    puzzle: Puzzle | PathLike,
    config: Configuration | None = None,
    to: str | None = None,
    *,
    shuffle: int | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    certificate: PathLike | None = None,
) -> str | DratExport:
    """Return the formula of a puzzle for another solver, or a certificate for a DRAT checker.

    The comments of a formula hold the puzzle and the term of each cell, so that its text is enough
    to verify a model.

    Args:
        puzzle: The puzzle. With `to="drat"` it may be the path of a certificate instead, if that
            carries its puzzle, as those that thermosat writes do.
        config: The encoding and its options. It does not go with `drat`.
        to: `dimacs`, `opb`, `lp`, `smt2`, `asp` or `drat`. The default fits the encoding.
        shuffle: A seed with which to rename the variables and reorder the constraints.
        plugins: Files of encodings, strategies or backends.
        solvers: The command lines of solver programs, by backend name.
        certificate: With `to="drat"`, the path of a certificate about `puzzle`.

    Returns:
        The text of the formula, or for `drat` the CNF and the proof.

    Raises:
        InputError: The formula has no such form, or the certificate does not hold or has no
            translation.
        SolverError: The encoding failed.
    """
    if to != "drat":
        if certificate is not None or not isinstance(puzzle, Puzzle):
            raise InputError('give a Puzzle to export a formula, or to="drat" for a certificate')
        if config is None:
            raise InputError("exporting a formula needs a configuration")
        resolved = configured(config, plugins, solvers, installed=False)  # No solver will run.
        return exported(puzzle, resolved, to, shuffle).text
    if config is not None or shuffle is not None:
        raise InputError("a certificate is exported as it is, with no configuration or shuffle")
    if isinstance(puzzle, Puzzle) and certificate is not None:
        return export_drat(certificate, puzzle)
    if not isinstance(puzzle, Puzzle) and certificate is None:
        return export_drat(puzzle)
    raise InputError("for drat, give the path of a certificate, or a Puzzle and certificate=PATH")


def export_drat(certificate: PathLike, puzzle: Puzzle | None = None) -> DratExport:
    """Check a certificate, and translate it.

    The check comes first because a DRAT checker cannot tell whether the excluded solutions are real
    and distinct. Deletions are dropped, since DRAT checkers disagree about deleting unit clauses.
    """
    with located(display_name(certificate)):
        text = read_text(certificate)
        puzzle = puzzle or embedded_puzzle(text)
        check = check_text(puzzle, text)
        if check.solution_count is None:
            raise InputError(f"the certificate does not hold: {check.failure}")
        steps = [step for step in read_steps(text, puzzle) if step.kind != "d"]
        if any(step.kind == "t" for step in steps):  # `Step` explains the letters.
            raise InputError(
                f"it rests on the totals ({totals_conflict(puzzle)}), and that argument has no "
                "short proof by clauses, so it cannot be written as DRAT; `verify` checks it"
            )
        cnf = _rules(puzzle)
    variables = range(1, len(puzzle.cells) + 1)
    for filled in (set(step.literals) for step in steps if step.kind == "s"):
        cnf.add(-cell if cell in filled else cell for cell in variables)
    comments = (
        f"c The rules of the Thermometers puzzle {puzzle.id}, less any listed solutions.\n"
        f"c If this is unsatisfiable, {describe_count(check.solution_count)}.\n"
        f"c Cell (r, c), counting from 0, is variable r * {puzzle.width} + c + 1.\n"
    )
    proof = "".join(" ".join([*map(str, lemma), "0\n"]) for lemma in _lemmas(puzzle, steps))
    return DratExport(comments + cnf.dimacs(), proof)


def _rules(puzzle: Puzzle) -> Cnf:
    lines = clues(puzzle)
    # A line has two counters, at most and at least, each of about 2 k (n - k) clauses.
    size = sum(4 * clue * (len(cells) - clue) for cells, clue in lines)
    if size > MAX_CLAUSES:
        raise InputError(
            f"the CNF would have about {size:,} clauses, and the limit is {MAX_CLAUSES:,}; "
            "`verify` checks the certificate without one"
        )
    cnf = Cnf()
    cnf.block(len(puzzle.cells))  # Reserves the first variables for the cells.
    cnf.clauses += map(list, gap_clauses(puzzle))
    for cells, clue in lines:
        exactly(cnf, cells, clue, "seqcounter")
    return cnf


def _lemmas(puzzle: Puzzle, steps: list[Step]) -> Iterator[Iterable[int]]:
    """Yield the clauses of the proof, up to the first empty one."""
    for _, kind, literals in steps:
        if kind == "s":  # The checker's short form follows from the full clause in the CNF.
            literals = list(blocking_clause(puzzle, {puzzle.cells[v - 1] for v in literals}))
        distinct = dict.fromkeys(literals)  # An ordered set.
        if not any(-literal in distinct for literal in distinct):  # Tautologies are left out.
            yield distinct
        if not distinct:
            return
