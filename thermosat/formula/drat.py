"""Check a DRAT proof that a CNF formula has no model, with our forward checker or drat-trim.

The format and its checking are described by Wetzler, Heule and Hunt, "DRAT-trim: efficient checking
and trimming using expressive clausal proofs" (SAT 2014). Such a proof is about one encoding's
formula. `thermosat.proofs.checker` checks claims about the puzzle itself.
"""

import re
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from thermosat.formula.cnf import Cnf
from thermosat.formula.propagation import UnitPropagator

Certificate = Literal["certified", "refuted", "not checked"]

_TOO_LONG = "the check took longer than --certify-timeout"


def checked_within(
    cnf: Cnf, proof: bytes, seconds: float, drat_trim: str
) -> tuple[Certificate, str]:
    """Return the verdict on a proof, and the reason if that is `not checked`.

    `drat_trim` is the path of that program, or is empty to use `check_proof`. An empty proof is
    tried too, since unit propagation may suffice. If it fails it counts as missing, not as wrong.
    """
    readable = is_drat(proof)
    if drat_trim and (readable or not proof.strip()):
        verdict, reason = _run_drat_trim(drat_trim, cnf, proof, seconds)
        if readable or verdict != "refuted":
            return verdict, reason
    elif (verdict := check_proof(cnf, proof, seconds)) != "not checked":
        return verdict, ""
    unreadable = "it is missing, or is neither DRAT nor text FRAT"
    return "not checked", _TOO_LONG if readable else unreadable


def check_proof(cnf: Cnf, proof: bytes, seconds: float) -> Certificate:
    """Check each lemma in turn, until unit propagation alone refutes the clauses so far.

    The verdict is `refuted` if the proof is wrong, and `not checked` if it is not in DRAT or the
    check takes longer than `seconds`.
    """
    deadline = time.monotonic() + seconds
    state = UnitPropagator(cnf)
    if state.refuted:
        return "certified"
    if not is_drat(proof):
        return "not checked"
    # The copies of each clause that are not yet deleted.
    live: defaultdict[frozenset[int], list[list[int]]] = defaultdict(list)
    for clause in state.clauses:
        live[frozenset(clause)].append(clause)
    for deletes, literals in _steps(proof):
        if time.monotonic() > deadline:
            return "not checked"
        copies = live[frozenset(literals)]
        if deletes:
            # Literals at the root are never retracted, so their possible reasons must stay.
            # A clause with two literals that are not false is no reason.
            if copies and sum(-literal not in state.true for literal in copies[-1]) > 1:
                copies.pop().clear()  # The propagator skips a clause that has been emptied.
        elif state.implies(literals) or _is_rat(state, literals):
            copies.append(state.add(literals))
            state.clauses.append(copies[-1])
        else:
            return "refuted"
        if state.refuted:
            return "certified"
    return "refuted"


def _is_rat(state: UnitPropagator, lemma: list[int]) -> bool:
    """Return whether the lemma is a resolution asymmetric tautology (RAT) on its first literal."""
    return bool(lemma) and all(
        state.implies(lemma + [literal for literal in clause if literal != -lemma[0]])
        for clause in state.clauses
        if -lemma[0] in clause
    )


def _run_drat_trim(program: str, cnf: Cnf, proof: bytes, seconds: float) -> tuple[Certificate, str]:
    with tempfile.TemporaryDirectory(prefix="thermosat-") as folder:
        formula_file, proof_file = Path(folder, "formula.cnf"), Path(folder, "proof.drat")
        formula_file.write_text(cnf.dimacs())
        # Some solvers leave out the closing empty clause. It is added in binary or as text.
        proof_file.write_bytes(proof + (b"a\0" if b"\0" in proof else b"\n0\n"))
        try:
            command = [program, str(formula_file), str(proof_file)]
            done = subprocess.run(command, capture_output=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            return "not checked", _TOO_LONG
        except OSError as error:
            return "not checked", f"{program} could not start: {error.strerror}"
    lines = [line.strip() for line in done.stdout.splitlines()]
    if b"s VERIFIED" in lines:
        return "certified", ""
    if b"s NOT VERIFIED" in lines:
        return "refuted", ""
    tail = (done.stderr or done.stdout).decode(errors="replace").strip()[-200:]
    return "not checked", f"{program} ended with status {done.returncode} and no verdict: {tail}"


def is_drat(proof: bytes) -> bool:
    """Return whether the proof has steps in DRAT, as opposed to none or another format."""
    try:
        return sum(1 for _ in _steps(proof)) > 0  # Reads them all, since any may be malformed.
    except ValueError:
        return False


def as_drat(proof: bytes) -> bytes:
    """Return the proof as DRAT if it is in FRAT, and otherwise unchanged.

    CryptoMiniSat writes FRAT, which adds clause numbers, hints and further kinds of step.
    """
    if not proof.startswith(b"o ") or b"\0" in proof:
        return proof
    # "a 7 1 -2 0" becomes "1 -2 0", and "d 7 1 -2 0" becomes "d 1 -2 0". All else is dropped.
    steps = re.findall(rb"(?m)^(?:a|(d)) +[0-9]+ +((?:-?[1-9][0-9]* +)*0)", proof)
    return b"\n".join(map(b" ".join, steps))


def _steps(proof: bytes) -> Iterator[tuple[bool, list[int]]]:
    """Yield whether each step is a deletion, and its clause."""
    if b"\0" in proof:  # Only the binary form holds zero bytes.
        for step in proof.split(b"\0")[:-1]:
            if step[:1] not in (b"a", b"d"):
                raise ValueError("a binary step starts with a or d")
            yield step[:1] == b"d", list(_binary_literals(step[1:]))
        return
    for line in proof.splitlines():
        words = line.split()
        if words and words[0] != b"c":
            deletes = words[0] == b"d"
            *literals, end = map(int, words[1:] if deletes else words)
            if end != 0 or 0 in literals:
                raise ValueError("a step ends with its only 0")
            yield deletes, literals


def _binary_literals(data: bytes) -> Iterator[int]:
    """Yield the literals of a binary step, which has 7 bits in each byte and the sign lowest."""
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:  # The last byte of a literal.
            if value >> 1 == 0:
                raise ValueError("0 is not a literal")
            yield -(value >> 1) if value & 1 else value >> 1
            value = shift = 0
