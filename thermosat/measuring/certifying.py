"""`bench --certify`: certifies each claim about a puzzle once, whichever configuration made it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from thermosat.measuring.records import Run, Settings
from thermosat.measuring.runner import Runner, unfinished_check
from thermosat.proofs.producer import CLAIMS, checked_proof
from thermosat.puzzle import Puzzle, to_rows
from thermosat.support.files import digest, write_file
from thermosat.support.limits import Call, Failure


class Evidence(NamedTuple):
    """What an attempt to certify a puzzle has established, independently of any configuration."""

    solutions: Sequence[str]  # Digests of the checked solutions. The search stops at the second.
    is_complete: bool  # The certificate checker accepted that there are no others.
    failure: str = ""  # Why the attempt did not finish.


def certificate_path(folder: str | os.PathLike[str] | None, puzzle_id: str) -> Path | None:
    return Path(folder, f"{puzzle_id}.cert").absolute() if folder else None


def gather_evidence(
    puzzle: Puzzle, max_solutions: int, path: Path | None, settings: Settings, runner: Runner
) -> Evidence:
    """Produce and check a certificate in a process of its own, under its own time limit."""
    call = Call(checked_proof, [puzzle, max_solutions])
    proof = runner.worker.call(call, settings.certify_timeout).value
    if isinstance(proof, Failure):
        return Evidence(solutions=[], is_complete=False, failure=unfinished_check(proof))
    if path and proof.text:
        write_file(path, proof.text)
    solutions = [digest("".join(to_rows(puzzle, filled))) for filled in proof.solutions]
    return Evidence(solutions, is_complete=proof.text is not None)


def with_evidence(run: Run, evidence: Evidence) -> Run:
    """Return the run with its claim marked as `certified`, `refuted` or `not checked`."""
    measurement = run.measurement
    other_solutions = [each for each in evidence.solutions if each != measurement.filling]
    if other_solutions:
        # It ends the judge's sentence "it claims no solution, but ...", or "one solution, but ...".
        reason = "certifying it found another" if measurement.filling else "certifying it found one"
        checked = replace(measurement, certificate="refuted", certificate_reason=reason)
    elif evidence.is_complete and len(evidence.solutions) == CLAIMS[str(measurement.claim)]:
        checked = replace(measurement, certificate="certified", certificate_reason="")
    else:
        reason = evidence.failure or "the certificate proves another count"
        checked = replace(measurement, certificate="not checked", certificate_reason=reason)
    return replace(run, measurement=checked)
