"""The code and the commands of the tutorial and its sequel work as they are printed."""

import os
import re
import sys
from pathlib import Path

import pytest
from helpers import ROOT, run

pytestmark = [pytest.mark.slow, pytest.mark.no_cover]


def parts(page):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(r"(?s)```python\n(.*?)```", text), re.findall(r"(?m)^    \$ (.*)", text)


def shell(command):
    identity = {
        f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    command = command.replace("thermosat ", f"'{sys.executable}' -m thermosat ", 1)
    done = run("sh", "-c", command, env=os.environ | identity)
    assert done.status == 0, done.err
    return " ".join(done.out.split())


@pytest.mark.needs("git")
@pytest.mark.thorough
def test_the_walk_through():
    (walk, _), commands = parts("tutorial.md")
    Path("walk.py").write_text(walk)
    shown = " ".join(map(shell, commands))
    for expected in "walk: passed", "Encodings by solvers", "walk#HEAD", "Puzzles by answer":
        assert expected in shown
    for made in "paper/tables-ranking.tex", "paper/figures/cactus.pdf", "artefact/run.sh":
        assert Path(made).is_file()


def test_the_same_from_python():
    Path("notebook.py").write_text(parts("tutorial.md")[0][1])
    done = run(sys.executable, "notebook.py")
    assert done.status == 0, done.err
    assert re.search(r"encoding +ladder +order", done.out)
    assert Path("notebook-artefact/run.sh").is_file()


@pytest.mark.parametrize(("number", "name"), list(enumerate(["cubes", "counting", "climb"])))
def test_a_strategy_a_lazy_encoding_and_a_local_search(number, name):
    sources, commands = parts("strategies.md")
    Path(f"{name}.py").write_text(sources[number])
    check, bench = (command for command in commands if f"{name}.py" in command)
    assert f"{name}: passed" in shell(check)
    assert name in shell(f"{bench} --repeats 1 --filter 'size<=8'")
