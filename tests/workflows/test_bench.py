"""Planning a benchmark: suites, filters, the order of runs, and requests that are refused."""

import json
from pathlib import Path

import pytest
from helpers import (
    FOUR,
    INPUTS,
    REGISTRY,
    ROOT,
    SIX,
    one,
    plugin,
    renamed,
    runs_in,
    save,
    stored,
)

import thermosat
from thermosat.measuring.plan import make_plan
from thermosat.measuring.suites import read_suite, suite_names
from thermosat.solving.sweeps import expand

TWO = "--config", "native", "--config", "order"


def slots(runs):
    return sorted((run["puzzle_id"], run["config"], run["repeat"]) for run in runs)


def test_long_names_still_fit_100_columns(cli):
    long = "order:level=direct,sum=sequential,chains=false,inputs=random,implied=checksum@glucose42"
    out = cli("bench", FOUR, SIX, "--config", long, "--config", "native").out
    assert max(map(len, out.splitlines())) <= 100


def test_an_encoding_gets_no_hidden_presolve():
    [run] = thermosat.bench(INPUTS / "totals-differ.txt", ["order"]).runs
    assert run["status"] == "unsolvable"
    assert run["size"]["clauses"] > 0


def test_equal_names_do_not_collide():
    puzzles = [renamed(one(FOUR), "same"), renamed(one(SIX), "same")]
    assert len({run["puzzle_id"] for run in thermosat.bench(puzzles, ["native"]).runs}) == 2


def test_the_order_is_interleaved_and_seeded():
    def order(seed):
        ended = []
        thermosat.bench(
            "ci", ["native@minicard|gluecard3"], seed=seed, repeats=1, progress=ended.append
        )
        assert all(a["puzzle"] == b["puzzle"] for a, b in zip(ended[::2], ended[1::2]))
        return [(run["puzzle"], run["config"]) for run in ended]

    assert order(1) == order(1) != order(2)


def test_a_dry_run_writes_nothing(cli):
    out = cli(
        "bench", FOUR, SIX, *TWO, "--repeats", 3, "--timeout", 5, "--dry-run", "--out", "r"
    ).out
    assert out.startswith("12 runs")
    assert "at worst 60 s" in out
    assert not Path("r").exists()


@pytest.mark.parametrize(
    ("expression", "count"),
    [
        ("size>=11", 5),
        ("family=lookahead*", 2),
        ("winding,size<15", 2),
        ("8x8|18x18", 4),
        ("expect!=unique", 5),
        ("length>=8.5,kind=random", 1),
    ],
)
def test_a_filter_selects_puzzles(expression, count):
    assert len(make_plan("ci", (), {"filter": expression}).entries) == count


@pytest.mark.parametrize(
    "flags",
    [
        ["--filter", "nothing-is-called-this"],
        ["--filter", "size>big"],
        ["--rank-by", "conflicts", "--config", "order@kissat404"],
        ["--shard", "0/2"],
        ["--repeats", "0"],
        ["--jobs", "0"],
        ["--plugin", "absent.py"],
    ],
)
def test_a_bad_request_runs_nothing(cli, flags):
    assert cli("bench", FOUR, *flags, "--out", "r")[:2] == (2, "")
    assert not Path("r").exists()


def test_conflicts_are_refused_at_once_where_they_are_not_counted(cli):
    assert cli("bench", FOUR, "--config", "mip", "--rank-by", "conflicts", "--out", "r").status == 2
    assert not Path("r").exists()


def test_configurations_on_one_backend_can_be_ranked_by_conflicts(cli):
    corpus = save(stored("ci", "winding")[:4])
    out = cli("bench", corpus, "--config", "cardnet|order", "--rank-by", "conflicts").out
    assert out.startswith("Ranking by conflicts")
    assert out.index("order") < out.index("cardnet")


def test_jobs_are_recorded_and_too_many_draw_a_warning(cli, monkeypatch):
    monkeypatch.setattr("thermosat.workflows.experiment.usable_cores", lambda: 1)
    assert "2 jobs on 1 core" in cli("bench", "ci", *TWO, "--jobs", 2, "--out", "r").err
    assert json.loads(Path("r").read_text().splitlines()[0])["jobs"] == 2
    assert len(set(slots(runs_in("r")))) == 66


def test_a_users_suite_is_read_from_where_it_lies(cli):
    Path("lab").mkdir()
    save([one(FOUR)], "lab/one.json")
    Path(plugin()).rename("lab/mine.py")
    suite = 'puzzles = ["*.json"]\nconfigs = ["native"]\nplugins = ["mine.py"]\ntimeout = 7\n'
    Path("lab/suite.toml").write_text(suite)
    runs = thermosat.bench("lab/suite.toml").runs
    assert {(run["config"], run["timeout"]) for run in runs} == {("native", 7), ("mine", 7)}
    Path("lab/suite.toml").write_text(suite + "timout = 1")
    assert "did you mean timeout" in cli("bench", "lab/suite.toml").err


@pytest.mark.parametrize("suite", suite_names())
def test_a_shipped_suite_can_be_planned_and_a_path_beats_its_name(suite):
    configs = read_suite(ROOT / f"benchmarks/suites/{suite}.toml")[0].configs
    resolved = expand(configs, REGISTRY, installed=False)
    usable = [config.label for config in resolved if config.backend.available]
    assert len(make_plan(suite, usable, {}).entries) * max(1, len(usable)) >= 8
    assert len(make_plan(save([one(FOUR)], suite), (), {}).entries) == 1


def test_a_benchmark_of_no_puzzles_is_refused():
    with pytest.raises(thermosat.InputError, match="no puzzles"):
        thermosat.bench([])
