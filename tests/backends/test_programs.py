"""Solvers that are programs, and what their endings mean."""

import sys
from pathlib import Path

import pytest
from helpers import (
    CASES,
    FOUR,
    SIX,
    THREE_WAYS,
    UNSOLVABLE,
    needs,
    one,
    run,
    runs_in,
    save,
    solutions,
    stored,
)

import thermosat

SAT4J = Path("/usr/share/java/org.ow2.sat4j.core.jar")


@pytest.mark.parametrize(
    ("config", "command"),
    [
        pytest.param("order", "clasp", marks=needs("clasp")),
        pytest.param("native", "clasp {opb}", marks=needs("clasp")),
        pytest.param("cp", "clasp {opb}", marks=needs("clasp")),
        pytest.param("mip", "picosat -R {proof}", marks=needs("picosat")),
        pytest.param("order", "picosat -R {proof} {cnf}", marks=needs("picosat")),
        pytest.param("order", "cadical -q {proof}", marks=needs("cadical")),
        *[
            pytest.param(name, "z3 {smt2}", marks=needs("z3"))
            for name in ("smt-levels", "smt-bv", "smt-pb", "native")
        ],
    ],
)
def test_a_program_counts_and_refutes(config, command):
    solvers = {"p": command}
    assert len(solutions(one(THREE_WAYS), f"{config}@p", solvers=solvers)) == 3
    assert len(solutions(one(CASES / "files/forced.txt"), f"{config}@p", solvers=solvers)) == 1
    assert thermosat.solve(UNSOLVABLE, f"{config}@p", solvers=solvers).status == "unsolvable"


@pytest.mark.parametrize(
    ("config", "file", "command"),
    [
        pytest.param("native", "f.opb", ["clasp"], marks=needs("clasp")),
        pytest.param("smt-levels", "f.smt2", ["z3"], marks=needs("z3")),
        pytest.param("smt-bv", "f.smt2", ["z3"], marks=needs("z3")),
        ("asp", "f.lp", [sys.executable, "-m", "clingo"]),
        ("asp", "f.lp", [sys.executable, "-m", "clingo", "--verbose=0"]),
    ],
)
def test_verify_reads_each_kind_of_answer(cli, config, file, command):
    cli("export", SIX, "--config", config, "-o", file, "--shuffle", 4)
    assert cli("verify", file, "-", stdin=run(*command, file).out).status == 0
    cli("export", SIX, "--config", config, "-o", file)
    answer, other = run(*command, file).out, one(SIX).replace(row_sums=one(SIX).row_sums[::-1])
    assert cli("verify", SIX, "-", "--config", config, stdin=answer).status == 0
    assert cli("verify", save([other]), "-", "--config", config, stdin=answer).status == 1
    cli("export", save([UNSOLVABLE]), "--config", config, "-o", file)
    assert "reports no solution" in cli("verify", file, "-", stdin=run(*command, file).out).err


@needs("clasp")
def test_a_command_has_options_to_sweep_and_counters_to_read():
    command = "clasp --stats --sign-def={sign=pos|neg} --seed={seed=1} "
    command += r"'{counter:conflicts=^c Conflicts *: (\d+)}'"
    results = thermosat.bench(
        stored("ci", "unsolvable")[:1], ["order@c:sign=*"], solvers={"c": command}
    )
    assert sorted(run["backend_options"]["sign"] for run in results.runs) == ["neg", "pos"]
    assert len({run["counters"]["conflicts"] for run in results.runs}) == 2
    assert "by conflicts" in thermosat.report(results, rank_by="conflicts")


def test_a_placeholders_value_stays_one_word_and_a_programs_own_braces_stay(cli):
    command = """s=sh -c 'echo "$0" ${HOME} {print} > said; echo s UNKNOWN' {word}"""
    cli("solve", FOUR, "--solver", command, "--config", "order@s:word=a; b")
    assert Path("said").read_text().startswith("a; b /")
    assert Path("said").read_text().endswith("{print}\n")


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (f"sh {CASES}/solvers/gives-up.sh", "timeout", "gave up"),
        ("sh -c 'echo c UNKNOWN'", "timeout", "gave up"),
        (f"sh {CASES}/solvers/talks-of-memory.sh", "error", "no memory limit"),
        ("sh -c 'echo out of memory; exit 1'", "error", "no s line"),
        ("sh -c 'echo s UNKNOWN; exit 65'", "error", "status 65"),
        ("""sh -c 'echo "(error \\"x\\")"; echo unsat' {smt2}""", "error", "could not read"),
        pytest.param("minisat", "error", "printed no s line", marks=needs("minisat")),
    ],
)
def test_a_status_tells_the_truth(cli, command, status, message):
    outcome = cli("bench", FOUR, "--solver", f"p={command}", "--config", "order@p", "--out", "r")
    [run] = runs_in("r")
    assert (run["status"], outcome.status) == (status, int(status == "error"))
    assert message in run["message"]


@needs("cadical")
def test_a_solver_that_reaches_its_own_limit_gives_no_answer():
    hard = stored("frontier", "72x72")[0]
    assert thermosat.solve(hard, "order@c", solvers={"c": "cadical -t 1"}).status == "timeout"


def test_address_space_that_is_only_reserved_is_not_held_against_a_program():
    command = (
        f"""{sys.executable} -c 'import mmap; m = mmap.mmap(-1, 2**32); print("s UNSATISFIABLE")'"""
    )
    assert (
        thermosat.solve(UNSOLVABLE, "order@p", solvers={"p": command}, memory=200).status
        == "unsolvable"
    )


@needs("java")
@pytest.mark.skipif(not SAT4J.exists(), reason="no Sat4j")
@pytest.mark.parametrize(("memory", "status"), [(1024, "solved"), (16, "memout")])
def test_a_jvm_runs_under_a_limit_that_it_keeps(memory, status):
    assert (
        thermosat.solve(
            one(SIX), "order@j", solvers={"j": f"java -jar {SAT4J}"}, memory=memory
        ).status
        == status
    )


def test_z3_under_too_little_memory_is_a_memout():
    assert thermosat.solve(one(SIX), "smt-pb", memory=16).status == "memout"


@pytest.mark.parametrize(
    "proof",
    [r"o\002\004\000a\006\000", r"9 1 0 3 4 0\n", r"%%RUPD32 9 9\n1 0\n0\n", ""],
    ids=["FRAT", "LRAT", "RUP", "none"],
)
def test_a_proof_that_cannot_be_read_refutes_nothing(proof):
    Path("s.sh").write_text(f"printf '{proof}' > \"${{2:-/dev/null}}\"; echo s UNSATISFIABLE")
    results = thermosat.bench(
        stored("ci", "unsolvable")[:1],
        ["cardnet@s"],
        solvers={"s": "sh s.sh {cnf} {proof}"},
        certify=True,
    )
    assert [(run["status"], run["proof"]) for run in results.runs] == [
        ("unsolvable", "not checked")
    ]
    assert "neither DRAT" in thermosat.report(results)


def test_an_export_has_short_lines_and_needs_no_solver(cli, monkeypatch):
    monkeypatch.setattr("thermosat.backends.base.find_spec", lambda name: None)
    puzzle = stored("large", "20x20")[0].replace(name="two words " * 50)
    assert cli("export", save([puzzle]), "--config", "mip", "-o", "f.lp").status == 0
    assert max(map(len, Path("f.lp").read_text().splitlines())) < 256
    assert thermosat.verify("f.lp", thermosat.puzzle.from_rows(puzzle.notes["solution"])) == []
