"""What a ruling leads with, and the exit status that it gives."""

import pytest

from thermosat.gating.findings import Finding, Ruling
from thermosat.gating.review import with_warnings
from thermosat.rendering.rulings import as_markdown, as_text


def cost(config, ratio, change, result="pass", **more):
    fields = {"ratio": ratio, "measure": "instructions", "change": change, **more}
    return Finding("time", config, result, "cost", {"is_all": True}, **fields)


SAME = cost("order", 1.0, "same")


def test_a_summary_is_one_line_if_nothing_has_changed():
    summary = as_markdown(Ruling("passed", [SAME]))
    assert summary == "**thermosat gate: passed** (1 configuration, by instructions)\n"


def test_a_summary_leads_with_a_gain_and_folds_the_rest():
    leading, _, folded = as_markdown(
        Ruling("passed", [SAME, cost("native", 0.85, "faster")])
    ).partition("<details>")
    assert "**native** faster: instructions x0.85" in leading
    assert "order" in folded


def test_the_terminal_shows_the_command_that_reproduces_the_first_failure():
    failures = [cost(name, 2, "slower", "fail", command=f"gate {name}") for name in "ab"]
    text = as_text(Ruling("failed", failures))
    assert "gate a" in text
    assert "gate b" not in text


@pytest.mark.parametrize(
    ("outcome", "statuses"),
    [
        ("passed", [0, 0, 0]),
        ("inconclusive", [0, 1, 0]),
        ("failed", [1, 1, 0]),
        ("nothing comparable", [3, 3, 0]),
    ],
)
def test_fail_on_sets_the_mildest_outcome_that_fails(outcome, statuses):
    rulings = [Ruling(outcome, [], fail_on) for fail_on in ("fail", "inconclusive", "never")]
    assert [ruling.exit_status for ruling in rulings] == statuses


@pytest.mark.parametrize(("ratio", "result"), [(1.02, "pass"), (1.07, "warning"), (1.2, "fail")])
def test_growth_between_the_two_thresholds_is_a_warning(ratio, result):
    def judge(threshold):
        is_slower = ratio > 1 + threshold / 100
        return [cost("order", ratio, *(("slower", "fail") if is_slower else ("same", "pass")))]

    [finding] = [found for found in with_warnings(judge, 10, 5) if not found.is_detail]
    assert finding.result == result
