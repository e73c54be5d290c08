"""Checks a solver's own DRAT proof against the CNF that the solver was given."""

import subprocess
import tempfile
from pathlib import Path

from thermosat.formula.cnf import Cnf
from thermosat.formula.drat import Certificate, check_proof, is_drat
from thermosat.solving.attempt import Attempt

_TOO_LONG = "the check took longer than --certify-timeout"


def check_solver_proof(attempt: Attempt, seconds: float, drat_trim: str) -> tuple[Certificate, str]:
    """Return the verdict on the proof of an attempt's last solver, and why if it is unchecked."""
    problem = attempt.problem
    if problem is None:
        return "not checked", "propagation answered, and no solver was called"
    if not isinstance(cnf := problem.formula, Cnf) or cnf.kind != "cnf":
        return "not checked", "DRAT applies to plain clauses only"
    proof = attempt.searches[-1]._solver.proof()
    readable = is_drat(proof)
    if drat_trim and (readable or not proof.strip()):
        verdict, reason = _drat_trim(drat_trim, cnf, proof, seconds)
        if readable or verdict != "refuted":
            return verdict, reason
    elif (verdict := check_proof(cnf, proof, seconds)) != "not checked":
        return verdict, ""
    unreadable = "it is missing, or is neither DRAT nor text FRAT"
    return "not checked", _TOO_LONG if readable else unreadable


def _drat_trim(program: str, cnf: Cnf, proof: bytes, seconds: float) -> tuple[Certificate, str]:
    with tempfile.TemporaryDirectory(prefix="thermosat-") as folder:
        formula_file, proof_file = Path(folder, "formula.cnf"), Path(folder, "proof.drat")
        formula_file.write_text(cnf.dimacs())
        # Some solvers leave out the closing empty clause.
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
    words = (done.stderr or done.stdout).decode(errors="replace").strip()[-200:]
    return "not checked", f"{program} ended with status {done.returncode} and no verdict: {words}"
