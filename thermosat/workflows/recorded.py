"""Loads the code behind recorded runs again, to bundle it or to measure its propagation."""

from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path

from thermosat.analysis.why import StrengthShares
from thermosat.measuring.checkout import Checkout
from thermosat.measuring.commands import plans_by_setup
from thermosat.measuring.plan import make_plan
from thermosat.measuring.records import ConfigRecord, Header
from thermosat.measuring.repository import source_of
from thermosat.measuring.revision import Revision, Subject
from thermosat.measuring.runner import START_UP_PUZZLE
from thermosat.measuring.scheduler import Scheduler
from thermosat.solving.extensions import PluginFiles
from thermosat.support.errors import InputError
from thermosat.support.limits import Failure
from thermosat.workflows.conformance.checking import LARGE_GRID_SECONDS, MEMORY_MB
from thermosat.workflows.conformance.propagating import propagation_strength


def in_folder_of(plan: Header) -> "chdir[str]":
    """Return a context in which the plan's relative paths hold, if its folder still exists."""
    return chdir(plan.folder if plan.folder and Path(plan.folder).is_dir() else ".")


@contextmanager
def reloaded(
    plan: Header, records: Sequence[ConfigRecord]
) -> Iterator[tuple[Scheduler, list[Subject]]]:
    """Give the subjects of some configurations of one revision, in the plan's folder.

    Raises:
        InputError: One cannot be loaded, or its code is no longer the code that ran.
    """
    with in_folder_of(plan), Scheduler() as scheduler:
        if records[0].revision:
            keywords = {"plugins": plan.plugins, "solvers": plan.solvers, "build": plan.build}
            # A name that ends in a slash is a saved folder, which has no commit.
            source, commit = source_of(
                plan.against if plan.against.endswith("/") else records[0].revision
            )
            # A copy is built from a plan, which needs some puzzle although none is run.
            build_plan = make_plan(START_UP_PUZZLE, configs=(), keywords=keywords)
            revision: Revision = Checkout(scheduler.copies, build_plan, source, commit)
        else:
            functions = [PluginFiles.generated(*entry) for entry in plan.functions.items()]
            revision = Revision.running([*plan.plugins, *functions], plan.solvers)
        subjects = scheduler.subjects(revision, revision.resolve([each.spec for each in records]))
        for record, subject in zip(records, subjects):
            if subject.record.code != record.code:
                raise InputError(
                    f"the code or libraries of {record.label} have changed since its runs; "
                    "run bench again"
                )
        yield scheduler, subjects


def measure_strength(record: ConfigRecord, plans: Sequence[Header]) -> StrengthShares:
    """Return the propagation strength of a recorded encoding, measured as `check` measures it.

    Raises:
        InputError: It cannot be measured. The message says why.
    """
    if (plan := plans_by_setup(plans).get(record.setup)) is None:
        raise InputError("the results do not say where its code is")
    with reloaded(plan, [record]) as (scheduler, [subject]):
        if not subject.description.is_encoding:
            raise InputError("it is a strategy, which has no single formula")
        call = subject.probe(propagation_strength)
        outcome = scheduler.call(subject, call, LARGE_GRID_SECONDS, MEMORY_MB)
    if isinstance(outcome, Failure):
        raise InputError(f"the measurement ended with the status {outcome.status}")
    if outcome is None:
        raise InputError("its solver does not get a CNF formula")
    return StrengthShares(outcome.share, outcome.lookahead_share)
