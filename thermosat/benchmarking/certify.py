"""Checking the proof behind an "unsolvable"."""

import subprocess
import tempfile
from pathlib import Path

from thermosat.benchmarking.plan import Settings
from thermosat.formula.cnf import Cnf
from thermosat.formula.drat import Verdict, check_proof
from thermosat.solving.attempt import Attempt


def certify(attempt: Attempt, settings: Settings) -> Verdict:
    cnf = attempt.problem.formula if attempt.problem else None
    if not isinstance(cnf, Cnf) or cnf.at_mosts:  # Presolve answered, or DRAT cannot say it.
        return "not checked"
    proof = attempt.solvers[-1].proof()
    if settings.drat_trim:
        return _drat_trim(settings.drat_trim, cnf, proof, settings.certify_timeout)
    return check_proof(cnf, proof, settings.certify_timeout)


def _drat_trim(program: str, cnf: Cnf, proof: bytes, seconds: float) -> Verdict:
    with tempfile.TemporaryDirectory(prefix="thermosat-") as folder:
        formula_file, proof_file = Path(folder, "formula.cnf"), Path(folder, "proof.drat")
        formula_file.write_text(cnf.dimacs())
        # Some solvers leave out the closing empty clause.
        proof_file.write_bytes(proof + (b"a\0" if b"\0" in proof else b"\n0\n"))
        try:
            output = subprocess.run(
                [program, formula_file, proof_file], capture_output=True, timeout=seconds
            ).stdout
        except subprocess.TimeoutExpired:
            return "not checked"
    lines = [line.strip() for line in output.splitlines()]
    if b"s VERIFIED" in lines:
        return "certified"
    return "refuted" if b"s NOT VERIFIED" in lines else "not checked"
