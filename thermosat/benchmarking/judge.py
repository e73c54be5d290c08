"""Claims that no checker can test, held against the corpus and against the other runs."""

from collections.abc import Iterable

from thermosat.benchmarking.store import Record


class Judge:
    """Every filling has passed the checker, so one is proof that a puzzle can be solved."""

    def __init__(self, runs: Iterable[Record] = ()) -> None:
        self._finders: dict[str, dict[str, str]] = {}  # By puzzle and filling, who found it.
        self._several: dict[str, str] = {}
        for run in runs:
            self.learn(run)

    def learn(self, run: Record) -> None:
        if filling := run.get("filling"):
            self._finders.setdefault(run["puzzle_id"], {}).setdefault(filling, run["config"])
            if run.get("unique") is False:
                self._several.setdefault(run["puzzle_id"], run["config"])

    def convict(self, run: Record) -> bool:
        """Mark the run `wrong` if the evidence so far says so. True if that changed it."""
        reason = self._objection(run)
        if reason:
            run.update(status="wrong", message=reason)
        return bool(reason)

    def _objection(self, run: Record) -> str | None:
        finders, expect = self._finders.get(run["puzzle_id"], {}), run.get("expect")
        if run["status"] == "unsolvable":
            if finders:
                return f"it claims no solution, but {next(iter(finders.values()))} found one"
            if expect not in (None, "unsolvable"):
                return f"it claims no solution, but the corpus says {expect}"
        if run["status"] == "solved" and run.get("unique"):
            others = [who for filling, who in finders.items() if filling != run.get("filling")]
            if other := self._several.get(run["puzzle_id"]) or next(iter(others), None):
                return f"it claims one solution, but {other} found another"
            if expect == "multiple":
                return "it claims one solution, but the corpus says multiple"
        return None


def corpus_errors(runs: Iterable[Record]) -> list[str]:
    """Where checked fillings disprove what the corpus expects."""
    errors = {
        f"the corpus calls {run['puzzle']} {run['expect']}, but checked fillings disprove it": None
        for run in runs
        if run["status"] == "solved"
        and (
            run.get("expect") == "unsolvable"
            or (run.get("expect") == "unique" and run.get("unique") is False)
        )
    }
    return list(errors)
