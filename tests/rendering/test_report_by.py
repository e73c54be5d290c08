"""`report --by` groups puzzles on a parameter or a feature, and follows the ratio across groups."""

import csv
import json

import pytest
from helpers import FOUR, ROOT, invented, noisy

import thermosat

RELEASED = ROOT / "tests/data/released/0.2.0/results.jsonl"


def data_of(path, by, **options):
    return json.loads(thermosat.report(path, "r.json", by=by, **options))


def study(factor, unsolvable=lambda n: False, entropy=lambda n: n / 30):
    """Write results on 30 puzzles, where b takes `factor(n)` times as long as a on puzzle n."""
    times = {"a": noisy(1), "b": [time * factor(n) for n, time in enumerate(noisy(1, seed=1))]}

    def more(label, n):
        answer = {"status": "unsolvable", "expect": "unsolvable", "filling": None}
        features = {"features": {"entropy": entropy(n)}, "expect": "unique"}
        return features | (answer if unsolvable(n) else {})

    return invented("r", times, more=more)


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    path = tmp_path_factory.mktemp("sweep") / "r"
    puzzles = thermosat.generate(
        8, 8, shape="winding", kind="planted", length=[10, 3, 9], count=2, seed=1
    )
    thermosat.bench([*puzzles, FOUR], ["native"], out=path)
    return path


def test_a_parameter_has_a_group_for_each_value_in_numeric_order(sweep):
    groups = data_of(sweep, "length")["groups"]
    assert [group["value"] for group in groups] == [3, 9, 10]
    assert [group["solvable"] for group in groups] == [2, 2, 2]
    assert [group["ranking"][0]["solved"] for group in groups] == [2, 2, 2]


def test_bench_records_the_features(sweep):
    assert sum(group["puzzles"] for group in data_of(sweep, "mean_chain")["groups"]) == 7


def test_puzzles_without_the_parameter_are_left_out_with_a_remark(sweep):
    assert "the groups leave out 1 run with no length" in data_of(sweep, "length")["remarks"]


def test_a_filter_narrows_the_groups(sweep):
    assert [g["value"] for g in data_of(sweep, "length", filter="length>3.5")["groups"]] == [9, 10]


def test_a_filter_that_matches_nothing_is_refused(cli, sweep):
    assert cli("report", sweep, "--filter", "size>99").status == 2


def test_a_misspelt_parameter_gets_a_suggestion(cli, sweep):
    assert "did you mean length" in cli("report", sweep, "--by", "lenght").err


@pytest.mark.parametrize(
    ("entropy", "sizes"),
    [
        (lambda n: n / 30, [10, 10, 10]),
        (lambda n: max(0, n - 17) / 30, [18, 6, 6]),
        (lambda n: min(n, 4) / 4, [4, 26]),
        (lambda n: 0.5, [30]),
    ],
)
def test_a_feature_is_binned_evenly_with_equal_values_together(entropy, sizes):
    groups = data_of(study(lambda n: 1, entropy=entropy), "entropy")["groups"]
    assert [group["puzzles"] for group in groups] == sizes


def test_curves_that_cross_are_reported():
    data = data_of(study(lambda n: [0.5, 1, 2][n // 10]), "entropy")
    assert [group["ratios"][0]["ratio"]["value"] for group in data["groups"]] == pytest.approx(
        [0.5, 1, 2], rel=0.05
    )
    assert "the ratio of b to a changes with entropy" in data["remarks"][-2]
    assert "each is ahead somewhere" in data["remarks"][-2]
    assert data["remarks"][-1].startswith("the order changes: a beats b")


def test_a_change_in_the_share_of_solvable_puzzles_is_no_effect_of_the_feature():
    data = data_of(study(lambda n: 4 if n >= 15 else 2, unsolvable=lambda n: n >= 15), "entropy")
    middle = {each["answer"]: each["ratio"]["value"] for each in data["groups"][1]["ratios"]}
    assert middle == pytest.approx({"solvable": 2, "unsolvable": 4}, rel=0.05)
    assert data["dependences"] == []


def test_expect_compares_solvable_with_unsolvable_puzzles():
    data = data_of(study(lambda n: 4 if n >= 15 else 2, unsolvable=lambda n: n >= 15), "expect")
    assert [group["value"] for group in data["groups"]] == ["unique", "unsolvable"]
    assert data["dependences"][0]["highest"]["value"] == "unsolvable"


def test_the_ratios_by_answer_name_the_answer_once():
    text = thermosat.report(study(lambda n: 2, unsolvable=lambda n: n >= 15), "r.md", by="answer")
    assert "| configuration | answer | puzzles | ratio (95% CI) |\n| :-- | :-- | --: |" in text
    assert "| b | unsolvable | 15 | " in text


def test_more_bins_widen_each_interval():
    def width(entropy):
        [first] = data_of(study(lambda n: 2, entropy=entropy), "entropy")["groups"][0]["ratios"]
        low, high = first["ratio"]["interval"]
        return high / low

    assert width(lambda n: n // 10) > width(lambda n: min(1, n // 10))


def test_features_and_expect_are_columns_of_the_csv():
    row = list(csv.DictReader(thermosat.report(study(lambda n: 1), "r.csv").splitlines()))[15]
    assert row["entropy"] == "0.5"
    assert row["expect"] == "unique"
    assert row["mean_chain"] == ""


def test_older_results_say_that_they_lack_a_feature(cli):
    assert "do not record entropy" in cli("report", RELEASED, "--by", "entropy").err
    assert cli("report", RELEASED, "--by", "expect").status == 0
