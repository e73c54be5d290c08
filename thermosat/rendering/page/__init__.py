"""One HTML page that holds everything it shows, and so works offline."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from thermosat.analysis.costs import METRICS, cost
from thermosat.analysis.report import Report
from thermosat.measuring.commands import plans_by_setup, run_command
from thermosat.measuring.records import Run
from thermosat.rendering.conclusion import conclusion
from thermosat.rendering.figures import (
    PAGE_FONT,
    SCATTER_BOX,
    cost_limits,
    figures_of,
    report_styles,
)
from thermosat.rendering.layout import all_tables, asked_for, rankings
from thermosat.rendering.plots import saved
from thermosat.rendering.remarks import MAX_MESSAGE_LENGTH, remarks
from thermosat.rendering.tables import listing, shown
from thermosat.support.errors import plural

_RUN_TABLE_TIMES = ("seconds", "encode_seconds", "load_seconds", "solve_seconds")


def html(report: Report) -> str:
    """Return the report as one HTML page."""
    plots: dict[str, list[Markup]] = {}
    for name, draw in figures_of(report, for_print=False).items():
        kind, _, _solver = name.partition("-")
        plots.setdefault(kind, []).append(inline(saved(draw, name, "svg", PAGE_FONT)))
    asked, first = asked_for(report), rankings(report)
    commands, facts = report.provenance()
    return filled_template(
        "page.html",
        title=_title(report),
        is_asked=bool(report.decomposition or report.question.by),
        asked=asked,
        rankings=first,
        others=[table for table in all_tables(report) if table not in asked + first],
        conclusion=conclusion(report),
        remarks=remarks(report),
        plots=plots,
        data=_data(report),
        commands=commands,
        facts=facts,
    )


def _title(report: Report) -> str:
    labels = [standing.label for summary in report.summaries for standing in summary.standings]
    puzzles = plural(len({run.puzzle.id for run in report.study.runs}), "puzzle")
    title = f"{listing(labels)} by {METRICS[report.metric].noun} on {puzzles}"
    if why := report.decomposition:
        title = f"Why {why.b} differs from {why.a}, on {puzzles}"
    return f"{title}, grouped by {report.question.by}" if report.question.by else title


def _data(report: Report) -> dict[str, object]:
    """Return what the script needs. Runs are rows of numbers, so that a large page opens fast."""
    runs, styles, metric = report.study.runs, report_styles(report), METRICS[report.metric]
    configs = {label: index for index, label in enumerate(sorted(styles))}
    puzzles = {run.puzzle.id: run.puzzle for run in runs}
    places = {puzzle: index for index, puzzle in enumerate(puzzles)}
    examples = {(run.config.setup, run.puzzle.origin, run.trial.seed): run for run in runs}
    commands = {key: index for index, key in enumerate(examples)}
    plans = plans_by_setup(report.study.plans)

    def row(run: Run) -> list[object]:  # The top of page.js names these columns, in this order.
        known, measures = cost(run, report.metric), run.measurement.measures
        return [
            places[run.puzzle.id],
            configs[run.config.label],
            run.trial.repeat,
            "unconfirmed" if run.is_unconfirmed else run.verdict.status,
            run.trial.key[:8],
            _rounded(known.value) if known else None,
            *[_rounded(measures.get(name)) for name in _RUN_TABLE_TIMES],
            run.measurement.counters.get("conflicts"),
            measures.get("memory_mb"),
            commands[run.config.setup, run.puzzle.origin, run.trial.seed],
            run.verdict.message[:MAX_MESSAGE_LENGTH],
        ]

    compared = [standing for summary in report.summaries for standing in summary.compared]
    ranked = [standing for summary in report.summaries for standing in summary.ranking.ranked]
    return {
        "configs": [{"label": label, "colour": styles[label].color} for label in configs],
        "ranked": list(dict.fromkeys(configs[standing.label] for standing in compared + ranked)),
        "puzzles": [[p.name, p.family, p.rows, p.columns, p.id] for p in puzzles.values()],
        "runs": list(map(row, runs)),
        # Each is the command for one run, with the id of the puzzle that the script replaces.
        "commands": [
            [run_command(run, plans[setup]), run.puzzle.id] if setup in plans else None
            for (setup, _, _), run in examples.items()
        ],
        "limits": cost_limits(runs, report.metric),
        "isTime": metric.kind == "time",
        "measure": metric.axis_label,
        "box": SCATTER_BOX,
    }


def filled_template(name: str, **values: object) -> str:
    """Return one of this folder's Jinja templates, filled in with the values escaped."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(name).render(shown=shown, **values)


def _rounded(value: float | None) -> float | None:
    """Return the value with four significant digits, which keeps the page small."""
    return float(f"{value:.4g}") if value else value


def inline(svg: bytes) -> Markup:
    """Return the drawing of an SVG file, for use inside a page. matplotlib has escaped its text."""
    text = svg.decode()
    return Markup(re.sub(r"(?s)<metadata>.*?</metadata>", "", text[text.index("<svg") :]))
