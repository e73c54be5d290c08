"""The order of a ranking, the differences that it claims, and its conclusion."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest
from helpers import invented, noisy
from msgspec.structs import replace

import thermosat
from thermosat.analysis.ranking import Ranking
from thermosat.analysis.report import Question, analyse
from thermosat.analysis.summary import Summary
from thermosat.measuring.merging import merge
from thermosat.rendering.conclusion import next_steps
from thermosat.rendering.remarks import remarks

# As good as `noisy(1)`: faster on half of the puzzles of each family, and slower on the rest.
EQUAL = [time * (1.01 if n % 4 < 2 else 0.99) for n, time in enumerate(noisy(1))]


def ranking_of(times, metric="total", **options):
    return Ranking(merge(invented("r", times, **options)).runs, metric)


def data_of(times, **options):
    return json.loads(thermosat.report(invented("r", times, **options), "r.json"))


def text_of(times, **options):
    return " ".join(thermosat.report(invented("r", times, **options)).split())


@pytest.fixture
def with_portfolio():
    times = {"a": [1, None, 3], "b": [2, 4, None], "portfolio": [0.5, 0.5, 0.5]}
    return ranking_of(times, portfolio=["portfolio"])


def test_rows_are_ordered_by_par2(with_portfolio):
    assert [s.label for s in with_portfolio.ranked] == ["portfolio", "a", "b"]
    assert [s.solved for s in with_portfolio.ranked] == [3, 2, 2]
    assert [s.par2 for s in with_portfolio.ranked] == pytest.approx([0.5, 24 / 3, 26 / 3])


def test_a_portfolio_takes_no_puzzle_from_the_methods_that_it_picks_among(with_portfolio):
    assert [s.wins for s in with_portfolio.ranked] == [None, 2, 1]


@pytest.mark.parametrize(("metric", "first"), [("total", "c"), ("solve", "a"), ("cpu", "b")])
def test_each_measure_ranks_its_own_quantity(metric, first):
    measures = {
        "a": {"seconds": 9, "encode_seconds": 8, "solve_seconds": 1, "cpu_seconds": 9},
        "b": {"seconds": 8, "encode_seconds": 1, "solve_seconds": 7, "cpu_seconds": 2},
        "c": {"seconds": 7, "encode_seconds": 2, "solve_seconds": 5, "cpu_seconds": 7},
    }
    times = {label: [1] for label in measures}
    assert ranking_of(times, metric, more=lambda label, n: measures[label]).ranked[0].label == first


def test_only_the_puzzles_that_all_have_run_are_ranked():
    ranked = ranking_of({"thorough": [1, 9], "lazy": [2]}).ranked
    assert {s.label: s.par2 for s in ranked} == {"thorough": 1, "lazy": 2}


def test_a_configuration_that_is_faster_on_most_puzzles_can_lose_by_its_timeouts():
    steady, spiky = data_of({"steady": [1.0] * 30, "spiky": [0.1] * 18 + [None] * 12})["ranking"]
    assert steady["beats"] == ["spiky"]
    assert spiky["beats"] == []
    assert spiky["typical_ratio"]["value"] < 1
    assert spiky["par2_ratio"]["interval"][0] > 1


@pytest.mark.parametrize(("count", "needed"), [(2, 6), (5, 9), (12, 12)])
def test_more_configurations_need_more_puzzles(count, needed):
    def pairs_apart(puzzles):
        return len(ranking_of({f"c{n}": [n + 1] * puzzles for n in range(count)}).significant_wins)

    assert pairs_apart(needed - 1) == 0
    assert pairs_apart(needed) == count * (count - 1) // 2


def test_repeats_do_not_stand_in_for_puzzles():
    times = {"a": noisy(1), "b": noisy(2)}
    assert not ranking_of(
        times, more=lambda label, n: {"puzzle_id": "same", "repeat": n}
    ).significant_wins


def test_two_equal_leaders_share_a_tier_and_neither_wins():
    data = data_of({"a": noisy(1), "b": EQUAL, "c": noisy(2, seed=2)})
    assert [part["winner"] for part in [data, *data["families"]]] == [None] * 3
    assert [row["tier"] for row in data["ranking"]] == ["a", "a", "b"]


def test_a_configuration_that_beats_every_other_wins():
    data = data_of({"a": noisy(1), "c": noisy(2, seed=2)})
    assert [part["winner"] for part in [data, *data["families"]]] == ["a"] * 3


@pytest.mark.parametrize(("other", "alpha"), [(noisy(2), 0.025), (EQUAL, 0.0025)])
def test_families_share_the_level_which_is_smaller_if_the_whole_shows_nothing(other, alpha):
    families = Summary(merge(invented("r", {"a": noisy(1), "b": other}))).families
    assert [ranking.alpha for ranking in families.values()] == pytest.approx([alpha] * 2)


def test_a_small_family_that_ran_fewer_configurations_has_its_share_of_the_level():
    def in_families(label, n):
        return {"family": "all five" if n < 12 else f"only two, {n // 6}"}

    times = {"a": noisy(1), "b": noisy(2)} | {label: noisy(3)[:12] for label in "cde"}
    families = Summary(merge(invented("r", times, more=in_families))).families
    assert [ranking.alpha for ranking in families.values()] == pytest.approx([0.05 / 4] * 4)


def test_the_conclusion_names_a_measure_other_than_total_time():
    def cpu(label, n):
        return {"cpu_seconds": 1 if label == "a" else 2}

    path = invented("r", {"a": noisy(2), "b": noisy(1)}, more=cpu)
    conclusion = " ".join(thermosat.report(path, rank_by="cpu").split())
    assert "a is the winner: on these 30 puzzles it consistently needs less CPU time" in conclusion
    assert "The runner-up, b, needs 2.00 times as much" in conclusion


def test_the_conclusion_names_the_winner_and_its_lead():
    conclusion = text_of({"a": noisy(1), "b": noisy(2)}).partition("Conclusion")[2]
    assert "a is the winner" in conclusion
    assert "The runner-up, b, takes 2.00 times as long" in conclusion


def test_the_conclusion_without_a_winner_says_what_is_shown_and_what_is_not():
    conclusion = text_of({"a": noisy(1), "b": EQUAL, "c": noisy(2)}).partition("Conclusion")[2]
    assert "faster than c," in conclusion
    assert re.search(r"[ab] and [ab] cannot be told apart on 30 puzzles", conclusion)


def test_too_few_puzzles_give_no_conclusion_however_large_the_gap():
    text = text_of({"a": noisy(1)[:4], "b": noisy(9)[:4]})
    assert "too few puzzles to tell" in text
    assert "at least 2 more" in text
    assert "is the winner" not in text


def test_no_difference_comes_with_the_puzzles_that_it_would_take():
    text = text_of({"a": noisy(1), "b": noisy(1, seed=1)})
    assert re.search(r"no difference found: .* would take about [\d,]+ more", text)
    assert "too few" not in text


def test_the_commands_that_bench_suggests_run_as_printed(cli):
    features = {"features": {"entropy": 0.5}}
    invented("my runs", {"a;b": noisy(1), "c d": noisy(2)}, more=lambda label, n: features)
    steps = "\n".join(next_steps(analyse(merge("my runs")), "my runs"))
    commands = re.findall(r"(?m)^    thermosat (.*)", steps)
    assert [cli(*shlex.split(command)).status for command in commands] == [0, 0]


def test_the_suggested_ranking_keeps_the_measure_that_was_asked_for():
    invented("r", {"a": noisy(1), "b": noisy(2)}, more=lambda label, n: {"cpu_seconds": 1})
    report = analyse(merge("r"), Question("cpu"))
    assert "report r --by entropy --rank-by cpu" in "".join(next_steps(report, "r"))


def test_a_winner_is_not_said_to_beat_a_configuration_that_is_not_ranked():
    def crashing(label, n):
        return {"status": "error", "observed": "error"} if (label, n) == ("c", 0) else {}

    path = invented("r", {"a": noisy(1), "b": noisy(2), "c": noisy(0.1)}, more=crashing)
    assert "than every other ranked configuration" in " ".join(thermosat.report(path).split())


@pytest.mark.parametrize("cores", [1, 4])
def test_cores_are_shown_if_any_configuration_uses_several(cores):
    options = {"a": {"cores": cores}, "b": {}}
    path = invented(
        "r", {"a": [1, 1], "b": [2, 2]}, more=lambda label, n: {"options": options[label]}
    )
    thermosat.report(path, "r.md", by="size")
    text = Path("r.md").read_text()
    assert text.count("| cores |") == (4 if cores > 1 else 0)
    assert ("its counters do not repeat" in text) == (cores > 1)


def test_claims_and_solver_proofs_are_counted_separately():
    study = merge(invented("r", {"a": [1, 1, 1]}))
    outcomes = [
        {"certificate": "certified", "proof": "certified"},
        {"certificate": "certified"},
        {"certificate": "not checked", "certificate_reason": "it ran out of time"},
    ]
    study.runs = [
        replace(run, measurement=replace(run.measurement, **outcome))
        for run, outcome in zip(study.runs, outcomes)
    ]
    claims, reason, proofs = remarks(analyse(study))[-3:]
    assert claims == "claims about the puzzles: 2 certified, 1 not checked"
    assert reason == "1 claim not checked: it ran out of time"
    assert proofs.endswith(": 1 certified")


def test_timeouts_at_different_limits_are_no_evidence():
    limits = {"a": {"timeout": 10}, "b": {"timeout": 60}}
    times = {"a": [1, *[None] * 9], "b": [1, *[None] * 9]}
    data = data_of(times, more=lambda label, n: limits[label])
    assert data["winner"] is None
    assert [row["beats"] for row in data["ranking"]] == [[], []]
    assert "stopped at different limits" in data["remarks"][-1]


def test_a_ranking_that_was_not_tested_does_not_say_that_no_difference_was_found():
    limits = {"a": {"timeout": 10}, "b": {"timeout": 60}}
    times = {"a": noisy(1), "b": [None, None, *noisy(2)[2:]]}
    path = invented("r", times, more=lambda label, n: limits[label])
    text = thermosat.report(path)
    assert "none: not comparable" in text
    assert "no difference found" not in text
    assert not data_of(times, more=lambda label, n: limits[label])["tested"]
    assert data_of(times)["tested"]


def test_different_limits_that_no_run_met_do_not_prevent_a_claim():
    limits = {"a": {"timeout": 10}, "b": {"timeout": 60}}
    data = data_of({"a": noisy(1), "b": noisy(2)}, more=lambda label, n: limits[label])
    assert data["winner"] == "a"


def test_nothing_is_claimed_if_one_configuration_shares_no_puzzle_with_the_others():
    def apart(label, n):
        return {"puzzle_id": "other", "counters": {}} if label == "c" else {}

    def counted(label, n):
        return {"counters": {"conflicts": 10 if label == "a" else 90}} | apart(label, n)

    times = {"a": [1] * 9, "b": [1] * 9, "c": [1]}
    ranking = ranking_of(times, "conflicts", more=counted)
    assert len(ranking.with_known_cost) == 2
    assert not ranking.significant_wins


def test_a_puzzle_with_one_unknown_repeat_is_left_out_whole():
    def two_repeats(label, n):
        return {"puzzle_id": f"p{n // 2}", "repeat": n % 2, "counters": {"conflicts": n}}

    ranking = ranking_of(
        {"a": [1, None, 1, 1], "b": [1, None, 1, 1]}, "conflicts", more=two_repeats
    )
    assert ranking.puzzles == 1
    assert ranking.ranked[0].par2 == 3.5


def test_a_measure_that_the_report_does_not_know_reaches_the_csv():
    results = invented("r", {"a": [1]}, more=lambda label, n: {"system_seconds": 0.25})
    [row] = csv.DictReader(thermosat.report(results, "r.csv").splitlines())
    assert row["system_seconds"] == "0.25"


def test_the_advice_after_bench_names_the_file_that_holds_the_runs(cli):
    out = cli("bench", "ci", "--config=native|order", "--repeats=1", "--out=kept.jsonl").out
    assert "thermosat report kept.jsonl --why" in out
    assert "results.jsonl" not in out


def test_memouts_under_another_memory_limit_are_no_evidence():
    invented("a", {"a": noisy(1)})
    invented("b", {"b": [None] * 30}, more=lambda label, n: {"status": "memout"})
    assert json.loads(thermosat.report(["a", "b"], "r.json"))["winner"] == "a"
    Path("b").write_text(re.sub(r'"memory": \w+', '"memory": 100', Path("b").read_text()))
    assert json.loads(thermosat.report(["a", "b"], "r.json"))["winner"] is None


def test_a_measure_that_no_answered_run_recorded_cannot_be_ranked():
    path = Path(invented("r", {"a": [1, 1], "b": [1, None]}))
    path.write_text(re.sub(r'"cpu_seconds": [^,]+, ', "", path.read_text()))
    with pytest.raises(thermosat.InputError, match="no answered run records its CPU time"):
        thermosat.report(path, rank_by="cpu")
