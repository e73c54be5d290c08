"""The trusted checker: what it accepts, what it rejects, and what it refuses to read."""

import sys
from pathlib import Path
from random import Random
from unittest.mock import patch

import pytest
from helpers import FOUR, INPUTS, SIX, every_solution, one, run, save, small_puzzles, stored
from hypothesis import given, settings
from hypothesis import strategies as st

import thermosat
from thermosat import InputError, Puzzle
from thermosat.proofs.checker import checker, propagation
from thermosat.proofs.checker.checker import blocking_clause
from thermosat.proofs.checker.reader import MAX_LINE_LENGTH, Step
from thermosat.proofs.producer import Proof, prove
from thermosat.support.files import MAX_BYTES

# Two thermometers that point right, 1 2 and 3 4. Either is half full, and the other is empty.
TWO_WAYS = Puzzle([None, None], [1, 0], [[(0, 0), (0, 1)], [(1, 0), (1, 1)]])
TWO_WAYS_PROOF = "s 1 0\ns 3 0\n0\n"


def certificate(puzzle, body):
    Path("proof.cert").write_text(f"c a comment\np thermosat 1 {puzzle.id}\n{body}")
    return "proof.cert"


def check(puzzle, body):
    return thermosat.check_certificate(puzzle, certificate(puzzle, body))


def variables(puzzle, cells):
    return [row * puzzle.width + column + 1 for row, column in sorted(cells)]


@pytest.mark.parametrize(
    "body",
    [
        TWO_WAYS_PROOF,
        "1 3 0\ns 3 0\n-3 0\ns 1 0\n0",
        "1 3 0\nd 3 1 0\nd 2 4 0\n" + TWO_WAYS_PROOF,
        "1 -1 0\n3 1 1 0\n" + TWO_WAYS_PROOF,
        "h any hint at all\n" + TWO_WAYS_PROOF,
        "\n  s\t1  0 \nc 0\ns 3 3 0\n 0\nc the end\n\n",
    ],
)
def test_a_certificate_written_by_hand_holds(body):
    assert check(TWO_WAYS, body).solution_count == 2


def test_an_s_line_with_no_cells_is_the_empty_filling():
    assert check(Puzzle([0], [0, 0], [[(0, 0), (0, 1)]]), "s 0\n0\n").solution_count == 1


def test_a_solution_does_not_exclude_one_that_contains_it():
    assert not check(Puzzle([None], [1, None], [[(0, 0), (0, 1)]]), "s 1 0\n0\n").holds


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        ("0\n", "line 3 does not follow"),
        ("s 1 0\n0\n", "line 4 does not follow"),
        ("1 0\n-1 0\n0\n", "line 3 does not follow"),
        ("s 1 0\ns 1 0\ns 3 0\n0\n", "line 4 repeats the solution of line 3"),
        (TWO_WAYS_PROOF + "s 3 0\n", "line 6 repeats the solution of line 4"),
        (TWO_WAYS_PROOF + "s 1 3 0\n", "line 6 is not a solution"),
        ("s 2 0\n0\n", "line 3 is not a solution"),
        ("t 0\n0\n", "line 3 is false"),
        ("h 1 2 3 0\n0\n", "line 4 does not follow"),
    ],
)
def test_verify_names_the_first_line_that_does_not_follow(cli, body, failure):
    outcome = cli("verify", save([TWO_WAYS]), certificate(TWO_WAYS, body))
    assert outcome.status == 1
    assert failure in outcome.out


def test_a_t_line_proves_that_differing_totals_have_no_solution():
    assert check(one(INPUTS / "totals-differ.txt"), "t 0\n0\n").solution_count == 0


def test_a_deleted_clause_is_no_longer_a_premise():
    puzzle = Puzzle([None] * 2, [None] * 2, TWO_WAYS.thermometers)
    listed = "s 0\ns 1 0\n"  # The blocking clauses are 1 3 and -1 2 3.
    assert "line 7" in check(puzzle, listed + "d 1 4 0\n2 3 0\n0\n").failure
    assert "line 6" in check(puzzle, listed + "d 1 3 0\n2 3 0\n0\n").failure


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "cut short"),
        ("s 1 0\ns 3 0\n", "cut short"),
        ("1 3\n0\n", "line 3: '1 3' is not a step"),
        ("1 0 3 0\n0\n", "line 3"),
        ("-0\n0\n", "line 3"),
        ("x 1 0\n0\n", "line 3"),
        ("1_0 0\n0\n", "line 3"),
        pytest.param("9" * 5000 + " 0\n0\n", "line 3", id="enormous number"),
        ("-5 0\n0\n", "line 3: there is no cell 5"),
        ("s 1 -2 0\n0\n", "only the filled cells"),
        ("t 1 0\n0\n", "no literals"),
        (TWO_WAYS_PROOF + "p thermosat 1 another\n", "line 6"),
        ("a\0\x02\0\n0\n", "binary"),
        pytest.param("1 " * MAX_LINE_LENGTH + "0\n0\n", "line 3 is longer", id="enormous line"),
    ],
)
def test_a_malformed_certificate_is_bad_input(cli, body, message):
    outcome = cli("verify", save([TWO_WAYS]), certificate(TWO_WAYS, body))
    assert outcome.status == 2
    assert "proof.cert: " in outcome.err
    assert message in outcome.err


def test_every_truncation_is_refused(cli):
    text = prove(one(FOUR), 1).text.rstrip()
    for length in range(0, len(text), 3):
        assert cli("verify", FOUR, "-", stdin=text[:length]).status == 2


def test_a_huge_file_is_refused_unread():
    with Path(certificate(TWO_WAYS, TWO_WAYS_PROOF)).open("ab") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        thermosat.verify(TWO_WAYS, "proof.cert")


def test_another_puzzles_certificate_is_refused():
    with pytest.raises(InputError, match="about another puzzle"):
        thermosat.verify(SIX, certificate(TWO_WAYS, TWO_WAYS_PROOF))


def test_a_later_version_is_refused():
    Path("later").write_text(f"p thermosat 2 {TWO_WAYS.id}\n{TWO_WAYS_PROOF}")
    with pytest.raises(InputError, match="version '2'"):
        thermosat.verify(TWO_WAYS, "later")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_certificate_saved_on_another_system_holds(encoding, newline):
    text = f"c café\np thermosat 1 {TWO_WAYS.id}\n{TWO_WAYS_PROOF}"
    Path("saved").write_text(text, encoding, newline=newline)
    assert thermosat.verify(TWO_WAYS, "saved") == []


def test_lines_are_numbered_across_the_blocks_of_a_long_file():
    assert "line 50003 " in check(TWO_WAYS, "c note\n\n" * 25_000 + "0\n").failure


def test_verify_loads_no_solver():
    script = (
        "import sys, thermosat; "
        "assert thermosat.check_certificate(*thermosat.load(sys.argv[1]), sys.argv[2]).holds; "
        "print(*sys.modules)"
    )
    files = save([TWO_WAYS]), certificate(TWO_WAYS, TWO_WAYS_PROOF)
    modules = run(sys.executable, "-c", script, *files, check=True).out.split()
    untrusted = (
        "pysat",
        "clingo",
        "thermosat.puzzle.logic",
        "thermosat.backends",
        "thermosat.solving",
    )
    assert [name for name in modules if name.startswith(untrusted)] == []


@given(small_puzzles())
def test_a_blocking_clause_excludes_only_its_own_solution(puzzle):
    solutions = sorted(every_solution(puzzle), key=sorted)[:30]
    for blocked in solutions:
        clause = blocking_clause(puzzle, blocked)
        for other in solutions:
            true = variables(puzzle, other)
            assert any((abs(v) in true) == (v > 0) for v in clause) == (other != blocked)


def random_step(puzzle, solutions, rng):
    kind = rng.choice(["", "", "", "d", "s", "t"])
    if kind == "s" and solutions and rng.random() < 0.8:
        return Step(0, kind, variables(puzzle, rng.choice(solutions)))
    cells = rng.choices(range(1, len(puzzle.cells) + 1), k=rng.randrange(4))
    return Step(0, kind, [cell if kind == "s" else rng.choice([cell, -cell]) for cell in cells])


def steps_of(text):
    lines = [line.split() for line in text.splitlines() if line[0] not in "cp"]
    kinds = [words.pop(0) if words[0].isalpha() else "" for words in lines]
    return [Step(0, kind, list(map(int, words[:-1]))) for kind, words in zip(kinds, lines)]


def check_steps(puzzle, steps):
    """Check these steps, each of which is on the line of its number, as if there were no header."""
    numbered = [step._replace(line=number) for number, step in enumerate(steps, 1)]
    with patch.object(checker, "read_steps", return_value=numbered):
        return checker.check_text(puzzle, "")


@settings(max_examples=150)
@given(small_puzzles(), st.integers(0, 10**6))
def test_no_mutated_or_random_certificate_proves_a_false_count(puzzle, seed):
    rng, solutions = Random(seed), sorted(every_solution(puzzle), key=sorted)
    valid = steps_of(prove(puzzle, None).text)
    assert check_steps(puzzle, valid).solution_count == len(solutions)
    for _ in range(20):
        steps = valid[:-1] if rng.random() < 0.7 else []
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(steps) + 1)
            new = [random_step(puzzle, solutions, rng) for _ in range(rng.randrange(2))]
            steps[at : at + rng.randrange(2)] = new
        count = check_steps(puzzle, [*steps, valid[-1]]).solution_count
        assert count in (None, len(solutions))


def follows_by_definition(puzzle, clauses, clause):
    """Reverse unit propagation with no data structure: apply every rule until nothing changes."""
    at_least = [(set(other), 1) for other in clauses]
    for before, after in puzzle.steps:
        at_least.append(({*variables(puzzle, [before]), -variables(puzzle, [after])[0]}, 1))
    for line in puzzle.clued_lines:
        cells = variables(puzzle, line.cells)
        at_least += [(cells, line.clue), ([-cell for cell in cells], len(cells) - line.clue)]
    true, size = {-literal for literal in clause}, -1
    while size != len(true):
        size = len(true)
        for literals, bound in at_least:
            possible = [literal for literal in literals if -literal not in true]
            if len(possible) < bound:
                return True
            if len(possible) == bound:
                true.update(possible)
    return any(-literal in true for literal in true)


@pytest.fixture(params=["plain", "compiled"])
def either_form(request, monkeypatch):
    kernel = propagation.check
    form = kernel.function if request.param == "plain" else kernel.compiled
    monkeypatch.setattr(type(kernel), "can_compile", lambda self: form is not kernel.function)
    monkeypatch.setattr(checker, "STEPS_PER_CALL", 1)


@pytest.mark.parametrize("seed", range(8))
def test_the_checker_agrees_with_the_definition_on_a_damaged_refutation(seed, either_form):
    rng, puzzle = Random(seed), stored("ci", "unsolvable")[seed % 2]
    steps = steps_of(prove(puzzle, 0).text)
    long_steps = [at for at, step in enumerate(steps) if len(step.literals) > 1]
    if seed % 4 < 2:
        del steps[rng.choice(long_steps)]
    else:
        steps[rng.choice(long_steps)].literals.pop()
    clauses = [step.literals for step in steps]
    follows = (follows_by_definition(puzzle, clauses[:at], c) for at, c in enumerate(clauses))
    failures = (f"line {line} " for line, holds in enumerate(follows, 1) if not holds)
    expected = next(failures, "")
    assert check_steps(puzzle, steps).failure.partition("does not")[0] == expected


@given(small_puzzles(), st.integers(0, 10**6))
def test_the_first_clause_that_does_not_follow_is_found(either_form, puzzle, seed):
    rng, cells = Random(seed), range(1, len(puzzle.cells) + 1)

    def clause():
        return {rng.choice([cell, -cell]) for cell in rng.choices(cells, k=rng.randint(1, 6))}

    lemmas = []
    for candidate in [clause() for _ in range(40)]:
        follows = follows_by_definition(puzzle, lemmas, candidate)
        steps = [Step(0, "", list(each)) for each in [*lemmas, candidate]]
        assert check_steps(puzzle, steps).failure.startswith(f"line {len(steps)} ") != follows
        if follows:
            lemmas.append(candidate)


def test_a_deleted_clause_cannot_be_used(either_form):
    puzzle = stored("ci", "unsolvable")[1]
    *lemmas, end = steps_of(prove(puzzle, 0).text)
    last = max(at for at, step in enumerate(lemmas) if len(step.literals) > 1)
    steps = [each for step in lemmas[:last] for each in (step, step._replace(kind="d"))]
    assert not check_steps(puzzle, [*steps, *lemmas[last:] * 9, end]).holds


def test_a_line_that_does_not_follow_is_reported_before_a_later_malformed_one():
    assert check(TWO_WAYS, "1 0\nnonsense\n0\n").failure.startswith("line 3 ")


@pytest.mark.parametrize(("expect", "status"), [("unique", 0), ("unsolvable", 1)])
def test_verify_can_insist_on_a_claim(cli, expect, status):
    assert cli("solve", FOUR, "--certificate", "four.cert").status == 0
    assert cli("verify", FOUR, "four.cert", "--expect", expect).status == status


def test_solve_writes_no_certificate_that_does_not_hold(monkeypatch):
    unfounded = Proof([], f"p thermosat 1 {TWO_WAYS.id}\n0\n")
    monkeypatch.setattr("thermosat.proofs.producer.prove", lambda *arguments: unfounded)
    result = thermosat.solve(TWO_WAYS, limit=None, certificate="two.cert")
    assert "rejected" in result.uncertified_reason
    assert not Path("two.cert").exists()
