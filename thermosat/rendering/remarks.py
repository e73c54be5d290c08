"""The caveats that a reader must know in order to trust a ranking."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from thermosat.analysis.comparison import Edit
from thermosat.analysis.costs import METRICS, MIN_SECONDS, cost, reached_conflict_limit
from thermosat.analysis.ranking import Ranking
from thermosat.analysis.report import Report
from thermosat.analysis.summary import Summary
from thermosat.measuring.merging import by_label
from thermosat.measuring.records import Run
from thermosat.rendering.conclusion import no_difference_found
from thermosat.rendering.tables import listing, percent
from thermosat.support.errors import plural

MAX_ITEMS = 10  # The most notes, faults or reasons that a report lists.
MAX_TIES = 3  # The most pairs of neighbouring rows that get a remark of their own.
MAX_MESSAGE_LENGTH = 300  # In characters.
# A configuration has waited if its wall time exceeds its CPU time by this factor, and by this many
# seconds over all its runs. Both were chosen by trial.
BUSY_FACTOR, MIN_WAIT_SECONDS = 1.5, 0.05

_FAULTS = {"wrong": "gave a wrong answer", "error": "ended in an error"}


def remarks(report: Report) -> list[str]:
    """Return the remarks of a report, each of which is one statement."""
    runs, why, kind = report.study.runs, report.decomposition, METRICS[report.metric].kind
    notes = Counter(f"{run.config.label}: {note}" for run in runs for note in run.measurement.notes)
    shows_wall_time = report.metric in ("total", "solve") or why is not None
    return [
        *report.study.notes,
        *dict.fromkeys(remark for summary in report.summaries for remark in _on_ranking(summary)),
        *(_waiting(runs) if shows_wall_time else []),
        *(_callbacks(runs) if shows_wall_time or kind == "time" else []),
        *_own_solvers(runs, by_counter=kind == "counter"),
        *_unconfirmed(runs),
        *_certificates(runs),
        *[f"{note} ({plural(count, 'run')})" for note, count in notes.most_common(MAX_ITEMS)],
        *_faults(report.study.faults),
        *(why.notes if why else []),
    ]


def edit_sentence(edit: Edit) -> str:
    """Return what a rerun after an edit has changed."""
    moves = [
        f"{name} {old:,} to {new:,}" + (f" ({new / old - 1:+.1%})" if old else "")
        for name, (old, new) in edit.counts.items()
    ]
    formulas = f"{edit.changed_formulas} of {plural(edit.puzzles, 'formula')} changed"
    moved = ", ".join(moves) or "the sizes and the conflicts are as they were"
    return f"{edit.config} was edited since its last runs: {formulas}; {moved}"


def _on_ranking(summary: Summary) -> Iterator[str]:
    ranking = summary.ranking
    yield from ranking.notes
    yield from _partly_known_families(summary)
    if ranking.is_tested:
        yield from _ties_below_the_first(ranking)
    for label, kind in ranking.faults.items():
        hidden = (
            " on a puzzle that the filter hides," if label in summary.study.wrong_elsewhere else ""
        )
        yield f"{label} {_FAULTS[kind]}{hidden} and is not ranked"
    yield from _unfinished_runs(ranking)
    yield from _partial_ratios(ranking)
    yield from _limits_of_measures(summary)


def _unconfirmed(runs: Sequence[Run]) -> Iterator[str]:
    for label, group in by_label([run for run in runs if run.is_unconfirmed]).items():
        names = sorted({run.puzzle.name for run in group})
        yield (
            f"{label}: nothing confirms its claim on {listing(names)}, "
            "so those runs cannot help it to win; --certify would try to prove them"
        )


def _partly_known_families(summary: Summary) -> Iterator[str]:
    """Yield the notes of each family's ranking that the overall ranking does not have."""
    families = summary.families.items() if not summary.ranking.complete else ()
    notes = [
        f"in {name}, {note}"
        for name, each in families
        for note in each.notes
        if note not in summary.ranking.notes
    ]
    yield from notes[:MAX_ITEMS]


def _ties_below_the_first(ranking: Ranking) -> Iterator[str]:
    neighbours = pairwise(range(1, len(ranking.with_known_cost)))
    ties = [pair for pair in neighbours if pair not in ranking.significant_wins]
    for better, worse in ties[:MAX_TIES]:
        yield no_difference_found(ranking, better, worse)
    if more := len(ties[MAX_TIES:]):
        yield f"nor can {plural(more, 'more pair')} of neighbours: see the letters"


def _unfinished_runs(ranking: Ranking) -> Iterator[str]:
    fault_free = [s for s in ranking.ranked + ranking.unranked if s.label not in ranking.faults]
    for standing in fault_free:
        if unknown := sum(cost(run, ranking.metric) is None for run in standing.runs):
            yield (
                f"{standing.label}: the cost in {METRICS[ranking.metric].noun} is unknown for "
                f"{plural(unknown, 'run')} (censored by another limit, or not recorded)"
            )
    stopped = sum(reached_conflict_limit(run) for standing in fault_free for run in standing.runs)
    if stopped and METRICS[ranking.metric].kind == "time":
        yield (
            f"the conflict limit stopped {plural(stopped, 'run')}. Each counts as twice the time "
            "limit, however soon it stopped, so PAR-2 mostly counts those runs; use --rank-by "
            "conflicts, or measure times without --conflicts"
        )


def _partial_ratios(ranking: Ranking) -> Iterator[str]:
    first = ranking.reference
    for standing in [each for each in ranking.with_known_cost if each is not first]:
        if first and ranking.complete and (names := standing.without_ratio(first)):
            yield (
                f"the typical ratio of {standing.label} leaves out {plural(len(names), 'puzzle')} "
                f"that neither it nor {first.label} answered: {listing(names)}"
            )


def _limits_of_measures(summary: Summary) -> Iterator[str]:
    by_conflicts = summary.ranking.metric == "conflicts"
    if by_conflicts and summary.study.runs[0].config.backend == "exact":
        yield "Exact's count of conflicts leaves out those that it meets while probing"
    for standing in summary.ranking.ranked:
        if standing.cores > 1:
            yield (
                f"{standing.label} uses up to {standing.cores} cores, so its counters do not "
                "repeat from run to run, and its wall time can understate its work"
                " (see --rank-by cpu)"
            )


def _callbacks(runs: Sequence[Run]) -> Iterator[str]:
    """Yield a warning for each lazy encoding, whose time and size are easy to misread."""
    for label, group in by_label(runs).items():
        lazy = [run.measurement for run in group if "callback_seconds" in run.measurement.counters]
        if search := sum(each.measures.get("solve_seconds", 0) for each in lazy):
            share = min(1, sum(each.counters["callback_seconds"] for each in lazy) / search)
            yield (
                f"{label} spends {percent(share)} of its search inside Python callbacks, so "
                "conflicts are the fair measure for it; its size leaves out its reason clauses"
            )


def _own_solvers(every_run: Sequence[Run], by_counter: bool) -> Iterator[str]:
    """Yield what did not apply to a method that never loaded a solver through its context."""
    for label, runs in by_label(every_run).items():
        has_loaded = any(run.measurement.size or run.measurement.formula for run in runs)
        if has_loaded or not any(run.answered for run in runs):
            continue
        cause = f"{label} loaded no solver through its context"
        if runs[0].trial.shuffled:
            yield f"{cause}, so nothing was shuffled"
        if runs[0].trial.conflict_limit or by_counter:
            yield (
                f"{cause}, so no conflict limit applied to it, and the conflicts of any solver of "
                "its own count only as far as it reports them"
            )


def _certificates(runs: Sequence[Run]) -> Iterator[str]:
    """Yield the outcomes of `--certify`: for claims about the puzzles, then for solvers' proofs."""
    measurements = [run.measurement for run in runs]
    if claims := Counter(each.certificate for each in measurements if each.certificate):
        refuted = f", {claims['refuted']} refuted" if claims["refuted"] else ""
        yield (
            f"claims about the puzzles: {claims['certified']} certified, "
            f"{claims['not checked']} not checked{refuted}"
        )
    reasons = Counter(
        (each.certificate, each.certificate_reason)
        for each in measurements
        if each.certificate != "certified" and each.certificate_reason
    )
    for (outcome, reason), count in reasons.most_common(MAX_ITEMS):
        yield f"{plural(count, 'claim')} {outcome}: {reason}"
    if proofs := Counter(each.proof for each in measurements if each.proof):
        counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(proofs.items()))
        yield f"solvers' own proofs, which are about their formulas and not the puzzles: {counts}"
    unchecked = Counter(each.proof_reason for each in measurements if each.proof_reason)
    for reason, count in unchecked.most_common(MAX_ITEMS):
        yield f"{plural(count, 'proof')} not certified: {reason}"


def _waiting(runs: Sequence[Run]) -> Iterator[str]:
    """Yield a warning if wall times are well above CPU times."""
    factors = {}
    for label, group in by_label(runs).items():
        timed = [r.measurement.measures for r in group if "cpu_seconds" in r.measurement.measures]
        wall, cpu = (sum(each[name] for each in timed) for name in ("seconds", "cpu_seconds"))
        if wall > max(BUSY_FACTOR * cpu, cpu + MIN_WAIT_SECONDS):
            factors[label] = wall / max(cpu, MIN_SECONDS)
    if factors:
        worst = max(factors, key=factors.__getitem__)
        others = f" and {len(factors) - 1} more" if len(factors) > 1 else ""
        yield (
            f"the machine was busy, or the code waits: for {worst}{others}, wall time is up to "
            f"{factors[worst]:.1f} times CPU time; see --rank-by cpu"
        )


def _faults(faults: Sequence[Run]) -> Iterator[str]:
    """Yield the faulty runs, first one of each configuration and status, so that none is hidden."""
    firsts = {(run.config.label, run.verdict.status): run for run in reversed(faults)}
    others = [run for run in faults if run is not firsts[run.config.label, run.verdict.status]]
    shown = [*firsts.values(), *others][:MAX_ITEMS]
    for run in shown:
        yield (
            f"{run.verdict.status}: {run.config.label} on {run.puzzle.name} "
            f"(key {run.trial.key[:8]}): {run.verdict.message[:MAX_MESSAGE_LENGTH]}"
        )
    if len(faults) > len(shown):
        yield f"and {plural(len(faults) - len(shown), 'more such run')}"
