"""The gate as a reviewer: causes, waivers, warnings, the cache, and what it leads with."""

import json
import re
import shlex
from pathlib import Path

import pytest
from helpers import ROOT, needs, run, runs_in
from trial_changes import NAMED_SLOWDOWNS
from trial_project import COUNTER, PARTS, Project

pytestmark = [needs("git"), pytest.mark.slow]

ON_TIME = "--measure", "time", "--threshold", "50"


@pytest.fixture(scope="module")
def shared_slowdown(tmp_path_factory):
    """Both encodings call an unchanged helper 40 times more often, in a new loop of `no_gaps`."""
    project = Project(tmp_path_factory.mktemp("shared"))
    project.edit("suite.toml", "size<=14", "size<=8")
    project.append(PARTS, "def idle():\n    sum(range(5000))\n")
    project.commit()
    project.edit(PARTS, "    return cnf", "    for _ in range(40):\n        idle()\n    return cnf")
    project.arguments = ["suite.toml"]
    return project, project.gate(*ON_TIME)


def test_a_failure_names_the_function_with_its_file_share_and_calls(shared_slowdown):
    failure, other = shared_slowdown[1].failures
    assert other["function"] == "idle"
    assert failure["function"] == "idle"
    assert failure["file"] == PARTS
    assert failure["share"] > 0.5
    assert failure["calls_before"] == 0
    assert failure["calls_after"] == 40
    assert failure["caller"] == "no_gaps"


@pytest.mark.no_cover
@pytest.mark.thorough
def test_the_printed_command_reproduces_the_failure(shared_slowdown):
    project, verdict = shared_slowdown
    done = project.thermosat(*shlex.split(verdict.failures[0]["command"])[1:])
    assert done.returncode == 1
    assert "idle in lab/parts.py" in " ".join(done.stdout.split())


def test_profile_against_a_revision_lists_the_function_that_grew_first(shared_slowdown):
    flags = "suite.toml", "--config", "counter", "--against", "HEAD~1"
    functions = json.loads(shared_slowdown[0].thermosat("profile", *flags, "--json").stdout)
    assert functions["functions"][0]["function"] == "idle"
    assert re.search(
        r"idle +lab/parts.py.* 0 to 40", shared_slowdown[0].thermosat("profile", *flags).stdout
    )


@pytest.mark.parametrize("name", ["A sleep", "A large table"])
@pytest.mark.thorough
def test_waiting_and_memory_fail_and_name_their_function(lab, name):
    NAMED_SLOWDOWNS[name].apply(lab)
    failures = lab.gate(*ON_TIME).failures
    assert failures[0]["function"] == NAMED_SLOWDOWNS[name].function


@pytest.mark.no_cover
@pytest.mark.thorough
def test_growth_inside_the_solver_is_shown_with_the_change_in_the_formula(lab):
    lab.edit(COUNTER, "    return Encoded", "    cnf.clauses *= 30\n    return Encoded")
    verdict = lab.gate(*ON_TIME)
    assert any(f["message"].startswith("the formulas have changed") for f in verdict.findings)
    [failure] = verdict.failures
    assert "function" not in failure
    assert "inside the solver" in failure["message"]
    assert re.search(r"clauses [\d,]+ to [\d,]+", failure["message"])


@needs("valgrind")
@pytest.mark.no_cover
@pytest.mark.thorough
def test_the_manuals_command_places_a_small_slowdown(lab):
    lab.edit("suite.toml", "size<=8", "size<=10")
    lab.commit()
    manual = (ROOT / "docs/gate.md").read_text()
    command = shlex.split(re.search(r"\$ thermosat (gate suite.toml .*--against.*)", manual)[1])
    lab.slow_down(0.15, "puzzle.height == 8")
    done = lab.thermosat(*command, "--threshold", "3", "--json", "../gate.json")
    findings = json.loads(Path("gate.json").read_text())["findings"]
    [failure] = [finding for finding in findings if finding["result"] == "fail"]
    assert done.returncode == 1
    assert failure["config"] == "counter"
    assert failure["family"] == "straight-8x8"
    assert failure["phase"] == "encode"


@needs("valgrind")
@pytest.mark.no_cover
@pytest.mark.thorough
def test_the_printed_waiver_accepts_the_whole_change_up_to_its_percentage(lab):
    start = lab.git("rev-parse", "HEAD")
    lab.slow_down(2)
    [failure] = lab.gate().failures
    lab.write(".gate-allow", failure["waiver"].replace("REASON", "it checks its input"))
    lab.commit()
    lab.append(COUNTER, "# A later commit.")
    waived = lab.gate(against=start)
    assert waived.outcome == "passed"
    assert "it checks its input" in warnings_of(waived)
    lab.slow_down(2)
    assert "beyond the" in lab.gate(against=start).failures[0]["message"]


def warnings_of(verdict):
    return "\n".join(f["message"] for f in verdict.findings if f["result"] == "warning")


def test_a_waiver_that_matches_nothing_gets_a_warning(lab):
    lab.arguments = ["suite.toml"]
    lab.write(".gate-allow", "counter: 25% why\n")
    assert "counter: matches none of counter, chained" in warnings_of(lab.gate())


def test_a_change_to_the_docs_measures_no_cost(lab):
    lab.write("README.md", "Two encodings.")
    verdict = lab.gate("--cache", "../cache")
    assert verdict.outcome == "passed"
    assert [f["change"] for f in verdict.findings if f["layer"] == "time"] == ["unchanged"]
    assert {run["meter"] for run in runs_in("cache")} == {"cpu"}


def test_what_is_no_longer_gated_is_named(lab):
    lab.arguments = ["suite.toml"]
    lab.append("suite.toml", 'task = "unique"')
    lab.commit()
    lab.edit("suite.toml", 'task = "unique"', "")
    lab.edit("suite.toml", "size<=8", "8x8-1-1")
    lab.edit("suite.toml", ', "chained"', "")
    lab.write("lab/__init__.py", "from lab import counter\n")
    warnings = warnings_of(lab.gate(*ON_TIME))
    for part in "1 of 2 puzzles (straight-8x8-1-2)", "gated: chained", "task unique to solve":
        assert part in warnings


@pytest.mark.thorough
def test_a_change_of_solver_leads_the_finding(lab):
    lab.edit(COUNTER, '"minisat22"', '"cadical195"')
    lab.slow_down(9)
    assert lab.gate(*ON_TIME).failures[0]["message"].startswith("its solver changed from minisat22")


def test_a_symmetry_breaking_clause_that_loses_solutions_fails(lab):
    breaking = "    if None in puzzle.row_sums:\n        cnf.add([-filled[0, 0]])\n"
    lab.edit(COUNTER, "    return Encoded", breaking + "    return Encoded")
    assert "a solution is lost" in lab.gate(*ON_TIME).failures[0]["message"]


@pytest.mark.thorough
def test_a_slow_import_is_named_with_its_requirement(lab):
    lab.edit(COUNTER, "from lab", "import numpy\nfrom lab")
    lab.append("requirements.txt", "numpy>=1")
    [failure] = lab.gate("--measure", "time", "--threshold", "20").failures
    assert failure["message"].endswith(
        "in start-up; it now imports numpy; it now requires numpy>=1"
    )


BACKTRACKING = """
from thermosat import solve
from thermosat.plugin import strategy

@strategy("search", backend="minicard")
def search(context):
    nodes = 100 if context.puzzle.name.endswith("1-2") else 100
    context.count("nodes", nodes)
    sum(range(300 * nodes))
    found = []
    solve(context.puzzle, "native", limit=None, each=found.append, board=context.settled)
    yield from found
"""


@needs("valgrind")
@pytest.mark.no_cover
@pytest.mark.thorough
def test_a_strategy_without_a_formula_fails_on_the_one_puzzle_where_it_does_more(lab):
    lab.write("search.py", BACKTRACKING)
    lab.arguments = ["suite.toml", "--plugin", "search.py", "--config", "search"]
    lab.commit()
    lab.edit("search.py", "100 if", "2000 if")
    assert lab.gate().failures[0]["puzzle"] == "straight-8x8-1-2"


@needs("cadical")
@pytest.mark.thorough
def test_a_program_is_compared_only_if_each_side_builds_its_own(lab):
    once = 'cadical -q "$1"'
    lab.write("solver.in", f"#!/bin/sh\n{once}\n")
    lab.append(".gitignore", "build/")
    build = "mkdir -p build && cp solver.in build/solver && chmod +x build/solver"
    lab.arguments = ["suite.toml", "--solver", "own=build/solver", "--config", "counter@own"]
    lab.commit()
    lab.edit("solver.in", once, f"for n in 1 2 3 4 5 6 7 8 9; do {once} >/dev/null; done; {once}")
    assert lab.gate(*ON_TIME, "--build", build).outcome == "failed"
    run("sh", "-c", build, cwd=lab.folder)
    shared = lab.gate(*ON_TIME[:3], "900", against="HEAD~1^0")
    assert shared.outcome == "inconclusive"
    assert "both sides ran build/solver" in warnings_of(shared)


def test_an_ignored_file_that_the_code_needs_is_named_and_can_be_built(lab):
    lab.append(".gitignore", "_version.py")
    lab.write("lab/_version.py", "")
    lab.append("lab/__init__.py", "import lab._version")
    lab.commit()
    assert "git ignores lab/_version.py" in lab.gate().failures[0]["message"]
    lab.append("suite.toml", 'build = "touch lab/_version.py"')
    assert lab.gate().outcome == "passed"
    refused = lab.thermosat(
        "gate", "suite.toml", "--against=HEAD", "--build=echo one; echo two; false"
    )
    assert (refused.returncode, refused.stderr.endswith("\n    one\n    two\n")) == (2, True)


@needs("valgrind")
@pytest.mark.no_cover
@pytest.mark.thorough
def test_the_cache_is_reused_only_for_the_same_commit_and_suite(lab):
    """The base logs each puzzle that it encodes."""
    log = Path("log").resolve()
    logging = f"    print(puzzle.name, file=open({str(log)!r}, 'a'), flush=True)\n"
    lab.edit(PARTS, "    cnf = Cnf()", logging + "    cnf = Cnf()")
    base = lab.commit()
    lab.edit(PARTS, logging, "")

    def base_is_run():
        log.unlink(missing_ok=True)
        assert lab.gate("--cache", "../cache.jsonl", against=base).outcome == "passed"
        return log.exists()

    assert base_is_run()
    lab.environment["PYTHONMALLOC"] = "malloc"
    assert not base_is_run()
    lab.edit("suite.toml", "size<=8", "8x8-1-1")
    assert base_is_run()
