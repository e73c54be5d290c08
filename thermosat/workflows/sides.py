"""A side of a comparison: one revision, with its configurations ready to be measured."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from thermosat.measuring.checkout import Checkout
from thermosat.measuring.plan import Plan
from thermosat.measuring.repository import Repository
from thermosat.measuring.revision import Described, Description, Refusal, Revision, Subject
from thermosat.measuring.scheduler import Scheduler
from thermosat.measuring.suites import Selection
from thermosat.solving.config import incomplete_refusal
from thermosat.support.errors import InputError
from thermosat.support.limits import StartError

MAX_RUNS = 10**7


@dataclass
class Side:
    """The configurations of one copy of the repository.

    Attributes:
        subjects: Those that it can run, by their labels.
        refused: Those that it cannot.
        others: The labels of further ones that its own suite has.
    """

    revision: Checkout
    subjects: dict[str, Subject]
    refused: dict[str, Refusal] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)


def planned(revision: Revision, plan: Plan) -> list[Description]:
    """Return the configurations of a plan, or raise an `InputError` if one of them is refused."""
    descriptions = revision.resolve(plan.configs, plan.adds_plugins, plan.given_solvers)
    _check_usable(descriptions, plan)
    return descriptions


def running_subjects(scheduler: Scheduler, plan: Plan) -> list[Subject]:
    """Return the plan's configurations in the running thermosat, with their workers started."""
    revision = Revision.running(plan.plugins, plan.solvers)
    return scheduler.subjects(revision, planned(revision, plan))


def _check_usable(descriptions: Sequence[Description], plan: Plan) -> None:
    """Refuse a plan that asks more of a configuration than it can do."""
    if len(plan.entries) * len(descriptions) * plan.settings.repeats > MAX_RUNS:
        raise InputError(f"the plan has more than {MAX_RUNS:,} runs")
    for each in descriptions:
        record = each.record
        if plan.settings.task == "unique" and not each.is_complete:
            raise InputError(incomplete_refusal(record.label))
        if plan.settings.conflicts and not record.counters_repeat:
            raise InputError(
                f"--conflicts: the counters of {record.label} do not repeat on several cores"
            )
        if plan.settings.conflicts and not (each.has_budgets and each.counts_conflicts):
            raise InputError(
                f"--conflicts: {record.backend} cannot stop after a number of conflicts"
            )
        if plan.settings.conflicts and not each.is_complete:
            raise InputError(f"--conflicts: {record.label} is incomplete, and meets no conflicts")


def working_side(scheduler: Scheduler, plan: Plan, repository: Repository) -> Side:
    """Return the side of the working tree, which decides what the plan's configurations are."""
    checkout = Checkout(scheduler.copies, plan, repository)
    try:
        subjects = scheduler.subjects(checkout, planned(checkout, plan))
    except StartError as error:
        raise checkout.cannot_run(error.cause) from None
    except InputError as error:  # Name the user's files, and not their temporary copies.
        raise InputError(str(error).replace(f"{checkout.tree}/", "")) from None
    return Side(checkout, {s.label: s for s in subjects})


def matching_side(
    scheduler: Scheduler,
    checkout: Checkout,
    wanted: Collection[Subject],
    own: Selection | None = None,
) -> Side:
    """Return another revision's side, with those of the wanted configurations that it has.

    With `own`, the selection of that revision's suite, the side also lists its `others`.
    """
    labels = [subject.label for subject in wanted]

    def describe() -> Described:
        described = (
            checkout.describe([*labels, *own.configs], with_plugins=True)
            if own
            else checkout.describe(labels)
        )
        if described.configs is not None:
            return described
        # The entry point of release 0.3.0 can only refuse a configuration, not describe it.
        refused = scheduler.ready(checkout.job._replace(labels=tuple(labels)))["refused"]
        return Described(
            configs=[Description(s.description.record) for s in wanted if s.label not in refused],
            refused={label: Refusal(**refusal) for label, refusal in refused.items()},
        )

    try:
        described = describe()
        if described.refused and checkout.add_renamed_plugins(described.refused):
            described = describe()
        found = {each.record.label: each for each in described.configs or ()}
        subjects = scheduler.subjects(checkout, [found[k] for k in labels if k in found])
    except StartError as error:
        raise checkout.cannot_run(error.cause) from None
    for refusal in described.refused.values():
        if refusal.missing_library:
            raise checkout.cannot_run(refusal.message)
    by_label = {subject.label: subject for subject in subjects}
    return Side(checkout, by_label, described.refused, others=[k for k in found if k not in labels])


def both_sides(
    scheduler: Scheduler, plan: Plan, against: str, python: str | None = None
) -> tuple[Side, Side]:
    """Return the side of a git revision, which may have its own Python, and the working tree's."""
    repository = Repository()
    old = Checkout(scheduler.copies, plan, repository, repository.base(against), python)
    head = working_side(scheduler, plan, repository)
    own = old.own_selection if plan.adds_plugins else None
    return matching_side(scheduler, old, head.subjects.values(), own), head
