"""Building, shuffling and writing formulas."""

import re
from random import Random

import pytest
from helpers import (
    CASES,
    SIX,
    THREE_WAYS,
    every_solution,
    installed,
    one,
    solutions,
)
from plugin_files import write_plugin

import thermosat
from thermosat.formula.kinds import write
from thermosat.plugin import Cnf, Integers, Linear, encode

NEGATED = """
@encoding("negated", backend="scip")
def negated(puzzle):
    model = Linear()
    filled = model.variables(puzzle.cells)
    for before, after in puzzle.steps:
        model.implies(-filled[before], -filled[after])
    for line in puzzle.clued_lines:
        model.add({-filled[cell]: 1 for cell in line.cells}, "=", len(line.cells) - line.clue)
    return Encoded(model, filled)
"""


@pytest.mark.parametrize(
    "backend",
    [pytest.param(name, marks=installed(name)) for name in ("scip", "highs", "cpsat", "z3")],
)
def test_a_negative_term_stands_for_one_minus_its_variable(backend):
    found = solutions(one(THREE_WAYS), f"negated@{backend}", plugins=[write_plugin(NEGATED)])
    assert found == every_solution(one(THREE_WAYS))


def test_both_signs_of_a_variable_are_merged_in_opb():
    linear = Linear()
    linear.add({1: 5, -1: 2, -2: 1}, ">=", 4)
    assert linear.opb().splitlines()[1] == "+3 x1 -1 x2 >= 1 ;"


def test_a_negative_integer_variable_is_its_negation():
    program = Integers()
    program.add({-program.integer(0, 3): 2}, ">=", -4)
    assert program.constraints == [({1: -2}, ">=", -4)]


def test_the_term_0_is_refused_where_it_is_added():
    with pytest.raises(ValueError, match="0 is not a variable"):
        Linear().add({0: 1}, "=", 1)


def test_the_opb_header_counts_equations_and_bits():
    linear = Linear()
    linear.add({1: 1, 2: 1}, "=", 1)
    linear.add({1: 9, 2: -4}, "<=", 3)
    assert linear.opb().startswith("* #variable= 2 #constraint= 2 * PB24: #equal= 1 intsize= 5\n")


def test_an_lp_file_has_the_sections_of_its_format():
    lines = thermosat.export(one(SIX), "mip", "lp").splitlines()
    assert [line for line in lines if line[0].isalpha()] == [
        "Minimize",
        "Subject To",
        "Binary",
        "End",
    ]


def test_dimacs_projects_on_the_cells():
    formula, filled = encode("order", one(SIX))
    shown = re.findall(r"(?m)^c p show (.*) 0$", write(formula, "dimacs", list(filled.values())))
    assert " ".join(shown).split() == [str(variable) for variable in range(1, 37)]


def test_variables_that_another_library_numbered_are_counted():
    given_ = {"plugins": [CASES / "plugins/misbehave.py"]}
    text = thermosat.export(one(SIX), "undeclared", **given_)
    header, *clauses = [line for line in text.splitlines() if line[0] != "c"]
    highest = max(abs(int(word)) for clause in clauses for word in clause.split())
    assert int(header.split()[2]) == highest > 36
    for shuffle in (False, True):
        [record] = thermosat.bench(SIX, ["undeclared"], shuffle=shuffle, **given_).runs
        assert record["status"] == "solved"
        assert record["size"]["variables"] == highest


def test_a_shuffle_keeps_a_subclass_and_withholds_what_it_cannot_rename():
    class Mine(Cnf):
        pass

    cnf = Mine()
    cnf.note, cnf.xors = "kept", [cnf.block(3)]
    other, _ = cnf.shuffled([], Random(0))
    assert isinstance(other, Mine)
    assert other.note == "kept"
    with pytest.raises(thermosat.SolverError, match="xors"):
        getattr(other, "xors", None)
    other.xors = []
    assert other.xors == []


def test_nested_groups_count_each_clause_once():
    cnf = Cnf()
    with cnf.group("outer"):
        cnf.add(cnf.block(1))
        with cnf.group("inner"):
            cnf.add(cnf.block(2))
    assert cnf.groups["inner"] == {"variables": 2, "clauses": 1}
    assert cnf.groups["outer"] == {"variables": 1, "clauses": 1}
