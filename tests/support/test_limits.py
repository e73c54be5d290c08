"""A run that misbehaves costs that run alone, and is labelled truthfully."""

import signal
import time
from pathlib import Path

import pytest
from helpers import FOUR, SIX, THERMOSAT, is_alive, plugin, runs_in, started, stored, wait_until

import thermosat
from thermosat.solving.config import usable_cores
from thermosat.support.limits import Call, Worker

HANG = "ctypes.PyDLL(None).sleep(600)"  # In native code, holding the GIL.


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (HANG, "timeout", "time limit"),
        ("ctypes.string_at(0)", "error", "SIGSEGV"),
        ("os._exit(0)", "error", "exited with status 0"),
        ("raise SystemExit(0)", "error", "SystemExit"),
        ("1 / 0", "error", "ZeroDivisionError"),
        ("hoard = [bytearray(2**24) for _ in range(10**4)]", "memout", "200 MB"),
        ("lines = []", "wrong", "illegal filling"),
        ("cnf.add([])", "wrong", "claims no solution"),
    ],
)
def test_a_faulty_plugin(cli, fault, status, message):
    path = plugin(f"if puzzle.height == 4:\n    {fault}")
    flags = "--config", "mine", "--config", "native", "--timeout", 1, "--memory", 200
    outcome = cli("bench", FOUR, SIX, "--plugin", path, *flags, "--repeats", 2, "--out", "r")
    assert outcome.status == (1 if status in ("wrong", "error") else 0)
    runs = runs_in("r")
    bad = [run for run in runs if run["status"] != "solved"]
    assert len(runs) == 8
    assert [(run["config"], run["puzzle"], run["status"]) for run in bad] == [
        ("mine", "4x4", status)
    ] * 2
    assert message in bad[0]["message"]
    assert ("not ranked" in outcome.out) == (status in ("wrong", "error"))


def test_an_error_keeps_its_traceback():
    [run] = thermosat.bench(FOUR, ["mine"], plugins=[plugin("1 / 0")]).runs
    assert "mine.py" in run["traceback"]
    assert "1 / 0" in run["traceback"]


def test_a_solver_that_runs_out_of_memory_is_a_memout():
    [puzzle] = thermosat.generate(150, 150, kind="planted", seed=1)
    [run] = thermosat.bench([puzzle], ["cardnet"], memory=100, timeout=60).runs
    assert run["status"] == "memout"


def test_peak_memory_is_each_runs_own():
    path = plugin("hoard = b'x' * 2**26 if puzzle.height == 4 else None")
    for run in thermosat.bench([FOUR, SIX], ["mine"], plugins=[path], repeats=3).runs:
        assert (run["memory_mb"] > 50) == (run["puzzle"] == "4x4")


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_or_child_of_one_outlives_the_parent(signal_number):
    path = plugin(
        "import subprocess\n"
        "child = subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
        f"open('pids', 'w').write(f'{{os.getpid()}} {{os.getppid()}} {{child.pid}}.')\n{HANG}"
    )
    command = [*THERMOSAT, "bench", FOUR, "--plugin", path, "--config", "mine", "--timeout", "500"]
    with started(*command) as parent:
        wait_until(lambda: Path("pids").exists() and Path("pids").read_text().endswith("."))
        pids = Path("pids").read_text()[:-1].split()
        assert all(map(is_alive, pids))
        parent.send_signal(signal_number)
        parent.wait(30)
    assert parent.returncode == (130 if signal_number == signal.SIGINT else -signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, pids)), seconds=15)


@pytest.mark.parametrize("attempt", range(3))
def test_address_space_that_threads_reserve_is_not_memory(attempt):
    if usable_cores() < 2:
        pytest.skip("one core")
    assert thermosat.solve(stored("lab")[0], "asp:cores=2", memory=60).status in (
        "solved",
        "unsolvable",
    )


def test_a_kernel_that_finishes_loading_while_memory_is_sampled_causes_no_memout(monkeypatch):
    Path("calls.py").write_text(
        "import sys, time\n"
        "def load():\n"
        "    sys.audit('thermosat.loading', True)\n"
        "    kernel = b'x' * 2**26\n"
        "    time.sleep(0.1)\n"
        "    sys.audit('thermosat.loading', False)\n"
        "    time.sleep(0.4)\n"
        "    return 'loaded'\n"
    )
    sample = Worker._added_mb

    def slow_sample(worker):
        if (added_mb := sample(worker)) > 20:
            time.sleep(0.3)
        return added_mb

    monkeypatch.setattr(Worker, "_added_mb", slow_sample)
    with Worker(Call(int, [])) as worker:
        reply = worker.call(Call(f"{Path.cwd()}/calls.py:load", []), seconds=30, memory=20)
    assert reply.value == "loaded"
