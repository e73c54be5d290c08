"""`report`, `rank` and `figure`: three ways to answer a question about stored results."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from thermosat.analysis.report import Question, Report, analyse, select
from thermosat.measuring.merging import Source, Study, merge
from thermosat.rendering.data import RankingTable, ranking_table
from thermosat.rendering.writing import DATA_FORMATS, figure_files, need_plots, report_files
from thermosat.support import log
from thermosat.support.errors import InputError, unknown
from thermosat.support.files import PathLike, check_outputs, protecting_inputs, write_file
from thermosat.support.lists import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Sources = Source | Iterable[Source]


class ReportText(str):
    """The text of a report. `has_faults` says whether a run was wrong or ended in an error."""

    has_faults = False


@protecting_inputs()
def report(
    results: Sources,
    out: PathLike | None = None,
    *,
    rank_by: str | None = None,
    task: str | None = None,
    filter: str | None = None,
    configs: Sequence[str] = (),
    relative_to: str | None = None,
    by: str | None = None,
    plots: PathLike | None = None,
    pair: Sequence[str] = (),
    bundle: PathLike | None = None,
    why: Sequence[str] = (),
) -> ReportText:
    """Merge results, rank their configurations, and return the report.

    Args:
        results: Results files, or what `bench` or `load_results` returned.
        out: A file for the report. Its ending chooses the format: .txt, .md, .tex, .csv, .json or
            .html. Without it, the report is text for a terminal.
        rank_by: `total`, `solve`, `cpu`, `conflicts`, `propagations` or `instructions`. The default
            is conflicts if the runs had a conflict limit, and otherwise total time.
        task: `solve` or `unique`. The default is the task of the latest plan.
        filter: Conditions that select puzzles, as for `bench`, and also on `answer`.
        configs: The configurations to show, as labels or patterns. The default is all.
        relative_to: The configuration that every ratio is over. The default is the best.
        by: A parameter or feature of the puzzles to group on, or `answer` or `expect`.
        plots: A folder for every plot, as SVG and PDF.
        pair: The two configurations of the scatter plot and of the ratios in each group.
        bundle: A new folder for all that it takes to run the study again.
        why: Two configurations, A and B. The report explains the ratio of B's time to A's.

    Returns:
        The text of the report, which has also been written to `out` if that is given.

    Raises:
        InputError: A file cannot be read, or an argument does not fit the results.
        SolverError: The results hold no runs.
    """
    question = Question(rank_by, filter, listed(configs), relative_to, by, pair, why)
    check_outputs(out)
    path, study = Path("report.txt" if out is None else out), _read(results, task, question)
    is_named = path.suffix.lower() not in DATA_FORMATS
    answer = _explained(analyse(study, question, named=is_named))
    files: dict[Path, str | bytes] = dict(report_files(answer, path))
    # Without `out`, the text is only returned, so it is taken out of the files to write.
    text = ReportText(files[path] if out is not None else files.pop(path))
    text.has_faults = bool(answer.study.faults or answer.study.wrong_elsewhere)
    if plots is not None:
        files |= figure_files(analyse(study, question, named=True), Path(plots))
    check_outputs(*files)
    with ExitStack() as stack:
        if bundle is not None:
            from thermosat.workflows.bundle import new_bundle

            shown = answer if is_named else _explained(analyse(study, question, named=True))
            stack.enter_context(
                new_bundle(select(study, filter, question.configs), shown, Path(bundle))
            )
        for name, content in files.items():
            write_file(name, content)
    if out is not None:
        for note in answer.study.notes:
            log.info(note)
    return text


def rank(
    results: Sources,
    *,
    rank_by: str | None = None,
    task: str | None = None,
    filter: str | None = None,
    configs: Sequence[str] = (),
    relative_to: str | None = None,
) -> RankingTable:
    """Return the ranking that `report` would show, as data. The arguments are those of `report`."""
    question = Question(rank_by, filter, listed(configs), relative_to)
    return ranking_table(analyse(_read(results, task, question), question))


def figure(
    results: Sources,
    kind: str = "cactus",
    *,
    rank_by: str | None = None,
    task: str | None = None,
    filter: str | None = None,
    configs: Sequence[str] = (),
    relative_to: str | None = None,
    by: str | None = None,
    pair: Sequence[str] = (),
    why: Sequence[str] = (),
) -> "Figure":
    """Return one of the plots of `report` as a Matplotlib figure.

    `kind` is the name that its file would have: `cactus`, `scatter`, `growth`, `phases`, `memory`,
    `by` or `why`. Where each solver has its own, it is followed by the solver, as in
    `cactus-glucose4`. The other arguments are those of `report`.
    """
    need_plots()
    from thermosat.rendering.figures import figures_of
    from thermosat.rendering.plots import drawn

    question = Question(rank_by, filter, listed(configs), relative_to, by, pair, why)
    kinds = figures_of(
        analyse(_read(results, task, question), question, named=True), for_print=True
    )
    if kind not in kinds:
        raise unknown("figure of this report", kind, kinds)
    return drawn(kinds[kind])


def _read(results: Sources, task: str | None, question: Question) -> Study:
    """Merge the runs that have the measure asked for, or leave the choice of runs to `merge`."""
    counted = (question.rank_by == "instructions") if question.rank_by else None
    return merge(results, task, counted=counted)


def _explained(answer: Report) -> Report:
    """Add the propagation strength of both sides of `--why`."""
    if (why := answer.decomposition) is None:
        return answer
    from thermosat.workflows.recorded import measure_strength

    for label in why.a, why.b:
        record = next(run.config for run in answer.study.runs if run.config.label == label)
        try:
            why.strengths.append(measure_strength(record, answer.study.plans))
        except InputError as reason:
            why.strengths.append(None)
            why.notes.append(f"the propagation strength of {label} was not measured: {reason}")
    return answer
