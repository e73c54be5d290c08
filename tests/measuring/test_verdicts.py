"""A claim is wrong exactly when checked evidence, or the corpus, is against it."""

import pytest
from helpers import invented, noisy
from msgspec.structs import replace

import thermosat
from thermosat.measuring.judge import Judge, corpus_errors
from thermosat.measuring.merging import by_label
from thermosat.measuring.records import ConfigRecord, Measurement, PuzzleInfo, Run, Trial, Verdict
from thermosat.rendering.findings import answers_finding

PUZZLES = [
    PuzzleInfo(name=f"p{n}", id=str(n), family="ab"[n // 3], rows=9, columns=9, origin="")
    for n in range(6)
]


def ran(who, status, expect=None, place=0, built_in=False, **seen):
    return Run(
        replace(PUZZLES[place], expect=expect),
        ConfigRecord(label=who, spec=who, encoding=who, built_in=built_in),
        Trial(key="", task="solve", timeout=1, repeat=0, seed=0, host=""),
        Measurement(status=status, measures={}, **seen),
        Verdict(status, seen.get("message", "")),
    )


def found(who, filling="x", **more):
    return ran(who, "solved", filling=filling, **more)


@pytest.mark.parametrize(
    ("claim", "others", "objection"),
    [
        (ran("a", "unsolvable"), [], ""),
        (ran("a", "unsolvable", "unsolvable"), [found("b", place=1)], ""),
        (ran("a", "unsolvable"), [found("b"), found("c")], "no solution, but b found one"),
        (ran("a", "unsolvable", "unique"), [], "no solution, but the corpus says unique"),
        (ran("a", "unsolvable", "unique", certificate="certified"), [], ""),
        (ran("a", "unsolvable", certificate="certified"), [found("b")], "but b found one"),
        (ran("a", "unsolvable", proof="refuted"), [], "proof of no solution was refuted"),
        (found("a", unique=True), [found("b"), found("c", "y", place=1, unique=False)], ""),
        (found("a", unique=True), [found("b", "y")], "one solution, but b found another"),
        (found("a", unique=True), [found("b", unique=False)], "but b found another"),
        (found("a", unique=True, expect="multiple"), [], "but the corpus says multiple"),
        (found("a", expect="multiple"), [found("b", "y")], ""),
        (found("a", expect="unsolvable"), [ran("b", "unsolvable")], ""),
        (ran("a", "timeout", "unique"), [found("b")], ""),
    ],
)
def test_a_claim_is_wrong_exactly_when_evidence_or_an_unrefuted_note_is_against_it(
    claim, others, objection
):
    once_wrong = replace(claim, verdict=Verdict("wrong", "by a mistyped note"))
    verdict = Judge([once_wrong, *others]).judged(once_wrong).verdict
    assert verdict.status == ("wrong" if objection else claim.measurement.status)
    assert verdict.message.endswith(objection) and bool(verdict.message) == bool(objection)


def test_a_verdict_keeps_the_runs_own_message():
    crashed = ran("a", "error", message="boom")
    assert Judge([crashed]).judged(crashed) == crashed


@pytest.mark.parametrize(
    ("run", "disproof"),
    [
        (found("a", expect="unsolvable"), "checked fillings disprove it"),
        (found("a", expect="unique", unique=False), "checked fillings disprove it"),
        (ran("a", "unsolvable", "unique", certificate="certified"), "a certificate disproves it"),
        (found("a", expect="unique"), None),
        (found("a", expect="multiple", unique=False), None),
        (ran("a", "unsolvable", "unique"), None),
        (ran("a", "unsolvable", "unsolvable", certificate="certified"), None),
        (ran("a", "unsolvable", certificate="certified"), None),
    ],
)
def test_only_checked_evidence_corrects_the_corpus(run, disproof):
    expected = [f"the corpus calls p0 {run.puzzle.expect}, but {disproof}"] if disproof else []
    assert corpus_errors([run, run]) == expected


def test_answers_pass_only_where_something_was_answered_and_nothing_broke():
    runs = [found("fine"), ran("fine", "timeout"), ran("silent", "timeout"), found("lying")]
    runs += [ran("lying", "wrong", place=4, message="a gap"), ran("broken", "error", message="no")]
    findings = [answers_finding(label, its_runs) for label, its_runs in by_label(runs).items()]
    assert [(finding.config, finding.result, finding.message) for finding in findings] == [
        ("broken", "fail", "error on p0: no (1 of 1 run)"),
        ("fine", "pass", "1 of 2 runs answered, none wrongly"),
        ("lying", "fail", "wrong on p4: a gap (1 of 2 runs)"),
        ("silent", "notice", "0 of 1 run answered, none wrongly"),
    ]
    assert (findings[2].puzzle, findings[2].family) == ("p4", "b")


@pytest.mark.parametrize(
    ("claim", "others", "confirmed"),
    [
        (ran("a", "unsolvable"), [], False),
        (ran("a", "unsolvable", "unsolvable"), [], True),
        (ran("a", "unsolvable", certificate="certified"), [], True),
        (ran("a", "unsolvable", proof="certified"), [], False),
        (ran("a", "unsolvable"), [ran("b", "unsolvable", built_in=True)], True),
        (ran("a", "unsolvable"), [ran("b", "unsolvable")], False),
        (ran("a", "unsolvable", built_in=True), [ran("a", "unsolvable", built_in=True)], False),
        (found("a", unique=True, expect="solvable"), [found("b", built_in=True)], False),
        (found("a", unique=True), [found("b", unique=True, built_in=True)], True),
        (found("a"), [], None),
    ],
)
def test_a_claim_is_confirmed_only_from_outside_its_method(claim, others, confirmed):
    assert Judge([claim, *others]).judged(claim).verdict.confirmed is confirmed


@pytest.mark.parametrize(
    ("factor", "before", "after", "verdict"),
    [
        (1, "solved", "solved", "same"),
        (0.5, "solved", "solved", "faster"),
        (2, "solved", "solved", "slower"),
        (0.2, "solved", "timeout", "slower"),
        (9, "solved", "timeout", "slower"),
        (0.2, "wrong", "solved", "inconclusive"),
        (1, "error", "error", "same"),
        (1, "wrong", "wrong", "wrong"),
    ],
)
def test_compare_says_faster_or_same_only_if_no_answer_was_lost(factor, before, after, verdict):
    for path, times, status in ("base", noisy(1), before), ("head", noisy(factor), after):
        changes = {7: {"status": status}}
        invented(path, {"a": times}, more=lambda label, n, changes=changes: changes.get(n, {}))
    assert thermosat.compare("base", "head").differences[0].verdict == verdict
