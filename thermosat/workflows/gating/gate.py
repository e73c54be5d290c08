"""`gate`: judges the working tree's answers, and compares it with a revision or a baseline."""

import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from thermosat.analysis.rule import DEFAULT_THRESHOLD
from thermosat.measuring.baseline import (
    Baseline,
    baseline_of,
    read_baseline,
    repeatable,
    write_baseline,
)
from thermosat.measuring.plan import Configs, Plan, make_plan
from thermosat.measuring.repository import Repository
from thermosat.measuring.requests import Conditions, Request
from thermosat.measuring.revision import Subject
from thermosat.measuring.scheduler import Scheduler
from thermosat.rendering.findings import START_UP, Finding, Outcome, Ruling, answers_finding
from thermosat.rendering.rulings import as_json, as_junit, as_markdown
from thermosat.support.errors import InputError, unknown
from thermosat.support.files import PathLike, check_outputs, protecting_inputs, write_file
from thermosat.workflows.experiment import plan_header
from thermosat.workflows.gating.comparing import Policy, RevisionComparison, check_findings
from thermosat.workflows.gating.coverage import compare_requirements, coverage_findings
from thermosat.workflows.gating.waivers import WAIVERS, new_waivers
from thermosat.workflows.gating.work import work_findings
from thermosat.workflows.sides import Side, both_sides, running_subjects

DEFAULT_BASELINE = "benchmarks/baseline.json"
FAIL_ON = ("fail", "inconclusive", "never")
DEFAULT_SHUFFLES = 5  # For the baseline, unless the suite gives its own number of repeats.


@protecting_inputs()
def gate(
    suite: PathLike = "ci",
    configs: Configs = (),
    *,
    baseline: PathLike | None = None,
    update: bool = False,
    against: str | None = None,
    build: str | None = None,
    measure: str = "auto",
    base_python: PathLike | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    warn_threshold: float | None = None,
    fail_on: str = "fail",
    cache: PathLike | None = None,
    timeout: float | None = None,
    summary: PathLike | None = None,
    json: PathLike | None = None,
    junit: PathLike | None = None,
    format: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Ruling:
    """Judge the answers, the cost `against` a git revision, and the work against a `baseline`.

    The arguments that are not listed here are named after the command's flags.

    Args:
        suite: A suite or a puzzle file.
        configs: The configurations. The default is the suite's and the plug-ins'.
        update: Record a new baseline instead of judging.
        against: A git revision, or `A...` for the merge base of A and HEAD.
        build: A shell command to run in the copy of each revision. The default is the suite's.
        threshold: The growth that fails, in percent.
        warn_threshold: A smaller growth that earns a warning.
        fail_on: `fail`, `inconclusive` or `never`. It decides the ruling's `exit_status`.
        cache: A results file that keeps the runs for later gates.
        summary: A file to append the findings to as Markdown. `json` and `junit` are replaced.
        progress: A function that is told what is being done.

    Returns:
        The outcome and the findings.

    Raises:
        InputError: If the baseline or the revision is missing, or a side cannot be built or run.
    """
    given = dict(locals())  # The arguments by name, for the plan and for the findings' commands.
    _check_flags(given)
    policy = Policy(threshold, measure, warn_threshold, checks=True, progress=progress)
    plan = make_plan(suite, configs, given, fallbacks={"repeats": DEFAULT_SHUFFLES})
    path = Path(DEFAULT_BASELINE if baseline is None else baseline)
    needs_baseline = baseline is not None or against is None
    check_outputs(path if update else None, cache, summary, json, junit)
    recorded = None
    if path.exists() and not (update and path.stat().st_size == 0):
        recorded = read_baseline(path)  # Also before an update, which replaces only a baseline.
    elif needs_baseline and not update:
        raise InputError(f"{path}: there is no baseline; record one with gate --update")

    with Scheduler(cache) as scheduler:
        scheduler.header = plan_header(plan)
        if against is None:
            subjects, findings = running_subjects(scheduler, plan), list[Finding]()
        else:
            base, head = both_sides(scheduler, plan, against, _interpreter(base_python))
            findings = _against(scheduler, plan, policy, base, head, given)
            subjects = list(head.subjects.values())
            given["against"] = base.revision.commit[:10]  # A branch's name could move on.
        if update:
            findings += _update(scheduler, plan, subjects, path)
        elif recorded is not None:
            findings += _against_baseline(
                scheduler, plan, policy, subjects, recorded, checks=against is None
            )

    asked = {"answers": True, "work": needs_baseline and not update, "time": against is not None}
    outcome = outcome_of(findings, [layer for layer in asked if asked[layer]])
    failures = sorted((f for f in findings if f.result == "fail"), key=_importance)
    findings = failures + [f for f in findings if f.result != "fail"]
    ruling = Ruling(
        outcome="updated" if update and outcome in ("passed", "inconclusive") else outcome,
        findings=[_with_commands(finding, plan, given) for finding in _one_on_answers(findings)],
        fail_on=fail_on,
    )
    if summary is not None:
        write_file(summary, as_markdown(ruling), append=True)
    if json is not None:
        write_file(json, as_json(ruling))
    if junit is not None:
        write_file(junit, as_junit(ruling))
    return ruling


def _check_flags(given: Mapping[str, Any]) -> None:
    if given["fail_on"] not in FAIL_ON:
        raise unknown("value of --fail-on", given["fail_on"], FAIL_ON)
    if given["update"] and given["against"] is not None:
        raise InputError("--update records a baseline and --against judges time; give one")
    needs_against = given["base_python"] or given["cache"] or given["build"]
    if given["against"] is None and (needs_against or given["measure"] != "auto"):
        raise InputError("--measure, --build, --base-python and --cache go with --against")


def _against(
    scheduler: Scheduler,
    plan: Plan,
    policy: Policy,
    base: Side,
    head: Side,
    given: Mapping[str, Any],
) -> list[Finding]:
    """Return the findings on the working tree against a revision."""
    old, new = base.revision, head.revision
    against, has_own_python = given["against"], given["base_python"]
    waivers = new_waivers(old.tree, new.tree)
    policy.progress(f"comparing with {old.name}")
    policy = replace(policy, waivers=waivers)
    comparison = RevisionComparison(scheduler, plan, base, head, policy, scheduler.invocation)
    findings = comparison.findings(list(head.subjects))
    if not has_own_python and not comparison.runs_its_own_files:
        findings = [f for f in findings if f.change != "unchanged"]
        findings.append(
            Finding("time", "", "notice", "nothing that runs comes from the working tree")
        )
    findings += coverage_findings(plan, base, head)
    versions = [each.installed_versions() if has_own_python else {} for each in (old, new)]
    findings += compare_requirements(old.tree, new.tree, versions)
    names = [*head.subjects, *base.others, START_UP]
    for waiver in waivers:
        if plan.adds_plugins and not any(map(waiver.covers, names)):
            message = f"{WAIVERS}: {waiver.pattern} matches none of {', '.join(names)}"
            findings.append(Finding("time", "", "warning", message))
    if not Repository().is_ancestor(old.commit):
        message = (
            f"{against} is not an ancestor of HEAD, so its own later changes count against this "
            f"branch; to compare with the merge base, use --against {against}..."
        )
        findings.append(Finding("time", "", "warning", message))
    return findings


def _interpreter(name: PathLike | None) -> str | None:
    """Return the path of a Python. A virtual environment's is a link that must not be resolved."""
    if not name:
        return None
    if (found := shutil.which(name)) is None:
        raise InputError(f"--base-python: no program {str(name)!r} was found")
    return str(Path(found).absolute())


def _shuffled_work(
    scheduler: Scheduler, plan: Plan, subjects: Sequence[Subject], occasion: str = ""
) -> tuple[Baseline, list[Finding]]:
    """Run every shuffle, and return the work as a baseline with the findings on the answers."""
    conditions = Conditions(plan.settings, occasion=occasion).with_settings(shuffle=True)
    slots = [(entry, repeat) for entry in plan.entries for repeat in range(plan.settings.repeats)]
    runs = {
        subject.label: scheduler.run([[Request(subject, e, conditions, n) for e, n in slots]])
        for subject in subjects
    }
    work = {s.label: baseline_of(runs[s.label], s.description.solver_version) for s in subjects}
    answers = [answers_finding(k, list(map(scheduler.judged, each))) for k, each in runs.items()]
    return dict(sorted(work.items())), answers


def _against_baseline(
    scheduler: Scheduler,
    plan: Plan,
    policy: Policy,
    subjects: Sequence[Subject],
    recorded: Baseline,
    checks: bool,
) -> Iterator[Finding]:
    """Yield the findings on the work. With `checks`, whatever has changed gets `check`'s cases."""
    work, answers = _shuffled_work(scheduler, plan, subjects)
    for subject, finding in zip(subjects, answers):
        was, now = recorded.get(subject.label), work[subject.label]
        faults = [finding] if finding.result == "fail" else []
        if checks and not faults and not (was and was.does_the_work_of(now)):
            faults = check_findings(scheduler, subject)
        yield from faults or [finding]
        if faults:
            del work[subject.label]  # A wrong run has no cost.
    yield from work_findings(recorded, work, plan.entries, policy.thresholds(subject=""))
    known = {name for subject in subjects for name in (subject.label, subject.record.spec)}
    for label, config in recorded.items():
        if plan.adds_plugins and label not in known and config.spec not in known:
            yield Finding("work", label, "warning", "no longer gated, though the baseline has it")


def _update(
    scheduler: Scheduler, plan: Plan, subjects: Sequence[Subject], path: Path
) -> list[Finding]:
    """Record a new baseline, with the counters that come out the same in two passes."""
    passes = []
    for occasion in "first pass", "second pass":
        work, findings = _shuffled_work(scheduler, plan, subjects, occasion)
        if outcome_of(findings, ["answers"]) not in ("passed", "inconclusive"):
            return [*findings, Finding("work", "", "notice", f"{path} was kept")]
        passes.append(work)
    baseline, dropped = repeatable(*passes)
    for label, names in dropped.items():
        if names:
            message = f"not recorded, since they vary: {', '.join(names)}"
            findings.append(Finding("work", label, "notice", message))
    write_baseline(path, baseline)
    return [*findings, Finding("work", "", "notice", f"wrote {path}")]


def outcome_of(findings: Sequence[Finding], asked: Iterable[str]) -> Outcome:
    """Return the outcome. It is `passed` only if every layer asked for has compared something."""
    if any(finding.result == "fail" for finding in findings):
        return "failed"
    compared = {f.layer for f in findings if f.config and (f.result == "pass" or f.change)}
    if not compared.issuperset(asked):
        return "nothing comparable"
    return "inconclusive" if any(f.change == "inconclusive" for f in findings) else "passed"


def _importance(finding: Finding) -> tuple[object, ...]:
    """Sort failures: those of answers, then those with a named function, then by their size."""
    return (  # False sorts first.
        finding.ratio is not None,  # Only a failure of cost has a ratio.
        not finding.share,  # Only a named function has a share.
        finding.layer != "time",
        -(finding.ratio or 0),
    )


def _one_on_answers(findings: Sequence[Finding]) -> list[Finding]:
    """Keep the first finding on each configuration's answers, which two comparisons can give."""
    first = {f.config: f for f in reversed(findings) if f.layer == "answers"}
    return [f for f in findings if f.layer != "answers" or f is first[f.config]]


def _with_commands(finding: Finding, plan: Plan, given: Mapping[str, Any]) -> Finding:
    """Return a finding with the commands that reproduce, profile and accept it."""

    def command(name: str, repeated: Sequence[str], **values: object) -> str:
        # The `repeated` flags keep the values that the gate was given. An empty one is left out.
        words = [f"./{s}" if s.startswith("-") else s for s in plan.named_sources]
        words += [f"--plugin={path}" for path in plan.given_plugins]
        words += [f"--solver={solver}={text}" for solver, text in plan.given_solvers.items()]
        values |= {flag: given[flag] for flag in ("format", *repeated)}
        words += [f"--{k.replace('_', '-')}={value}" for k, value in values.items() if value]
        return shlex.join(["thermosat", name, *words])

    if finding.profile_command:  # So far it holds only the filter that selects the puzzle.
        profile = command(
            "profile", ["against", "build"], config=finding.config, filter=finding.profile_command
        )
        finding = replace(finding, profile_command=profile)
    if finding.result != "fail":
        return finding
    if finding.layer == "work":
        configs = [f"--config={text}" for text in plan.configs if not plan.adds_plugins]
        update = command("gate", ["baseline", "timeout"]) + " " + shlex.join([*configs, "--update"])
        finding = replace(finding, update_command=update)
    reproduce = command(
        "gate",
        ["against", "build", "baseline", "base_python", "timeout"],
        config=finding.config,
        threshold=None if given["threshold"] == DEFAULT_THRESHOLD else f"{given['threshold']:g}",
        measure=None if given["measure"] == "auto" else given["measure"],
    )
    return replace(finding, command=reproduce)
