"""The third layer: the working tree against a revision, in pairs, on CPU time."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from random import Random

import numpy as np

from thermosat.benchmarking.intervals import Ratio, paired_ratio
from thermosat.benchmarking.plan import Plan
from thermosat.errors import InputError, SolverError, plural
from thermosat.gating.findings import Finding
from thermosat.gating.trees import Repository
from thermosat.limits import Call, Failure, Worker
from thermosat.puzzle import Puzzle, totals_conflict

_SIDE = Path(__file__).with_name("side.py")
_FEWEST_ROUNDS, _MOST_ROUNDS = 5, 21
_FLOOR_SECONDS = 1e-6


class _Side:
    """A worker that imports from `tree` whatever the repository provides."""

    def __init__(
        self, plan: Plan, repository: Repository, tree: Path, core: int, stack: ExitStack
    ) -> None:
        root, own = repository.root, repository.files()

        def moved(path: Path) -> Path:
            return tree / path.relative_to(root)

        plugins = [Path(path).resolve() for path, _ in plan.extensions.plugins]
        plugins = [moved(path) if path in own else path for path in plugins]
        self._plan = plan
        self._extensions = {
            "plugins": [str(path) for path in plugins if path.exists()],
            "solvers": dict(plan.extensions.solvers),
        }
        # An editable install has put folders of the working tree on the path.
        folders = [Path(entry).resolve() for entry in sys.path]
        path = [tree, *[moved(folder) for folder in folders if folder.is_relative_to(root)]]
        labels = [config.label for config in plan.configs]
        setup = Call(f"{_SIDE}:prepare", (labels, self._extensions, core))
        self._worker = stack.enter_context(Worker(setup, list(map(str, path))))
        self.refused: dict[str, str] = self._worker.setup_result[0]
        loaded = set(map(Path, self._worker.setup_result[1]))
        if tree != root and (strays := sorted(loaded & own)):
            raise SolverError(f"it imported {strays[0]} from the working tree")
        inside = own if tree == root else {file for file in loaded if file.is_relative_to(tree)}
        self.files = sorted(file.relative_to(tree) for file in loaded & inside)

    def sample(self, label: str, puzzle: Puzzle) -> float | str:
        settings = self._plan.settings
        parts = puzzle.row_sums, puzzle.col_sums, puzzle.thermometer_waypoints
        call = Call(f"{_SIDE}:sample", (label, puzzle.id, parts, settings.limit, self._extensions))
        outcome: float | str | Failure = self._worker.call(call, settings.timeout, settings.memory)
        return outcome.status if isinstance(outcome, Failure) else outcome


def judge_time(
    plan: Plan, repository: Repository, threshold: float, progress: Callable[[str], None]
) -> Iterator[Finding]:
    rng, commit = Random(plan.settings.seed), repository.commit[:10]
    # `solve` answers from the totals where they differ, which leaves nothing to time.
    puzzles = [entry.puzzle for entry in plan.entries if not totals_conflict(entry.puzzle)]
    with tempfile.TemporaryDirectory(prefix="thermosat-") as folder, ExitStack() as stack:
        tree = repository.check_out(Path(folder))

        def new_sides() -> tuple[_Side, _Side]:
            core = Random().randrange(10**6)  # Unseeded, so that gates side by side spread out.
            head = _Side(plan, repository, repository.root, core, stack)
            try:
                return _Side(plan, repository, tree, core, stack), head
            except SolverError as error:
                cause = str(error).strip().splitlines()[-1]
                raise InputError(f"revision {commit} cannot be run: {cause}") from None

        base, head = new_sides()
        for side, name in (head, "the working tree"), (base, f"revision {commit}"):
            if not side.files:
                yield Finding("time", "", "notice", f"nothing that runs comes from {name}")
                return
            shown = f"{plural(len(side.files), 'file')}, such as {side.files[-1]}"
            yield Finding("time", "", "notice", f"imported from {name}: {shown}")
        for label in [config.label for config in plan.configs]:
            if refusal := head.refused.get(label):
                yield Finding("time", label, "fail", f"the working tree refuses it: {refusal}")
                continue
            if label in base.refused:
                yield Finding("time", label, "notice", f"added: revision {commit} does not have it")
                continue
            progress(f"timing {label}")
            finding = _pass(label, puzzles, base, head, threshold, rng)
            if finding.result == "fail":  # New processes, in case one of these is an unlucky one.
                second = _pass(label, puzzles, *new_sides(), threshold, rng)
                finding = second._replace(message=f"{finding.message}; again: {second.message}")
            yield finding


def _pass(
    label: str, puzzles: Sequence[Puzzle], base: _Side, head: _Side, threshold: float, rng: Random
) -> Finding:
    """Rounds of pairs, until the interval lies on one side of the threshold."""
    times: dict[Puzzle, list[tuple[float, float]]] = {puzzle: [] for puzzle in puzzles}
    margin, ratio = 1 + threshold / 100, None
    for round_ in range(1, _MOST_ROUNDS + 1):
        for puzzle in rng.sample(list(times), len(times)):
            outcomes = {side: side.sample(label, puzzle) for side in rng.sample([base, head], 2)}
            before, after = outcomes[base], outcomes[head]
            if isinstance(before, str):
                del times[puzzle]
            elif isinstance(after, str):
                return Finding("time", label, "fail", f"a new {after} on {puzzle.name}")
            else:
                times[puzzle].append((before, after))
        if not times:
            return Finding("time", label, "notice", "not comparable: the revision answers nothing")
        if round_ >= _FEWEST_ROUNDS:
            pairs = np.maximum(np.array(list(times.values())), _FLOOR_SECONDS)
            ratio = paired_ratio(pairs[:, :, 1], pairs[:, :, 0], robust=True)
            if ratio and not ratio.low <= margin < ratio.high:
                break
    assert ratio is not None
    return Finding("time", label, "fail" if ratio.low > margin else "pass", _say(ratio, threshold))


def _say(ratio: Ratio, threshold: float) -> str:
    return (
        f"{ratio.change(threshold)}: CPU time x{ratio.value:.2f} "
        f"({ratio.low:.2f}-{ratio.high:.2f}) over {ratio.pairs} pairs"
    )
