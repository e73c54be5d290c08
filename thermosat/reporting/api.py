"""`report`: results as a terminal table, Markdown, CSV, LaTeX, a page, or plots."""

import csv
import io
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

from thermosat.benchmarking.results import Source, merge
from thermosat.errors import InputError, SolverError, needs_extra, printable, unknown
from thermosat.files import PathLike, write_file
from thermosat.reporting import tables
from thermosat.reporting.summary import Summary

_CSV_COLUMNS = [
    *("puzzle", "family", "rows", "columns", "config", "repeat", "status", "seconds"),
    *("presolve_seconds", "encode_seconds", "load_seconds", "solve_seconds", "decode_seconds"),
    *("cpu_seconds", "memory_mb", "peak_mb", "variables", "clauses", "constraints", "conflicts"),
    *("decisions", "propagations", "unique", "certificate", "message", "spec", "task", "timeout"),
    *("seed", "host", "puzzle_id", "key"),
]


def as_text(summary: Summary, shown: Sequence[tables.Table] = ()) -> str:
    parts = [f"{table.title}\n{tables.terminal(table)}" for table in shown or summary.tables()]
    parts.append("\n".join(map(tables.wrapped, summary.remarks)))
    return "\n\n".join(filter(None, parts)) + "\n"


def _markdown(summary: Summary) -> str:
    def bullets(items: Iterable[str]) -> str:
        return "\n".join(f"- {tables.markdown_text(item)}" for item in items)

    commands, facts = summary.provenance()
    parts = [f"## {table.title}\n\n{tables.markdown(table)}" for table in summary.tables()]
    parts.insert(1, bullets(summary.remarks))
    parts += ["## To reproduce", *[f"    {printable(line)}" for line in commands], bullets(facts)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _latex(summary: Summary) -> str:
    commands, facts = summary.provenance()
    comments = [*summary.remarks, *commands, *facts]
    header = "".join(f"% {tables.latex_text(comment)}\n" for comment in comments)
    return header + "\n\n".join(map(tables.latex, summary.tables())) + "\n"


def _csv(summary: Summary) -> str:
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(_CSV_COLUMNS)
    for run in summary.results.runs:
        flat = run.get("size", {}) | run.get("counters", {}) | run
        writer.writerow([tables.csv_cell(flat.get(column)) for column in _CSV_COLUMNS])
    return output.getvalue()


def _need_plots() -> None:
    if not (find_spec("matplotlib") and find_spec("jinja2")):
        raise needs_extra("a page or a plot", "plots")


def _html(summary: Summary) -> str:
    _need_plots()
    from thermosat.reporting.page import html

    return html(summary)


_WRITERS = {".txt": as_text, ".md": _markdown, ".tex": _latex, ".csv": _csv, ".html": _html}


def report(
    results: Source | Iterable[Source],
    out: PathLike | None = None,
    *,
    rank_by: str = "total",
    task: str | None = None,
    plots: PathLike | None = None,
    pair: Sequence[str] = (),
) -> str:
    """Merge results, and return the report: terminal text, or what `out`'s ending asks for.

    `plots` is a folder for every plot as SVG and PDF, and `pair` the two configurations of its
    scatter plot (by default the best two).
    """
    return render(summarise(results, rank_by, task), out, plots, pair)


def summarise(results: Source | Iterable[Source], rank_by: str, task: str | None) -> Summary:
    merged = merge(results, task)
    if not merged.runs:
        raise SolverError("; ".join(["the results hold no runs", *merged.notes]))
    return Summary(merged, rank_by)


def render(
    summary: Summary, out: PathLike | None, plots: PathLike | None, pair: Sequence[str]
) -> str:
    suffix = ".txt" if out is None else Path(out).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(
            f"{out}: a report's name ends in {', '.join(_WRITERS)}; --plots writes SVG and PDF"
        )
    if plots is not None:
        _save_plots(summary, Path(plots), pair)
    text = _WRITERS[suffix](summary)
    if out is not None:
        write_file(out, text)
    return text


def _save_plots(summary: Summary, folder: Path, pair: Sequence[str]) -> None:
    _need_plots()
    from thermosat.reporting.plots import Plots

    ranked = {standing.label: standing for standing in summary.ranking.ranked}
    for label in pair:
        if label not in ranked:
            raise unknown("ranked configuration", label, ranked)
    plots = Plots(summary)
    plots.pair = [ranked[label] for label in (pair or list(ranked))[:2]]
    for kind in plots.kinds:
        for format in ("svg", "pdf") if kind != "scatter" or len(plots.pair) == 2 else ():
            write_file(folder / f"{kind}.{format}", plots.save(kind, format))
