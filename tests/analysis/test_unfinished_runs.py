"""A timeout is a censored value and a crash is not a value, in every ranked measure."""

import json

import pytest
from helpers import invented, noisy

import thermosat


def ranking_data(path, rank_by=None):
    return json.loads(thermosat.report(path, "r.json", rank_by=rank_by))


def rows_of(path, **options):
    return {row["config"]: row for row in ranking_data(path, **options)["ranking"]}


def text_of(path, rank_by=None):
    return " ".join(thermosat.report(path, rank_by=rank_by).split())


def with_conflicts(conflicts, limit=None, **fields):
    """Write results with these counts. None is a run that the clock stopped."""

    def more(label, n):
        count = conflicts[label][n]
        line = {"counters": {} if count is None else {"conflicts": count}, "conflict_limit": limit}
        return line | fields | ({"status": "timeout"} if limit and (count or 0) >= limit else {})

    times = {k: [None if n is None else 1 for n in counts] for k, counts in conflicts.items()}
    return invented("r", times, more=more)


@pytest.fixture
def one_crash():
    def more(label, n):
        return {"status": "error"} if (label, n) == ("crashes", 0) else {}

    return invented("r", {"crashes": noisy(9), "order": noisy(1)}, more=more)


def test_a_configuration_with_an_error_is_not_ranked_in_any_family(one_crash):
    data = ranking_data(one_crash)
    assert data["unranked"] == ["crashes"]
    for part in [data, *data["families"]]:
        assert [row["config"] for row in part["ranking"]] == ["order"]


def test_nobody_wins_against_a_crash(one_crash):
    assert ranking_data(one_crash)["winner"] is None
    assert "crashes ended in an error and is not ranked" in text_of(one_crash)


def test_a_run_stopped_by_the_clock_has_no_count_of_conflicts():
    path = with_conflicts({"a": [None] * 3, "b": [1, 1, None], "c": [99, 99, 99]})
    rows = rows_of(path, rank_by="conflicts")
    assert list(rows) == ["c", "b", "a"]
    assert [row["par2"] for row in rows.values()] == [100, None, None]
    assert rows["a"]["typical"] is None
    assert "twice" not in text_of(path, rank_by="conflicts")


def test_if_all_have_unknown_counts_the_puzzles_with_known_counts_are_ranked():
    counts = {"a": [None] * 10, "b": [9] * 9 + [None], "c": [4] * 8 + [None] * 2}
    data = ranking_data(with_conflicts(counts), rank_by="conflicts")
    assert [row["par2"] for row in data["ranking"]] == [5, 10, None]
    assert data["puzzles"] == 8
    assert "those of the 8 puzzles on which they are known" in text_of("r", rank_by="conflicts")


def test_leaving_out_unknown_counts_gives_no_winner():
    counts = {"b": [9] * 9 + [None], "c": [4] * 8 + [None] * 2}
    assert ranking_data(with_conflicts(counts), rank_by="conflicts")["winner"] is None


def test_one_known_count_is_said_to_compare_nothing():
    text = text_of(with_conflicts({"a": [9, None], "b": [9, 9]}), rank_by="conflicts")
    assert "nothing is compared, because the cost of a in conflicts is unknown" in text


def test_nothing_is_ranked_if_no_count_is_known():
    data = ranking_data(with_conflicts({"a": [None], "b": [None]}), rank_by="conflicts")
    assert data["ranking"] == []
    assert data["unranked"] == ["a", "b"]


def test_a_solver_that_counts_no_conflicts_cannot_be_ranked_by_them(cli):
    invented("r", {"a": [1]}, more=lambda label, n: {"counters": {}, "formula": "f"})
    assert "does not count conflicts" in cli("report", "r", "--rank-by", "conflicts").err


def test_runs_under_a_conflict_limit_are_ranked_by_its_penalty():
    path = with_conflicts({"a": [9, 130]}, limit=100)
    assert ranking_data(path)["rank_by"] == "conflicts"
    assert rows_of(path)["a"]["par2"] == (10 + 200) / 2
    assert rows_of(path)["a"]["censored"] == 1
    assert "105*" in text_of(path)


def test_the_clock_leaves_the_count_unknown_under_a_conflict_limit_too():
    assert rows_of(with_conflicts({"a": [9, None], "b": [9, 9]}, limit=100))["a"]["par2"] is None


def test_times_under_a_conflict_limit_come_with_a_warning():
    path = with_conflicts({"a": [9, 130]}, limit=100)
    assert "the conflict limit stopped 1 run" in text_of(path, rank_by="total")


def test_configurations_that_tie_share_their_place_and_their_wins():
    text = text_of(with_conflicts({"a": [0] * 4, "b": [0] * 4}), rank_by="conflicts")
    assert "1 a 4/4" in text
    assert "1 b 4/4" in text
    for label in "ab":
        assert f"f0 {label} 2/2 1.00 1.00 2" in text


def test_a_ratio_says_which_puzzles_it_leaves_out():
    path = invented("r", {"a": [1, 1, None], "b": [4, 4, None]})
    assert rows_of(path)["b"]["typical_ratio_leaves_out"] == ["p2"]
    assert "4.00 on 2" in text_of(path)
    assert "leaves out 1 puzzle that neither it nor a answered: p2" in text_of(path)


def test_compare_gives_a_crash_no_cost():
    invented("base", {"a": [1] * 9}, more=lambda label, n: {"status": "error"} if n < 3 else {})
    comparison = thermosat.compare("base", invented("head", {"a": [1] * 9}))
    [difference] = comparison.differences
    assert difference.ratio.value == 1
    assert difference.base.typical == 1
    assert "p0, p1 and p2" in comparison.notes[0]


@pytest.mark.parametrize(
    ("backend", "remarked"), [("exact", True), ("z3", False)], ids=["pb", "z3"]
)
def test_a_counter_that_leaves_out_probing_is_remarked_on(backend, remarked):
    path = with_conflicts({"a": [1]}, backend=backend)
    assert ("probing" in text_of(path, rank_by="conflicts")) == remarked
