"""All that a report computes: it selects runs, groups them, and compares them with a reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from thermosat.analysis.costs import METRICS, check_metric, cost, default_metric
from thermosat.analysis.ratios import ALPHA
from thermosat.analysis.selecting import display_names, labels_matching, renamed, select
from thermosat.analysis.standings import standings
from thermosat.analysis.summary import Summary
from thermosat.analysis.why import Decomposition, decompose
from thermosat.measuring.merging import Study, grouped
from thermosat.support.errors import InputError, plural


@dataclass(frozen=True)
class Question:
    """What a report is asked. The attributes are the arguments of `thermosat.report`."""

    rank_by: str | None = None
    filter: str | None = None
    configs: Sequence[str] = ()
    relative_to: str | None = None
    by: str | None = None
    pair: Sequence[str] = ()
    why: Sequence[str] = ()


@dataclass
class Report:
    """The answer to a `Question`.

    Attributes:
        study: The selected runs.
        summaries: One, or one for each solver if the measure is a solver's own counter.
        decomposition: What `--why` found, if it was asked for.
    """

    question: Question
    study: Study
    metric: str
    summaries: list[Summary]
    decomposition: Decomposition | None = None

    def provenance(self) -> tuple[list[str], list[str]]:
        """Return the commands that reproduce the results, and the versions and machines used."""
        plans = self.study.plans
        facts = [f"{name}: {value}" for plan in plans for name, value in plan.versions.items()]
        facts += [", ".join(f"{k}: {v}" for k, v in plan.machine.items()) for plan in plans]
        facts += [
            f"commit {plan.git.commit}{'' if plan.git.clean else ', with uncommitted changes'}"
            for plan in plans
            if plan.git
        ]
        return list(dict.fromkeys(plan.command for plan in plans)), list(dict.fromkeys(facts))


def analyse(study: Study, question: Question = Question(), named: bool = False) -> Report:
    """Answer a question about a study. If `named`, its suites' display names replace the labels.

    Raises:
        InputError: The runs lack the measure, the property or one of the configurations.
    """
    study = select(study, question.filter, question.configs)
    metric = question.rank_by or default_metric(study.runs)
    _check_costs(study, metric)
    names = display_names(study) if named else {}
    why, pair = (_two(study, texts) for texts in (question.why, question.pair))
    is_split = METRICS[metric].kind == "counter"
    parts = grouped(study.runs, lambda run: run.config.backend if is_split else "")
    summaries = []
    for solver, runs in parts.items():
        part = replace(study, runs=runs)
        reference = question.relative_to and _reference(study, part, question.relative_to)
        labels = {run.config.label for run in runs}
        if reference and why and labels.issuperset(why):
            if reference not in why:
                raise InputError(
                    f"--why compares {why[0]} with {why[1]}, so it cannot be relative to a third"
                )
            why.sort(key=lambda label: label != reference)
        compared = pair or why
        summary = Summary(
            study=renamed(part, names),
            metric=metric,
            by=question.by,
            pair=[names.get(k, k) for k in compared] if labels.issuperset(compared) else [],
            reference=names.get(reference or "", reference),
            solver=solver if len(parts) > 1 else "",
            alpha=ALPHA / len(parts),
        )
        summaries.append(summary)
    report = Report(question, renamed(study, names), metric, summaries)
    grouped_runs = sum(len(group.runs) for summary in summaries for group in summary.groups)
    if question.by and (lacking := len(study.runs) - grouped_runs):
        study.notes.append(f"the groups leave out {plural(lacking, 'run')} with no {question.by}")
    if why:
        report.decomposition = _decompose(report, [names.get(label, label) for label in why])
    return report


def _check_costs(study: Study, metric: str) -> None:
    check_metric(metric, {run.config.label: run.config for run in study.runs}.values())
    answered = [run for run in study.runs if run.answered]
    searched = [run for run in answered if run.measurement.formula]
    if (
        METRICS[metric].kind == "counter"
        and searched
        and not any(cost(r, metric) for r in searched)
    ):
        raise InputError(f"{searched[0].config.backend} does not count {metric}")
    if answered and not any(cost(run, metric) for run in answered):
        raise InputError(f"no answered run records its {METRICS[metric].noun}; run bench again")


def _one(study: Study, text: str) -> str:
    label, *others = labels_matching(study, text)
    if others:
        raise InputError(f"{text} could be {label} or {others[0]}; name one")
    return label


def _two(study: Study, texts: Sequence[str]) -> list[str]:
    if texts and (isinstance(texts, str) or len(texts) != 2):
        raise InputError("why and pair each take two configurations")
    return [_one(study, text) for text in texts]


def _reference(study: Study, part: Study, text: str) -> str:
    """Return the reference's label in one part, where it may be on another solver."""
    named, own = labels_matching(study, text), {run.config.label: run.config for run in part.runs}
    if len(own.keys() & named) > 1:
        return _one(part, text)
    methods = {run.config.method_version for run in study.runs if run.config.label in named}
    alike = [label for label, config in own.items() if config.method_version in methods]
    for label in [*(own.keys() & named), *alike]:
        return label
    raise InputError(
        f"{text} did not run on {part.runs[0].config.backend}, so nothing there is relative to it"
    )


def _decompose(report: Report, labels: Sequence[str]) -> Decomposition:
    """Explain a difference. Across two solvers, that can only be one in time."""
    holding = [
        next(s for s in report.summaries if k in {e.label for e in s.standings}) for k in labels
    ]
    a, b = (summary.ranked(label) for summary, label in zip(holding, labels))
    if holding[0] is not holding[1]:
        a, b = standings({a.label: a.runs, b.label: b.runs}, "total")
    return decompose(a, b)
