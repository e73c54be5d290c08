"""A forward checker for DRAT proofs that a CNF formula has no model.

The format and its checking are described by Wetzler, Heule and Hunt, "DRAT-trim: efficient checking
and trimming using expressive clausal proofs" (SAT 2014). Such a proof is about one encoding's
formula. `thermosat.proofs.checker` checks claims about the puzzle itself.
"""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from thermosat.formula.cnf import Cnf
from thermosat.formula.propagation import UnitPropagator

Certificate = Literal["certified", "refuted", "not checked"]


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
    live: defaultdict[frozenset[int], list[list[int]]] = defaultdict(list)
    for clause in state.clauses:
        live[frozenset(clause)].append(clause)
    for deletes, literals in _steps(proof):
        if time.monotonic() > deadline:
            return "not checked"
        copies = live[frozenset(literals)]
        if deletes:
            # Literals at the root are never retracted, so their possible reasons must stay.
            if copies and sum(-literal not in state.true for literal in copies[-1]) > 1:
                copies.pop().clear()
        elif state.implies(literals) or _is_rat(state, literals):
            copies.append(state.add(literals))
            state.clauses.append(copies[-1])
        else:
            return "refuted"
        if state.refuted:
            return "certified"
    return "refuted"


def is_drat(proof: bytes) -> bool:
    """Return whether the proof has steps in DRAT, as opposed to none or another format."""
    try:
        return sum(1 for _ in _steps(proof)) > 0
    except ValueError:
        return False


def as_drat(proof: bytes) -> bytes:
    """Return the proof as DRAT if it is in FRAT, and otherwise unchanged.

    CryptoMiniSat writes FRAT, which adds clause numbers, hints and further kinds of step.
    """
    if not proof.startswith(b"o ") or b"\0" in proof:
        return proof
    steps = re.findall(rb"(?m)^(?:a|(d)) +[0-9]+ +((?:-?[1-9][0-9]* +)*0)", proof)
    return b"\n".join(map(b" ".join, steps))


def _is_rat(state: UnitPropagator, lemma: list[int]) -> bool:
    """Return whether the lemma is a resolution asymmetric tautology (RAT) on its first literal."""
    return bool(lemma) and all(
        state.implies(lemma + [literal for literal in clause if literal != -lemma[0]])
        for clause in state.clauses
        if -lemma[0] in clause
    )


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
            *literals, end = map(int, words[deletes:])
            if end or 0 in literals:
                raise ValueError("a step ends with its only 0")
            yield deletes, literals


def _binary_literals(data: bytes) -> Iterator[int]:
    """Yield the literals of a binary step, which has 7 bits in each byte and the sign lowest."""
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            if value < 2:
                raise ValueError("0 is not a literal")
            yield -(value >> 1) if value & 1 else value >> 1
            value = shift = 0
