"""`gate`: run the layers, and come to a verdict."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from thermosat.benchmarking.api import Benchmark
from thermosat.benchmarking.comparison import DEFAULT_THRESHOLD, check_threshold
from thermosat.errors import InputError, plural
from thermosat.files import PathLike, write_file
from thermosat.gating.baseline import Baseline, profiles, read_baseline, repeatable, write_baseline
from thermosat.gating.findings import Finding, Verdict
from thermosat.gating.outputs import as_junit, as_markdown
from thermosat.gating.timing import judge_time
from thermosat.gating.trees import Repository
from thermosat.gating.work import judge_answers, judge_work

DEFAULT_BASELINE = "benchmarks/baseline.json"

_SHUFFLES = 5  # Unless the suite gives its own number of repeats.


def gate(
    suite: PathLike = "ci",
    configs: Iterable[str] = (),
    *,
    baseline: PathLike | None = None,
    update: bool = False,
    against: str | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    timeout: float | None = None,
    summary: PathLike | None = None,
    junit: PathLike | None = None,
    format: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Verdict:
    """Judge the answers, the work against `baseline`, and the time `against` a git revision.

    `threshold` is in percent. `summary` and `junit` are files to write the verdict to.
    """
    check_threshold(threshold)
    if update and against is not None:
        raise InputError("--update records a baseline and --against judges time; give one")
    repository = None if against is None else Repository(against)
    path = Path(DEFAULT_BASELINE if baseline is None else baseline)
    recorded, needs_baseline = None, baseline is not None or repository is None
    if path.exists() and not (update and path.stat().st_size == 0):
        recorded = read_baseline(path)  # Also before an update, which replaces only a baseline.
    elif needs_baseline and not update:
        raise InputError(f"{path}: there is no baseline; record one with gate --update")
    benchmark = Benchmark(
        suite,
        configs,
        format=format,
        plugins=plugins,
        solvers=solvers,
        timeout=timeout,
        shuffle=True,
        fallbacks={"repeats": _SHUFFLES},
    )
    progress(f"checking answers and work in {plural(benchmark.total, 'run')}")
    if update:
        verdict = _update(benchmark, path)
    else:
        findings = _judge(benchmark, recorded, repository, threshold, progress)
        layers = {"answers": True, "work": needs_baseline, "time": repository is not None}
        asked = {layer for layer, is_asked in layers.items() if is_asked}
        compared = {finding.layer for finding in findings if finding.result == "pass"}
        if _failed(findings):
            verdict = Verdict("failed", findings)
        else:
            verdict = Verdict("nothing comparable" if asked - compared else "passed", findings)
    if summary is not None:
        write_file(summary, as_markdown(verdict))
    if junit is not None:
        write_file(junit, as_junit(verdict))
    return verdict


def _failed(findings: Iterable[Finding]) -> bool:
    return any(finding.result == "fail" for finding in findings)


def _update(benchmark: Benchmark, path: Path) -> Verdict:
    passes = []
    for _ in range(2):  # A counter is recorded only if it repeats.
        results = benchmark.run()
        findings = list(judge_answers(results))
        if _failed(findings):
            return Verdict("failed", [*findings, Finding("work", "", "notice", f"{path} was kept")])
        if not any(finding.result == "pass" for finding in findings):
            return Verdict("nothing comparable", findings)
        passes.append(profiles(results))
    baseline, dropped = repeatable(*passes)
    findings += [
        Finding("work", label, "notice", f"not recorded, since they vary: {', '.join(names)}")
        for label, names in dropped.items()
        if names
    ]
    write_baseline(path, baseline)
    return Verdict("updated", [*findings, Finding("work", "", "notice", f"wrote {path}")])


def _judge(
    benchmark: Benchmark,
    recorded: Baseline | None,
    repository: Repository | None,
    threshold: float,
    progress: Callable[[str], None],
) -> list[Finding]:
    results = benchmark.run()
    findings = list(judge_answers(results))
    if recorded is None:
        findings.append(Finding("work", "", "notice", f"not judged: no {DEFAULT_BASELINE}"))
    else:
        findings += judge_work(recorded, profiles(results), threshold)
    if repository is not None and not results.faults:
        findings += judge_time(benchmark.plan, repository, threshold, progress)
    return findings
