"""The first step of every report: choosing its runs by puzzle and by configuration."""

from collections.abc import Mapping, Sequence
from dataclasses import replace as with_fields
from fnmatch import fnmatchcase

from msgspec.structs import replace

from thermosat.measuring.filters import parse_filter
from thermosat.measuring.judge import known_answers
from thermosat.measuring.merging import Study
from thermosat.measuring.records import ConfigRecord
from thermosat.solving.config import split
from thermosat.support.errors import InputError, SolverError, excerpt, unknown
from thermosat.support.options import Value, spell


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
    names = {name: label for label, name in display_names(study).items()}
    for found in (
        [label for label in records if label in (text, names.get(text))],
        [k for k, c in records.items() if (c.spec, c.revision) in spelled | {(text, "")}],
        [label for label, record in records.items() if _fits(record, text)],
    ):
        if found:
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

    text, _, tag = text.partition("#")
    method, _, backend = text.partition("@")
    return (
        is_among(record.label.partition("#")[2], tag)
        and has(record.encoding, record.options, method)
        and has(record.backend, record.backend_options, backend)
    )


def display_names(study: Study) -> dict[str, str]:
    """Return the name that a suite gives to each label, or to its part before `@` or `#`."""
    given = {label: name for plan in study.plans for label, name in plan.names.items()}
    names = {}
    for label in {run.config.label for run in study.runs} if given else ():
        for start in label, label.partition("#")[0], label.partition("#")[0].partition("@")[0]:
            if start in given:
                names[label] = given[start] + label.removeprefix(start)
                break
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
