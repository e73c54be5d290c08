"""`bench --certify`: certifies each claim about a puzzle once, whichever configuration made it."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from thermosat.measuring.records import Claim, Run, Settings
from thermosat.measuring.runner import Runner, unfinished_check
from thermosat.puzzle import Puzzle, to_rows
from thermosat.support.files import digest
from thermosat.support.limits import Call, Failure

if TYPE_CHECKING:
    from thermosat.support.limits.child import Link


SOLUTIONS: dict[Claim | None, int] = {"unsolvable": 0, "unique": 1}  # That each claim says exist.


class Evidence(NamedTuple):
    """What an attempt to certify a puzzle has established, independently of any configuration."""

    puzzle_id: str
    solutions: Sequence[str]  # Digests of the checked solutions. The search stops at the second.
    is_complete: bool  # The certificate checker accepted that there are no others.
    failure: str = ""  # Why the attempt did not finish.


def certificate_path(folder: str | os.PathLike[str] | None, puzzle_id: str) -> Path | None:
    return Path(folder, f"{puzzle_id}.cert").absolute() if folder else None


def gather_evidence(
    puzzle: Puzzle, max_solutions: int, path: Path | None, settings: Settings, runner: Runner
) -> Evidence:
    """Produce and check a certificate in a process of its own, under its own time limit."""
    call = Call(f"{__name__}:_certify", [puzzle, max_solutions, path])
    outcome = runner.worker.call(call, settings.certify_timeout).value
    if isinstance(outcome, Failure):
        return Evidence(puzzle.id, [], False, unfinished_check(outcome))
    return Evidence(puzzle.id, *outcome)


def _certify(
    link: "Link", puzzle: Puzzle, max_solutions: int, path: Path | None
) -> tuple[list[str], bool]:
    from thermosat.proofs.producer import certify

    result = certify(puzzle, max_solutions, path)
    rows = map(partial(to_rows, puzzle), result.solutions)
    return [digest("".join(each)) for each in rows], result.certified


def with_evidence(run: Run, evidence: Evidence) -> Run:
    """Return the run with its claim marked as `certified`, `refuted` or `not checked`."""
    measurement = run.measurement
    others = [each for each in evidence.solutions if each != measurement.filling]
    if others:
        which = "another" if measurement.filling else "one"
        checked = replace(
            measurement, certificate="refuted", certificate_reason=f"certifying it found {which}"
        )
    elif evidence.is_complete and len(evidence.solutions) == SOLUTIONS[measurement.claim]:
        checked = replace(measurement, certificate="certified", certificate_reason="")
    else:
        reason = evidence.failure or "the certificate proves another count"
        checked = replace(measurement, certificate="not checked", certificate_reason=reason)
    return replace(run, measurement=checked)
