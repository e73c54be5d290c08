"""Solvers that are programs, and the checking of a solver's own proof."""

import sys
from pathlib import Path

import pytest
from helpers import (
    FOUR,
    SIX,
    THREE_WAYS,
    UNSOLVABLE,
    configured,
    is_alive,
    needs,
    one,
    run,
    solutions,
    stored,
    wait_until,
)

import thermosat
from thermosat.formula.drat import check_proof
from thermosat.plugin import encode
from thermosat.solving.attempt import Attempt, RunOptions

PROGRAMS = {
    "cadical": "cadical -q {cnf} {proof}",
    "cryptominisat5": "cryptominisat5 --verb 0 {cnf} {proof}",
}
INSTALLED = [pytest.param(command, marks=needs(name)) for name, command in PROGRAMS.items()]


@pytest.mark.parametrize("command", INSTALLED)
def test_verify_reads_a_solvers_output(cli, command):
    cli("export", SIX, "--config", "order", "-o", "six.cnf")
    answer = run(*command.split()[:-2], "six.cnf").out
    assert cli("verify", SIX, "-", stdin=answer).status == 0
    assert cli("verify", "six.cnf", "-", stdin=answer).status == 0
    assert cli("verify", SIX, "-", stdin=answer.replace("v 1 ", "v -1 ")).status == 1


@pytest.mark.parametrize("command", INSTALLED)
def test_a_program_is_a_backend_that_counts_and_proves(cli, command):
    assert len(solutions(one(THREE_WAYS), "order@outside", solvers={"outside": command})) == 3
    puzzles, solvers = stored("ci", "unsolvable")[:1], {"outside": command}
    [run] = thermosat.bench(puzzles, ["order@outside"], solvers=solvers, certify=True).runs
    assert run["status"] == "unsolvable"
    assert run["proof"] == "certified"


def script(body):
    Path("solver.sh").write_text(body)
    return {"fake": "sh solver.sh {cnf} {proof}"}


def test_a_programs_children_end_at_the_time_limit():
    solvers = script("sleep 600 & echo $! > pid; wait")
    assert thermosat.solve(one(FOUR), "order@fake", solvers=solvers, timeout=1).status == "timeout"
    wait_until(lambda: not is_alive(Path("pid").read_text().strip()), seconds=10)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("exit 0", "error"),
        ("echo s UNKNOWN", "timeout"),
        ("echo s UNSATISFIABLE; exit 10", "error"),
        ("echo s SATISFIABLE; echo v 1 0; exit 10", "wrong"),
        (f"{sys.executable} -c 'bytearray(2**30)'", "memout"),
    ],
)
def test_a_program_is_not_taken_at_its_word(body, status):
    assert (
        thermosat.solve(one(FOUR), "order@fake", solvers=script(body), memory=300).status == status
    )


def test_a_false_proof_is_refuted():
    solvers = script('echo 0 > "${2:-/dev/null}"; echo s UNSATISFIABLE; exit 20')
    [run] = thermosat.bench(FOUR, ["order@fake"], solvers=solvers, certify=True).runs
    assert run["status"] == "wrong"
    assert run["proof"] == "refuted"


def test_the_claim_is_certified_even_where_the_solver_has_no_proof():
    configs = ["order@cadical195|glucose4", "order@maplesat", "native"]
    runs = thermosat.bench(stored("ci", "unsolvable")[:1], configs, certify=True).runs
    assert {run["backend"] for run in runs if run.get("proof") == "certified"} == {
        "cadical195",
        "glucose4",
    }
    assert {run["certificate"] for run in runs} == {"certified"}


@pytest.mark.parametrize(
    ("says", "verdict"), [("VERIFIED", "certified"), ("NOT VERIFIED", "refuted")]
)
def test_the_users_checker_is_asked(says, verdict):
    checker = Path("drat-trim").resolve()
    checker.write_text(f'#!/bin/sh\ngrep -q "p cnf" "$1" && test -s "$2" && echo s {says}\n')
    checker.chmod(0o755)
    [run] = thermosat.bench([UNSOLVABLE], ["order"], certify=True, drat_trim=str(checker)).runs
    assert run["proof"] == verdict


@pytest.fixture(scope="module")
def refutation():
    """A formula, and the proof that Glucose logs for it."""
    config = configured("cardnet@glucose4")
    with Attempt(stored("ci", "unsolvable")[1], config, options=RunOptions(proof=True)) as attempt:
        assert list(attempt.fillings()) == []
        return attempt.problem.formula, attempt.searches[0]._solver.proof()


def test_a_solvers_proof_is_certified(refutation):
    assert check_proof(*refutation, 60) == "certified"


def test_a_check_that_runs_out_of_time_decides_nothing(refutation):
    assert check_proof(*refutation, -1) == "not checked"


def test_a_corrupted_proof_is_refuted(refutation):
    formula, proof = refutation
    lemmas = [line for line in proof.splitlines() if not line.startswith(b"d")]
    assert len(lemmas) > 4
    for corrupted in (b"0\n", b"\n".join(lemmas[:1]), b"\n".join(lemmas[-2:])):
        assert check_proof(formula, corrupted, 60) == "refuted"


def test_a_file_in_another_format_decides_nothing(refutation):
    assert check_proof(refutation[0], b"not a proof", 60) == "not checked"


def test_the_proof_of_another_formula_is_refuted(refutation):
    other = encode("cardnet", stored("default", "unsolvable")[0]).formula
    assert check_proof(other, refutation[1], 60) == "refuted"
