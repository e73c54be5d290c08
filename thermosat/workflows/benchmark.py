"""`bench`: measures every configuration on every puzzle, and records the runs."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random

from msgspec.structs import replace

from thermosat.analysis.comparison import edits
from thermosat.analysis.costs import check_metric
from thermosat.measuring.certifying import certificate_path
from thermosat.measuring.inputs import WHOLE_TREE
from thermosat.measuring.judge import corpus_errors
from thermosat.measuring.merging import Results, Study, evidence_for
from thermosat.measuring.plan import Configs, Sources, make_plan
from thermosat.measuring.records import Header, Line
from thermosat.measuring.requests import Request
from thermosat.measuring.scheduler import Scheduler
from thermosat.rendering.remarks import edit_sentence
from thermosat.support import log
from thermosat.support.errors import InputError, plural
from thermosat.support.files import PathLike, check_outputs, protecting_inputs
from thermosat.support.lists import listed
from thermosat.workflows.experiment import Experiment


@protecting_inputs()
def bench(
    sources: Sources = (),
    configs: Configs = (),
    *,
    filter: str | None = None,
    format: str | None = None,
    task: str | None = None,
    timeout: float | None = None,
    memory: int | None = None,
    conflicts: int | None = None,
    repeats: int | None = None,
    seed: int | None = None,
    shuffle: bool | None = None,
    certify: bool | None = None,
    certify_timeout: float | None = None,
    drat_trim: str | None = None,
    certificates: PathLike | None = None,
    against: str | None = None,
    rank_by: str | None = None,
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

    The keyword arguments that are not listed here are named after the command's flags. A setting
    that is left at None comes from the suite, or else has the command's default.

    Args:
        sources: Puzzles, files, folders or suites. The default is the suite `default`.
        configs: The configurations, each of which may be a sweep or a declared function.
        against: A git revision, at which each configuration C runs too, as the row `C#REVISION`.
        rank_by: The measure by which the runs will be ranked. It is refused if they will lack it.
        dry_run: Run nothing, and return a note that says how many runs there would be.
        progress: A function that is called with each run as it ends.

    Returns:
        The runs of the plan, including those that `out` already held.

    Raises:
        InputError: If a source, configuration, limit or output is at fault.
        SolverError: If a worker cannot start, or the cluster is lost.
    """
    if certificates is not None:
        if certify is False:
            raise InputError("--certificates needs --certify, which is turned off")
        certify = True
        check_outputs(certificate_path(certificates, puzzle_id="any"))
    if not 1 <= shard[0] <= shard[1] <= 10**6:
        raise InputError(f"shard {shard[0]}/{shard[1]} does not exist; shards count from 1")
    # `make_plan` picks the settings out of this function's arguments by their names.
    plan = make_plan("default" if sources == () else sources, configs, locals())
    with Scheduler(out, address=scheduler, dry_run=dry_run) as own_scheduler:
        experiment = Experiment(plan, own_scheduler, jobs, against)
        if rank_by is not None:
            _check_ranking(experiment, rank_by)
        own_scheduler.rerun, own_scheduler.certificates = (
            _specs_to_rerun(experiment, listed(rerun)),
            certificates,
        )
        blocks = _blocks(experiment, shard)
        recorded = [own_scheduler.recorded(request) for block in blocks for request in block]
        reused = [run for run in recorded if run]
        for label in sorted({r.config.label for r in reused if WHOLE_TREE in r.measurement.inputs}):
            experiment.note(
                f"{label}: only the files in its command are tracked; if one of them is a wrapper "
                "and the solver behind it has changed, use --rerun"
            )
        pending = len(recorded) - len(reused)
        if dry_run:
            return Results(
                runs=[],
                plans=[],
                notes=[*experiment.notes, _estimate(experiment, pending, len(reused))],
            )
        log.info(
            f"{plural(pending, 'run')} to do" + (f", {len(reused):,} recorded" if reused else ""),
            pending=pending,
        )

        header = replace(
            experiment.header(), shard=shard, certificates=os.fspath(certificates or "")
        )
        if pending or _changes_what_is_current(header, own_scheduler.store.plans):
            own_scheduler.store.add_plan(header)
        earlier = list(own_scheduler.store.runs)
        if progress:
            own_scheduler.on_run = lambda run: progress(run.to_line())
        runs = own_scheduler.run(blocks)
        notes = (
            experiment.notes + corpus_errors(runs) + list(map(edit_sentence, edits(earlier, runs)))
        )
        return Study(runs, [header], notes, evidence_for(runs, own_scheduler.store.runs)).public()


def _check_ranking(experiment: Experiment, metric: str) -> None:
    descriptions = [
        subject.description for subject in experiment.subjects if not subject.revision.commit
    ]
    check_metric(metric, [each.record for each in descriptions])
    if metric == "instructions":
        raise InputError("only gate and history count instructions")
    if metric in ("conflicts", "propagations") and not any(
        d.counts_conflicts for d in descriptions
    ):
        raise InputError(f"{descriptions[0].record.backend} does not count {metric}")


def _specs_to_rerun(experiment: Experiment, texts: Sequence[str]) -> set[str]:
    planned = {subject.record.spec for subject in experiment.subjects}
    if "*" in texts:
        return planned
    specs = {each.record.spec for each in experiment.revision.resolve(texts)}
    if unplanned := specs - planned:
        raise InputError(f"--rerun names {min(unplanned)}, which is not among the configurations")
    return specs


def _blocks(experiment: Experiment, shard: tuple[int, int]) -> list[list[Request]]:
    """Return one shard's requests. A block is every configuration on one puzzle and repeat.

    Drift in the machine then hits all configurations alike, and a block never spans hosts.
    """
    settings, subjects = experiment.plan.settings, experiment.subjects
    entries = sorted(experiment.plan.entries, key=lambda entry: entry.info.id)
    slots = [(entry, repeat) for entry in entries for repeat in range(settings.repeats)]
    rng = Random(settings.seed)
    rng.shuffle(slots)
    return [
        [experiment.request(subject, *slot) for subject in rng.sample(subjects, len(subjects))]
        for slot in slots[shard[0] - 1 :: shard[1]]  # Shard (2, 3) is every third from the second.
    ]


def _estimate(experiment: Experiment, pending: int, reused: int) -> str:
    """Return a sentence on how many runs are left to do, and how long they can take."""
    plan = experiment.plan
    extent = (
        f"{plural(len(plan.entries), 'puzzle')}, "
        f"{plural(len(experiment.subjects), 'configuration')}, "
        f"{plural(plan.settings.repeats, 'repeat')}"
    )
    seconds = math.ceil(pending / experiment.jobs) * plan.settings.timeout
    bound = f"at worst {seconds:,.10g} s" + (
        f" ({seconds / 3600:.1f} h)" if seconds >= 3600 else ""
    )
    if plan.settings.conflicts:  # The time limit is then only a backstop.
        bound = f"each has at most {plural(plan.settings.conflicts, 'conflict')}"
    return f"{pending} runs to do, {reused} already recorded ({extent}); {bound}"


def _changes_what_is_current(header: Header, plans: Sequence[Header]) -> bool:
    """Return whether a report would choose other runs from the file if it had this plan too."""
    if not plans or plans[-1].settings.task != header.settings.task:
        return True
    latest = {
        config.label: (config, plan.settings.limits)
        for plan in plans
        for config in plan.configs
        if plan.settings.task == header.settings.task
    }
    return any(latest.get(c.label) != (c, header.settings.limits) for c in header.configs)
