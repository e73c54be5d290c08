"""The judge: it refutes or confirms each claim of "unsolvable" or "unique".

A checked filling from any run refutes a claim. A claim is confirmed only from outside the method
that made it: by the puzzle's `expect` note, by a certificate, or by another built-in method.
"""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from thermosat.measuring.records import Claim, Run, Verdict
from thermosat.support.lists import group_by

CERTIFICATE = "a certificate"  # Stands among the names of methods for a certificate.
ANSWERS = ("solvable", "unsolvable", "undecided")


class Judge:
    """Collects the evidence in runs, and gives each run its verdict."""

    def __init__(self, runs: Iterable[Run] = ()) -> None:
        self._finders: dict[str, dict[str, str]] = {}  # By puzzle and filling, who found it.
        self._found_two: dict[str, str] = {}  # By puzzle, who found two fillings in one run.
        # By puzzle and claim, the built-in methods that made it.
        self._witnesses: defaultdict[tuple[str, Claim], set[str]] = defaultdict(set)
        for run in runs:
            self.learn(run)

    def learn(self, run: Run) -> None:
        if claim := run.measurement.claim:
            if run.config.built_in:
                self._witnesses[run.puzzle.id, claim].add(run.config.encoding)
            if run.measurement.certificate == "certified":
                self._witnesses[run.puzzle.id, claim].add(CERTIFICATE)
        if run.measurement.filling:
            finders = self._finders.setdefault(run.puzzle.id, {})
            finders.setdefault(run.measurement.filling, run.config.label)
            if run.measurement.unique is False:
                self._found_two.setdefault(run.puzzle.id, run.config.label)

    def judged(self, run: Run) -> Run:
        """Return the run with the verdict that the evidence so far gives."""
        observed = run.measurement
        if objection := self._objection(run):
            verdict = Verdict("wrong", objection)
        elif observed.claim is None:
            verdict = Verdict(observed.status, observed.message)
        else:
            others = self._witnesses[run.puzzle.id, observed.claim] - {run.config.encoding}
            is_confirmed = bool(others) or run.puzzle.expect == observed.claim
            verdict = Verdict(observed.status, observed.message, is_confirmed)
        return run if verdict == run.verdict else replace(run, verdict=verdict)

    def _objection(self, run: Run) -> str | None:
        finders = self._finders.get(run.puzzle.id, {})
        expect, observed = run.puzzle.expect, run.measurement
        if observed.status == "unsolvable":
            if observed.certificate == "refuted":
                return f"it claims no solution, but {observed.certificate_reason}"
            if observed.proof == "refuted":
                return "its proof of no solution was refuted"
            if finders:
                return f"it claims no solution, but {next(iter(finders.values()))} found one"
            # A certificate outweighs a note, as a checked filling does.
            if expect not in (None, "unsolvable") and observed.certificate != "certified":
                return f"it claims no solution, but the corpus says {expect}"
        if observed.status == "solved" and observed.unique:
            others = [who for filling, who in finders.items() if filling != observed.filling]
            if other := self._found_two.get(run.puzzle.id) or next(iter(others), None):
                return f"it claims one solution, but {other} found another"
            if observed.certificate == "refuted":
                return f"it claims one solution, but {observed.certificate_reason}"
            if expect == "multiple" and observed.certificate != "certified":
                return "it claims one solution, but the corpus says multiple"
        return None


def corpus_errors(runs: Iterable[Run]) -> list[str]:
    """Return a note for each puzzle whose `expect` is disproved by checked evidence."""
    errors = {}
    for run in runs:
        name, expect, observed = run.puzzle.name, run.puzzle.expect, run.measurement
        if observed.status == "solved" and (
            expect == "unsolvable" or (expect == "unique" and observed.unique is False)
        ):
            errors[name] = f"the corpus calls {name} {expect}, but checked fillings disprove it"
        compatible = ("unique", "solvable") if observed.unique else ("unsolvable",)
        if observed.certificate == "certified" and expect not in (None, *compatible):
            errors[name] = f"the corpus calls {name} {expect}, but a certificate disproves it"
    return list(errors.values())


def known_answers(runs: Iterable[Run]) -> dict[str, str]:
    """Return one of `ANSWERS` for each puzzle's id. A checked filling outweighs all else."""
    answers = {}
    for puzzle, its_runs in group_by(runs, lambda run: run.puzzle.id).items():
        notes = {run.puzzle.expect for run in its_runs} - {None}
        if any(run.measurement.status == "solved" for run in its_runs):
            answers[puzzle] = "solvable"
        elif "unsolvable" in notes or any(run.verdict.confirmed for run in its_runs):
            answers[puzzle] = "unsolvable"
        else:
            answers[puzzle] = "solvable" if notes else "undecided"
    return answers
