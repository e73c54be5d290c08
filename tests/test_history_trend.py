"""From invented comparisons of commits to a trend, its steps and its creep."""

import pytest
from test_gate_costs import PUZZLES, USUAL

from thermosat.analysis.trend import UnmeasurableError, follow_trend
from thermosat.gating.costs import INSTRUCTIONS, PhaseCosts
from thermosat.gating.findings import Finding
from thermosat.measuring.repository import LogEntry

CANNOT_RUN, CRASHES = "cannot run", "crashes"


def trend(*commits):
    """Return the history of commits c0, c1, ..., each a factor on `encode` or some costs."""

    def compare(base, head, labels):
        old, new = commits[int(base[1:])], commits[int(head[1:])]
        for name, commit in (base, old), (head, new):
            if commit == CANNOT_RUN:
                raise UnmeasurableError(name, "a syntax error")
        if new == CRASHES:
            return [Finding("time", "c", "fail", "new failure", {"status": "error"}, puzzle="p0")]
        costs = [c if isinstance(c, dict) else {"encode": c * USUAL["encode"]} for c in (old, new)]
        rounds = [[[USUAL | each] * 6] for each in costs]
        return PhaseCosts(INSTRUCTIONS, PUZZLES, *rounds).findings("c", 10)

    entries = [LogEntry(f"c{n}", "", "") for n in range(len(commits))]
    return follow_trend(entries, ["c"], compare, INSTRUCTIONS)


def moves(found):
    return [(move.since, move.commit, move.message) for move in found]


def test_each_step_is_named_and_a_commit_that_cannot_run_is_bridged():
    history = trend(1, 1, CANNOT_RUN, 2, 1)
    assert moves(history.steps) == [
        ("c1", "c3", "slower: x2.00 in encode"),
        ("c3", "c4", "faster: x0.77"),
    ]
    ratios = [commit.ratios.get("c", 0) for commit in history.commits]
    assert ratios == pytest.approx([1, 1, 0, 1.3, 1], 1e-3)
    assert history.commits[2].fault == "a syntax error"


def test_a_range_may_start_with_a_commit_that_cannot_run():
    assert moves(trend(CANNOT_RUN, 1, 2).steps) == [("c1", "c2", "slower: x2.00 in encode")]


def test_a_configuration_that_stays_broken_is_reported_once():
    assert moves(trend(1, CRASHES, CRASHES, 1).steps) == [("c0", "c1", "a new error on p0")]


def test_a_step_follows_the_total_when_a_phase_moves_the_other_way():
    steps = trend(1, {"encode": 3.6e6, "solve": 1.4e6}, 1).steps
    assert [step.message.partition(":")[0] for step in steps] == ["faster", "slower"]


def test_growth_within_the_threshold_is_no_creep():
    assert trend(1, 1.04, 1.08).creep == []


def test_creep_is_the_greatest_rise_between_steps():
    assert moves(trend(1, 0.95, 1, 1.05, 1.12, 1.08, 3, 3.2, 3.4).creep) == [
        ("c1", "c4", "slower: x1.18 in encode"),
        ("c6", "c8", "slower: x1.13 in encode"),
    ]
