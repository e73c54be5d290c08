"""`check`: test the correctness of configurations, and measure their strength and size."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from thermosat.puzzle import Puzzle, to_rows
from thermosat.solving.config import Config
from thermosat.solving.declarations import Method
from thermosat.solving.engine import check_limits, start_worker
from thermosat.solving.extensions import Configuration, Extensions, with_functions
from thermosat.solving.registry import registry_for
from thermosat.solving.sweeps import exercising, expand
from thermosat.support.files import PathLike
from thermosat.support.limits import Call, Failure, Worker
from thermosat.workflows.conformance import probes
from thermosat.workflows.conformance.cases import (
    SHAPES,
    Case,
    Fault,
    planted_cases,
    simpler_cases,
    small_cases,
)
from thermosat.workflows.conformance.propagating import Strength, propagation_strength
from thermosat.workflows.conformance.sizing import Sizes, formula_sizes

# Limits that no sound encoding has come near. All were chosen by trial.
MEMORY_MB = 2048
LARGE_GRID_SECONDS = 120  # For an encoding, on one large puzzle or one measurement.
SHRINKING_SECONDS = 30
HANG_SHRINKING_SECONDS = 5  # Shorter, since every step of it waits for a timeout.

_FAULT_KINDS = {"timeout": "hang", "memout": "memout", "error": "crash"}


@dataclass
class Check:
    """The outcome of checking one configuration.

    Attributes:
        config: The configuration's label.
        puzzles: How many puzzles it was tested on.
        finding: The first fault that was found, if any.
        counterexample: A shrunk puzzle that shows that fault.
        strength: The propagation strength of an encoding whose solver gets clauses.
        sizes: The formula sizes of an encoding.
        notes: Sentences on what could not be tested.
    """

    config: str
    puzzles: int = 0
    finding: Fault | None = None
    counterexample: Puzzle | None = None
    strength: Strength | None = None
    sizes: Sizes | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        """Whether no fault was found."""
        return self.finding is None


def check(
    configs: Configuration | Iterable[Configuration] = (),
    *,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    seed: int = 0,
    timeout: float = 5,
    correctness_only: bool = False,
) -> Iterator[Check]:
    """Test configurations against brute force and on large planted puzzles.

    Args:
        configs: Configurations or sweeps. The default is each method of the plug-ins with its
            default options, or every built-in method if there is no plug-in.
        plugins: Files or packages that declare methods and backends.
        solvers: The commands of outside solvers, by backend name.
        seed: Decides the test puzzles.
        timeout: The seconds after which a small puzzle counts as a hang.
        correctness_only: Whether to leave out the measurements of strength and size.

    Returns:
        One `Check` for each configuration, computed as it is asked for.

    Raises:
        InputError: If a configuration, a plug-in or the timeout is invalid.
    """
    check_limits(timeout, None)
    configs, given = with_functions(configs, plugins)
    registry = registry_for(Extensions.read(given, solvers))
    added = [label for entry in registry.added for label in exercising(entry)]
    resolved = expand(configs or added or ["*"], registry)

    def checks() -> Iterator[Check]:
        with start_worker(resolved) as worker:
            small, rng = small_cases(seed), Random(seed)
            large = [case for shape in SHAPES for case in planted_cases(shape, rng)]
            for config in resolved:
                checker = _Checker(worker, config, timeout, seed)
                report = checker.run(small, large)
                if report.passed and config.method.encoder and not correctness_only:
                    checker.measure(report)
                if config.label in added and not configs:
                    report.notes += _untested_options(config.method)
                yield report

    return checks()


def _untested_options(method: Method) -> list[str]:
    """Return a note on how to test the other values of a method's options, if it has any."""
    sweep = ",".join(f"{name}=*" for name, option in method.options.items() if option.choices)
    advice = f"; test the other values with --config '{method.name}:{sweep}'" if sweep else ""
    return [f"its options were tested only at their defaults{advice}"] if method.options else []


@dataclass
class _Checker:
    """The checks of one configuration, each of which runs in the worker."""

    worker: Worker
    config: Config
    timeout: float
    seed: int

    def run(self, small: Sequence[Case], large: Sequence[Case]) -> Check:
        report, is_encoding = Check(self.config.label), self.config.method.encoder is not None
        if not self.config.method.is_complete:
            small = [case for case in small if case.solutions]
            large = [case for case in large if case.solutions]
            report.notes.append("it is incomplete, so only the fillings that it gives were tested")
        for cases in small, large:
            index, fault = self._first_fault(cases)
            if fault and fault.kind == "hang" and cases is large and not is_encoding:
                # A strategy is free to ignore the fixed cells, and must then search in earnest.
                puzzle = cases[index].puzzle
                report.puzzles += index
                report.notes.append(
                    f"not tested on {len(cases) - index} planted puzzles: it gave no answer on one "
                    f"of {puzzle.height}x{puzzle.width} in {self.timeout:g} s"
                )
                return report
            report.puzzles += index + 1
            if fault:
                report.counterexample, report.finding = self._shrink(cases[index], fault)
                return report
        return report

    def measure(self, report: Check) -> None:
        """Add an encoding's strength and sizes to its report."""
        for probe, function in ("strength", propagation_strength), ("sizes", formula_sizes):
            outcome, _ = self._call(Call(function, [self.config, self.seed]), LARGE_GRID_SECONDS)
            if isinstance(outcome, Fault):
                message = f"on the larger grids used for {probe}, {outcome.message}"
                report.finding = outcome._replace(message=message)
                break
            setattr(report, probe, outcome)

    def _call(self, call: Call, seconds: float) -> tuple[Any, list[Any]]:
        """Return a probe's result, or the fault that ended it, and the notes that it left."""
        reply = self.worker.call(call, seconds, MEMORY_MB)
        outcome = reply.value
        if isinstance(outcome, Failure):
            hang, crash = f"it hangs: no answer in {seconds:g} s", f"it crashes: {outcome.message}"
            message = hang if outcome.status == "timeout" else crash
            outcome = Fault(_FAULT_KINDS[outcome.status], message, traceback=outcome.traceback)
        return outcome, reply.notes

    def _first_fault(self, cases: Sequence[Case]) -> tuple[int, Fault | None]:
        """Test cases in one process. Return the index of the last one tested, and its fault."""
        is_large_formula = cases[0].is_large and self.config.method.encoder
        # This limit is for each case, since the probe renews it.
        seconds = max(self.timeout, LARGE_GRID_SECONDS if is_large_formula else 0)
        call = Call(probes.first_fault, [self.config, cases, seconds], takes_link=True)
        fault, started = self._call(call, seconds)
        return max(started, default=0), fault  # The probe notes the index of each case it starts.

    def _shrink(self, case: Case, fault: Fault) -> tuple[Puzzle, Fault]:
        """Move to a simpler case with the same kind of fault, for as long as there is one."""
        seconds = HANG_SHRINKING_SECONDS if fault.kind == "hang" else SHRINKING_SECONDS
        deadline, rng = time.monotonic() + seconds, Random(self.seed)
        # A hang on a large puzzle is not shrunk: each step could take LARGE_GRID_SECONDS.
        candidates = [] if fault.kind == "hang" and case.is_large else simpler_cases(case, rng)
        while candidates and time.monotonic() < deadline:
            index, found = self._first_fault(candidates)
            if found and found.kind == fault.kind:
                case, fault = candidates[index], found
                candidates = simpler_cases(case, rng)
            else:
                candidates = candidates[index + 1 :]
        notes: dict[str, object] = {"config": self.config.label, "finding": fault.message}
        if fault.traceback:
            notes["traceback"] = fault.traceback.splitlines()
        if fault.filling is not None:
            notes[fault.kind] = to_rows(case.puzzle, fault.filling)
        return case.puzzle.replace(name="counterexample", notes=notes), fault
