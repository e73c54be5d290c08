"""A crash, a limit or a noisy plug-in is never mistaken for an answer."""

import json
import resource
import sys
from pathlib import Path

import pytest
from helpers import (
    FOUR,
    MISBEHAVE,
    THERMOSAT,
    out_of_reach,
    plugin,
    run,
    save,
)

import thermosat


@pytest.mark.parametrize(
    "fault", ["os._exit(1)", "os._exit(0)", "ctypes.string_at(0)", "os.abort()"]
)
def test_a_crash_is_no_answer_and_never_no_solution(fault):
    outcome = run(*THERMOSAT, "solve", FOUR, "--plugin", plugin(fault), "--config", "mine")
    assert outcome.status == 3
    assert outcome.out == ""
    assert "no answer" in outcome.err


@pytest.mark.slow
def test_memory_that_runs_out_under_the_shells_limit_is_no_answer():
    def limited():
        resource.setrlimit(resource.RLIMIT_AS, (150 * 2**20,) * 2)

    path = save(thermosat.generate(250, 250, shape="curved", kind="planted", length=14, seed=1))
    status, _, err = run(*THERMOSAT, "solve", path, preexec_fn=limited)
    assert status == 3
    assert "Traceback" not in err


def test_a_limit_set_in_z3_is_no_answer():
    script = "import sys, thermosat, z3; z3.set_param('timeout', 50)\n"
    script += "print(thermosat.solve(*thermosat.load(sys.argv[1]), 'smt-pb').status)"
    assert run(sys.executable, "-c", script, save([out_of_reach()])).out == "timeout\n"


@pytest.mark.parametrize(
    "noise",
    ["print('building')", "os.system('echo building')", "ctypes.CDLL(None).puts(b'building')"],
)
@pytest.mark.parametrize(
    "command", [["solve", "--json"], ["export"], ["solve", "--json", "--timeout", "60"]]
)
def test_a_plugins_prints_stay_out_of_the_results(command, noise):
    status, out, err = run(
        *THERMOSAT, *command, FOUR, "--plugin", plugin(noise), "--config", "mine"
    )
    assert status == 0
    assert "building" not in out
    assert "building" in err or ("puts" in noise and "--timeout" in command)


def test_a_plugin_that_exits_during_an_export_gives_no_answer(cli):
    assert cli("export", FOUR, "--plugin", MISBEHAVE, "--config", "exits", "-o", "f").status == 3


@pytest.mark.slow
def test_a_plugin_that_floods_its_output_only_times_out():
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20,) * 2)

    flags = "--plugin", MISBEHAVE, "--config", "flood", "--timeout", 0.5, "--out", "runs.jsonl"
    status, out, err = run(*THERMOSAT, "bench", FOUR, *flags, preexec_fn=small_files)
    assert status == 0
    assert json.loads(Path("runs.jsonl").read_text().splitlines()[-1])["status"] == "timeout"
    assert len(out + err) < 10**4
