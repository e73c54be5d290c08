"""The results file: what it records, resuming, shards, replay and older formats."""

import csv
import json
import shlex
import shutil
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import (
    FOUR,
    ROOT,
    SIX,
    THERMOSAT,
    THREE_WAYS,
    plugin,
    runs_in,
    wait_until,
)

import thermosat
from thermosat.measuring.merging import merge
from thermosat.measuring.store import open_store

RELEASED = ROOT / "tests/data/results-v1.jsonl"


TWO = "--config", "native", "--config", "order"


def slots(runs):
    return sorted((run["puzzle_id"], run["config"], run["repeat"]) for run in runs)


def test_a_run_records_its_phases_and_the_file_its_origin(cli):
    status, out, _ = cli("bench", FOUR, SIX, "--out", "r")
    plan, *runs = map(json.loads, Path("r").read_text().splitlines())
    assert status == 0
    assert plan["version"] == 1
    assert len(runs) == 10
    assert {"thermosat", "python", "z3"} <= plan["versions"].keys()
    assert plan["machine"]["cores"] > 0
    for run in runs:
        phases = [run[f"{name}_seconds"] for name in ("encode", "load", "solve", "decode")]
        assert min(phases) > 0
        assert sum(phases) == pytest.approx(run["seconds"], abs=1e-6)
        assert min(run["cpu_seconds"], run["peak_mb"], run["size"]["variables"]) > 0
        assert "conflicts" in run["counters"]
    assert "Ranking by total time" in out
    assert max(map(len, out.splitlines())) <= 100


@pytest.mark.slow
def test_resuming_after_kill_9_repeats_and_loses_nothing(cli):
    command = ["bench", FOUR, SIX, "--plugin", plugin("time.sleep(0.01)"), "--config", "mine"]
    command += ["--repeats", "40", "--out", "r"]
    with subprocess.Popen([*THERMOSAT, *command]) as process:
        wait_until(lambda: Path("r").exists() and Path("r").read_text().count("\n") > 5)
        process.kill()
    kept = Path("r").read_text().rpartition("\n")[0]
    assert kept.count("\n") < 80
    with Path("r").open("a") as file:
        file.write('{"type": "run", "puzz')
    assert cli(*command).status == 0
    assert Path("r").read_text().startswith(kept)
    assert len(runs_in("r")) == len(set(slots(runs_in("r")))) == 80
    finished = Path("r").read_text()
    assert "0 runs to do, 80 recorded" in cli(*command).err
    assert Path("r").read_text() == finished


def test_a_writer_that_is_about_to_end_is_waited_for():
    with ExitStack() as writer:
        writer.enter_context(open_store("r"))  # It writes nothing, so it removes the file again.
        threading.Timer(0.3, writer.close).start()
        thermosat.bench(FOUR, "native", out="r")
    assert len(runs_in("r")) == 1


def test_a_writer_that_stays_is_not_joined():
    with open_store("r"), pytest.raises(thermosat.InputError, match="another process is writing"):
        thermosat.bench(FOUR, "native", out="r")


@pytest.mark.parametrize(
    "content", ["my notes\n", '{"type": "run"}\n', "no line end", SIX.read_text()]
)
def test_a_file_that_is_not_ours_is_left_alone(cli, content):
    Path("r").write_text(content)
    assert cli("bench", FOUR, "--out", "r").status == 2
    assert Path("r").read_text() == content


@pytest.mark.slow
def test_shards_split_the_plan_and_report_notices_gaps_and_overlap(cli):
    for shard in (1, 2, 3):
        cli("bench", "ci", *TWO, "--shard", f"{shard}/3", "--out", shard)
    runs = [run for shard in "123" for run in runs_in(shard)]
    assert len(runs) == len(set(slots(runs))) == 66
    whole = cli("report", 1, 2, 3).out
    assert "33/33" in whole
    assert "gap" not in whole
    assert "no file holds shard 2/3" in cli("report", 1, 3).out
    assert "overlap: 22 runs" in cli("report", 1, 2, 3, 3).out


@pytest.mark.slow
def test_the_replay_command_repeats_one_shuffled_run(cli):
    cli(
        "bench",
        "ci",
        "--config",
        "cardnet",
        "--filter",
        "winding,size<20",
        "--seed",
        4,
        "--out",
        "r",
    )
    run = next(run for run in runs_in("r") if run["repeat"] == 2)
    assert len({other["formula"] for other in runs_in("r")}) == 12
    cli(*shlex.split(cli("report", "r", "--replay", run["key"]).out)[1:], "--out", "again")
    [again] = runs_in("again")
    assert again["formula"] == run["formula"]
    assert again["counters"] == run["counters"]


def test_results_of_a_later_format_are_refused(cli):
    cli("bench", FOUR, *TWO, "--out", "r")
    Path("r").write_text(Path("r").read_text().replace('"version": 1', '"version": 99'))
    assert "upgrade thermosat" in cli("report", "r").err


def test_a_file_of_the_first_release_opens_whole_and_resumes(cli):
    shutil.copy(RELEASED, "r")
    for old, new in zip(runs_in("r"), merge("r").public().runs):
        assert old.items() <= new.items()
    assert cli("bench", FOUR, "--config", "asp", "--out", "r").status == 0
    for old, new in zip(runs_in(RELEASED), runs_in("r")):
        assert (old | {"origin": new["origin"]}).items() <= new.items()
    assert len(merge("r").runs) == 5


def test_an_observation_that_release_0_1_overwrote_with_a_verdict_is_recovered():
    plan, line = map(json.loads, RELEASED.read_text().splitlines()[:2])
    del line["filling"]
    line |= {
        "status": "wrong",
        "message": "it claims no solution, but the corpus says unique",
        "expect": None,
    }
    Path("r").write_text(f"{json.dumps(plan)}\n{json.dumps(line)}\n")
    assert merge("r").runs[0].verdict.status == "unsolvable"


def test_the_csv_has_every_counter_and_size():
    results = thermosat.bench(THREE_WAYS, ["native|guided|asp"])
    header = next(csv.reader(thermosat.report(results, "r.csv").splitlines()))
    assert {name for run in results.runs for name in [*run["counters"], *run["size"]]} <= set(
        header
    )


def test_replay_accepts_the_keyword_of_either_release():
    commands = thermosat.replay(RELEASED, key="4x4")
    assert commands
    assert thermosat.replay(RELEASED, wanted="4x4") == commands
