"""The tables of a report, with their columns and legends."""

import math
import re
import statistics
from collections.abc import Iterable, Sequence

from thermosat.analysis.costs import METRICS
from thermosat.analysis.ranking import Ranking
from thermosat.analysis.ratios import Ratio
from thermosat.analysis.report import Report
from thermosat.analysis.sizes import formula_sizes
from thermosat.analysis.standings import Standing
from thermosat.analysis.summary import Summary
from thermosat.measuring.judge import ANSWERS
from thermosat.rendering.tables import (
    CENSORED_MARK,
    Entry,
    Name,
    Table,
    cost_entry,
    listing,
    number,
    percent,
    shown,
    with_interval,
)
from thermosat.rendering.why_layout import why_tables
from thermosat.support.errors import plural

MAX_PUZZLE_WINS = 40  # Rows of that table. The JSON has them all.
_DEFINITIONS = {
    "entropy": "Entropy is the mean uncertainty of a cell, in bits, once propagation has finished.",
    "propagated": "Propagated is the share of the cells that bounds propagation decides.",
    "mean_chain": "Mean chain is the mean number of cells that a thermometer gives to one line.",
    "answer": "The answer is what all the evidence shows: solvable, unsolvable or undecided.",
}


def headlines(report: Report) -> list[Table]:
    """Return the tables that `bench` prints: the rankings, and the winner of each family."""
    winners = [_finished(_winners(s), s) for s in report.summaries if len(s.families) > 1]
    return [table for table in rankings(report) + winners if table.rows]


def asked_for(report: Report) -> list[Table]:
    """Return the tables of `--why` and `--by`, and the puzzles that differ by more than luck."""
    tables = why_tables(report.decomposition) if report.decomposition else []
    for summary in report.summaries:
        own = []
        if summary.by:
            groups = zip([group.name for group in summary.groups], summary.group_rankings)
            own = [_answers(summary), _parts(summary.by, "groups", groups), _group_ratios(summary)]
        tables += [_finished(table, summary) for table in [*own, _puzzle_wins(summary)]]
    return [table for table in tables if table.rows]


def rankings(report: Report) -> list[Table]:
    """Return the ranking, or with several solvers the table of them all and the ranking of each."""
    tables = [_finished(_ranking(summary.ranking), summary) for summary in report.summaries]
    return [_methods_by_solvers(report), *tables] if len(tables) > 1 else tables


def all_tables(report: Report) -> list[Table]:
    """Return every table of a report: the rankings, what was asked for, and then the rest."""
    tables = rankings(report) + asked_for(report)
    for summary in report.summaries:
        own = [_details(summary)]
        if len(summary.families) > 1:
            own += [_winners(summary), _parts("family", "families", summary.families.items())]
        tables += [_finished(table, summary) for table in own]
    return [table for table in [*tables, _sizes(report)] if table.rows]


def experiment(report: Report) -> str:
    """Return a sentence with the number of puzzles and the limits, for a caption."""
    runs = report.study.runs
    puzzles = plural(len({run.puzzle.id for run in runs}), "puzzle")
    seconds = " or ".join(f"{limit:g}" for limit in sorted({run.trial.timeout for run in runs}))
    conflicts = sorted({run.trial.conflict_limit or 0 for run in runs} - {0})
    also = f" and {' or '.join(f'{limit:,}' for limit in conflicts)} conflicts" if conflicts else ""
    return f"The study has {puzzles}, with a limit of {seconds} s{also} for each run."


def _finished(table: Table, summary: Summary) -> Table:
    """Name the summary's solver, and add a column of cores if any configuration uses several."""
    if summary.solver:
        title, key = f"{table.title}, on {summary.solver}", f"{table.key}-{summary.solver}"
        table = table._replace(title=title, key=key)
    cores = {standing.label: str(standing.cores) for standing in summary.standings}
    if set(cores.values()) <= {"1"} or table.key in ("answers", "ratios", "puzzles"):
        return table
    rows = [
        [*row, "".join(cores.get(entry, "") for entry in row if isinstance(entry, Name))]
        for row in table.rows
    ]
    return table._replace(headers=[*table.headers, "cores"], rows=rows)


def _methods_by_solvers(report: Report) -> Table:
    cells: dict[str, dict[str, str]] = {}
    for summary in report.summaries:
        ranking = summary.ranking
        tiers = dict(zip(ranking.ranked, ranking.tiers))
        for standing in summary.standings:
            method = re.sub("@[^#]*", "", standing.label)  # The label without its solver.
            if summary.solver in cells.get(method, ()):  # It differs in the solver's options.
                method = standing.label
            text = ranking.faults.get(standing.label) or shown(_par2(standing))
            if standing in tiers and (ratio := ranking.par2_ratio(standing)):
                tier = f", {tiers[standing]}" if tiers[standing] else ""
                text += f" ({number(ratio.value)}{tier})"
            cells.setdefault(method, {})[summary.solver] = text
    solvers = [summary.solver for summary in report.summaries]
    rows = [[Name(method), *[row.get(s, "") for s in solvers]] for method, row in cells.items()]
    reference = report.question.relative_to or "the best"
    legend = (
        f"Each cell has the PAR-2, its ratio to {reference} on that "
        "solver, and its tier. Solvers count differently, so compare only within a column."
    )
    return Table(
        f"Encodings by solvers, in {METRICS[report.metric].noun}",
        ["encoding", *solvers],
        rows,
        key="solvers",
        legend=legend,
    )


def _puzzle_wins(summary: Summary) -> Table:
    wins = summary.puzzle_wins or []
    largest = sorted(wins, key=lambda win: -abs(math.log(win.ratio)))[:MAX_PUZZLE_WINS]
    rows: list[list[Entry]] = [
        [Name(win.config), win.puzzle, "loses" if win.ratio > 1 else "wins", number(win.ratio)]
        for win in wins
        if win in largest
    ]
    measure, base = METRICS[summary.ranking.metric].noun, wins[0].base if wins else ""
    legend = f"The ratio is of the typical {measure} over the shuffled repeats, to {base}."
    if len(wins) > len(rows):
        legend += f" These are the largest {len(rows)} of {len(wins):,}."
    return Table(
        "Puzzles that differ by more than the shuffles vary",
        ["configuration", "puzzle", "outcome", "ratio"],
        rows,
        text_columns=3,
        key="puzzles",
        legend=legend,
    )


def _par2(standing: Standing) -> Entry:
    return cost_entry(standing.par2, standing.metric, censored=standing.censored_runs > 0)


def _typical(standing: Standing) -> Entry:
    return cost_entry(standing.typical, standing.metric, censored=standing.censored_runs > 0)


def _solved(standing: Standing) -> str:
    unconfirmed = sum(run.is_unconfirmed for run in standing.runs)
    return f"{standing.solved}/{len(standing.runs)}" + (
        f" ({unconfirmed} unconfirmed)" if unconfirmed else ""
    )


def _ratio(ranking: Ranking, standing: Standing, ratio: Ratio | None) -> str:
    """Return the entry for a ratio to the reference, with its puzzles if it leaves some out."""
    if standing is ranking.reference:
        return "1.00"
    if ratio is None:
        return ""
    # The virtual best picks its runs by their costs, so no interval is valid for it.
    text = number(ratio.value) if standing is ranking.virtual_best else with_interval(ratio)
    return f"{text} on {ratio.pairs}" if ratio.pairs < ranking.puzzles else text


def _ranking(ranking: Ranking) -> Table:
    def row(place: str, standing: Standing, tier: str) -> list[Entry]:
        return [
            place,
            Name(standing.label),
            tier,
            _solved(standing),
            _par2(standing),
            _ratio(ranking, standing, ranking.par2_ratio(standing)),
            _typical(standing),
            _ratio(ranking, standing, ranking.typical_ratio(standing)),
        ]

    scores = [standing.par2 for standing in ranking.ranked]  # Equal scores share the higher place.
    rows = [
        row("-" if standing.par2 is None else str(scores.index(standing.par2) + 1), standing, tier)
        for standing, tier in zip(ranking.ranked, ranking.tiers)
    ]
    rows += [row(place="", standing=ranking.virtual_best, tier="")] if ranking.virtual_best else []
    rows += [
        ["-", Name(s.label), "", _solved(s), ranking.faults.get(s.label, "unknown"), "", "", ""]
        for s in ranking.unranked
    ]
    ratio = "ratio (95% CI)"
    headers = ["#", "configuration", "tier", "solved", "PAR-2", ratio, "typical", ratio]
    return Table(
        f"Ranking by {METRICS[ranking.metric].noun}",
        headers,
        rows,
        text_columns=3,
        key="ranking",
        legend=_ranking_legend(ranking),
    )


def _ranking_legend(ranking: Ranking) -> str:
    noun, kind, _ = METRICS[ranking.metric]
    par2 = "PAR-2 is the mean time, where a timeout would count as twice the limit."
    if kind != "time":
        cost = f"{noun} plus one" if kind == "counter" else noun
        par2 = f"A run's cost is its {cost}, and PAR-2 is the mean cost."
    base = "the first row"
    if ranking.reference and ranking.reference is not ranking.ranked[0]:
        base = ranking.reference.label
    sentences = [f"{par2} Typical is the geometric mean. Ratios are to {base}."]
    if ranking.is_tested:
        sentences.append("Rows that share a letter are not shown to differ.")
    if any(standing.censored_runs for standing in ranking.ranked):
        limit = "the time limit" if kind == "time" else "what the conflict limit allowed"
        sentences.append(
            f"A cost marked {CENSORED_MARK} includes censored runs, which were stopped without an "
            f"answer and count as twice {limit}."
        )
    if ranking.virtual_best:
        sentences.append(
            "The virtual best picks a configuration for each puzzle by the other repeats."
        )
        if any(standing.is_portfolio for standing in ranking.ranked):
            sentences.append("It leaves out portfolios, which pick among methods themselves.")
    return " ".join(sentences)


def _why_untested(ranking: Ranking) -> str:
    if len(ranking.ranked) < 2:
        return "no rival"
    if not ranking.complete:
        return "unknown costs"
    if ranking.too_few:
        return "too few puzzles"
    return "" if ranking.is_tested else "not comparable"


def _winners(summary: Summary) -> Table:
    rows: list[list[Entry]] = []
    small = []
    for family, ranking in summary.families.items():
        if not ranking.ranked or not ranking.ranked[0].solved:
            everyone = ranking.ranked + ranking.unranked
            has_answers = any(s.solved for s in everyone if s.label not in ranking.faults)
            reason = "none: unknown costs" if has_answers else "none: no answer"
            rows.append([family, reason, str(ranking.puzzles), "", "", ""])
        elif _why_untested(ranking) == "too few puzzles":
            small.append(family)
        else:
            first = ranking.ranked[0]
            no_winner = f"none: {_why_untested(ranking) or 'no difference found'}"
            # The runner-up's ratio to the best, or else the best other row's to the reference.
            rival = next((s for s in ranking.ranked if s is not ranking.reference), None)
            base = ranking.reference.par2 if ranking.reference else None
            ratio = number(rival.par2 / base) if rival and rival.par2 and base else ""
            figures = [str(ranking.puzzles), _solved(first), _par2(first), ratio]
            rows.append([family, Name(first.label) if ranking.winner else no_winner, *figures])
    headers = [
        "family",
        "winner",
        "puzzles",
        "solved",
        "best PAR-2",
        "ratio" if summary.reference else "lead",
    ]
    legend = "Lead is the second-best PAR-2 over the best."
    if summary.reference:
        legend = f"The ratio is the best PAR-2 of the others over that of {summary.reference}."
    if small:
        legend += f" Too small for a test of their own: {listing(small)}."
    return Table(
        "Winner of each family", headers, rows, text_columns=2, key="winners", legend=legend
    )


def _details(summary: Summary) -> Table:
    statuses, phases = ("timeout", "memout", "error"), ("encode", "load", "solve")
    rows: list[list[Entry]] = [
        [
            Name(standing.label),
            *[str(standing.statuses[status]) for status in statuses],
            *[percent(standing.share(phase)) for phase in phases],
            f"{statistics.median(used):.0f}/{max(used):.0f}" if (used := standing.memory) else "",
            *_contribution(standing),
        ]
        for standing in summary.standings
    ]
    headers = ["configuration", *statuses, *phases, "MB", "best", "gain"]
    legend = (
        "MB is the median and the maximum of the memory that a run added. Best is the number of "
        "puzzles on which no other had a lower cost. Gain is how many times higher the virtual "
        "best's PAR-2 would be without it, which takes shuffled repeats to tell."
    )
    return Table(
        "Failures, phases, memory and contribution to the virtual best",
        headers,
        rows,
        key="details",
        legend=legend,
    )


def _contribution(standing: Standing) -> list[str]:
    wins, gain = standing.wins, standing.contribution
    return ["" if wins is None else str(wins), "" if gain is None else number(gain)]


def _parts(heading: str, key: str, parts: Iterable[tuple[str, Ranking]]) -> Table:
    rows: list[list[Entry]] = []
    untested: dict[str, list[str]] = {}
    for name, ranking in parts:
        if not ranking.is_tested:
            untested.setdefault(_why_untested(ranking), []).append(name)
        best = [ranking.virtual_best] if ranking.virtual_best else []
        rows += [
            [name, Name(s.label), tier, _solved(s), _par2(s), _typical(s), *_contribution(s)]
            for s, tier in zip(ranking.ranked + best, [*ranking.tiers, ""])
        ]
    headers = [heading, "configuration", "tier", "solved", "PAR-2", "typical", "best", "gain"]
    legend = " ".join(f"No tiers for {listing(names)}: {why}." for why, names in untested.items())
    return Table(f"By {heading}", headers, rows, text_columns=3, key=key, legend=legend)


def _sizes(report: Report) -> Table:
    def span(ends: Sequence[float], grows: bool) -> str:
        return " to ".join(f"{end:,.0f}" for end in (ends if grows else ends[:1]))

    rows: list[list[Entry]] = [
        [
            size.family,
            Name(size.config),
            size.measure,
            span(size.cells, grows=size.exponent is not None),
            span((size.smallest, size.largest), grows=size.exponent is not None),
            "" if size.exponent is None else f"{size.exponent:.2f}",
        ]
        for size in formula_sizes(report.study.runs)
    ]
    headers = ["family", "configuration", "measure", "cells", "size", "growth"]
    legend = (
        "Size is the median on the smallest and on the largest grids. It grows as the number of "
        "cells to the power in the last column, which is fitted over all sizes."
    )
    return Table("Formula sizes", headers, rows, text_columns=3, key="sizes", legend=legend)


def _answers(summary: Summary) -> Table:
    rows = [
        [group.name, *map(str, group.tally(summary.answers).values())] for group in summary.groups
    ]
    return Table(
        f"Puzzles by {summary.by}",
        [str(summary.by), *ANSWERS],
        rows,
        key="answers",
        legend=_DEFINITIONS.get(str(summary.by), ""),
    )


def _group_ratios(summary: Summary) -> Table:
    ordered = sorted(summary.group_ratios, key=lambda each: (each.config, each.answer))
    rows: list[list[Entry]] = [
        [Name(config), answer, group.name, str(ratio.pairs), with_interval(ratio)]
        for group, answer, config, _, ratio in ordered
    ]
    title = f"Typical ratio to {ordered[0].base}, by {summary.by}" if ordered else ""
    headers = ["configuration", "answer", str(summary.by), "puzzles", "ratio (95% CI)"]
    if summary.by == "answer":  # The groups would repeat the answers.
        headers.remove("answer")
        rows = [[config, answer, *figures] for config, answer, _, *figures in rows]
    legend = "The intervals have a Bonferroni correction for the number of rows."
    return Table(
        title, headers, rows, text_columns=headers.index("puzzles"), key="ratios", legend=legend
    )
