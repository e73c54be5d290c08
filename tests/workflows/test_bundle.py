"""`report --bundle` writes a folder from which the study runs again."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from helpers import CASES, FOUR, SIX, edit, plugin, run, runs_in, save, stored

import thermosat
from thermosat.support.files import write_file


@pytest.fixture
def results():
    thermosat.bench(FOUR, ["mine"], plugins=[plugin()], out="r")
    return "r"


@pytest.mark.slow
def test_a_bundle_reruns_elsewhere_with_the_same_formulas_and_counters(cli, tmp_path_factory):
    shutil.copytree(CASES / "plugins/sibling", "own")
    flags = "--plugin", "own/mine.py", "--config", "mine|auto|asp", "--shuffle", "--repeats", 2
    cli("bench", save(stored("ci", "14x14")), SIX, *flags, "--out", "r")
    folder = tmp_path_factory.mktemp("far") / "bundle"
    assert cli("report", "r", "--bundle", folder).status == 0
    shutil.rmtree("own")
    pinned = re.findall("(.*)==", (folder / "requirements.txt").read_text())
    assert {"clingo", "python-sat", "msgspec"} <= set(pinned)
    # Run all of the script but its installation, which needs a package index.
    script = re.sub(r"(?m)^.*-m (venv|pip) .*$", "", (folder / "run.sh").read_text())
    (folder / "run.sh").write_text(script.replace(".venv/bin/python", sys.executable))
    assert run("sh", folder / "run.sh", env={"PATH": os.environ["PATH"]}).status == 0

    def work(path):
        return sorted((r["key"], r["formula"], r["counters"]) for r in runs_in(path))

    assert work(folder / "rerun.jsonl") == work("r")


def test_a_bundle_holds_the_certificates_and_the_conflict_limit(cli):
    flags = "--config", "order", "--conflicts", 500, "--certificates", "proofs", "--out", "r"
    assert cli("bench", FOUR, "--task", "unique", *flags).status == 0
    assert cli("report", "r", "--bundle", "bundle").status == 0
    [certificate] = Path("bundle/certificates").iterdir()
    assert certificate.read_text() == Path("proofs", certificate.name).read_text()
    assert "conflicts = 500\n" in Path("bundle/suite.toml").read_text()
    assert "--conflicts=500" in Path("bundle/run.sh").read_text()


def test_a_folder_that_is_not_empty_is_refused_and_kept(cli, results):
    write_file("bundle/notes.txt", "mine")
    assert cli("report", results, "--bundle", "bundle").status == 2
    assert [file.name for file in Path("bundle").iterdir()] == ["notes.txt"]


def test_code_that_has_changed_since_its_runs_is_refused(cli, results):
    edit("mine.py", "seqcounter", "totalizer")
    assert "have changed since" in cli("report", results, "--bundle", "bundle").err


@pytest.mark.parametrize("module", ["bundle", "reporting"])
def test_an_interrupted_bundle_does_not_block_the_next_attempt(results, monkeypatch, module):
    def interrupted(path, content):
        write_file(path, content)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(f"thermosat.workflows.{module}.write_file", interrupted)
        with pytest.raises(KeyboardInterrupt):
            thermosat.report(results, "r.md", bundle="bundle")
    thermosat.report(results, "r.md", bundle="bundle")
    assert Path("bundle/run.sh").is_file()
