import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import (
    CASES,
    FOUR,
    THERMOSAT,
    is_alive,
    plugin,
    runs_in,
    save,
    started,
    stored,
    wait_until,
)

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, stack):
        self._stack, file = stack, Path("scheduler.json")
        self.scheduler = self._start("scheduler", "--port", 0, "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
        environment = os.environ | {"TMPDIR": str(Path.cwd())}  # Killed, it clears nothing up.
        process = self._stack.enter_context(subprocess.Popen(command, env=environment))
        self._stack.callback(process.kill)
        return process

    def worker(self):
        return self._start("worker", self.address, "--nthreads", 1, "--no-nanny")

    def bench(self, *arguments):
        command = *THERMOSAT, "bench", *arguments, "--scheduler", self.address, "--out", "r"
        return self._stack.enter_context(started(*command))


@pytest.fixture
def cluster():
    with ExitStack() as stack:
        yield Cluster(stack)


def recorded():
    return Path("r").read_text().count("\n") if Path("r").exists() else 0


@pytest.mark.no_cover
@pytest.mark.slow
@pytest.mark.thorough
def test_a_cluster_loses_a_worker_and_no_run(cli, cluster):
    slow = plugin("time.sleep(600 if puzzle.name.endswith('8x8-1-1') else 0.03)")
    workers = [cluster.worker() for _ in range(2)]
    flags = (
        save(stored("ci")[:8]),
        "--plugin",
        slow,
        "--config",
        "mine|native",
        "--repeats",
        6,
        "--timeout",
        1,
    )
    client = cluster.bench(*flags)
    wait_until(lambda: recorded() > 20)
    workers[0].kill()
    assert recorded() < 90
    assert client.wait(120) == 0
    assert "0 runs to do" in cli("bench", *flags, "--out", "r").err
    runs = runs_in("r")
    assert len(runs) == len({(r["puzzle_id"], r["config"], r["repeat"]) for r in runs}) == 96
    assert [run["status"] for run in runs if run["status"] != "solved"] == ["timeout"] * 6
    assert all(run["host"] for run in runs)


@pytest.mark.slow
def test_no_workers_is_said_and_a_plugin_needs_no_shared_disk(cluster):
    shutil.copytree(CASES / "plugins/sibling", "own")
    client = cluster.bench(FOUR, "--plugin", "own/mine.py", "--config", "mine")
    assert b"has no workers" in client.stderr.readline() + client.stderr.readline()
    shutil.rmtree("own")
    cluster.worker()
    assert client.wait(120) == 0
    assert [run["status"] for run in runs_in("r")] == ["solved"]


@pytest.mark.parametrize("ending", ["Ctrl-C", "the scheduler dies"])
def test_runs_stop_with_their_client_and_a_lost_scheduler_is_a_message(cluster, ending):
    path = plugin(
        "if puzzle.height == 4:\n    print(os.getpid(), file=open('pid', 'w'), flush=True)\n "
        "   time.sleep(600)"
    )
    cluster.worker()
    client = cluster.bench(FOUR, "--plugin", path, "--config", "mine", "--timeout", 500)
    wait_until(lambda: Path("pid").exists() and Path("pid").read_text().endswith("\n"))
    if ending == "Ctrl-C":
        client.send_signal(signal.SIGINT)
        wait_until(lambda: not is_alive(Path("pid").read_text().strip()), 10)
    else:
        cluster.scheduler.kill()
    _, err = client.communicate(timeout=60)
    assert client.returncode == (130 if ending == "Ctrl-C" else 3)
    assert b"Traceback" not in err
    assert ending == "Ctrl-C" or b"was lost" in err
