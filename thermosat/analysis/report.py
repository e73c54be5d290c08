"""`analyse` answers a `Question` about a study with a `Report`, which any format can render.

It selects the runs, finds the configurations that the question names, and makes a `Summary` of each
set of runs whose costs compare.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from dataclasses import replace as with_fields
from fnmatch import fnmatchcase

from msgspec.structs import replace

from thermosat.analysis.costs import METRICS, check_metric, cost, default_metric
from thermosat.analysis.ratios import ALPHA
from thermosat.analysis.standings import standings
from thermosat.analysis.summary import Summary
from thermosat.analysis.why import Decomposition, decompose
from thermosat.measuring.filters import parse_filter
from thermosat.measuring.judge import known_answers
from thermosat.measuring.merging import Study, grouped
from thermosat.measuring.records import ConfigRecord
from thermosat.solving.config import split
from thermosat.support.errors import InputError, SolverError, excerpt, plural, unknown
from thermosat.support.options import Value, spell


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
    why, pair = _two_labels(study, question.why), _two_labels(study, question.pair)
    is_split = METRICS[metric].kind == "counter"  # Counters compare only within one solver.
    parts = grouped(study.runs, lambda run: run.config.backend if is_split else "")
    summaries = []
    for solver, runs in parts.items():
        part = with_fields(study, runs=runs)
        reference = _reference(study, part, question.relative_to) if question.relative_to else None
        labels = {run.config.label for run in runs}
        if reference and why and labels.issuperset(why):
            if reference not in why:
                raise InputError(
                    f"--why compares {why[0]} with {why[1]}, so it cannot be relative to a third"
                )
            why.sort(key=lambda label: label != reference)  # The reference comes first.
        compared = pair or why
        summary = Summary(
            study=renamed(part, names),
            metric=metric,
            by=question.by,
            pair=[names.get(k, k) for k in compared] if labels.issuperset(compared) else [],
            reference=names.get(reference, reference) if reference else None,
            solver=solver if len(parts) > 1 else "",
            alpha=ALPHA / len(parts),  # A Bonferroni correction.
        )
        summaries.append(summary)
    grouped_runs = sum(len(group.runs) for summary in summaries for group in summary.groups)
    if question.by and (lacking := len(study.runs) - grouped_runs):
        study.notes.append(f"the groups leave out {plural(lacking, 'run')} with no {question.by}")
    report = Report(question, renamed(study, names), metric, summaries)
    if why:
        report.decomposition = _decompose(report, [names.get(label, label) for label in why])
    return report


def select(study: Study, filter: str | None = None, configs: Sequence[str] = ()) -> Study:
    """Return the runs of these configurations on the puzzles that match the filter.

    Raises:
        InputError: A configuration or the filter matches nothing.
        SolverError: The study has no runs at all.
    """
    if not study.runs:
        raise SolverError("; ".join(["the results hold no runs", *study.notes]))
    runs, notes, evidence = study.runs, list(study.notes), list(study.evidence)
    wrong_elsewhere = study.wrong_elsewhere
    if configs:
        labels = {label for text in configs for label in labels_matching(study, text)}
        evidence += [run for run in runs if run.config.label not in labels]
        runs = [run for run in runs if run.config.label in labels]
    if filter:
        puzzles = {run.puzzle.id: run.puzzle for run in runs}
        wanted = parse_filter(filter, puzzles.values(), known_answers([*runs, *evidence]))
        kept = {key for key, puzzle in puzzles.items() if wanted(puzzle)}
        if not kept:
            raise InputError(f"the filter {excerpt(filter)} matches none of the puzzles")
        notes.append(f"only the puzzles that match {filter}")
        hidden = [run for run in runs if run.puzzle.id not in kept]
        wrong_elsewhere |= {run.config.label for run in hidden if run.verdict.status == "wrong"}
        runs = [run for run in runs if run.puzzle.id in kept]
    return Study(runs, study.plans, notes, evidence, wrong_elsewhere)


def labels_matching(study: Study, text: str) -> list[str]:
    """Return the labels that a text names: one label, or else all that fit it as a pattern.

    Raises:
        InputError: It names none.
    """
    records = {run.config.label: run.config for run in study.runs}
    # A later `bench` may have reused the runs under another spelling of their configuration.
    spelled = {
        (c.spec, c.revision) for plan in study.plans for c in plan.configs if c.label == text
    }
    spelled.add((text, ""))  # The text may be a full spelling itself, with no revision.
    names = {name: label for label, name in display_names(study).items()}
    if found := (
        [label for label in records if label in (text, names.get(text))]
        or [label for label, c in records.items() if (c.spec, c.revision) in spelled]
        or [label for label, record in records.items() if _fits(record, text)]
    ):
        return found
    raise unknown("configuration", text, records)


def _fits(record: ConfigRecord, text: str) -> bool:
    """Return whether a configuration has the names and options that a sweep gives."""

    def is_among(value: str, choices: str) -> bool:
        return any(fnmatchcase(value, choice.strip()) for choice in choices.split("|"))

    def has(name: str, options: Mapping[str, Value], part: str) -> bool:
        wanted, values = split(part)
        return is_among(name, wanted or "*") and all(
            key in options and is_among(spell(options[key]), choices)
            for key, choices in values.items()
        )

    spec, _, tag = text.partition("#")  # The text is METHOD@BACKEND#TAG.
    method, _, backend = spec.partition("@")
    return (
        is_among(record.label.partition("#")[2], tag)
        and has(record.encoding, record.options, method)
        and has(record.backend, record.backend_options, backend)
    )


def display_names(study: Study) -> dict[str, str]:
    """Return the name that a suite gives to each label, or to its part before `@` or `#`."""
    given = {label: name for plan in study.plans for label, name in plan.names.items()}
    names = {}
    for label in {run.config.label for run in study.runs}:
        for start in label, label.partition("#")[0], label.partition("#")[0].partition("@")[0]:
            if start in given:
                names[label] = given[start] + label.removeprefix(start)
                break
    # A name that two labels would share is given to neither.
    return {label: name for label, name in names.items() if [*names.values()].count(name) == 1}


def renamed(study: Study, names: Mapping[str, str]) -> Study:
    """Return the study with other labels."""
    runs = [
        replace(run, config=replace(run.config, label=names[run.config.label]))
        if run.config.label in names
        else run
        for run in study.runs
    ]
    hidden = frozenset(names.get(label, label) for label in study.wrong_elsewhere)
    return with_fields(study, runs=runs, wrong_elsewhere=hidden)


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


def _only(matches: Sequence[str], text: str) -> str:
    """Return the one label that a text matches, or refuse the text as ambiguous."""
    label, *others = matches
    if others:
        raise InputError(f"{text} could be {label} or {others[0]}; name one")
    return label


def _two_labels(study: Study, texts: Sequence[str]) -> list[str]:
    if texts and (isinstance(texts, str) or len(texts) != 2):
        raise InputError("why and pair each take two configurations")
    return [_only(labels_matching(study, text), text) for text in texts]


def _reference(study: Study, part: Study, text: str) -> str:
    """Return the reference's label in the part of a study that ran on one solver.

    It is the named configuration if that ran here, and otherwise the same method on this solver.
    """
    named = labels_matching(study, text)
    here = {run.config.label: run.config for run in part.runs}
    if named_here := [label for label in named if label in here]:
        return _only(named_here, text)
    methods = {run.config.method_version for run in study.runs if run.config.label in named}
    if alike := [label for label, config in here.items() if config.method_version in methods]:
        return alike[0]
    raise InputError(
        f"{text} did not run on {part.runs[0].config.backend}, so nothing there is relative to it"
    )


def _decompose(report: Report, labels: Sequence[str]) -> Decomposition:
    """Explain a difference. Across two solvers, that can only be one in time."""
    summary_of = {each.label: summary for summary in report.summaries for each in summary.standings}
    a, b = (summary_of[label].ranked(label) for label in labels)
    if summary_of[a.label] is not summary_of[b.label]:
        a, b = standings({a.label: a.runs, b.label: b.runs}, "total")
    return decompose(a, b)
