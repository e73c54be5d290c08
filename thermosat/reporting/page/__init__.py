"""One HTML page that holds everything it shows, and so works offline."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from thermosat.benchmarking.ranking import cost
from thermosat.reporting.plots import SCATTER_BOX, Plots
from thermosat.reporting.summary import Summary

_TIMES = ("seconds", "encode_seconds", "load_seconds", "solve_seconds")


def html(summary: Summary) -> str:
    plots = Plots(summary)
    labels = sorted(standing.label for standing in summary.standings)
    config_index = {label: index for index, label in enumerate(labels)}
    puzzles = {run["puzzle_id"]: run for run in summary.results.runs}
    puzzle_index = {puzzle: index for index, puzzle in enumerate(puzzles)}
    # Runs are rows of numbers that the page shows a screenful at a time, so that it opens fast.
    data = {
        "configs": [{"label": label, "colour": plots.colour(label)} for label in labels],
        "ranked": [config_index[standing.label] for standing in summary.ranking.ranked],
        "puzzles": [[r["puzzle"], r["family"], r["rows"], r["columns"]] for r in puzzles.values()],
        "runs": [
            [
                *(puzzle_index[run["puzzle_id"]], config_index[run["config"]]),
                *(run["repeat"], run["status"], run["key"][:8], float(f"{cost(run):.4g}")),
                *[float(f"{run[name]:.4g}") if name in run else None for name in _TIMES],
                *(run.get("counters", {}).get("conflicts"), run.get("memory_mb")),
            ]
            for run in summary.results.runs
        ],
        "limits": plots.limits,
        "box": SCATTER_BOX,
    }
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    commands, facts = summary.provenance()
    return environment.get_template("page.html").render(
        tables=summary.tables(),
        remarks=summary.remarks,
        plots={kind: _inline(plots.save(kind, "svg")) for kind in plots.kinds},
        data=data,
        commands=commands,
        facts=facts,
    )


def _inline(svg: bytes) -> Markup:
    """The drawing alone. matplotlib has escaped its text."""
    text = svg.decode()
    return Markup(re.sub(r"(?s)<metadata>.*?</metadata>", "", text[text.index("<svg") :]))
