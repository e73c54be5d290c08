"""A signal ends a command promptly, keeps finished work, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from helpers import (
    FOUR,
    SIX,
    THERMOSAT,
    installed,
    is_alive,
    one,
    out_of_reach,
    plugin,
    save,
    started,
    wait_until,
)

import thermosat

FAMILIES = [
    *["native", "order", "order@kissat404", "asp", "smt-pb", "smt-levels@pysmt-z3", "hinted"],
    *[
        pytest.param(config, marks=installed(config.partition("@")[2]))
        for config in (
            *("order@cryptominisat", "smt-levels@pysmt-cvc5", "mip@scip", "cpsat@cpsat"),
            *("mip@highs", "mip@exact", "cp@pumpkin", "smt-bv@bitwuzla"),
        )
    ],
]
STOPS = [signal.SIGINT, signal.SIGTERM]


@pytest.mark.parametrize("stop", STOPS)
@pytest.mark.parametrize("config", FAMILIES)
@pytest.mark.no_cover
@pytest.mark.slow
def test_a_signal_ends_a_long_solve_on_any_backend(config, stop):
    path = save([one(FOUR), out_of_reach(), one(SIX)])
    with started(*THERMOSAT, "solve", path, "--json", "--config", config) as process:
        assert b"solved" in process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.7)
        os.killpg(process.pid, stop)
        out, err = process.communicate(timeout=30)
        assert out == b""
        assert err == b"thermosat: interrupted\n"
        assert process.returncode == 128 + stop


# Where a library can be when the signal comes. `stop` signals the command, and waits.
AWKWARD_MOMENTS = {
    "in a finalizer": (  # One that does not run to its end prints something.
        "class Term:\n    def __del__(self):\n        try: os.kill(os.getpid(), 15)\n"
        "        except KeyboardInterrupt: os.write(2, b'cut short')\nTerm()\nstop()"
    ),
    "in the callback of a weak reference": (
        "import weakref\nweakref.finalize(set(), stop)\ntime.sleep(600)"
    ),
    "in a constructor": (
        "class Term:\n    def __init__(self): self.handle = stop()\n"
        "    def __del__(self): self.handle\nTerm()"
    ),
    "in a conversion by ctypes": (
        "class Term:\n    def from_param(value): stop()\n"
        "function = ctypes.CDLL(None).abs\nfunction.argtypes = [Term]\nfunction(1)"
    ),
    "before objects that are slow to free": (
        "class Term:\n    def __del__(self): time.sleep(600)\nterm = Term()\nstop()"
    ),
}


@pytest.mark.parametrize("command", [["solve"], ["export", "--to", "dimacs"]], ids=lambda c: c[0])
@pytest.mark.parametrize("moment", AWKWARD_MOMENTS)
def test_a_signal_at_an_awkward_moment_cleans_up_and_prints_one_line(moment, command):
    path = plugin(
        "def stop(): os.kill(os.getppid(), 2); time.sleep(600)\ntry:\n"
        + textwrap.indent(AWKWARD_MOMENTS[moment], "    ")
        + "\nfinally:\n    open('cleaned', 'w').close()"
    )
    with started(*THERMOSAT, *command, FOUR, "--plugin", path, "--config", "mine") as process:
        assert process.communicate(timeout=30) == (b"", b"thermosat: interrupted\n")
        assert process.returncode == 130
    assert Path("cleaned").exists()


def test_ctrl_c_inside_ctypes_reaches_a_program_that_uses_the_library():
    path = plugin(
        "def stop(): raise KeyboardInterrupt\n" + AWKWARD_MOMENTS["in a conversion by ctypes"]
    )
    with pytest.raises(KeyboardInterrupt):
        thermosat.solve(one(FOUR), "mine", plugins=[path])


@pytest.mark.parametrize("limit", [1, None])
@pytest.mark.slow
def test_ctrl_c_in_clingo_reaches_a_program_that_uses_the_library(limit):
    hard = out_of_reach()
    path = save([hard if limit else hard.replace(row_sums=[None] * 72, col_sums=[None] * 72)])
    script = (
        "import thermosat, clingo\ntry:\n    print(flush=True); "
        f"thermosat.solve(*thermosat.load({path!r}), 'asp', limit={limit})\n"
    )
    with started(
        sys.executable, "-c", script + "except KeyboardInterrupt:\n    print('caught')"
    ) as process:
        process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[0] == b"caught\n"


@pytest.mark.parametrize("stop", STOPS)
def test_a_signal_ends_a_solvers_program_and_leaves_no_file(stop):
    Path("tmp").mkdir()
    flags = "--solver", "s=sh -c 'sleep 600 & echo $! > pid; wait'", "--config", "order@s"
    with started(*THERMOSAT, "solve", FOUR, *flags, TMPDIR=Path("tmp").resolve()) as process:
        wait_until(lambda: Path("pid").exists() and Path("pid").read_text().endswith("\n"))
        process.send_signal(stop)
        assert process.wait(30) == 128 + stop
    wait_until(lambda: not is_alive(Path("pid").read_text().strip()), 10)
    assert not list(Path("tmp").iterdir())


def test_a_signal_just_after_a_folder_is_made_leaves_none():
    Path("tmp").mkdir()
    path = plugin(  # The signal comes before anyone has taken charge of the folder.
        "import tempfile\ntempfile.mkdtemp(prefix=f'thermosat-{os.getpid()}-')\n"
        "os.kill(os.getppid(), 15)\ntime.sleep(600)"
    )
    command = *THERMOSAT, "solve", FOUR, "--plugin", path, "--config", "mine"
    with started(*command, TMPDIR=Path("tmp").resolve()) as process:
        assert process.wait(30) == 143
    assert not list(Path("tmp").iterdir())


@pytest.mark.slow
def test_sigterm_keeps_what_generate_has_made():
    with started(
        *THERMOSAT, "generate", "--size", "6", "--count", "1000000", "-o", "new"
    ) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(4)
        process.terminate()
        assert process.wait(30) == 143
    assert thermosat.load("new")
