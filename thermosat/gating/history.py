"""`history`: the cost at each commit of a range, the steps in it, and the creep between them."""

import json
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from msgspec import to_builtins

from thermosat.benchmarking import environment
from thermosat.benchmarking.plan import Plan, Request
from thermosat.errors import InputError, SolverError, located
from thermosat.files import (
    PathLike,
    check_outputs,
    digest,
    protecting_inputs,
    read_text,
    write_file,
)
from thermosat.gating.against import can_count, scratch_folder
from thermosat.gating.brake import Brake
from thermosat.gating.costs import CPU_TIME, INSTRUCTIONS
from thermosat.gating.sampling import Phases, Sampler
from thermosat.gating.side import Side
from thermosat.gating.timing import paired_rounds
from thermosat.gating.trees import Repository, Revision
from thermosat.gating.trend import FORMAT, VERSION, Cost, History, Point, analyse
from thermosat.reporting.comparison import DEFAULT_THRESHOLD, check_threshold
from thermosat.reporting.writing import need_plots
from thermosat.runs.identity import PYTHON, code_of
from thermosat.runs.records import check_version, validated

_ROUNDS = 9  # On CPU time.


@protecting_inputs()
def history(
    revisions: str,
    suite: PathLike = "ci",
    configs: Iterable[str] = (),
    *,
    out: PathLike | None = None,
    page: PathLike | None = None,
    measure: str = "auto",
    threshold: float = DEFAULT_THRESHOLD,
    timeout: float | None = None,
    format: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> History:
    """Measure each commit of a range such as `v1..main`, on the working tree's puzzles.

    `out` keeps each commit's costs as it is done, and those are not measured again. `page` is an
    HTML file to draw the trend in. `threshold` is in percent.
    """
    check_threshold(threshold)
    repository = Repository()
    commits = repository.revisions(revisions)
    plan = Plan(
        Request(
            suite, configs, {"timeout": timeout}, format=format, plugins=plugins, solvers=solvers
        )
    )
    counts = can_count(measure) and not any(config.backend.is_program for config in plan.configs)
    if measure == "instructions" and not counts:
        raise InputError("the instructions of a solver that is a program cannot be counted")
    check_outputs(out, page)
    if page is not None:
        need_plots()
    measurer = _Measurer(plan, repository, commits[0], counts)
    known = {p.commit: p for p in _read(out) if p.circumstances == measurer.circumstances}
    pending = [revision for revision in commits if revision.commit not in known]
    progress(f"{len(pending)} of {len(commits)} commits to measure, by {measurer.measure}")
    for point in measurer.points(pending):
        known[point.commit] = point
        progress(f"{point.commit[:10]}: {point.fault or 'measured'}")
        if out is not None and not point.fault:
            write_file(out, json.dumps(to_builtins(point)) + "\n", append=True, updating=True)
    result = analyse([known[revision.commit] for revision in commits], plan, threshold)
    if page is not None:
        from thermosat.gating.trend_page import html

        write_file(page, html(result))
    return result


def _read(path: PathLike | None) -> list[Point]:
    if path is None or not Path(path).is_file():
        return []
    with located(path):
        *lines, torn = read_text(path).split("\n")
        points = []
        for number, line in enumerate([*lines, torn], 1):
            try:
                data = json.loads(line)
            except (ValueError, RecursionError):
                is_ours = f'{{"format": "{FORMAT}"'.startswith(line[: len(FORMAT) + 13])
                if not line.strip() or (number > len(lines) and is_ours):
                    torn = "" if number > len(lines) else torn
                    continue
                data = None
            with located(f"line {number}"):
                if not isinstance(data, dict) or data.get("format") != FORMAT:
                    raise InputError("this is not a line of a thermosat history")
                check_version(data.get("version"), VERSION)
                points.append(validated(data, Point))
    whole = "".join(line + "\n" for line in filter(None, [*lines, torn]))
    if whole.encode() != Path(path).read_bytes():  # So that the next line starts on its own.
        write_file(path, whole, updating=True)
    return points


class _Measurer:
    def __init__(self, plan: Plan, repository: Repository, first: Revision, counts: bool) -> None:
        self._plan, self._repository, self._first, self._counts = plan, repository, first, counts
        self.measure = INSTRUCTIONS if counts else CPU_TIME
        libraries = sorted(item for c in plan.configs for item in code_of(c).libraries.items())
        # Counts from another machine or installation differ for no reason in the code.
        self.circumstances = digest(
            repr(
                [
                    *(
                        sorted(entry.puzzle.id for entry in plan.entries),
                        [c.label for c in plan.configs],
                    ),
                    *(plan.settings.task, self.measure, counts or first.commit, libraries, PYTHON),
                    *(
                        environment.machine()["processor"],
                        platform.libc_ver(),
                        environment.library_digest()
                        if not (repository.root / "thermosat").is_dir()
                        else "",
                    ),
                ]
            )
        )
        self._brake = Brake()

    def points(self, revisions: Sequence[Revision]) -> Iterator[Point]:
        with ThreadPoolExecutor(min(4, environment.cores()) if self._counts else 1) as pool:
            try:
                yield from pool.map(self._point, revisions)
            finally:
                self._brake.pull()

    def _sampler(self, revision: Revision, stack: ExitStack) -> Sampler:
        tree = scratch_folder(stack) / "tree"
        self._repository.check_out(revision.commit, tree)
        side = Side(f"revision {revision.commit[:10]}", self._plan, self._repository, tree)
        sampler = Sampler(side, stack, None if self._counts else 0, self._brake)
        if not sampler.files and not side.solvers:
            raise InputError("nothing that runs comes from it")
        return sampler

    def _point(self, revision: Revision) -> Point:
        about = {"circumstances": self.circumstances, "measure": self.measure, **revision._asdict()}
        try:
            with ExitStack() as stack:
                sampler = self._sampler(revision, stack)
                anchor = None if self._counts else self._sampler(self._first, stack)
                if self._counts:
                    sampler.start_counting(sampler.labels)
                costs = {label: self._costs(sampler, anchor, label) for label in sampler.labels}
        except (InputError, SolverError) as error:
            return Point(format=FORMAT, version=VERSION, **about, costs={}, fault=str(error))
        return Point(format=FORMAT, version=VERSION, **about, costs=costs)

    def _costs(self, sampler: Sampler, anchor: Sampler | None, label: str) -> dict[str, Cost]:
        plain = {index: sampler.run(label, index) for index in range(len(self._plan.entries))}
        answered = [index for index, sample in plain.items() if sample.answered]
        if not answered or (anchor and label not in anchor.labels):
            return {}
        if anchor is None:
            seconds = sum(plain[index].seconds for index in answered)
            phases = sampler.count(label, [(index, None) for index in answered], seconds)
        else:
            phases = _against_anchor(sampler, anchor, label, answered)
        return {
            self._plan.entries[index].puzzle.id: Cost(each, digest(plain[index].search))
            for index, each in zip(answered, phases)
            if each
        }


def _against_anchor(
    sampler: Sampler, anchor: Sampler, label: str, indexes: list[int]
) -> list[Phases]:
    """Times drift, so each is kept as a share of the first commit's, taken in turns with it."""

    def take(side: Sampler, place: int, round_: int) -> Phases:
        return side.run(label, indexes[place]).phases

    base, head = paired_rounds(
        [anchor, sampler], take, len(indexes), lambda done, _: len(done) >= _ROUNDS
    )
    shares = []
    for place in range(len(indexes)):
        pairs = [
            (sum(b[place].values()), h[place]) for b, h in zip(base, head) if b[place] and h[place]
        ]
        names = {name for _, run in pairs for name in run}
        shares.append(
            {name: median(run.get(name, 0) / whole for whole, run in pairs) for name in names}
        )
    return shares
