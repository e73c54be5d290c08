"""Files that each release wrote still open whole, and exit statuses keep their meaning."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import FOUR, ROOT, SIX, THREE_WAYS, UNSOLVABLE, one, plugin, runs_in, save

import thermosat
from thermosat.measuring.baseline import read_baseline, write_baseline
from thermosat.measuring.merging import merge
from thermosat.measuring.store import read_results
from thermosat.workflows.gating.waivers import new_waivers

FILES = ROOT / "tests/data/released/0.2.0"
LATER = FILES.with_name("0.3.0")
RESULTS = FILES / "results.jsonl"


def test_results_keep_every_field_of_every_run():
    reread = {run["key"]: run for run in merge(RESULTS).public().runs}
    assert len(reread) == 6
    for stored in runs_in(RESULTS):
        # That release checked the solver's own proof, which is no certificate about the puzzle.
        stored = {"proof" if key == "certificate" else key: v for key, v in stored.items()}
        assert stored.items() <= reread[stored["key"]].items()


def test_results_resume_and_keep_their_earlier_runs(cli):
    shutil.copy(RESULTS, "r")
    assert cli("bench", THREE_WAYS, "--config", "asp", "--task", "unique", "--out", "r").status == 0
    assert runs_in("r")[:6] == runs_in(RESULTS)
    assert len(merge("r").runs) == 7


def test_a_baseline_is_written_back_byte_for_byte():
    write_baseline("again.json", read_baseline(FILES / "baseline.json"))
    assert Path("again.json").read_text() == (FILES / "baseline.json").read_text()


def test_a_history_of_version_1_keeps_the_costs_of_every_commit():
    stored = [json.loads(line) for line in (FILES / "history.jsonl").read_text().splitlines()]
    runs = read_results(FILES / "history.jsonl").runs
    assert {(r.config.revision, r.puzzle.id): r.measurement.costs for r in runs} == {
        (line["commit"], puzzle): cost["phases"]
        for line in stored
        for puzzle, cost in line["costs"]["counter"].items()
    }


def test_a_history_of_version_2_keeps_every_run():
    stored = [json.loads(line) for line in (LATER / "history.jsonl").read_text().splitlines()]
    costs = [
        run["costs"]
        for line in stored
        for key, runs in line["measurements"].items()
        if key.startswith(("runs ", "instructions "))
        for run in runs
    ]
    assert [run.measurement.costs for run in read_results(LATER / "history.jsonl").runs] == costs


@pytest.mark.parametrize("folder", [FILES, LATER], ids=lambda folder: folder.name)
def test_an_old_history_is_reported_and_can_be_added_to(folder):
    first, second = thermosat.rank(folder / "history.jsonl").rows
    assert 1.5 < second.par2 / first.par2 < 1.6
    shutil.copy(folder / "history.jsonl", "h")
    thermosat.bench(FOUR, ["native"], out="h")
    assert Path("h").read_text().startswith((folder / "history.jsonl").read_text())


def test_the_results_baseline_and_certificate_of_release_0_3_open_whole():
    reread = {run["key"]: run for run in thermosat.load_results(LATER / "results.jsonl").runs}
    for stored in runs_in(LATER / "results.jsonl"):
        assert stored.items() <= reread.pop(stored["key"]).items()
    write_baseline("again.json", read_baseline(LATER / "baseline.json"))
    assert Path("again.json").read_text() == (LATER / "baseline.json").read_text()
    assert thermosat.check_certificate(one(SIX), LATER / "mip-6x6.cert").solution_count == 1


def test_every_waiver_is_read(tmp_path):
    shutil.copy(FILES / "gate-allow", ".gate-allow")
    waivers = new_waivers(tmp_path / "absent", tmp_path)
    assert [(waiver.pattern, waiver.percent) for waiver in waivers] == [
        ("order", 35),
        ("native", 35),
        ("asp", 35),
        ("guided", 25),
        ("auto:opening=10,budget=10", 60),
    ]


def test_a_board_holds_the_same_cells():
    assert thermosat.solve(one(FOUR), board=FILES / "board.txt").status == "solved"
    Path("wrong.txt").write_text((FILES / "board.txt").read_text().replace("?x??", "xx??"))
    assert thermosat.solve(one(FOUR), board="wrong.txt").status == "unsolvable"


@pytest.mark.parametrize(
    ("status", "command"),
    [
        (0, ["solve", FOUR, "--unique"]),
        (1, ["solve", "none.jsonl"]),
        (1, ["solve", THREE_WAYS, "--unique"]),
        (2, ["solve", "absent.txt"]),
        (3, ["solve", FOUR, "--plugin", "broken.py", "--config", "broken"]),
        (0, ["verify", FOUR, "--board", FILES / "board.txt"]),
        (0, ["bench", "none.jsonl", "--config", "native"]),
        (1, ["bench", FOUR, "--plugin", "broken.py", "--config", "broken"]),
        (2, ["bench", FOUR, "--config", "absent"]),
        (2, ["tune", FOUR, "--config", "native"]),
        (0, ["compare", RESULTS, RESULTS]),
        (3, ["compare", RESULTS, ROOT / "tests/data/results-v1.jsonl"]),
        (2, ["gate", SIX, "--config", "native", "--baseline", "absent.json"]),
        (3, ["gate", SIX, "--config", "native", "--baseline", FILES / "baseline.json"]),
        (2, ["history", "HEAD"]),
    ],
)
def test_an_exit_status_keeps_its_meaning(cli, status, command):
    save([UNSOLVABLE], "none.jsonl")
    plugin("raise ValueError", name="broken")
    assert cli(*command).status == status
