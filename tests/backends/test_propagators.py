"""Lazy encodings: one propagator runs on CaDiCaL and on clingo, and `check` verifies it."""

import signal
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

import pytest
from helpers import (
    REGISTRY,
    ROOT,
    SIX,
    configured,
    counters,
    edit,
    every_solution,
    one,
    stored,
)

import thermosat
from thermosat.plugin import LazyCnf, Propagator, encode
from thermosat.puzzle import violations
from thermosat.solving.attempt import Attempt, RunOptions
from thermosat.workflows.conformance.cases import planted

LAZY = (ROOT / "encodings/lazy.py").read_text()
on_every_solver = pytest.mark.parametrize("backend", ["cadical195", "cadical300", "clingo"])


def variant(old, new):
    """Write a copy of the built-in `lazy`, called `mine`, with one piece of text replaced."""
    Path("mine.py").write_text(LAZY.replace('"lazy"', '"mine"'))
    edit("mine.py", old, new)
    return "mine.py"


def starting_with(statement):
    return variant("        counts = []\n", f"        {statement}\n        counts = []\n")


@pytest.fixture(scope="module")
def needs_search():
    return stored("ci", "unsolvable")[-1]


@on_every_solver
@pytest.mark.parametrize("shuffle", [None, 1])
def test_many_solutions_are_each_found_once(backend, shuffle):
    puzzle = planted(4, 4, Random(2))[0].replace(col_sums=[None] * 4, row_sums=[2, None, 2, None])
    expected = every_solution(puzzle)
    assert len(expected) > 10  # From there on, clingo enumerates them itself.
    with Attempt(puzzle, configured(f"lazy@{backend}"), options=RunOptions(shuffle)) as attempt:
        assert Counter(attempt.fillings()) == Counter(expected)


@on_every_solver
def test_propagators_reach_their_fixed_point_before_any_decision(backend):
    puzzle = next(p for p in stored("ci") if thermosat.plugin.deduce(p).filling)
    assert counters(puzzle, f"lazy@{backend}")["decisions"] == 0


@on_every_solver
def test_the_work_of_callbacks_is_counted(backend):
    work = counters(one(SIX), f"lazy@{backend}")
    assert work["callbacks"] > 0
    assert work["callback_seconds"] > 0
    assert work["propagator_calls"] > 0
    assert work["reasons"] > 0


@on_every_solver
def test_a_budget_covers_the_conflicts_that_propagators_find(backend, needs_search):
    with closing(REGISTRY.backend(backend).load(encode("lazy", needs_search).formula)) as solver:
        for spent in 20, 40:
            assert solver.solve_within(20) is None
            assert spent <= solver.counters()["conflicts"] <= spent + 5
        assert solver.solve_within(10**6) is False


class RejectAll(Propagator):
    """Rejects every complete assignment, one at a time, so the solver finds no conflict itself."""

    def propagate(self, true):
        if len(true) == len(self.watched):
            yield [-literal for literal in true]


@on_every_solver
def test_a_false_reason_is_a_conflict_and_every_model_is_checked(backend):
    cnf = LazyCnf()
    cnf.add_propagator(RejectAll(cnf.block(6)))
    with closing(REGISTRY.backend(backend).load(cnf)) as solver:
        assert solver.solve() is False
        assert solver.counters()["conflicts"] >= 2**6 - 1


@on_every_solver
@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("1 / 0", "AtMost raised ZeroDivisionError"),
        ("1 / (len(true) < 9)", "AtMost raised ZeroDivisionError"),
        ("raise SystemExit", "AtMost raised SystemExit"),
        ("yield [10**6]", "no propagator watches"),
        ("yield self.watched", "implies nothing"),
    ],
)
def test_a_fault_in_a_callback_is_a_clean_error(backend, statement, message, capfd):
    result = thermosat.solve(one(SIX), f"mine@{backend}", plugins=[starting_with(statement)])
    assert result.status == "error"
    assert message in result.message
    assert capfd.readouterr().err == ""


@on_every_solver
def test_ctrl_c_during_a_callback_interrupts(backend):
    path = starting_with("import os; os.kill(os.getpid(), 2)")
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            thermosat.solve(one(SIX), f"mine@{backend}", plugins=[path])
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, usual)


@pytest.mark.parametrize("flags", [[], ["--to", "smt2"], ["-o", "all/"]])
def test_export_is_refused(cli, flags):
    outcome = cli("export", SIX, "--config", "lazy", *flags)
    assert outcome.status == 2
    assert "there is no whole formula" in outcome.err


def test_the_digest_knows_the_data_of_propagators():
    puzzle = one(SIX)
    other = puzzle.replace(row_sums=puzzle.row_sums[::-1])
    assert encode("lazy", puzzle).formula.digest() != encode("lazy", other).formula.digest()


def test_a_copy_has_its_own_propagators():
    formula, _ = encode("lazy", one(SIX))
    formula.copy().add_propagator(RejectAll([1]))
    assert formula.size()["propagators"] == 24


@on_every_solver
def test_a_propagator_can_be_added_to_an_eager_encoding(backend):
    eager, _ = encode("order", one(SIX))
    cnf = LazyCnf(eager)
    cnf.add_propagator(RejectAll([1, 2]))
    assert cnf.clauses == eager.clauses
    assert REGISTRY.backend(backend).load(cnf).solve() is False


UNSOUND = {
    "a literal is missing": ("without=index)]", "without=index)[1:]]"),
    "only in a conflict": ("yield self.explanation(counts)", "yield self.explanation(counts)[1:]"),
    "only on long lines": ("without=index)]", "without=index)[len(self.watched) > 15 :]]"),
}


@pytest.mark.parametrize("fault", UNSOUND)
@pytest.mark.no_cover
def test_check_catches_an_unsound_reason(cli, fault):
    outcome = cli("check", "--plugin", variant(*UNSOUND[fault]), "--timeout", 30)
    assert outcome.status == 1
    assert "AtMost gives an unsound reason" in outcome.out
    puzzle = one("counterexample-mine.json")
    assert len(puzzle.cells) <= 32
    assert not violations(puzzle, thermosat.puzzle.from_rows(puzzle.notes["excluded"]))


@pytest.mark.parametrize(("rank_by", "warned"), [("total", True), ("conflicts", False)])
def test_a_ranking_by_time_warns_of_callbacks(cli, rank_by, warned):
    outcome = cli("bench", SIX, "--config", "order|lazy", "--rank-by", rank_by)
    assert ("inside Python callbacks" in " ".join(outcome.out.split())) == warned
