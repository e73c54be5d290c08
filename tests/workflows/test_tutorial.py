"""The code and the commands of docs/tutorial.md work as they are printed."""

import re
import shlex
from pathlib import Path

import pytest
from helpers import (
    ROOT,
)


@pytest.mark.parametrize(
    ("part", "names"), [(1, ["walk"]), (2, ["cubes", "leaning"]), (3, ["counting"])]
)
@pytest.mark.no_cover
@pytest.mark.slow
def test_the_tutorial(cli, part, names):
    tutorial = (ROOT / "docs/tutorial.md").read_text().split("\n## Part ")[part]
    sources = re.findall(r"(?s)```python\n(.*?)```", tutorial)
    for name, source in zip(names, sources, strict=True):
        assert len(source.splitlines()) < (40 if part == 1 else 50)
        Path(f"{name}.py").write_text(source)
    commands = re.findall(r"(?m)^    \$ thermosat (.*)", tutorial)
    commands = [
        f"{c} --repeats 1 --filter 'size<=10'" if c.startswith("bench") else c for c in commands
    ]
    checked, benched, *others = (cli(*shlex.split(command)) for command in commands)
    assert [outcome.status for outcome in (checked, benched, *others)] == [0] * len(commands)
    assert all(f"{name}: passed" in checked.out for name in names)
    assert all(name in benched.out for name in (*names, "native"))
