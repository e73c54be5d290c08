"""What the command line does before any command runs, on this system and on simulated others."""

import os
import sys

import pytest
from helpers import THREE_WAYS, run

from thermosat.cli import COMMANDS

WINDOWS = """
del os.fork, os.set_blocking, os.sysconf, signal.pthread_sigmask
sys.modules["resource"] = sys.modules["fcntl"] = None
"""
MACOS = "import resource; resource.setrlimit = None"  # It cannot limit the address space.


def run_on(system, *arguments):
    script = f"import os, pathlib, signal, sys\n{system}\nfrom thermosat.cli import program"
    return run(sys.executable, "-c", script + "\nprogram()", *arguments)


def test_no_arguments_lists_the_commands(cli):
    outcome = cli()
    assert outcome.status == 2
    assert set(COMMANDS) <= set(outcome.out.split())


@pytest.mark.parametrize("variable", ["OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"])
def test_numpy_is_limited_to_one_thread(cli, monkeypatch, variable):
    monkeypatch.delenv(variable, raising=False)
    cli("--version")
    assert os.environ[variable] == "1"


def test_solve_works_on_windows():
    outcome = run_on(WINDOWS, "solve", THREE_WAYS)
    assert outcome.status == 0
    assert "Traceback" not in outcome.err


@pytest.mark.parametrize("command", ["bench", "tune", "gate", "history"])
def test_a_command_that_needs_workers_points_windows_users_to_wsl(command):
    outcome = run_on(WINDOWS, command, THREE_WAYS)
    assert outcome.status == 2
    assert outcome.err.endswith(f"{command} needs Linux or macOS (on Windows, use WSL)\n")


def test_a_solver_program_works_on_macos():
    flags = "--solver", "s=sh -c 'echo s UNSATISFIABLE'", "--config", "order@s"
    outcome = run_on(MACOS, "solve", THREE_WAYS, *flags)
    assert outcome.status == 1
    assert "Traceback" not in outcome.err
