"""`bench`: plan, resume, run, judge and record."""

import os
import shutil
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from thermosat.benchmarking import environment
from thermosat.benchmarking.judge import Judge, corpus_errors
from thermosat.benchmarking.plan import Plan, Task, command_line
from thermosat.benchmarking.results import Results
from thermosat.benchmarking.runner import Job, run_locally
from thermosat.benchmarking.store import FORMAT, VERSION, Record, ResultsFile, read_results
from thermosat.benchmarking.suites import select
from thermosat.errors import InputError, plural
from thermosat.files import PathLike
from thermosat.puzzle import Puzzle

Progress = Callable[[Record], object]


class Benchmark:
    """A plan, and what is left of it to run. Making one runs and writes nothing."""

    def __init__(
        self,
        sources: PathLike | Iterable[PathLike | Puzzle] = (),
        configs: Iterable[str] = (),
        *,
        filter: str | None = None,
        format: str | None = None,
        out: PathLike | None = None,
        jobs: int = 1,
        scheduler: str | None = None,
        **options: Any,
    ) -> None:
        if jobs < 1:
            raise InputError(f"jobs is at least 1, not {jobs}")
        if options.get("drat_trim") and not shutil.which(options["drat_trim"]):
            raise InputError(f"no program {options['drat_trim']!r} was found")
        sources = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
        selection = select(sources or ["default"], filter, format)
        self.plan = Plan.make(selection, configs, **options)
        self.notes = selection.notes
        if jobs > environment.cores():
            cores = plural(environment.cores(), "core")
            self.notes.append(f"warning: {jobs} jobs on {cores} will distort the times")
        self._out, self._jobs, self._scheduler = out, jobs, scheduler
        self._sources = [os.fspath(s) for s in sources if not isinstance(s, Puzzle)]
        self._filter = filter
        self._blocks = self.plan.blocks()
        self.total = sum(map(len, self._blocks))

    def pending(self, recorded: Iterable[Record] | None = None) -> list[list[Task]]:
        """The blocks of runs that are not yet among those recorded, by default in `out`."""
        if recorded is None:
            exists = self._out is not None and Path(self._out).is_file()
            recorded = read_results(self._out).runs if self._out and exists else []
        done = {run["key"] for run in recorded}
        blocks = ([task for task in block if task.key not in done] for block in self._blocks)
        return list(filter(None, blocks))

    def estimate(self) -> str:
        plan = self.plan
        count = sum(map(len, self.pending()))
        seconds = -(-count // self._jobs) * plan.settings.timeout
        longer = f" ({seconds / 3600:.1f} h)" if seconds >= 3600 else ""
        return (
            f"{count} runs to do, {self.total - count} already recorded "
            f"({plural(len(plan.entries), 'puzzle')}, "
            f"{plural(len(plan.configs), 'configuration')}, "
            f"{plural(plan.settings.repeats, 'repeat')}); at worst {seconds:g} s{longer}"
        )

    def run(
        self, progress: Progress | None = None, starting: Callable[[int], None] | None = None
    ) -> Results:
        """Run what is pending. `starting` is told how many runs that is."""
        header = self._header()
        with ExitStack() as stack:
            file = stack.enter_context(ResultsFile(self._out)) if self._out else None
            runs = {run["key"]: run for run in file.contents.runs} if file else {}
            blocks = self.pending(runs.values())
            if starting:
                starting(sum(map(len, blocks)))
            earlier = file.contents.plans[-1] if file and file.contents.plans else {}
            if file and (
                blocks or any(earlier.get(k) != header[k] for k in ("command", "configs"))
            ):
                file.append(header)
            judge = Judge(runs.values())
            for run in stack.enter_context(closing(self._execute(blocks))):
                judge.learn(run)
                judge.convict(run)
                runs[run["key"]] = run
                if file:
                    file.append(run)
                if progress:
                    progress(run)
            ours = [(task, runs[task.key]) for block in self._blocks for task in block]
            for task, run in ours:  # Names and expectations are not part of a run's identity.
                puzzle = task.entry.puzzle
                run.update(puzzle=puzzle.name, family=puzzle.family, expect=puzzle.expect)
                run.update(config=task.label)
            late = [run for run in runs.values() if judge.convict(run)]
            if file:
                file.correct(late)
        current = [run for _, run in ours]
        return Results(current, [header], corpus_errors(current))

    def _execute(self, blocks: list[list[Task]]) -> Generator[Record, None, None]:
        job = Job.of(self.plan)
        if self._scheduler and blocks:
            from thermosat.benchmarking.cluster import run_on_cluster

            yield from run_on_cluster(job, blocks, self._scheduler)
        else:
            yield from run_locally(job, [task for block in blocks for task in block], self._jobs)

    def _header(self) -> Record:
        plan, settings = self.plan, asdict(self.plan.settings)
        plugins, solvers = (
            [path for path, _ in plan.extensions.plugins],
            dict(plan.extensions.solvers),
        )
        specs = [config.spec for config in plan.configs]
        return {
            "type": "plan",
            "format": FORMAT,
            "version": VERSION,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "command": command_line(self._sources, specs, settings, plugins, solvers, self._filter),
            "settings": settings,
            "jobs": self._jobs,
            "shard": list(plan.shard),
            "scheduler": self._scheduler,
            "plugins": plugins,
            "solvers": solvers,
            "versions": environment.versions(plan.configs),
            "machine": environment.machine(),
            "configs": list(plan.descriptions.values()),
            "puzzles": [entry.puzzle.id for entry in plan.entries],
        }


def bench(
    sources: PathLike | Iterable[PathLike | Puzzle] = (),
    configs: Iterable[str] = (),
    *,
    filter: str | None = None,
    format: str | None = None,
    task: str | None = None,
    timeout: float | None = None,
    memory: int | None = None,
    repeats: int | None = None,
    seed: int | None = None,
    shuffle: bool | None = None,
    certify: bool | None = None,
    certify_timeout: float | None = None,
    drat_trim: str | None = None,
    jobs: int = 1,
    out: PathLike | None = None,
    dry_run: bool = False,
    shard: tuple[int, int] = (1, 1),
    scheduler: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Results:
    """Time configurations on puzzles, files, folders or suites, as `thermosat bench` does.

    A setting left at None comes from the suite, or else is the default. `progress` is called with
    each run as it ends. A dry run has no runs, and a note that says how many there would be.
    """
    arguments = dict(locals())
    del arguments["dry_run"], arguments["progress"]
    benchmark = Benchmark(**arguments)
    results = Results([], [], [benchmark.estimate()]) if dry_run else benchmark.run(progress)
    results.notes[:0] = benchmark.notes
    return results
