"""`tune`: races configurations on some puzzles, and tests the winner on the others."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from thermosat.analysis.paired import Paired
from thermosat.analysis.ratios import ALPHA, Ratio
from thermosat.analysis.sign_flips import fewest_puzzles
from thermosat.analysis.standings import standings
from thermosat.measuring.plan import Configs, Sources, make_plan
from thermosat.measuring.records import Line, Run
from thermosat.measuring.scheduler import Scheduler
from thermosat.measuring.suites import Entry
from thermosat.support.errors import InputError, SolverError, WrongAnswerError, plural
from thermosat.support.files import PathLike, protecting_inputs
from thermosat.support.lists import group_by
from thermosat.workflows import ranges
from thermosat.workflows.experiment import Experiment
from thermosat.workflows.race import FINALISTS, Dropped, Race, price

Slots = Sequence[tuple[Entry, int]]  # Each a puzzle and a repeat.

# If the first configuration costs this many times more on all the puzzles together, it has a heavy
# tail that the held-out puzzles have missed. Luck in a race does not reach it. Chosen by trial.
HEAVY_TAIL_FACTOR = 2


@dataclass(frozen=True)
class Tuning:
    """The outcome of `tune`.

    Attributes:
        best: The winner of the race, or `first` if that winner lost on the held-out puzzles.
        confirmed: Whether `best` is significantly better than `first` on the held-out puzzles.
        first: The first configuration, which is the one to beat.
        message: The outcome in a sentence.
        ratio: The PAR-2 of the race's winner over that of `first` on the held-out puzzles.
        finalists: The configurations that were still in the race at its end, the leader first.
        dropped: The others.
        trained_on: The number of puzzles that the race used.
        held_out: The number of puzzles on which its winner was tested.
        runs: The number of runs in all.
        seconds: The time that they took.
        faults: A sentence for each run that was `wrong` or ended in an `error`.
    """

    best: str
    confirmed: bool
    first: str
    message: str
    ratio: Ratio | None
    finalists: list[str]
    dropped: list[Dropped]
    trained_on: int
    held_out: int
    runs: int
    seconds: float
    faults: list[str]


@protecting_inputs()
def tune(
    sources: Sources = (),
    configs: Configs = (),
    *,
    budget: float = 600.0,
    holdout: float = 0.3,
    filter: str | None = None,
    format: str | None = None,
    task: str | None = None,
    timeout: float | None = None,
    memory: int | None = None,
    conflicts: int | None = None,
    repeats: int | None = None,
    seed: int | None = None,
    shuffle: bool | None = None,
    jobs: int = 1,
    out: PathLike | None = None,
    scheduler: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    progress: Callable[[Line], object] | None = None,
) -> Tuning:
    """Find the configuration with the lowest PAR-2, in about `budget` seconds.

    The arguments that are not listed here are those of `bench`.

    Args:
        configs: At least two configurations. The first is the one to beat. An option may have a
            range, as in `hinted:focus=0.1..0.9`, and the one to beat then has its default.
        conflicts: A limit on each run. The race then goes by conflicts, not time.
        budget: The seconds that may be spent in all.
        holdout: The share of the puzzles that is kept out of the race, to test its winner.

    Raises:
        InputError: If the request is at fault.
        SolverError: If no configuration gave a right answer in the time allowed.
    """
    # `make_plan` picks the arguments that it shares with `bench` out of `locals()`.
    plan = make_plan("default" if sources == () else sources, configs, locals())
    if not 0 < budget < math.inf:
        raise InputError(f"the budget is a number of seconds above 0, not {budget}")
    if not 0 <= holdout < 1:
        raise InputError(f"the share held out is from 0 to below 1, not {holdout}")
    ranged = [text for text in plan.configs if ranges.has_ranges(text)]
    plan = dataclasses.replace(plan, configs=[ranges.at_defaults(text) for text in plan.configs])
    with Scheduler(out, scheduler) as own_scheduler:
        experiment = Experiment(plan, own_scheduler, jobs)
        if len(experiment.subjects) < 2 and not ranged:
            raise InputError(
                "there is only one configuration; give more, or a sweep such as 'order:sum=*'"
            )
        own_scheduler.on_run = lambda run: progress(run.to_line()) if progress else None
        return _tune(experiment, ranged, budget, holdout)


def _tune(experiment: Experiment, ranged: Sequence[str], budget: float, holdout: float) -> Tuning:
    """Race the configurations, and test the winner against the first of them."""
    plan, scheduler = experiment.plan, experiment.scheduler
    backends = {subject.record.backend for subject in experiment.subjects}
    if plan.settings.conflicts and len(backends) > 1:
        raise InputError(
            f"conflicts compare only within one solver, not {', '.join(sorted(backends))}"
        )
    metric = "conflicts" if plan.settings.conflicts else "total"
    training, held = _split(plan.entries, holdout, Random(plan.settings.seed))
    repeats = range(plan.settings.repeats)
    slots = [(entry, repeat) for repeat in repeats for entry in training]
    # A held-out slot is priced at three runs of the winner: its own, and a slower one of the first.
    races = _races(
        experiment, ranged, slots, budget, reserved_runs=3 * len(held) * len(repeats), metric=metric
    )
    race, subjects = races[-1], {subject.label: subject for subject in experiment.subjects}
    # A run that several races have reused counts once.
    raced = list({(r.trial.key, r.trial.capped): r for each in races for r in each.runs}.values())
    dropped = {label: why for each in races for label, why in each.dropped.items()}
    first, trials = next(iter(subjects)), list[Run]()
    winner = race.alive[0] if race.alive else first
    for done, entry in enumerate(held):
        # When to stop depends on the time spent and never on who is ahead.
        spent = sum(map(price, raced + trials)) / experiment.jobs
        if winner == first or (spent > budget and done >= fewest_puzzles(ALPHA)):
            break
        # Which of the two runs first is random, so that neither gains from the order.
        pair = Random(entry.puzzle.id).sample([subjects[winner], subjects[first]], 2)
        trials += scheduler.run([[experiment.request(s, entry, n) for s in pair] for n in repeats])
    runs = list(map(scheduler.judged, raced + trials))
    faults = [run for run in runs if run.verdict.status in ("wrong", "error")]
    best, message, ratio, confirmed = _test_winner(winner, first, runs, len(raced), metric)
    own = [run for run in runs if run.config.label == best]
    has_answered = any(run.answered and not run.is_unconfirmed for run in own)
    if not has_answered or any(run in faults for run in own):
        wrong = [run for run in faults if run.verdict.status == "wrong"]
        why = next(map(_describe, wrong + faults), "none answered in time")
        raise (WrongAnswerError if wrong else SolverError)(
            f"no configuration can be called the best: {why}"
        )
    return Tuning(
        best=best,
        confirmed=confirmed,
        first=first,
        message=message,
        ratio=ratio,
        finalists=race.alive,
        dropped=list(dropped.values()),
        trained_on=min(race.steps, len(training)),
        held_out=len({run.puzzle.id for run in trials}),
        runs=len(runs),
        seconds=sum(map(price, runs)) / experiment.jobs,
        faults=list(map(_describe, faults)),
    )


def _races(
    experiment: Experiment,
    ranged: Sequence[str],
    slots: Slots,
    budget: float,
    reserved_runs: int,
    metric: str,
) -> list[Race]:
    """Run one race, or with ranges several, in which new values meet the last race's finalists."""
    races, field = list[Race](), list(experiment.subjects)
    rng = Random(experiment.plan.settings.seed)
    count = ranges.RACES if ranged else 1
    for number in range(count):
        best = {**field[0].record.options, **field[0].record.backend_options} if races else {}
        if ranged:
            field += experiment.add(
                [c for text in ranged for c in ranges.samples(text, number, best, rng)]
            )
        experiment.scheduler.header = replace(experiment.header(), racing=True)
        races.append(race := Race(experiment, field, metric))
        race.run(slots, budget / count, reserved_runs if number == count - 1 else 0)
        subjects = {subject.label: subject for subject in field}
        if not (field := [subjects[label] for label in race.alive[:FINALISTS]]):
            break
    return races


def _describe(run: Run) -> str:
    return f"{run.verdict.status}: {run.config.label} on {run.puzzle.name}: {run.verdict.message}"


def _split(
    entries: Sequence[Entry], holdout: float, rng: Random
) -> tuple[list[Entry], list[Entry]]:
    """Split the puzzles into a training and a held-out set, each stratified by family."""
    shuffled = rng.sample(sorted(entries, key=lambda entry: entry.puzzle.id), len(entries))
    families = group_by(shuffled, lambda entry: entry.info.family)
    # Each family is spread evenly from 0 to 1, so that any stretch has its share of every family.
    spread = [
        ((place + rng.random()) / len(family), entry)
        for family in families.values()
        for place, entry in enumerate(family)
    ]
    mixed = [entry for _, entry in sorted(spread, key=lambda pair: pair[0])]
    training = max(1, len(mixed) - round(holdout * len(mixed)))
    return mixed[:training], mixed[training:]


class _Outcome(NamedTuple):  # These are fields of `Tuning`.
    best: str
    message: str
    ratio: Ratio | None = None
    confirmed: bool = False


def _test_winner(winner: str, first: str, runs: Sequence[Run], raced: int, metric: str) -> _Outcome:
    """Decide between the winner of the race and the first configuration.

    The first `raced` of the runs are those of the race, and the others are held out.
    """

    def paired_on(some: Sequence[Run]) -> Paired:
        sides = {k: [run for run in some if run.config.label == k] for k in (first, winner)}
        base, head = standings(sides, metric)
        return Paired(base.cautious, head.cautious)

    faults = [run for run in runs if run.verdict.status in ("wrong", "error")]
    if winner == first:
        return _Outcome(first, f"nothing beat {first}, the first configuration")
    if failed := next((run for run in faults if run.config.label == winner), None):
        fault = f"{winner} ended in {failed.verdict.status} on {failed.puzzle.name}"
        return _Outcome(first, f"not confirmed: {fault}")
    paired = paired_on(runs[raced:])
    if (ratio := paired.ratio("sign-flip")) is None:
        return _Outcome(winner, "not confirmed: no held-out puzzle could be compared")
    puzzles, needed = plural(len(paired), "puzzle"), fewest_puzzles(ALPHA)
    interval = f" ({ratio.low:.2f}-{ratio.high:.2f})" if len(paired) >= needed else ""
    figures = f"on the {puzzles} held out, its PAR-2 is {ratio.value:.2f}{interval} times {first}'s"
    if ratio.value > 1 and all(run.config.label != first for run in faults):
        pooled = paired_on(runs)
        if (factor := pooled.base.mean() / pooled.head.mean()) > HEAVY_TAIL_FACTOR:
            overall = f"but on all the puzzles {first} costs {factor:.1f} times as much"
            return _Outcome(winner, f"not confirmed: {figures}, {overall}", ratio)
        return _Outcome(first, f"not confirmed: {winner} won the race, but {figures}", ratio)
    if len(paired) < needed:
        too_few = f"{puzzles} held out are too few to tell; it takes {needed}"
        return _Outcome(winner, f"not confirmed: {too_few}", ratio)
    if ratio.value < 1 and paired.p_value() <= ALPHA:
        return _Outcome(winner, f"confirmed: {figures}", ratio, confirmed=True)
    return _Outcome(winner, f"not confirmed: {figures}, so its lead in the race may be luck", ratio)
