import io
import re
import shutil
import sys

import pytest
from helpers import Outcome
from hypothesis import HealthCheck, settings
from trial_project import Project

from thermosat.cli import main

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=35,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Skip the tests whose program is absent, and mark as slow those that CI must run last.

    CI installs Exact, and every program other than git, only in time for the slow tests.
    """
    for item in items:
        programs = {mark.args[0] for mark in item.iter_markers("needs")}
        if programs - {"git"} or re.search(r"\bexact\b", item.name):
            item.add_marker(pytest.mark.slow)
        for program in programs:
            item.add_marker(pytest.mark.skipif(not shutil.which(program), reason=f"no {program}"))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def no_cover_in_workers(request, monkeypatch):
    """Tracing doubles the longest tests, and shorter ones take the same paths."""
    if request.node.get_closest_marker("no_cover"):
        monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command in this process."""

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as usage:
            status = usage.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def lab(tmp_path):
    """A git repository with the example's plug-ins, whose suite has two small puzzles."""
    if not shutil.which("git"):
        pytest.skip("no git")
    project = Project(tmp_path)
    project.edit("suite.toml", "size<=14", "size<=8")
    project.commit()
    return project
