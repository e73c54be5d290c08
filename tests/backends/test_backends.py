"""Every backend has the abilities that it declares, and its options and counters work."""

from collections import Counter
from contextlib import closing
from random import Random

import pytest
from helpers import (
    REGISTRY,
    THREE_WAYS,
    configured,
    counters,
    every_solution,
    installed,
    one,
    solutions,
    stored,
)

import thermosat
from thermosat.plugin import encode
from thermosat.solving.attempt import Attempt
from thermosat.solving.config import configure
from thermosat.solving.result import solve_and_verify
from thermosat.solving.sweeps import expand
from thermosat.workflows.conformance.cases import planted

ENCODINGS = {"cnf": "order", "smt": "smt-levels", "linear": "mip", "integer": "cp", "asp": "asp"}


def having(ability):
    """Return a parameter for each backend that declares this ability."""
    return [
        pytest.param(backend, id=name, marks=installed(name))
        for name, backend in REGISTRY.backends().items()
        if name != "none" and (ability is None or ability in backend.abilities)
    ]


def encoded(backend, puzzle):
    """Return a formula that the backend takes as it is, and the terms of the cells."""
    name = "smt-bv" if backend.name == "bitwuzla" else ENCODINGS[backend.formulas[0]]
    formula, filled = encode(name, puzzle)
    return formula, [filled[cell] for cell in puzzle.cells]


def filling(puzzle, values):
    return frozenset(cell for cell, value in zip(puzzle.cells, values) if value)


@pytest.fixture(scope="module")
def three_ways():
    return one(THREE_WAYS)


@pytest.fixture(scope="module")
def three_solutions(three_ways):
    return every_solution(three_ways)


@pytest.fixture(scope="module")
def needs_search():
    return stored("ci", "unsolvable")[0]


@pytest.mark.parametrize("backend", having(None))
def test_a_backend_finds_a_solution(backend, three_ways, three_solutions):
    formula, terms = encoded(backend, three_ways)
    with closing(backend.load(formula)) as solver:
        assert solver.solve()
        assert filling(three_ways, solver.values(terms)) in three_solutions


def test_z3_gives_no_values_for_no_terms(three_ways):
    backend = REGISTRY.backends()["z3"]
    formula, _ = encoded(backend, three_ways)
    with closing(backend.load(formula)) as solver:
        assert solver.solve()
        assert solver.values(()) == []


@pytest.mark.parametrize("backend", having("incremental"))
def test_an_incremental_backend_takes_blocking_clauses(backend, three_ways, three_solutions):
    (formula, terms), found = encoded(backend, three_ways), []
    with closing(backend.load(formula)) as solver:
        while len(found) <= 3 and solver.solve():
            found.append(filling(three_ways, values := solver.values(terms)))
            solver.forbid(terms, values)
    assert Counter(found) == Counter(three_solutions)


@pytest.mark.parametrize("backend", having("assumptions"))
def test_a_backend_follows_assumptions_and_gives_a_core(backend, three_ways, three_solutions):
    formula, terms = encoded(backend, three_ways)
    varying = frozenset.union(*three_solutions) - frozenset.intersection(*three_solutions)
    free = terms[three_ways.cells.index(min(varying))]
    before, after = (terms[three_ways.cells.index(cell)] for cell in three_ways.steps[0])
    with closing(backend.load(formula)) as solver:
        for value in True, False:
            assert solver.solve_within(10**6, [formula.literal(free, value)])
            assert list(solver.values([free])) == [value]
        gap = [formula.negated(before), after]
        assert solver.solve_within(10**6, gap) is False
        assert set() < set(solver.core()) <= set(gap)


@pytest.mark.parametrize("backend", having("budgets"))
def test_a_backend_gives_up_at_its_budget_and_can_go_on(backend):
    """The puzzle takes thousands of conflicts, since Glucose stops only when it restarts."""
    formula, _ = encoded(backend, stored("lab", "unsolvable")[0])
    with closing(backend.load(formula)) as solver:
        assert solver.solve_within(1) is None
        first = solver.counters()["conflicts"]
        assert not solver.solve_within(20)
        assert solver.counters()["conflicts"] > first


@pytest.mark.parametrize("backend", having("counters"))
def test_a_backend_counts_and_never_counts_down(backend):
    formula, terms = encoded(backend, planted(9, 9, Random(3), 3)[0])
    with closing(backend.load(formula)) as solver:
        solver.solve()
        values, first = solver.values(terms), solver.counters()
        solver.forbid(terms, values)
        solver.solve()
        assert any(solver.counters().values())
        assert all(solver.counters()[name] >= count for name, count in first.items())


@pytest.mark.parametrize("backend", having("proofs"))
def test_a_backend_writes_a_proof_that_holds(backend, needs_search):
    from thermosat.formula.drat import check_proof

    formula, _ = encode("order", needs_search)
    with closing(backend.load(formula, proof=True)) as solver:
        assert solver.solve() is False
        assert check_proof(formula, solver.proof(), 600) == "certified"


@pytest.mark.parametrize("backend", having("hints"))
def test_a_backend_follows_preferred_values(backend):
    """With no clue, every filling is a solution, so the one that comes back is the one hinted."""
    puzzle, wanted = planted(5, 5, Random(1))
    formula, terms = encoded(backend, puzzle.replace(row_sums=[None] * 5, col_sums=[None] * 5))
    for cell, term in zip(puzzle.cells, terms):
        formula.hint(term, cell in wanted)
    options = {"simplify": False} if "simplify" in backend.options else {}
    with closing(backend.load(formula, **options)) as solver:
        assert solver.solve()
        assert filling(puzzle, solver.values(terms)) == wanted


@pytest.mark.parametrize("backend", having("priorities"))
def test_priorities_change_the_search(backend, needs_search):
    def work(priority):
        formula, terms = encoded(backend, needs_search)
        for index, term in enumerate(terms):
            formula.hint(term, False, priority if index % 2 else 1)
        with closing(backend.load(formula)) as solver:
            solver.solve()
            return solver.counters()

    assert work(9) != work(1)


@pytest.mark.parametrize("backend", having("enumeration"))
def test_a_backend_enumerates_its_models(backend, three_ways, three_solutions):
    formula, terms = encoded(backend, three_ways)
    cell_of = dict(zip(terms, three_ways.cells))
    with closing(backend.load(formula)) as solver:
        found = [frozenset(map(cell_of.get, true)) for true in solver.models(terms)]
    assert Counter(found) == Counter(three_solutions)


@pytest.mark.parametrize(
    "config",
    expand(["order@kissat404", "native@*", "smt-levels|smt-bv@*", "mip|cp@*"], REGISTRY),
    ids=lambda config: config.label,
)
def test_solutions_are_counted_on_cells(config, three_ways):
    assert len(solutions(three_ways, config.label)) == 3


def test_pysmt_keeps_the_counters_of_its_first_call():
    puzzle = stored("ci", "planted")[0]
    first, both = (counters(puzzle, "smt-bv@pysmt-z3", limit=limit) for limit in (1, 2))
    with Attempt(puzzle, configured("smt-bv@pysmt-z3")) as attempt:
        solve_and_verify(attempt, 2)
        second = dict(iter(attempt.searches[0]._solver._solver.z3.statistics()))
    assert both["conflicts"] == first["conflicts"] + second["sat conflicts"]


@installed("exact")
def test_exact_counts_what_it_learns_while_probing():
    work = counters(stored("ci")[0], "mip@exact")
    assert work["conflicts"] == 0
    assert work["learned"] > 0


def test_cadical_gives_models_after_it_has_added_variables():
    """In a worker, because the fault that this guards against aborts the process."""
    for puzzle in stored("ci", "planted"):
        assert thermosat.solve(puzzle, "order@cadical300:factor=1", limit=3, timeout=60).count == 3


@installed("scip")
def test_the_greatest_seed_of_scip_works():
    _, greatest = REGISTRY.backend("scip").options["seed"].bounds
    assert thermosat.solve(stored("ci", "planted")[0], f"mip@scip:seed={greatest}").count == 1


@pytest.mark.parametrize(
    ("method", "option"),
    [
        ("order@cadical195", "phase=0"),
        ("order@cadical153", "stabilizeonly=1"),
        ("order@cadical300", "phase=0"),
        ("order@glucose42", "rnd-freq=0.5,rnd-seed=7"),
        ("smt-pb@z3", "phase=true"),
        ("smt-bv@z3", "phase=random,restarts=luby"),
        ("asp@clingo", "sign=rnd,seed=5"),
        ("asp@clingo", "restarts=luby,interval=1"),
        pytest.param("cpsat@cpsat", "simplify=false", marks=installed("cpsat")),
        pytest.param("cpsat@cpsat", "search=fixed", marks=installed("cpsat")),
        pytest.param("mip@scip", "relaxation=false", marks=installed("scip")),
        pytest.param("mip@scip", "seed=4", marks=installed("scip")),
    ],
)
def test_an_option_changes_the_counters(method, option):
    puzzle = stored("ci", "planted")[0]
    assert counters(puzzle, f"{method}:{option}") != counters(puzzle, method)


@pytest.mark.parametrize("backend", ["z3", "pysmt-z3"])
def test_levels_run_on_the_arithmetic_engine(backend):
    config = configure(f"smt-levels@{backend}", REGISTRY)
    with Attempt(stored("ci", "planted")[0], config) as attempt:
        assert solve_and_verify(attempt).status == "solved"
        assert attempt.counters()["arith-pivots"] > 0
