"""One run, inside the worker."""

import random
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from thermosat.benchmarking.certify import certify
from thermosat.benchmarking.plan import Settings
from thermosat.puzzle import Puzzle, to_rows
from thermosat.solving.attempt import Attempt
from thermosat.solving.clock import Clock
from thermosat.solving.config import Config, configure
from thermosat.solving.registry import Extensions, digest, registry_for
from thermosat.solving.result import conclude

if TYPE_CHECKING:
    from thermosat.limits.child import Link

PHASES = ("presolve", "encode", "load", "solve", "decode")
STARTED = "started"

_UNTIMED_SECONDS = 120  # For our own work off the clock: shuffling, checking, hashing.
_GRACE_SECONDS = 0.05


def warm_up_puzzle() -> Puzzle:
    """Not the puzzle to be timed, so that no cache can carry an answer over."""
    side = 7
    snake = [(r, c if r % 2 else side - 1 - c) for r in range(side) for c in range(side)]
    cuts = [0, 3, 9, 11, 16, 20, 25, 27, 33, 36, 44, 49]
    tubes = [snake[a:b][:: 1 if a % 2 else -1] for a, b in pairwise(cuts)]
    filled = [cell for i, tube in enumerate(tubes) for cell in tube[: (3 * i + 2) % len(tube)]]
    rows, columns = ([sum(cell[k] == i for cell in filled) for i in range(side)] for k in (0, 1))
    return Puzzle(rows, columns, tubes, name="warm-up")


_WARM_UP = warm_up_puzzle()


def measure(
    link: "Link",
    extensions: Extensions,
    settings: Settings,
    label: str,
    puzzle: Puzzle,
    seed: int,
    warm_ups: int,
) -> dict[str, Any]:
    config = configure(label, registry_for(extensions))
    for view in ("steps", "places", "clued_lines"):  # The IR is free, for everyone.
        getattr(puzzle, view)
    warm_up = Clock()
    warm_up.enter("warm-up")
    for _ in range(warm_ups):
        _warm(config, settings.limit)
    warm_up.stop()
    random.seed(seed)  # For plug-ins that use the global generator.

    def resume(news: object = None) -> None:
        link.allow(settings.timeout - clock.seconds + _GRACE_SECONDS, news)

    clock = Clock(on_pause=lambda: link.allow(_UNTIMED_SECONDS), on_resume=resume)
    proof = settings.certify and "proofs" in config.backend.abilities
    proof = proof and not config.encoding.is_strategy
    shuffle = seed if settings.shuffle else None
    with Attempt(puzzle, config, clock, shuffle, proof, on_encoded=link.tell) as attempt:
        resume(STARTED)
        result = conclude(attempt, settings.limit)
        link.allow(_UNTIMED_SECONDS)
        record: dict[str, Any] = {
            "status": result.status,
            "seconds": result.seconds,
            **{f"{phase}_seconds": clock.phases.get(phase, 0.0) for phase in PHASES},
            "cpu_seconds": result.cpu_seconds,
            "warm_up_seconds": warm_up.seconds,
            "size": attempt.size,
            "formula": attempt.problem and attempt.problem.formula.digest(),
            "counters": attempt.counters(),
        }
        if result.first is not None:
            record["filling"] = digest("".join(to_rows(puzzle, result.first)))
        if result.status == "wrong":
            record["message"] = result.message
        elif result.seconds > settings.timeout:
            record |= {"status": "timeout", "seconds": settings.timeout}
        elif settings.task == "unique":
            record["unique"] = result.unique
        if settings.certify and record["status"] == "unsolvable":
            # Should the check itself run into a limit, the run still stands.
            link.allow(settings.certify_timeout + 1, record | {"certificate": "not checked"})
            record["certificate"] = certify(attempt, settings) if proof else "not checked"
    return record


def _warm(config: Config, limit: int) -> None:
    with suppress(Exception), Attempt(_WARM_UP, config) as attempt:  # The real run will report.
        conclude(attempt, limit)
