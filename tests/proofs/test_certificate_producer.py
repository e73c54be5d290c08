"""Producing certificates, with `solve --certificate` and from the producer itself."""

from pathlib import Path

import pytest
from helpers import (
    FOUR,
    INPUTS,
    SIX,
    THREE_WAYS,
    UNSOLVABLE,
    certify,
    every_solution,
    one,
    out_of_reach,
    plugin,
    renamed,
    save,
    small_puzzles,
    stored,
    without_clues,
)
from hypothesis import given

import thermosat
from thermosat import Puzzle, SolverError
from thermosat.proofs import producer, search


def steps_in(path):
    return [line for line in Path(path).read_text().splitlines() if line[0] not in "cp"]


@pytest.fixture
def without_the_opening(monkeypatch):
    """Sends every puzzle that needs search to clingo, as happens to a hard one."""
    monkeypatch.setattr("pysat.solvers.Gluecard4.solve_limited", lambda solver: None)


@given(small_puzzles())
def test_certify_finds_the_solutions_that_brute_force_finds(puzzle):
    certification = certify(puzzle, None)
    assert certification.text
    assert set(certification.solutions) == every_solution(puzzle)


def test_certify_stops_at_one_solution_too_many():
    certification = certify(without_clues(9), 4, "proof")
    assert len(certification.solutions) == 5
    assert not certification.text
    assert not Path("proof").exists()


def test_certify_keeps_nothing_that_the_checker_rejects(monkeypatch):
    monkeypatch.setattr(producer, "refute", lambda found: [])
    with pytest.raises(SolverError, match="does not follow"):
        certify(one(THREE_WAYS), 0, "proof")
    assert not Path("proof").exists()


def test_clingos_lemmas_become_a_refutation(without_the_opening):
    assert certify(stored("default", "unsolvable")[0], 0).text


def test_clingo_completes_a_count(without_the_opening):
    certification = certify(one(THREE_WAYS), None)
    assert certification.text
    assert len(certification.solutions) == 3


def test_clingo_stops_at_one_solution_too_many(without_the_opening):
    assert len(certify(without_clues(9), 4).solutions) == 5


def test_the_replay_fills_the_gaps_in_a_log(without_the_opening, monkeypatch):
    run_clingo = search._run_clingo
    monkeypatch.setattr(search, "_run_clingo", lambda *arguments: run_clingo(*arguments)[::2])
    assert certify(stored("default", "unsolvable")[0], 0).text


def test_a_puzzle_that_logic_finishes_needs_about_a_line_for_each_deduction():
    side = 60
    rows = [[(row, 0), (row, side - 1)] for row in range(side)]
    assert certify(Puzzle(range(side), [None] * side, rows), 1, "proof").text
    assert len(steps_in("proof")) <= 2 * side + 2


def test_differing_totals_need_one_step(cli):
    cli("solve", INPUTS / "totals-differ.txt", "--certificate", "proof")
    assert steps_in("proof") == ["t 0", "0"]


@pytest.mark.parametrize(
    ("path", "flags", "status", "claim"),
    [
        (SIX, [], 0, "exactly 1 solution"),
        (SIX, ["--unique"], 0, "exactly 1 solution"),
        (THREE_WAYS, ["--count"], 0, "exactly 3 solutions"),
        (THREE_WAYS, ["--all", "--limit", 3], 0, "exactly 3 solutions"),
        (THREE_WAYS, ["--count", "--timeout", 60, "--memory", 500], 0, "exactly 3 solutions"),
        (INPUTS / "totals-differ.txt", [], 1, "no solution"),
    ],
)
def test_verify_states_the_claim_of_what_solve_wrote(cli, path, flags, status, claim):
    assert cli("solve", path, *flags, "--certificate", "proof").status == status
    verdict = cli("verify", path, "proof")
    assert verdict.status == 0
    assert verdict.out == f"certified: the puzzle has {claim}\n"


@pytest.mark.parametrize(
    ("flags", "status"), [([], 3), (["--unique"], 1), (["--count", "--limit", 2], 3)]
)
def test_an_incomplete_count_leaves_an_older_file_and_says_so(cli, flags, status):
    Path("proof").write_text("older")
    outcome = cli("solve", THREE_WAYS, *flags, "--certificate", "proof", "--json")
    assert outcome.status == status
    assert outcome.records[0]["certificate"] is None
    assert "proof is left as it was" in outcome.err
    assert Path("proof").read_text() == "older"


def test_a_wrong_encoding_is_exposed_and_not_certified(cli):
    flags = "--plugin", plugin(after="cnf.add([1]); cnf.add([-1])"), "--config", "mine"
    outcome = cli("solve", FOUR, *flags, "--certificate", "proof", "--json")
    assert outcome.status == 1
    assert outcome.records[0]["status"] == "wrong"
    assert not Path("proof").exists()


def test_a_timeout_writes_no_certificate(cli):
    flags = "--plugin", plugin("time.sleep(60)"), "--config", "mine", "--timeout", 0.2
    assert cli("solve", FOUR, *flags, "--certificate", "proof").status == 3
    assert not Path("proof").exists()


@pytest.mark.slow
def test_the_time_limit_also_covers_the_certificate():
    hard = out_of_reach()
    plugins = [plugin("lines = []", "cnf.add([1]); cnf.add([-1])")]
    result = thermosat.solve(hard, "mine", plugins=plugins, timeout=0.5, certificate="proof")
    assert result.uncertified_reason.startswith("timeout")
    assert not Path("proof").exists()


def test_several_puzzles_get_a_file_each_in_a_folder(cli):
    puzzles = save([renamed(one(SIX), "../a"), renamed(UNSOLVABLE, "../a")])
    assert cli("solve", puzzles, "--certificate", "proofs/").status == 1
    assert thermosat.check_certificate(one(SIX), "proofs/_a.cert").solution_count == 1
    assert thermosat.check_certificate(UNSOLVABLE, "proofs/_a-2.cert").solution_count == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([FOUR, SIX, "--certificate", "proof"], "go to a folder"),
        ([FOUR, "--certificate", "proof", "--board", "board"], "cannot go with a board"),
        ([FOUR, "--certificate", "-"], "needs the name of a file"),
        (["puzzles.jsonl", "--certificate", "./puzzles.jsonl"], "would replace an input"),
    ],
)
def test_a_request_that_cannot_work_is_refused_before_solving(cli, arguments, message):
    save([one(FOUR)])
    outcome = cli("solve", *arguments)
    assert outcome.status == 2
    assert outcome.out == ""
    assert message in outcome.err


def test_python_writes_and_verifies_a_certificate():
    result = thermosat.solve(one(SIX), certificate="proof")
    assert result.certificate == "proof"
    assert result.unique
    assert thermosat.verify(one(SIX), "proof") == []
