"""How `history` turns comparisons into a trend, with made-up findings in place of measurements."""

from thermosat.measuring.repository import LogEntry
from thermosat.rendering.findings import Finding
from thermosat.workflows.gating.trend import UnmeasurableError, follow_trend


def follow(costs, broken=(), unmeasurable=()):
    """Follow commits that are named by letters. A growth of 20% fails."""

    def compare(base, head, labels):
        if base + head in unmeasurable:
            raise UnmeasurableError(head, "the build failed")
        if head in broken:
            return [Finding("answers", "mine", "fail", "wrong")]
        ratio = costs[head] / costs[base]
        result = "fail" if ratio >= 1.2 else "pass"
        return [Finding("time", "mine", result, "", ratio, total=ratio, measure="CPU time")]

    return follow_trend([LogEntry(commit, "", "") for commit in costs], ["mine"], compare)


def spans(moves):
    return [move.since + move.commit for move in moves]


def test_small_slowdowns_add_up_to_creep():
    history = follow({"a": 10, "b": 11, "c": 12.5, "d": 20})
    assert spans(history.creep) == ["ac"]
    assert spans(history.steps) == ["cd"]


def test_a_fault_that_lasts_is_one_step():
    history = follow(dict.fromkeys("abcd", 10), broken="bc")
    assert spans(history.steps) == ["ab"]
    assert [commit.commit for commit in history.commits if commit.ratios] == ["a", "d"]


def test_a_failure_in_the_search_for_creep_is_noted_and_loses_nothing_else():
    history = follow({"a": 10, "b": 9, "c": 10.5, "d": 12.5, "e": 20}, unmeasurable=["bd"])
    assert spans(history.steps) == ["de"]
    assert spans(history.creep) == ["ad"]
    assert history.commits[3].fault == "the creep from b to d: the build failed"
    assert all(commit.ratios for commit in history.commits)
