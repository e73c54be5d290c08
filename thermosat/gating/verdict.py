"""`gate`: run the layers, and come to a ruling."""

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from thermosat.benchmarking.benchmark import run_plan
from thermosat.benchmarking.plan import Plan, Request
from thermosat.errors import InputError, plural
from thermosat.files import PathLike, check_outputs, protecting_inputs, write_file
from thermosat.gating.against import Against, can_count, judge_costs
from thermosat.gating.baseline import Baseline, profiles, read_baseline, repeatable, write_baseline
from thermosat.gating.costs import CPU_TIME
from thermosat.gating.findings import Finding, Outcome, Ruling
from thermosat.gating.outputs import as_json, as_junit, as_markdown
from thermosat.gating.trees import Repository
from thermosat.gating.work import judge_answers, judge_work
from thermosat.reporting.comparison import DEFAULT_THRESHOLD, check_threshold

DEFAULT_BASELINE = "benchmarks/baseline.json"

_SHUFFLES = 5  # Unless the suite gives its own number of repeats.


@protecting_inputs()
def gate(
    suite: PathLike = "ci",
    configs: Iterable[str] = (),
    *,
    baseline: PathLike | None = None,
    update: bool = False,
    against: str | None = None,
    measure: str = "auto",
    base_python: PathLike | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    timeout: float | None = None,
    summary: PathLike | None = None,
    json: PathLike | None = None,
    junit: PathLike | None = None,
    format: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Ruling:
    """Judge the answers, the work against `baseline`, and the cost `against` a git revision.

    `threshold` is in percent. `summary`, `json` and `junit` are files to write the findings to.
    """
    check_threshold(threshold)
    if update and against is not None:
        raise InputError("--update records a baseline and --against judges time; give one")
    revision = None
    if against is not None:
        can_count(measure)
        repository = Repository()
        python = base_python and _interpreter(base_python)
        revision = Against(
            repository, repository.commit(against), measure, python or None, threshold, progress
        )
    elif base_python or measure != "auto":
        raise InputError("--measure and --base-python go with --against")
    path = Path(DEFAULT_BASELINE if baseline is None else baseline)
    limits, shuffles = {"timeout": timeout, "shuffle": True}, {"repeats": _SHUFFLES}
    plan = Plan(
        Request(suite, configs, limits, shuffles, format=format, plugins=plugins, solvers=solvers)
    )
    check_outputs(path if update else None, summary, json, junit)
    recorded, needs_baseline = None, baseline is not None or revision is None
    if path.exists() and not (update and path.stat().st_size == 0):
        recorded = read_baseline(path)  # Also before an update, which replaces only a baseline.
    elif needs_baseline and not update:
        raise InputError(f"{path}: there is no baseline; record one with gate --update")
    check_outputs(summary, json, junit)
    progress(f"checking answers and work in {plural(sum(map(len, plan.blocks)), 'run')}")
    if update:
        ruling = _update(plan, path)
    else:
        findings = _judge(plan, recorded, revision, threshold)
        asked = ["answers", *(["work"] if needs_baseline else []), *(["time"] if revision else [])]
        ruling = Ruling(_outcome(findings, asked), findings)
    if summary is not None:
        write_file(summary, as_markdown(ruling), append=True)
    if json is not None:
        write_file(json, as_json(ruling))
    if junit is not None:
        write_file(junit, as_junit(ruling))
    return ruling


def _interpreter(name: PathLike) -> str:
    """Not resolved, since a virtual environment's Python is a link out of it."""
    if (found := shutil.which(name)) is None:
        raise InputError(f"--base-python: no program {str(name)!r} was found")
    return str(Path(found).absolute())


def _outcome(findings: Sequence[Finding], asked: Iterable[str]) -> Outcome:
    if any(finding.result == "fail" for finding in findings):
        return "failed"
    if any(f.result == "warning" and f.measure == CPU_TIME and f.config for f in findings):
        return "inconclusive"
    compared = {f.layer for f in findings if f.config and (f.result == "pass" or f.measure)}
    return "passed" if compared.issuperset(asked) else "nothing comparable"


def _update(plan: Plan, path: Path) -> Ruling:
    passes = []
    for _ in range(2):  # A counter is recorded only if it repeats.
        study = run_plan(plan)
        findings = list(judge_answers(study))
        if (outcome := _outcome(findings, ["answers"])) != "passed":
            return Ruling(outcome, [*findings, Finding("work", "", "notice", f"{path} was kept")])
        passes.append(profiles(study))
    baseline, dropped = repeatable(*passes)
    findings += [
        Finding("work", label, "notice", f"not recorded, since they vary: {', '.join(names)}")
        for label, names in dropped.items()
        if names
    ]
    write_baseline(path, baseline)
    return Ruling("updated", [*findings, Finding("work", "", "notice", f"wrote {path}")])


def _judge(
    plan: Plan, recorded: Baseline | None, revision: Against | None, threshold: float
) -> list[Finding]:
    study = run_plan(plan)
    findings = list(judge_answers(study))
    if recorded is None:
        findings.append(Finding("work", "", "notice", f"not judged: no {DEFAULT_BASELINE}"))
    else:
        findings += judge_work(recorded, profiles(study), threshold)
    if revision is not None and not study.faults:
        findings += judge_costs(plan, revision)
    return findings
