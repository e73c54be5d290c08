"""Exporting a certificate as a CNF and a DRAT proof."""

from pathlib import Path

import pytest
from helpers import (
    FOUR,
    INPUTS,
    SIX,
    THREE_WAYS,
    UNSOLVABLE,
    certify,
    edit,
    needs,
    one,
    run,
    small_puzzles,
    stored,
)
from hypothesis import given
from pysat.formula import CNF

import thermosat
from thermosat import InputError
from thermosat.formula.cnf import Cnf
from thermosat.formula.drat import check_proof
from thermosat.proofs import exporting
from thermosat.puzzle import totals_conflict


@pytest.fixture
def six():
    certify(one(SIX), 1, "six.cert")
    return "six.cert"


@given(small_puzzles())
def test_the_proof_refutes_the_cnf(puzzle):
    if totals_conflict(puzzle) or not certify(puzzle, 20, "proof").text:
        return
    exported, cnf = thermosat.export("proof", to="drat"), Cnf()
    cnf.clauses += CNF(from_string=exported.cnf).clauses
    cnf.recount()
    assert check_proof(cnf, exported.proof.encode(), 60) == "certified"


@needs("drat-trim")
@pytest.mark.parametrize(
    "puzzle", [one(SIX), one(THREE_WAYS), UNSOLVABLE, *stored("ci", "unsolvable")], ids=repr
)
def test_drat_trim_accepts_the_export(cli, puzzle):
    certify(puzzle, None, "proof.cert")
    assert cli("export", "proof.cert", "--to", "drat").status == 0
    assert "s VERIFIED" in run("drat-trim", "proof.cnf", "proof.drat").out


def test_the_cnf_excludes_the_listed_solutions_and_no_others():
    from pysat.solvers import Solver

    certify(one(THREE_WAYS), 3, "proof")
    clauses = CNF(from_string=thermosat.export("proof", to="drat").cnf).clauses
    for left_out in 1, 2, 3:
        with Solver(bootstrap_with=[c for c in clauses if c is not clauses[-left_out]]) as solver:
            assert solver.solve()


@pytest.mark.parametrize(
    ("out", "base"), [("a", "a"), ("a.drat", "a"), ("a.cnf", "a"), ("folder/", "folder/six")]
)
def test_out_names_both_files(cli, six, out, base):
    cli("export", six, "--to", "drat", "-o", out)
    assert "p cnf" in Path(f"{base}.cnf").read_text()
    assert Path(f"{base}.drat").read_text().splitlines()[-1] == "0"


def test_a_file_that_nobody_named_is_not_replaced(cli, six):
    Path("six.cnf").write_text("mine")
    assert cli("export", six, "--to", "drat").status == 2
    assert Path("six.cnf").read_text() == "mine"


def test_the_certificate_itself_is_not_replaced(cli, six):
    Path(six).rename("six.drat")
    assert "replace an input" in cli("export", "six.drat", "--to", "drat", "-o", "six").err
    assert not Path("six.cnf").exists()


def test_a_certificate_without_its_puzzle_needs_the_puzzles_file(cli, six):
    edit(six, "c puzzle", "c")
    assert "give the puzzle as well" in cli("export", six, "--to", "drat").err
    assert cli("export", SIX, six, "--to", "drat").status == 0
    assert thermosat.export(one(SIX), to="drat", certificate=six).cnf == Path("six.cnf").read_text()


def test_the_carried_puzzle_must_have_the_id_in_the_header(six):
    edit(six, one(SIX).id, one(FOUR).id)
    with pytest.raises(InputError, match="not the one that its header names"):
        thermosat.export(six, to="drat")


def test_a_certificate_that_does_not_hold_is_not_exported(six):
    edit(six, "\ns ", "\ns 0\ns ")
    with pytest.raises(InputError, match="is not a solution"):
        thermosat.export(six, to="drat")


def test_differing_totals_are_refused_with_the_reason(cli):
    cli("solve", INPUTS / "totals-differ.txt", "--certificate", "proof")
    outcome = cli("export", "proof", "--to", "drat")
    assert outcome.status == 2
    assert "the row clues total" in outcome.err


def test_an_oversized_cnf_is_refused(six, monkeypatch):
    monkeypatch.setattr(exporting, "MAX_CLAUSES", 10)
    with pytest.raises(InputError, match="the limit is 10"):
        thermosat.export(six, to="drat")
