import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from support import THERMOSAT, plugin, runs_in, save, stored, wait_until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def test_a_cluster_loses_a_worker_and_no_run(cli):
    def start(*command):
        process = stack.enter_context(subprocess.Popen(list(map(str, command))))
        stack.callback(process.kill)
        return process

    def recorded():
        return Path("r").read_text().count("\n") if Path("r").exists() else 0

    slow = plugin("time.sleep(600 if puzzle.name.endswith('8x8-1-1') else 0.03)")
    with ExitStack() as stack:
        dask = sys.executable, "-m", "dask"
        start(*dask, "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", "scheduler.json")
        wait_until(
            lambda: (
                Path("scheduler.json").exists() and Path("scheduler.json").read_text().endswith("}")
            )
        )
        address = json.loads(Path("scheduler.json").read_text())["address"]
        workers = [
            start(*dask, "worker", address, *LOOPBACK, "--nthreads", 1, "--no-nanny")
            for _ in range(2)
        ]
        command = ["bench", save(stored("ci")), "--plugin", slow, "--config", "mine|native"]
        command += ["--repeats", 6, "--timeout", 1, "--scheduler", address, "--out", "r"]
        client = start(*THERMOSAT, *command)
        wait_until(lambda: recorded() > 20)
        workers[0].kill()
        assert recorded() < 100
        assert client.wait(120) == 0
        assert "0 runs to do" in cli(*command).err

    runs = runs_in("r")
    assert len(runs) == len({(r["puzzle_id"], r["config"], r["repeat"]) for r in runs}) == 120
    assert [run["status"] for run in runs if run["status"] != "solved"].count("timeout") == 6
    assert all(run["host"] for run in runs)
