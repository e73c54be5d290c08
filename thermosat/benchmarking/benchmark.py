"""`bench`: plan, resume, run, judge and record."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from thermosat.benchmarking.plan import Plan, Request, Sources
from thermosat.benchmarking.session import Listener, Session
from thermosat.errors import plural
from thermosat.files import PathLike, protecting_inputs
from thermosat.runs.merging import Results, Study
from thermosat.runs.records import Line
from thermosat.runs.store import read_results
from thermosat.runs.verdicts import corpus_errors

_SILENT = Listener()


def run_plan(plan: Plan, listener: Listener = _SILENT) -> Study:
    header = plan.header()
    with Session(plan, header, listener) as session:
        runs = session.run(plan.blocks)
    return Study(runs, [header], corpus_errors(runs))


def estimate(plan: Plan) -> str:
    out = plan.request.out
    recorded = read_results(out).runs if out and Path(out).is_file() else []
    done = {run.trial.key for run in recorded if run.config.spec not in plan.rerun}
    tasks = [task for block in plan.blocks for task in block]
    count = sum(task.key not in done for task in tasks)
    seconds = -(-count // plan.request.jobs) * plan.settings.timeout
    longer = f" ({seconds / 3600:.1f} h)" if seconds >= 3600 else ""
    return (
        f"{count} runs to do, {len(tasks) - count} already recorded "
        f"({plural(len(plan.entries), 'puzzle')}, "
        f"{plural(len(plan.configs), 'configuration')}, "
        f"{plural(plan.settings.repeats, 'repeat')}); at worst {seconds:g} s{longer}"
    )


@protecting_inputs()
def bench(
    sources: Sources = (),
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
    rerun: Iterable[str] = (),
    shard: tuple[int, int] = (1, 1),
    scheduler: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    progress: Callable[[Line], object] | None = None,
) -> Results:
    """Time configurations on puzzles, files, folders or suites, as `thermosat bench` does.

    Without `sources` it takes the suite `default`; an empty list is an error. A setting left at
    None comes from the suite, or else is the default. `progress` is called with each run as it
    ends. A dry run has no runs, and a note that says how many there would be.
    """
    request = Request(
        sources=["default"] if sources == () else sources,
        configs=configs,
        overrides={
            "task": task,
            "timeout": timeout,
            "memory": memory,
            "repeats": repeats,
            "seed": seed,
            "shuffle": shuffle,
            "certify": certify,
            "certify_timeout": certify_timeout,
            "drat_trim": drat_trim,
        },
        filter=filter,
        format=format,
        plugins=plugins,
        solvers=solvers,
        out=out,
        jobs=jobs,
        shard=shard,
        scheduler=scheduler,
        rerun=rerun,
    )
    plan = Plan(request)
    if dry_run:
        return Results([], [], [*plan.notes, estimate(plan)])
    listener = Listener(warn=plan.notes.append)
    if progress:
        listener = listener._replace(finished=lambda run: progress(run.to_line()))
    results = run_plan(plan, listener).public()
    results.notes[:0] = plan.notes
    return results
