"""A report as data: its figures as JSON, and its runs as CSV."""

import csv
import io
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from thermosat.analysis.grouping import Group
from thermosat.analysis.luck import PuzzleWin
from thermosat.analysis.ranking import Ranking
from thermosat.analysis.ratios import Ratio
from thermosat.analysis.report import Report
from thermosat.analysis.sizes import formula_sizes
from thermosat.analysis.summary import Summary
from thermosat.analysis.why import Decomposition
from thermosat.measuring.merging import flat_rows
from thermosat.rendering import tables
from thermosat.rendering.conclusion import conclusion
from thermosat.rendering.layout import rankings
from thermosat.rendering.remarks import remarks
from thermosat.rendering.why_layout import why_sentences

# These keys of `why` are always present, and are null if the ratio could not be measured.
_WHY_RATIOS = (
    "total",
    "build",
    "load",
    "search",
    "variables",
    "clauses",
    "conflicts",
    "time_per_conflict",
    "propagations_per_conflict",
    "decisions_per_conflict",
)


@dataclass(frozen=True)
class RankingRow:
    """One configuration's row in a ranking.

    Attributes:
        config: Its label, and `spec` the same with every option resolved.
        solved: How many of its `runs` gave an answer, of which `unconfirmed` have no evidence.
        censored: How many were stopped at a limit.
        par2: Its mean cost, or None if that is unknown.
        typical: Its geometric mean cost, which lies in `typical_interval`.
        beats: The labels of the rows that it is shown to beat.
        tier: Letters. Rows that share one are not shown to differ.
        par2_ratio: Its PAR-2 over the reference's.
        typical_ratio: The geometric mean of its ratios to the reference.
        gain: How many times higher the virtual best's PAR-2 would be without it.
    """

    config: str
    spec: str
    encoding: str
    backend: str
    cores: int
    solved: int
    runs: int
    unconfirmed: int
    censored: int
    par2: float | None
    typical: float | None
    typical_interval: list[float] | None
    beats: list[str]
    tier: str
    par2_ratio: Ratio | None
    typical_ratio: Ratio | None
    typical_ratio_leaves_out: list[str]
    gain: float | None


@dataclass(frozen=True)
class RankingTable:
    """The result of `rank`. Printing it gives the table that `report` shows.

    Attributes:
        rank_by: The measure.
        rows: The ranked configurations with the best first, solver by solver if each has its own.
        winner: The one that is shown to beat all others, if there is one.
        winners: With a ranking for each solver, the winner on each that has one.
        unranked: The labels of the configurations that were wrong, crashed or have no known cost.
        puzzle_wins: The puzzles on which two differ by more than their shuffles vary.
        conclusion: What the report concludes, in sentences.
    """

    rank_by: str
    rows: list[RankingRow]
    winner: str | None
    winners: dict[str, str]
    unranked: list[str]
    puzzle_wins: list[PuzzleWin]
    conclusion: list[str]
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def ranking_table(report: Report) -> RankingTable:
    """Return the overall ranking as typed data."""
    summaries = report.summaries
    winners = {s.solver: s.ranking.winner.label for s in summaries if s.ranking.winner}
    return RankingTable(
        rank_by=report.metric,
        rows=[row for summary in summaries for row in _rows(summary.ranking)],
        winner=winners.pop("", None),  # The solver is "" if one ranking holds them all.
        winners=winners,
        unranked=[standing.label for s in summaries for standing in s.ranking.unranked],
        puzzle_wins=[win for summary in summaries for win in summary.puzzle_wins or ()],
        conclusion=conclusion(report),
        text="\n\n".join(map(tables.terminal, rankings(report))),
    )


def as_csv(report: Report) -> str:
    """Return a row for each run."""
    rows, output = flat_rows(report.study.runs, report.study.evidence), io.StringIO()
    lines: list[Iterable[object]] = [rows[0].keys(), *[row.values() for row in rows]]
    csv.writer(output).writerows([map(tables.csv_cell, line) for line in lines])
    return output.getvalue()


def as_json(report: Report) -> str:
    """Return the figures of all the tables as one JSON object."""
    commands, facts = report.provenance()
    parts = list(map(_summary, report.summaries))
    data: dict[str, Any] = {"rank_by": report.metric, **parts[0]}
    if len(parts) > 1:  # No row of one solver is tested against a row of another.
        lists = [key for key, value in parts[0].items() if isinstance(value, list)]
        data |= {key: [item for part in parts for item in part[key]] for key in lists}
        data |= {"winner": None, "relative_to": report.question.relative_to, "virtual_best": None}
        data["solvers"] = [
            {"backend": s.solver, **part} for s, part in zip(report.summaries, parts)
        ]
    data |= {
        "sizes": [size._asdict() for size in formula_sizes(report.study.runs)],
        "remarks": remarks(report) + conclusion(report),
        "commands": commands,
        "facts": facts,
    }
    if report.decomposition:
        data["why"] = _why(report.decomposition)
    return json.dumps(data, indent=1) + "\n"


def _summary(summary: Summary) -> dict[str, Any]:
    data = {
        **_ranking(summary.ranking),
        "unranked": [standing.label for standing in summary.ranking.unranked],
        "families": [{"family": name, **_ranking(each)} for name, each in summary.families.items()],
        "puzzle_wins": [win._asdict() for win in summary.puzzle_wins or ()],
    }
    if summary.by:
        data["by"] = summary.by
        data["groups"] = [
            _group(summary, group) | _ranking(ranking)
            for group, ranking in zip(summary.groups, summary.group_rankings)
        ]
        data["dependences"] = [
            {
                "config": low.config,
                "base": low.base,
                "lowest": {"value": low.group.value, "answer": low.answer},
                "highest": {"value": high.group.value, "answer": high.answer},
            }
            for low, high in summary.dependences
        ]
    return data


def _rows(ranking: Ranking) -> list[RankingRow]:
    return [
        RankingRow(
            config=standing.label,
            spec=standing.runs[0].config.spec,
            encoding=standing.runs[0].config.encoding,
            backend=standing.runs[0].config.backend,
            cores=standing.cores,
            solved=standing.solved,
            runs=len(standing.runs),
            unconfirmed=int(standing.unconfirmed.sum()),
            censored=standing.censored_runs,
            par2=standing.par2,
            typical=standing.typical,
            typical_interval=_interval(standing.typical_interval),
            beats=ranking.labels_it_beats(place),
            tier=ranking.tiers[place],
            par2_ratio=ranking.par2_ratio(standing),
            typical_ratio=ranking.typical_ratio(standing),
            typical_ratio_leaves_out=standing.without_ratio(ranking.reference or standing),
            gain=standing.contribution,
        )
        for place, standing in enumerate(ranking.ranked)
    ]


def _ranking(ranking: Ranking) -> dict[str, Any]:
    best = ranking.virtual_best
    ratio = ranking.par2_ratio(best) if best else None
    best_ratio = ratio.value if ratio else None
    return {
        "puzzles": ranking.puzzles,
        "too_few": ranking.too_few,
        "tested": ranking.is_tested,
        "winner": ranking.winner.label if ranking.winner else None,
        "relative_to": ranking.reference.label if ranking.reference else None,
        "ranking": [
            vars(row)
            | {"par2_ratio": _ratio(row.par2_ratio), "typical_ratio": _ratio(row.typical_ratio)}
            for row in _rows(ranking)
        ],
        "virtual_best": {"par2": best.par2, "ratio": best_ratio} if best else None,
    }


def _group(summary: Summary, group: Group) -> dict[str, Any]:
    ratios = [
        {
            "answer": each.answer,
            "config": each.config,
            "base": each.base,
            "ratio": _ratio(each.ratio),
        }
        for each in summary.group_ratios
        if each.group is group
    ]
    return {
        "value": group.value,
        "range": group.bounds,
        **group.tally(summary.answers),
        "ratios": ratios,
    }


def _why(why: Decomposition) -> dict[str, Any]:
    quantities = why.sizes | why.times | why.counters
    return {
        "a": why.a,
        "b": why.b,
        "puzzles": why.total.pairs,
        "unanswered": dict(zip("ab", why.unanswered)),
        "factors": {name: _ratio(factor) for name, factor in why.factors.items()},
        **{f"{name}_ratio": None for name in _WHY_RATIOS},
        **{f"{name}_ratio": _ratio(quantity.ratio) for name, quantity in quantities.items()},
        "typical": {name: {"a": each.a, "b": each.b} for name, each in quantities.items()},
        "strength": {side: s._asdict() if s else None for side, s in zip("ab", why.strengths)},
        "top_puzzles": [gap._asdict() for gap in why.top_puzzles],
        "notes": why.notes,
        "sentences": why_sentences(why),
    }


def _interval(ratio: Ratio | None) -> list[float] | None:
    return [ratio.low, ratio.high] if ratio and ratio.high < math.inf else None


def _ratio(ratio: Ratio | None) -> dict[str, Any] | None:
    if ratio is None:
        return None
    return {"value": ratio.value, "interval": _interval(ratio), "puzzles": ratio.pairs}
