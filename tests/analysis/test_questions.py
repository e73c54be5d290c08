"""A report answers the question that it is asked, and says no more than the data do."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest
from helpers import FOUR, SIX, UNSOLVABLE, edit, invented, noisy, one, run

import thermosat
from thermosat.measuring.merging import merge
from thermosat.plugin import encode, encoding


def on_two_solvers():
    """b needs half the conflicts of a on x, and three times as many on y."""
    factors = {"a@x": 2, "b@x": 1, "a@y": 100, "b@y": 300}

    def more(label, n):
        counters = {"conflicts": 50 * factors[label] - 1, "propagations": 999}
        method, backend = label.split("@")
        return {
            "encoding": method,
            "backend": backend,
            "counters": counters,
            "conflict_limit": 10**6,
        }

    return invented("r", {label: noisy(1) for label in factors}, more=more)


def test_conflicts_are_ranked_within_each_solver():
    ranking = thermosat.rank(on_two_solvers())
    assert (ranking.rank_by, ranking.winner) == ("conflicts", None)
    assert ranking.winners == {"x": "b@x", "y": "a@y"}
    text = " ".join(thermosat.report("r").split())
    assert "b 50.0 (1.00, a) 15,000 (3.00, b)" in text
    assert not thermosat.rank("r", rank_by="propagations").winners


def test_every_ratio_is_over_the_reference_on_its_own_solver():
    rows = thermosat.rank(on_two_solvers(), relative_to="a").rows
    assert {row.config: row.par2_ratio.value for row in rows} == {
        "b@x": 0.5,
        "a@x": 1,
        "a@y": 1,
        "b@y": 3,
    }
    data = json.loads(
        thermosat.report("r", "r.json", relative_to="a", by="size", why=["b@x", "a@x"])
    )
    assert data["why"]["conflicts_ratio"]["value"] == pytest.approx(0.5)
    for family in data["families"]:
        assert family["relative_to"].startswith("a@")
    assert {ratio["base"] for group in data["groups"] for ratio in group["ratios"]} == {
        "a@x",
        "a@y",
    }


@pytest.mark.parametrize(("pattern", "rows"), [("a", 2), ("*@y", 2), ("a|b@x", 2), ("b@y", 1)])
def test_config_chooses_the_rows(pattern, rows):
    assert len(thermosat.rank(on_two_solvers(), configs=[pattern]).rows) == rows


def shuffled(name, cost, repeats=4):
    """Write results of two configurations on ten puzzles, with luck drawn anew in each repeat."""
    rng = Random(1)
    times = {
        k: [cost(k, n // repeats) * rng.lognormvariate(0, 0.3) for n in range(10 * repeats)]
        for k in "ab"
    }

    def more(label, n):
        slot = {
            "puzzle": f"p{n // repeats}",
            "puzzle_id": f"p{n // repeats}",
            "repeat": n % repeats,
        }
        return slot | {"family": "f", "shuffled": True, "invocation": "one", "observed": "solved"}

    return json.loads(thermosat.report(invented(name, times, more=more), "r.json", relative_to="a"))


def test_luck_is_neither_a_win_on_a_puzzle_nor_complementarity():
    data = shuffled("r", lambda label, puzzle: 0.1)
    assert data["puzzle_wins"] == []
    assert data["virtual_best"]["par2"] == pytest.approx(data["ranking"][0]["par2"], rel=0.1)
    assert all(row["gain"] == pytest.approx(1, abs=0.05) for row in data["ranking"])


def test_merit_on_single_puzzles_is_listed_and_makes_the_virtual_best():
    data = shuffled(
        "r", lambda label, puzzle: 2 if (label, puzzle) in [("a", 1), ("b", 2)] else 0.1
    )
    assert [(win["puzzle"], win["ratio"] > 1) for win in data["puzzle_wins"]] == [
        ("p2", True),
        ("p1", False),
    ]
    assert data["virtual_best"]["ratio"] < 0.5
    assert all(row["gain"] > 2 for row in data["ranking"])


def test_one_repeat_gives_no_gain():
    data = shuffled("r", lambda label, puzzle: 0.1, repeats=1)
    assert [data["virtual_best"], *[row["gain"] for row in data["ranking"]]] == [None] * 3


def test_times_from_different_invocations_make_no_winner():
    def more(label, n):
        return {
            "invocation": label,
            "observed": "solved",
            "counters": {"conflicts": 9 if label == "a" else 99},
        }

    path = invented("r", {"a": noisy(1), "b": noisy(1.34)}, more=more)
    ranking = thermosat.rank(path)
    assert (ranking.winner, ranking.rows[1].par2_ratio.high) == (None, float("inf"))
    assert "--rerun" in ranking.conclusion[-1]
    assert thermosat.rank(path, rank_by="conflicts").winner == "a"


def test_a_wide_interval_is_not_called_a_small_gap():
    path = invented("r", {"a": noisy(1, 1.0, seed=3), "b": noisy(1, 1.0, seed=4)})
    assert "the data rule out only that" in thermosat.rank(path).conclusion[-1]


def test_a_group_that_is_too_small_has_no_tiers_and_says_why():
    text = thermosat.report(invented("r", {"a": [1] * 4, "b": [45] * 4}), "r.md", by="size")
    assert "| a | a |" not in text
    assert "No tiers for 6: too few puzzles" in text


def test_answer_is_what_was_found_and_not_a_note():
    results = thermosat.bench([one(FOUR), UNSOLVABLE], ["native"])
    assert {row["puzzle"]: row["answer"] for row in results.rows()} == {
        "4x4": "solvable",
        "unsolvable": "unsolvable",
    }
    data = json.loads(thermosat.report(results, "r.json", by="answer", filter="answer=unsolvable"))
    assert [(group["value"], group["puzzles"]) for group in data["groups"]] == [("unsolvable", 1)]


def test_rows_have_the_columns_of_the_csv_file():
    thermosat.bench([FOUR, SIX], ["native|order"], out="r")
    results = thermosat.load_results("r")
    assert csv.DictReader(thermosat.report(results, "r.csv").splitlines()).fieldnames == list(
        results.rows()[0]
    )
    assert {(row["encoding"], row["backend"]) for row in results.rows()} == {
        ("native", "minicard"),
        ("order", "cadical195"),
    }
    assert repr(results) == "<Results: 4 runs of 2 configurations on 2 puzzles>"


def test_a_suite_gives_display_names_to_tables_but_not_to_data():
    Path("s.toml").write_text(
        f'puzzles = "{FOUR}"\nconfigs = ["order@glucose4", "native"]\nnames.order = "Chains"'
    )
    results = thermosat.bench("s.toml")
    assert "Chains@" in thermosat.report(results, "r.tex", relative_to="order@glucose4")
    assert "Chains" not in thermosat.report(results, "r.csv")


def test_a_function_is_a_configuration_and_a_change_to_what_it_uses_is_noticed():
    def declared(copies):
        @encoding("copied", backend="minicard")
        def copied(puzzle):
            encoded = encode("native", puzzle)
            encoded.formula.clauses *= copies
            return encoded

        return copied

    new = []
    for copies in 1, 1, 2:
        thermosat.bench(FOUR, [declared(copies)], out="r", progress=new.append)
    assert [run["size"]["clauses"] // new[0]["size"]["clauses"] for run in new] == [1, 2]
    assert thermosat.solve(one(FOUR), declared(2)).status == "solved"
    assert next(thermosat.check(declared(2), correctness_only=True)).passed


def rerun(bundle):
    """Run a bundle's script, with this Python in place of the environment that it would install."""
    script = Path(bundle, "run.sh").read_text().splitlines()
    script = [line for line in script if "-m venv" not in line and "pip install" not in line]
    Path(bundle, "here.sh").write_text(
        "\n".join(script).replace(".venv/bin/python", sys.executable)
    )
    return run("sh", f"{bundle}/here.sh")


@pytest.mark.slow
@pytest.mark.thorough
def test_a_bundle_of_two_versions_reproduces_them_and_notices_a_difference(lab, monkeypatch):
    monkeypatch.chdir(lab.folder)
    lab.edit("lab/counter.py", '"seqcounter"', 'open("kind.txt").read()')
    lab.write("kind.txt", "totalizer")
    thermosat.bench([one(SIX), "suite.toml"], ["counter"], against="HEAD", conflicts=999, out="r")
    thermosat.report(
        "r",
        bundle="../bundle",
        filter="size=6|8",
        why=["counter#HEAD", "counter"],
        relative_to="counter#HEAD",
    )
    monkeypatch.chdir("..")
    subprocess.run(["rm", "-rf", lab.folder], check=True)
    done = rerun("bundle")
    assert done.out.splitlines()[-1].startswith("Reproduced: "), done.err
    stored, again = (
        Path(f"bundle/{place}tables/report-ranking.tex").read_text() for place in ("", "rerun/")
    )
    assert stored == again
    assert not thermosat.compare("bundle/results.jsonl", "bundle/rerun.jsonl").notes
    edit("bundle/kind.txt", "totalizer", "sortnetwrk")
    changed = rerun("bundle")
    assert (changed.status, changed.out.splitlines()[-1][:14]) == (1, "NOT REPRODUCED")


@pytest.mark.slow
def test_tune_searches_a_range_by_conflicts():
    Path("padded.py").write_text(
        "from thermosat.plugin import strategy\n"
        "@strategy('padded', backend='minicard')\n"
        "def padded(context, focus: float = 0.9):\n"
        "    context.count('conflicts', 1000 * abs(focus - 0.3))\n"
        "    yield from context.load(context.encode('native')).fillings()\n"
    )
    flags = {"plugins": ["padded.py"], "conflicts": 10**5, "repeats": 1, "filter": "size<=10"}
    tuning = thermosat.tune("ci", ["padded:focus=0.1..0.9"], budget=30, **flags)
    assert tuning.first == "padded"
    assert float(tuning.best.partition("=")[2]) == pytest.approx(0.3, abs=0.02)


def test_an_earlier_task_keeps_its_rows():
    for task in "solve", "unique":
        thermosat.bench(FOUR, ["native"], task=task, repeats=1, out="r")
    assert [row["task"] for row in thermosat.load_results("r", task="solve").rows()] == ["solve"]


def test_counted_runs_of_one_task_do_not_hide_the_timed_runs_of_another():
    counted, timed = (thermosat.bench(FOUR, ["native"], task=task) for task in ("solve", "unique"))
    for line in counted.runs:
        line["meter"] = "instructions"
    assert len(merge([counted, timed], task="unique").runs) == len(timed.runs)
