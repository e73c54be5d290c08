"""A claim is wrong if the corpus, a certificate or another run contradicts it."""

import shutil
from pathlib import Path

import pytest
from helpers import (
    CASES,
    SIX,
    THREE_WAYS,
    UNSOLVABLE,
    edit,
    one,
    plugin,
    runs_in,
)

import thermosat
from thermosat.measuring.merging import merge


def test_correcting_a_note_of_the_corpus_corrects_the_verdict(cli):
    shutil.copy(CASES / "files/wrong-expect.json", "p.json")
    command = "bench", "p.json", "--config", "native", "--out", "r"
    assert cli(*command).status == 1
    [before] = runs_in("r")
    edit("p.json", '"solvable"', '"unsolvable"')
    status, _, err = cli(*command)
    [after] = runs_in("r")
    assert status == 0
    assert "0 runs to do" in err
    assert "wrong" not in cli("report", "r").out
    assert before["status"] == "wrong"
    assert after["status"] == "unsolvable"
    assert {key for key in before if before[key] != after.get(key)} == {
        "status",
        "message",
        "expect",
    }


def test_a_verdict_is_derived_and_not_read():
    thermosat.bench([UNSOLVABLE.replace(notes={"expect": "unique"})], ["native"], out="r")
    edit("r", '"status": "wrong"', '"status": "unsolvable"')
    assert merge("r").runs[0].verdict.status == "wrong"
    edit("r", '"expect": "unique"', '"expect": null')
    assert merge("r").runs[0].verdict.status == "unsolvable"


@pytest.mark.parametrize(
    ("expect", "unique", "status", "disproved"),
    [
        ("multiple", True, "wrong", False),
        ("unique", False, "solved", True),
        ("unsolvable", True, "solved", True),
        ("unique", True, "solved", False),
    ],
)
def test_claims_of_uniqueness_are_held_against_the_corpus(expect, unique, status, disproved):
    puzzle = one(SIX if unique else THREE_WAYS).replace(notes={"expect": expect})
    results = thermosat.bench([puzzle], ["native"], task="unique")
    assert results.runs[0]["status"] == status
    assert bool(results.notes) == disproved


def test_a_certificate_outweighs_the_corpus():
    results = thermosat.bench(
        [UNSOLVABLE.replace(notes={"expect": "unique"})], ["order"], certify=True
    )
    assert results.runs[0]["status"] == "unsolvable"
    assert "a certificate" in results.notes[0]


def test_two_claims_of_uniqueness_with_different_fillings_are_both_wrong():
    thermosat.bench(SIX, ["native|order"], task="unique", out="r")
    text = Path("r").read_text()
    Path("r").write_text(text.replace(runs_in("r")[0]["filling"], "another", 1))
    assert [run.verdict.status for run in merge("r").runs] == ["wrong", "wrong"]


def test_unsolvable_is_wrong_if_the_corpus_says_otherwise():
    [run] = thermosat.bench(SIX, ["mine"], plugins=[plugin("cnf.add([])")]).runs
    assert run["status"] == "wrong"
    assert "corpus says unique" in run["message"]


def test_a_false_claim_of_uniqueness_is_wrong():
    first = thermosat.solve(one(THREE_WAYS)).filled
    path = plugin(f"cnf.clauses += [[v if c in {set(first)} else -v] for c, v in filled.items()]")
    runs = thermosat.bench(THREE_WAYS, ["mine", "native"], task="unique", plugins=[path]).runs
    assert {run["config"]: run["status"] for run in runs} == {"mine": "wrong", "native": "solved"}
