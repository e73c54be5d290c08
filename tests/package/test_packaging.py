"""The package installs, works outside its checkout, and documents its public names."""

import os
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from helpers import FOUR, FOUR_SOLVED, ROOT, run, save, stored
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import thermosat
import thermosat.plugin

PIP = sys.executable, "-m", "pip", "--disable-pip-version-check"
NEEDS_GIT = pytest.mark.skipif(not shutil.which("git"), reason="no git")
OFFLINE = "--no-deps", "--no-build-isolation", "--no-index"


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", pytest.param("git", marks=NEEDS_GIT)])
def test_an_installed_copy_works_outside_the_checkout(route):
    junk = shutil.ignore_patterns(".*", "__pycache__", "tests", "docs")
    source = Path(shutil.copytree(ROOT, "source", ignore=junk)).resolve()
    if route == "wheel":
        assert run(*PIP, "wheel", *OFFLINE, source).status == 0
        [requirement] = Path().glob("*.whl")
    else:
        git = "git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-C", source
        for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
            assert run(*git, *step).status == 0
        requirement = f"git+{source.as_uri()}"
    assert run(*PIP, "install", *OFFLINE, "--target", "site", requirement).status == 0
    shutil.rmtree(source)
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(Path("site").resolve())}
    where = "from thermosat.support.files import bundled; print(bundled('encodings'))"
    assert run(sys.executable, "-c", where, env=environment).out.startswith(
        environment["PYTHONPATH"]
    )
    assert run("site/bin/thermosat", "solve", FOUR, env=environment).out.split() == FOUR_SOLVED
    assert "4/4" in run("site/bin/thermosat", "bench", "--filter", "10x10", env=environment).out
    hard = save(stored("hard", "60x60")[:1])
    assert run("site/bin/thermosat", "solve", hard, "--timeout=5", env=environment).status == 0
    assert Path("site/thermosat/py.typed").exists()
    assert Path("site/thermosat/rendering/page/page.html").exists()


@pytest.mark.parametrize("module", [thermosat, thermosat.plugin])
def test_every_public_name_exists_and_is_in_the_manual(module):
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    for name in module.__all__:
        assert getattr(module, name)
        assert f"`{name}" in manual, name


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pairs = [line.split("==") for line in lines if "==" in line]
    pinned = {canonicalize_name(name): version for name, version in pairs}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for group in project["dependencies"], *project["optional-dependencies"].values():
        for requirement in map(Requirement, group):
            if requirement.name != "thermosat":
                version = pinned[canonicalize_name(requirement.name)]
                assert requirement.specifier.contains(version, prereleases=True), requirement
