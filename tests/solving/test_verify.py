"""The `verify` command, on rows and on the output of other solvers."""

import sys
from pathlib import Path

import pytest
from helpers import FOUR, SIX, THREE_WAYS, UNSOLVABLE, run, save


def test_every_solution_is_valid(cli):
    for number, rows in enumerate(cli("solve", THREE_WAYS, "--all").out.split("\n\n")):
        Path(f"{number}.txt").write_text(rows)
        assert cli("verify", THREE_WAYS, f"{number}.txt").status == 0


def test_each_broken_rule_is_named(cli):
    status, out, _ = cli("verify", FOUR, "-", stdin=".x.x\n..xx\nx.xx\n.x..")
    assert status == 1
    assert "has a gap" in out
    assert "row 1 has 2 filled cells" in out


def test_too_few_rows_are_bad_input(cli):
    assert cli("verify", FOUR, "-", stdin=".x.x\n...x").status == 2


def test_the_json_of_solve_is_read(cli):
    assert cli("verify", FOUR, "-", stdin=cli("solve", FOUR, "--json").out).status == 0


def test_an_answer_without_a_model_verifies_nothing(cli):
    assert cli("verify", SIX, "-", stdin="s UNSATISFIABLE\n").status == 1
    assert cli("verify", SIX, "-", stdin="s UNKNOWN\n").status == 3


def clingo_output(cli, puzzle, flags):
    cli("export", puzzle, "--config", "asp", "-o", "puzzle.lp")
    return run(sys.executable, "-m", "clingo", "puzzle.lp", *flags.split()).out


@pytest.mark.parametrize("flags", ["", "--outf=1", "--verbose=0", "--outf=1 --verbose=0"])
def test_clingos_model_is_read(cli, flags):
    assert cli("verify", FOUR, "-", stdin=clingo_output(cli, FOUR, flags)).status == 0


@pytest.mark.parametrize("flags", ["-q", "-q --outf=1", "-q --verbose=0"])
def test_quiet_clingo_gives_no_model(cli, flags):
    outcome = cli("verify", FOUR, "-", stdin=clingo_output(cli, FOUR, flags))
    assert outcome.status == 3
    assert "gives no model" in outcome.err


def test_clingos_competition_format_can_report_no_solution(cli):
    puzzle = save([UNSOLVABLE])
    outcome = cli("verify", puzzle, "-", stdin=clingo_output(cli, puzzle, "--outf=1"))
    assert "reports no solution" in outcome.err
