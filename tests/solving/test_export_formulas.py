"""Exported formulas, as other tools read and solve them."""

import re
import sys
from pathlib import Path

import clingo
import pytest
import z3
from helpers import (
    FOUR,
    SIX,
    UNSOLVABLE,
    installed,
    one,
    renamed,
    run,
    save,
    stored,
)
from pysat.formula import CNF
from pysat.solvers import Solver

import thermosat


def solve_with_pysat(path, terms):
    with Solver(bootstrap_with=CNF(from_file=path)) as solver:
        return solver.solve() and [int(term) in solver.get_model() for term in terms]


def solve_with_z3(path, terms):
    text, solver = Path(path).read_text().partition("(check-sat)")[0], z3.Solver()
    solver.from_string(text)
    asked = z3.parse_smt2_string(text + "".join(f"(assert {term})" for term in terms))
    return solver.check() == z3.sat and [
        z3.is_true(solver.model().eval(term, True)) for term in list(asked)[-len(terms) :]
    ]


def solve_with_z3_as_opb(path, terms):
    solver = z3.Optimize()
    solver.from_file(path)
    if solver.check() != z3.sat:
        return False
    true = {re.sub(r"\D", "", v.name()) for v in solver.model() if z3.is_true(solver.model()[v])}
    return [term in true for term in terms]


def solve_with_highs(path, terms):
    """In another process, since some versions of highspy cannot share one with OR-Tools."""
    script = (
        "import highspy, sys; h = highspy.Highs(); h.silent(); h.readModel(sys.argv[1]); h.run();"
        "print(h.getModelStatus().name, *[name for name, value in"
        " zip(h.getLp().col_names_, h.getSolution().col_value) if value > 0.5])"
    )
    status, *true = run(sys.executable, "-c", script, path).out.split()
    assert status in ("kOptimal", "kInfeasible")
    return status == "kOptimal" and [f"x{term}" in true for term in terms]


def solve_with_clingo(path, terms):
    control, shown = clingo.Control(), []
    control.load(path)
    control.ground([("base", [])])
    result = control.solve(on_model=lambda model: shown.extend(map(str, model.symbols(shown=True))))
    return result.satisfiable and [term in shown for term in terms]


@pytest.mark.parametrize(
    ("config", "ending", "tool"),
    [
        *[
            (config, "cnf", solve_with_pysat)
            for config in ("cardnet", "order", "order:presolve=bounds")
        ],
        *[(config, "smt2", solve_with_z3) for config in ("smt-pb", "smt-levels", "smt-bv")],
        *[(config, "opb", solve_with_z3_as_opb) for config in ("native", "cpsat", "order")],
        *[
            pytest.param(config, "lp", solve_with_highs, marks=installed("highs"))
            for config in ("mip", "native")
        ],
        ("asp", "lp", solve_with_clingo),
    ],
)
def test_another_tool_solves_the_export(cli, config, ending, tool):
    hostile = renamed(one(SIX), 'x\n1 0\n:- a. (assert false) "')
    for puzzle in (hostile, stored("ci", "curved")[0], UNSOLVABLE, stored("ci", "unsolvable")[0]):
        path = f"formula.{ending}"
        assert cli("export", save([puzzle]), "--config", config, "-o", path).status == 0
        terms = re.findall(r"(?m)^. cell \d+ \d+ (.*)$", Path(path).read_text())
        values = tool(path, terms)
        found = {cell for cell, value in zip(puzzle.cells, values) if value} if values else None
        assert found == thermosat.solve(puzzle).filled


def test_a_strategy_has_no_formula_to_export(cli):
    status, _, err = cli("export", FOUR, "--config", "auto")
    assert status == 2
    assert "no single formula" in err


def test_dimacs_shows_only_the_cells_to_a_model_counter():
    text = thermosat.export(one(FOUR), "order", "dimacs")
    shown = [word for line in re.findall(r"(?m)^c p show (.*) 0$", text) for word in line.split()]
    assert shown == re.findall(r"(?m)^c cell \d+ \d+ (.*)$", text)


def test_the_opb_header_counts_equations_and_bits():
    header = thermosat.export(one(FOUR), "native", "opb").splitlines()[0]
    assert re.fullmatch(r"\* #variable= 16 #constraint= \d+ \* PB24: #equal= 8 intsize= 3", header)
