"""A report as files: text for a terminal, Markdown, CSV, JSON, LaTeX, a page, and plots."""

from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

from thermosat.analysis.report import Report
from thermosat.rendering import tables
from thermosat.rendering.conclusion import conclusion
from thermosat.rendering.data import as_csv, as_json
from thermosat.rendering.latex import latex_files
from thermosat.rendering.layout import all_tables, asked_for, experiment, rankings
from thermosat.rendering.remarks import remarks
from thermosat.support.errors import InputError, needs_extra, printable

DATA_FORMATS = (".csv", ".json")  # These keep the labels where a suite gives display names.


def report_files(report: Report, path: Path) -> dict[Path, str]:
    """Return the text of the file at `path` by its ending, and of any that go with it."""
    if path.suffix.lower() == ".tex":
        commands, facts = report.provenance()
        comments = [*conclusion(report), *remarks(report), *commands, *facts]
        return latex_files(all_tables(report), comments, path, experiment(report))
    writers: dict[str, Callable[[Report], str]] = {
        ".txt": as_text,
        ".md": _as_markdown,
        ".csv": as_csv,
        ".json": as_json,
        ".html": _as_html,
    }
    if path.suffix.lower() not in writers:
        raise InputError(
            f"{path}: a report's name ends in {', '.join(writers)} or .tex; "
            "--plots writes SVG and PDF"
        )
    return {path: writers[path.suffix.lower()](report)}


def as_text(report: Report, shown: Sequence[tables.Table] = ()) -> str:
    """Return the report for a terminal: the tables `shown`, the remarks and the conclusion."""
    if not shown and report.decomposition and not report.question.by:
        shown = rankings(report) + asked_for(report)
    parts = [
        "\n".join(filter(None, [printable(t.title), tables.terminal(t), tables.wrapped(t.legend)]))
        for t in shown or all_tables(report)
    ]
    parts.append("\n".join(map(tables.wrapped, remarks(report))))
    if statements := conclusion(report):
        parts.append("\n".join(["Conclusion", *map(tables.wrapped, statements)]))
    return "\n\n".join(filter(None, parts)) + "\n"


def _as_markdown(report: Report) -> str:
    def bullets(items: Iterable[str]) -> str:
        return "\n".join(f"- {tables.markdown_text(item)}" for item in items)

    commands, facts = report.provenance()
    parts = [
        f"## {tables.markdown_text(table.title)}\n\n{tables.markdown(table)}\n\n"
        f"{tables.markdown_text(table.legend)}".strip()
        for table in all_tables(report)
    ]
    parts.insert(1, bullets(conclusion(report) + remarks(report)))  # Below the first table.
    parts += ["## To reproduce", *[f"    {printable(line)}" for line in commands], bullets(facts)]
    return "\n\n".join(filter(None, parts)) + "\n"


def need_plots() -> None:
    """Raise an `InputError` unless the libraries for plots and pages are installed."""
    if not (find_spec("matplotlib") and find_spec("jinja2")):
        raise needs_extra("a page or a plot", "plots")


def _as_html(report: Report) -> str:
    need_plots()
    from thermosat.rendering.page import html

    return html(report)


def figure_files(report: Report, folder: Path) -> dict[Path, bytes]:
    """Return every plot of a report, as SVG and as PDF."""
    need_plots()
    from thermosat.rendering.figures import figures_of
    from thermosat.rendering.plots import saved

    return {
        folder / f"{kind}.{format}": saved(draw, kind, format)
        for kind, draw in figures_of(report, for_print=True).items()
        for format in ("svg", "pdf")
    }
