"""What a run records: its limit on conflicts, its memory and CPU time, and how it was ended."""

import sys
from pathlib import Path

import pytest
from helpers import FOUR, SIX, edit, needs, one, plugin, runs_in, save, stored

import thermosat
from thermosat.solving.config import _cpu_quotas


@pytest.fixture(scope="module")
def hard():
    return stored("hard", "winding")[0]


@pytest.mark.parametrize("config", ["native", "order", "asp", "auto"])
def test_a_conflict_limit_stops_a_run_at_the_same_point_every_time(hard, config):
    first, second = thermosat.bench([hard], [config], conflicts=50, repeats=2).runs
    assert first["status"] == "timeout"
    assert first["counters"]["conflicts"] >= 50
    assert first["counters"] == second["counters"]


def test_a_run_within_its_conflict_limit_is_answered():
    assert thermosat.bench(SIX, ["order"], conflicts=1000).runs[0]["status"] == "solved"


def test_a_conflict_limit_lifts_the_time_limit_unless_one_is_given():
    assert thermosat.bench("ci", ["native"], conflicts=9, repeats=1).runs[0]["timeout"] == 3600
    assert thermosat.bench(SIX, ["native"], conflicts=9, timeout=5).runs[0]["timeout"] == 5


@pytest.mark.parametrize("config", ["order@kissat404", "order@lingeling", "smt-pb"])
def test_a_conflict_limit_is_refused_before_any_run_where_it_cannot_be_kept(cli, config):
    outcome = cli("bench", FOUR, "--config", config, "--conflicts", 5, "-o", "r")
    assert outcome.status == 2
    assert "cannot stop after a number of conflicts" in outcome.err
    assert not Path("r").exists()


def test_a_run_is_done_again_only_if_a_new_conflict_limit_could_change_it(cli):
    puzzles = save([one(FOUR), stored("lab", "winding")[0]])
    for limit in 1, 1, 100_000, 200_000:
        cli("bench", puzzles, "--config", "native", "--conflicts", limit, "-o", "r")
    assert sorted(run["conflict_limit"] for run in runs_in("r")) == [1, 1, 100_000]
    assert [run["conflict_limit"] for run in thermosat.load_results("r").runs] == [200_000] * 2


@needs("cadical")
@pytest.mark.parametrize("megabytes", [15, 200])
def test_a_solver_program_is_charged_its_own_peak_memory(megabytes):
    Path("hog.py").write_text(
        f"import os, sys, time\nhoard = b'x' * ({megabytes} - 8) * 2**20\ntime.sleep(0.1)\n"
        "sys.exit(os.system(f'cadical -q {sys.argv[1]}') >> 8)"
    )
    solvers = {"hog": f"{sys.executable} -S hog.py"}
    [run] = thermosat.bench(FOUR, ["order@hog"], solvers=solvers).runs
    assert megabytes - 2 < run["memory_mb"] < megabytes + 10


def test_the_cpu_time_of_a_child_that_is_never_waited_for_is_counted():
    path = plugin(
        "if puzzle.height == 4:\n"
        "    reader, writer = os.pipe()\n"
        "    if not (child := os.fork()):\n"
        "        while time.process_time() < 0.2: pass\n"
        "        os.write(writer, b'x'); time.sleep(60)\n"
        "    os.read(reader, 1); os.kill(child, 9)"
    )
    [run] = thermosat.bench(FOUR, ["mine"], plugins=[path]).runs
    assert run["cpu_seconds"] > 0.15


def test_a_run_that_was_killed_from_outside_is_done_again(cli):
    path = plugin("if puzzle.height == 4 and not os.path.exists('spared'): os.kill(os.getpid(), 9)")
    command = "bench", FOUR, "--plugin", path, "--config", "mine", "-o", "r"
    assert cli(*command).status == 1
    Path("spared").touch()
    assert cli(*command).status == 0
    assert cli("report", "r").status == 0


def test_a_run_that_crashed_by_itself_is_not_done_again(cli):
    path = plugin("if puzzle.height == 4: ctypes.string_at(0)")
    for _ in range(2):
        cli("bench", FOUR, "--plugin", path, "--config", "mine", "-o", "r")
    assert len(runs_in("r")) == 1


@needs("cadical")
def test_resuming_the_runs_of_a_program_says_that_only_its_command_is_tracked(cli):
    Path("wrapper.sh").write_text('exec cadical -q "$1"\n')
    flags = "--solver", "own=sh wrapper.sh", "--config", "order@own", "-o", "r"
    assert "wrapper and" not in cli("bench", save(stored("ci")[:1]), *flags).err
    assert "wrapper and the solver behind it" in cli("bench", "puzzles.jsonl", *flags).err


def test_the_features_of_a_puzzle_are_recorded():
    assert thermosat.bench(SIX, ["native"]).runs[0]["features"]["mean_chain"] > 1


@pytest.mark.parametrize(
    ("membership", "files", "quotas"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, [2]),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}, [1]),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_a_containers_cpu_quota_is_read(tmp_path, membership, files, quotas):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(_cpu_quotas(tmp_path, tmp_path / "membership")) == quotas


@pytest.fixture
def parallel(monkeypatch):
    """A method that declares two cores, on a machine with three."""
    monkeypatch.setattr("thermosat.workflows.experiment.usable_cores", lambda: 3)
    edit(plugin(), "def encode(puzzle)", "def encode(puzzle, cores: int = 2)")
    return "bench", FOUR, "--plugin", "mine.py", "--config"


def test_no_more_cores_are_scheduled_than_the_process_may_use(cli, parallel):
    assert "running 1 job: mine needs 2 of 3 cores" in cli(*parallel, "mine", "--jobs", 3).err
    assert cli(*parallel, "mine:cores=4").status == 2


@pytest.mark.parametrize("flags", [("--conflicts", 9), ("--rank-by", "conflicts")])
def test_the_counters_of_a_parallel_run_are_not_treated_as_repeatable(cli, parallel, flags):
    assert "do not repeat on several cores" in cli(*parallel, "mine", *flags).err


@needs("cadical")
@pytest.mark.parametrize(
    ("child", "expected"), [("pass", 100), ("own = b'y' * 100 * 2**20; sum(range(10**6))", 300)]
)
def test_a_forked_child_counts_only_once_it_works(child, expected):
    Path("hog.py").write_text(
        "import os, sys, time\nhoard = b'x' * 92 * 2**20\n"
        f"if not os.fork():\n    {child}; time.sleep(0.3); os._exit(0)\nos.wait()\n"
        "sys.exit(os.system(f'cadical -q {sys.argv[1]}') >> 8)"
    )
    solvers = {"hog": f"{sys.executable} -S hog.py"}
    [run] = thermosat.bench(FOUR, ["order@hog"], solvers=solvers, memory=expected + 50).runs
    assert run["status"] == "solved"
    assert expected - 10 < run["memory_mb"] < expected + 10
