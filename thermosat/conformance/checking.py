"""`check`: correctness, propagation strength and size of configurations."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from thermosat.conformance import probes
from thermosat.conformance.cases import cases
from thermosat.conformance.probes import Fault, Sizes, Strength
from thermosat.conformance.shrinking import shrink
from thermosat.files import PathLike
from thermosat.limits import Call, Failure, Worker
from thermosat.puzzle import Puzzle, to_rows
from thermosat.solving.config import Config
from thermosat.solving.engine import check_limits, start_worker
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import registry_for
from thermosat.solving.sweeps import exercising, expand

_MEMORY_MB = 2048
_SHRINKING_SECONDS = 5
_MEASURING_SECONDS = 120
_KINDS = {"timeout": "hang", "memout": "memout", "error": "crash"}


@dataclass
class Check:
    """`counterexample` is a small puzzle on which `finding` was made."""

    config: str
    puzzles: int = 0
    finding: Fault | None = None
    counterexample: Puzzle | None = None
    strength: Strength | None = None
    sizes: Sizes | None = None

    @property
    def passed(self) -> bool:
        return self.finding is None


def check(
    configs: Iterable[str] = (),
    *,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    seed: int = 0,
    timeout: float = 5,
) -> Iterator[Check]:
    """Test each configuration. Without any: all that the plug-ins declare, or else every method.

    A small puzzle that takes over `timeout` seconds is a hang.
    """
    check_limits(timeout, None)
    extensions = Extensions.read(plugins, solvers)
    registry = registry_for(extensions)
    added = [label for entry in registry.added for label in exercising(entry)]
    resolved = expand(configs or added or ["*"], registry)

    def checks() -> Iterator[Check]:
        puzzles = cases(seed)
        with start_worker(extensions, [config.label for config in resolved]) as worker:
            for config in resolved:
                yield _Examiner(worker, extensions, config, timeout).examine(puzzles, seed)

    return checks()


@dataclass
class _Examiner:
    worker: Worker
    extensions: Extensions
    config: Config
    timeout: float

    def examine(self, puzzles: Sequence[Puzzle], seed: int) -> Check:
        report = Check(self.config.label)
        for puzzle in puzzles:
            report.puzzles += 1
            if finding := self._test(puzzle):
                report.counterexample, report.finding = self._shrunk(puzzle, finding)
                return report
        if self.config.method.encoder:
            for probe in "strength", "sizes":
                outcome = self._call(probe, seed, _MEASURING_SECONDS)
                if isinstance(outcome, Fault):
                    report.finding = outcome._replace(
                        message=f"on the larger grids used for {probe}, {outcome.message}"
                    )
                    break
                setattr(report, probe, outcome)
        return report

    def _call(self, probe: str, argument: object, seconds: float) -> Any:
        call = Call(f"{probes.__name__}:{probe}", (self.extensions, self.config.label, argument))
        outcome = self.worker.call(call, seconds, _MEMORY_MB).value
        if not isinstance(outcome, Failure):
            return outcome
        hang = f"it hangs: no answer in {seconds:g} s"
        return Fault(
            _KINDS[outcome.status],
            hang if outcome.status == "timeout" else f"it crashes: {outcome.message}",
        )

    def _test(self, puzzle: Puzzle) -> Fault | None:
        finding: Fault | None = self._call("solutions_differ", puzzle, self.timeout)
        if (
            not finding
            and self.config.method.encoder
            and "assumptions" in self.config.backend.abilities
        ):
            finding = self._call("abilities_differ", puzzle, self.timeout)
        return finding

    def _shrunk(self, puzzle: Puzzle, first: Fault) -> tuple[Puzzle, Fault]:
        deadline = time.monotonic() + _SHRINKING_SECONDS

        def same_fault(candidate: Puzzle) -> Fault | None:
            finding = self._test(candidate) if time.monotonic() < deadline else None
            return finding if finding and finding.kind == first.kind else None

        small, finding = shrink(puzzle, first, same_fault)
        notes: dict[str, object] = {"config": self.config.label, "finding": finding.message}
        if finding.filling is not None:
            notes[finding.kind] = to_rows(small, finding.filling)
        return small.replace(name="counterexample", notes=notes), finding
