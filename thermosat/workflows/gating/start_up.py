"""Compares the cost of starting up: a whole `solve` of an easy puzzle, with the plug-ins."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from thermosat.analysis.rule import CPU_TIME, INSTRUCTIONS
from thermosat.measuring.inputs import WHOLE_TREE, library_version
from thermosat.measuring.records import ConfigRecord
from thermosat.measuring.requests import Conditions, Request
from thermosat.measuring.revision import Revision, Subject
from thermosat.measuring.runner import START_UP_PUZZLE
from thermosat.measuring.scheduler import Scheduler
from thermosat.measuring.suites import Entry
from thermosat.rendering.findings import START_UP, Finding, with_remark
from thermosat.rendering.tables import listing
from thermosat.support.errors import InputError
from thermosat.support.files import digest
from thermosat.workflows.gating.costs import Thresholds, judged
from thermosat.workflows.gating.coverage import new_requirements
from thermosat.workflows.gating.sampling import Pair, Sampler

Subjects = tuple[Subject, Subject]  # Of the base, and of the head.
# Does what `python -m thermosat` does, with a revision's folders first on the path.
_LAUNCH = (
    "import runpy, sys; sys.path[:0] = {!r}; runpy.run_module('thermosat', run_name='__main__')"
)


def start_up_finding(
    scheduler: Scheduler,
    subjects: Subjects,
    counting: Subjects | None,
    is_changed: bool,
    timed: Conditions,
    thresholds: Thresholds,
) -> Iterator[Finding]:
    """Yield the finding on start-up, unless neither the configurations nor thermosat have changed.

    Where both sides share one thermosat, only loading the plug-ins can differ. The workers that are
    `counting` have just done that, so their count so far stands for the command's.
    """
    shares_library = len({_library(subject.revision) for subject in subjects}) == 1
    if shares_library and not is_changed:
        return
    entry, timed = Entry.of(START_UP_PUZZLE, ""), replace(timed, role="start-up")
    base, head = (_starting(subject, _command(subject.revision)) for subject in subjects)
    first = Pair(*scheduler.run([[Request(base, entry, timed), Request(head, entry, timed)]]))
    for subject, run in zip(subjects, first):
        if not run.answered:
            raise InputError(
                f"thermosat solve fails in {subject.revision.name}: {run.verdict.message}"
            )
    sampler = Sampler(scheduler, base, head, [entry], [first], timed)
    if counting and shares_library:
        sampler.counting = _starting(counting[0], command=()), _starting(counting[1], command=())
    elif counting:
        sampler.counting = base, head
    measure = INSTRUCTIONS if counting else CPU_TIME
    taken = sampler.sample(measure, thresholds.fail_at)
    finding = judged("time", "", sampler.assess(measure, taken), thresholds)
    yield with_remark(finding, _new_imports(*subjects)) if finding.change == "slower" else finding


def _library(revision: Revision) -> object:
    """Return something that is equal for two revisions if they run the same thermosat."""
    assert revision.launch
    packages = [Path(root, "thermosat") for root in revision.launch.front]
    own = [
        folder
        for package in packages
        if package.is_dir()
        for folder in (package, package.with_name("encodings"))
    ]
    return revision.launch.python, *map(revision.inputs.folder_digest, own)


def _command(revision: Revision) -> tuple[str, ...]:
    assert revision.launch
    start = revision.launch.python, "-P", "-c", _LAUNCH.format(list(revision.launch.front))
    return *start, "solve", "-", *[f"--plugin={plugin}" for plugin in revision.job.plugins]


def _starting(subject: Subject, command: tuple[str, ...]) -> Subject:
    """Return the subject that stands for the start-up of this one's revision.

    Without a command, its cost is what its worker has spent on loading.
    """
    revision = subject.revision
    parts = (
        revision.inputs.digest(WHOLE_TREE),
        subject.record.code,
        bool(command),
        _library(revision),
    )
    record = ConfigRecord(
        label=START_UP + revision.tag,
        spec=START_UP,
        revision=revision.commit,
        code=digest(repr(parts)),
    )
    return subject._replace(label=START_UP, record=record, command=command)


def _new_imports(base: Subject, head: Subject) -> str:
    """Return a clause that names what only the head loads, and any new requirement."""
    added = head.code.digests.keys() - base.code.digests.keys()
    names = [Path(name).name for name in added if library_version(name)]
    names = sorted(names or [name.removeprefix("./") for name in added if name.endswith(".py")])
    clauses = [f"it now imports {listing(names)}"] if names else []
    if required := new_requirements(base.revision.inputs.root, head.revision.inputs.root):
        clauses.append(f"it now requires {listing(required)}")
    return "; ".join(clauses)
