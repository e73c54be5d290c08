"""The gate holds formula sizes and solver counters against the baseline."""

import numpy as np
import pytest
from msgspec.structs import replace

from thermosat.gating.work import judge_work
from thermosat.measuring.baseline import RecordedConfig, RecordedWork


def profile(conflicts=(990,) * 4, clauses=100, formula="f", lost=(), **changes):
    puzzles = {
        str(n): RecordedWork(
            f"p{n}",
            n not in lost,
            {"clauses": clauses},
            formula,
            {"conflicts": np.ravel(each).tolist()},
        )
        for n, each in enumerate(conflicts)
    }
    return replace(RecordedConfig("spec", "solve", "1.0", puzzles), **changes)


UNCHANGED = ("pass", "unchanged on 4 puzzles")


@pytest.mark.parametrize(
    ("now", "findings"),
    [
        (profile(), [UNCHANGED]),
        (profile(clauses=110), [("pass", "clauses 400 to 440")]),
        (profile(clauses=111), [("fail", "more work: clauses 400 to 444")]),
        (profile([1080] * 4), [("pass", "conflicts x1.09 (1.09-1.09)")]),
        (profile([1100] * 4), [("fail", "more work: conflicts x1.11 (1.11-1.11)")]),
        (profile([1990, 1990, 990, 990]), [("pass", "conflicts x1.41 (0.75-2.67)")]),
        (profile([[990, 99999]] * 4), [UNCHANGED]),
        (
            profile(formula="g"),
            [("notice", "the formula's hash changed on 4 of 4 puzzles"), UNCHANGED],
        ),
        (profile(spec="new"), [("notice", "it was spec and is new"), UNCHANGED]),
        (profile(task="unique"), [("notice", "not comparable: the baseline's task is solve")]),
        (
            profile([9999] * 4, solver="2.0"),
            [("notice", "counters are not comparable: 1.0 then, 2.0 now"), UNCHANGED],
        ),
        (
            profile([990] * 5),
            [("notice", "1 puzzle in only one of the suite and the baseline"), UNCHANGED],
        ),
        (
            profile(lost=[1, 2]),
            [("fail", "a new timeout or failure on p1, p2"), ("pass", "unchanged on 2 puzzles")],
        ),
        (
            profile([]),
            [
                ("notice", "4 puzzles in only one of the suite and the baseline"),
                ("notice", "not comparable: no puzzle is answered in both"),
            ],
        ),
    ],
)
def test_work_against_the_baseline(now, findings):
    expected = [("work", "c", *finding) for finding in findings]
    assert list(judge_work({"c": profile()}, {"c": now}, 10)) == expected


def test_counters_share_the_level_and_one_that_is_absent_is_zero():
    def with_restarts(side, restarts):
        for work in side.puzzles.values():
            work.counters["restarts"] = restarts
        return {"c": side}

    old = with_restarts(profile(), [0, 0])
    [finding] = judge_work(old, with_restarts(profile([1990, 1990, 990, 990]), [0, 0]), 10)
    assert finding[2:] == ("pass", "conflicts x1.41 (0.61-3.26)")
    [finding] = judge_work(old, with_restarts(profile(), [0, 30]), 10)
    assert finding[2:] == ("fail", "more work: restarts x2.00 (2.00-2.00)")
    assert [f[2:] for f in judge_work(old, {"c": profile()}, 10)] == [UNCHANGED]


def test_a_puzzle_that_the_baseline_did_not_answer_is_no_loss():
    [finding] = judge_work({"c": profile(lost=[0])}, {"c": profile(lost=[0])}, 10)
    assert finding[2:] == ("pass", "unchanged on 3 puzzles")


def test_configurations_pair_by_spec_and_share_the_level():
    old = {"old name": profile(), "gone": profile(spec="gone")}
    new = {"new name": profile([1990, 1990, 990, 990]), "added": profile(spec="added")}
    assert [(*f[:3], f.message.split(":")[0]) for f in judge_work(old, new, 10)] == [
        ("work", "new name", "pass", "conflicts x1.41 (0.61-3.26)"),
        ("work", "added", "notice", "added"),
        ("work", "gone", "notice", "removed"),
    ]


def test_a_configuration_left_out_on_purpose_is_not_reported_as_removed():
    old = {"c": profile(), "other": profile(spec="other")}
    assert [f[2:] for f in judge_work(old, {"c": profile()}, 10, is_whole_suite=False)] == [
        UNCHANGED
    ]
