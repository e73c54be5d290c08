"""The conclusion that a ranking supports, in plain words, and what to run next."""

import math
import shlex
from collections.abc import Iterator, Sequence

from thermosat.analysis.costs import METRICS, default_metric
from thermosat.analysis.ranking import Ranking
from thermosat.analysis.report import Report
from thermosat.analysis.sign_flips import fewest_puzzles
from thermosat.analysis.summary import Summary
from thermosat.rendering.tables import MAX_LISTED, WIDTH, listing, number, with_interval, wrapped
from thermosat.rendering.why_layout import why_sentences
from thermosat.support.errors import plural, printable

MAX_USEFUL_PUZZLES = 10_000  # A gap that needs more puzzles than this is not worth pursuing.


def conclusion(report: Report) -> list[str]:
    """Return the statements that close a report. Each rests on a test that the report made."""
    statements = []
    for summary in report.summaries:
        own = list(_group_conclusion(summary)) if summary.group_ratios else []
        if report.question.relative_to:
            own = [*_against_the_reference(summary.ranking), *own]
        elif not report.decomposition:
            own = [*_ranking_conclusion(summary.ranking), *own]
        own += _single_puzzles(summary)
        statements += [f"on {summary.solver}, {each}" if summary.solver else each for each in own]
    return statements + (why_sentences(report.decomposition) if report.decomposition else [])


def no_difference_found(ranking: Ranking, better: int, worse: int) -> str:
    """Return the statement that two rows are not shown to differ, and what that leaves open."""
    a, b = ranking.ranked[better], ranking.ranked[worse]
    names, puzzles = f"{a.label} and {b.label}", plural(ranking.puzzles, "puzzle")
    if (better, worse) in ranking.not_interleaved:
        return (
            f"{names} are not tested, because their times come from different commands, between "
            "which a machine's speed drifts; run them together, with --rerun '*'"
        )
    if a.unconfirmed.any():
        return (
            f"{names} are not told apart, because the lead of {a.label} could rest on its "
            "unconfirmed claims"
        )
    parts = [f"no difference found: {names} cannot be told apart on {puzzles}"]
    base, other = (b, a) if b is ranking.reference else (a, b)
    ratio = other.ratio_to(base, "sign-flip", ranking.pair_alpha)
    if ratio and ratio.high < math.inf:
        parts.append(
            f"the data rule out only that {other.label} costs under {number(ratio.low)} or over "
            f"{number(ratio.high)} times as much as {base.label}"
        )
    if (needed := ranking.more_needed(better, worse)) and needed < MAX_USEFUL_PUZZLES:
        rounded = float(f"{needed:.2g}")
        parts.append(f"showing a gap of this size would take about {rounded:,.0f} more puzzles")
    return "; ".join(parts)


def _against_the_reference(ranking: Ranking) -> Iterator[str]:
    """Yield a statement on each row against the reference, as far as a sentence is of use."""
    rows = ranking.with_known_cost  # These come first in `ranked`, so the places are the same.
    is_better, is_worse, _ = _comparatives(ranking.metric)
    if not ranking.is_tested or ranking.reference not in rows:
        yield from _ranking_conclusion(ranking)
        return
    at = rows.index(ranking.reference)
    for place, row in [(n, row) for n, row in enumerate(rows) if n != at][:MAX_LISTED]:
        pair = min(place, at), max(place, at)
        if pair not in ranking.significant_wins:
            yield no_difference_found(ranking, *pair)
            continue
        verb, ratio = is_better if place < at else is_worse, with_interval(ranking.par2_ratio(row))
        yield (
            f"on these {plural(ranking.puzzles, 'puzzle')}, {row.label} {verb} than "
            f"{rows[at].label}: its PAR-2 is {ratio} times as high"
        )


def _single_puzzles(summary: Summary) -> Iterator[str]:
    if summary.puzzle_wins == []:  # None would mean that nothing was tested.
        base = summary.compared[0].label
        yield f"on no single puzzle does anything differ from {base} by more than the shuffles vary"
    for label in list(dict.fromkeys(win.config for win in summary.puzzle_wins or ()))[:MAX_LISTED]:
        wins = [win for win in summary.puzzle_wins or () if win.config == label]
        lost = sum(win.ratio > 1 for win in wins)
        yield (
            f"by more than the shuffles vary, {label} loses to {wins[0].base} on "
            f"{plural(lost, 'puzzle')} and wins on {len(wins) - lost}"
        )


def _ranking_conclusion(ranking: Ranking) -> list[str]:
    count, puzzles = len(ranking.with_known_cost), plural(ranking.puzzles, "puzzle")
    if len(ranking.ranked) < 2:
        return []
    if count < 2:
        unknown = [standing.label for standing in ranking.ranked if not standing.known]
        return [
            f"nothing is compared, because the cost of {listing(unknown)} in "
            f"{METRICS[ranking.metric].noun} is unknown"
        ]
    if not any(standing.solved for standing in ranking.with_known_cost):
        return ["no configuration answered any puzzle; raise the limit, or use easier puzzles"]
    if not ranking.is_comparable:
        return [
            "no difference is claimed, because the configurations share no puzzle or were stopped "
            "at different limits; run them all on the same puzzles under the same limits"
        ]
    if ranking.too_few:
        more = fewest_puzzles(ranking.pair_alpha) - ranking.puzzles
        return [
            f"too few puzzles to tell: on {puzzles}, {count} configurations cannot be told apart "
            f"whatever their costs; it takes at least {more} more"
        ]
    first, (better, _, _) = ranking.ranked[0], _comparatives(ranking.metric)
    if ranking.winner:
        rival = "ranked configuration" if ranking.unranked else "configuration"
        return [
            f"{first.label} is the winner: on these {puzzles} it {better} than every "
            f"other {rival}, by more than chance would explain. {_lead(ranking)}"
        ]
    rivals = [place for place in range(1, count) if (0, place) not in ranking.significant_wins]
    tie = [no_difference_found(ranking, 0, rivals[0])] if rivals else []
    if beaten := ranking.labels_it_beats(0):
        cause = "" if ranking.complete else ", because some costs are unknown"
        return [
            f"no single winner is shown{cause}. {first.label} has the lowest PAR-2, and on these "
            f"{puzzles} it {better} than {listing(beaten)}, by more than chance "
            "would explain.",
            *tie,
        ]
    return tie


def _comparatives(metric: str) -> tuple[str, str, str]:
    """Return the phrases for a lower and a higher cost, and a template for a ratio of costs."""
    noun, kind, _ = METRICS[metric]
    if metric == "total":
        return "is consistently faster", "is consistently slower", "takes {} times as long"
    less, much = ("less", "much") if kind == "time" else ("fewer", "many")
    lower, higher = (f"consistently needs {word} {noun}" for word in (less, "more"))
    return lower, higher, f"needs {{}} times as {much}"


def _lead(ranking: Ranking) -> str:
    """Return a sentence on how far the runner-up is behind the winner."""
    first, second = ranking.with_known_cost[:2]
    ratio = ranking.par2_ratio(second)
    assert ratio
    _, _, template = _comparatives(ranking.metric)
    gap = template.format(number(ratio.value))
    censored = first.censored_runs or second.censored_runs
    penalty = ", counting a run without an answer as twice the limit" if censored else ""
    caution = " The interval is more cautious than the test, so it can include 1."
    return (
        f"The runner-up, {second.label}, {gap} (95% confidence interval: {number(ratio.low)} to "
        f"{number(ratio.high)}){penalty}.{caution if ratio.low <= 1 else ''}"
    )


def _group_conclusion(summary: Summary) -> Iterator[str]:
    for low, high in summary.dependences:
        among = f"among {low.answer} puzzles, " if summary.by not in ("expect", "answer") else ""
        crossing = ", so each is ahead somewhere" if low.ratio.high < 1 < high.ratio.low else ""
        yield (
            f"{among}the ratio of {low.config} to {low.base} changes with {summary.by}: it is "
            f"{number(low.ratio.value)} at {low.group.name} and {number(high.ratio.value)} at "
            f"{high.group.name}{crossing}"
        )
    if not summary.dependences:
        groups = plural(len(summary.groups), "group")
        yield f"no ratio is shown to change with {summary.by}, over {groups}"
    for a, b, a_leads_at, b_leads_at, _ in [s for s in summary.swaps if s.is_shown][:MAX_LISTED]:
        yield f"the order changes: {a} beats {b} at {a_leads_at}, and {b} beats {a} at {b_leads_at}"
    if unsure := [f"{swap.a} with {swap.b}" for swap in summary.swaps if not swap.is_shown]:
        yield f"some change places between groups, which could be chance: {listing(unsure)}"
    if not summary.swaps:
        yield "the order is the same in every group"


def next_steps(report: Report, results: str | None) -> list[str]:
    """Return lines that suggest what to run after `bench`, which saved its runs in `results`."""
    ranking = report.summaries[0].ranking
    leaders = [standing.label for standing in ranking.with_known_cost if standing.solved]
    if len(leaders) < 2:
        return []
    # Two versions of one configuration, NAME#TAG and NAME, are of more interest than the best two.
    versions = [(label, label.rpartition("#")[0]) for label in leaders]
    first, second = next(
        ((tagged, name) for tagged, name in versions if name in leaders), leaders[:2]
    )
    path = results or "results.jsonl"
    command = ["thermosat", "report", f"./{path}" if path.startswith("-") else path]
    is_default = ranking.metric == default_metric(report.study.runs)
    metric = [] if is_default else ["--rank-by", ranking.metric]
    saving = "" if results else f"keep the runs in a file (bench --out {path}), and "
    lines = [
        wrapped(f"Next, {saving}compare two of them in detail, and by kind of puzzle:"),
        _command([*command, "--why", first, second, *metric]),
        _command([*command, "--by", "entropy", *metric]),
    ]
    if not ranking.winner:
        lines.append("To look for a winner, compare only the leaders, on more or harder puzzles.")
    return lines


def _command(words: Sequence[str]) -> str:
    """Return an indented shell command, continued on further lines if it is too wide."""
    program, *arguments = (printable(shlex.quote(word)) for word in words)
    lines = [f"    {program}"]
    for argument in arguments:
        if len(f"{lines[-1]} {argument} \\") <= WIDTH:
            lines[-1] += f" {argument}"
        else:
            lines.append(f"      {argument}")
    return " \\\n".join(lines)
