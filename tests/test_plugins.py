import os
import re
import shlex
from pathlib import Path

import pytest
from support import FOUR, ROOT, THERMOSAT, THREE_WAYS, one, plugin, run, solutions

BACKEND = '''
from pysat.solvers import Glucose3
from thermosat.plugin import Solver, backend

@backend("home-made", version="1")
class HomeMade(Solver):
    """A solver for a test."""
    def __init__(self, cnf, lie: bool = False):
        self.solver, self.lie = Glucose3(bootstrap_with=cnf.clauses), lie
    def solve(self):
        return self.solver.solve() and not self.lie
    def values(self, terms):
        return [term in self.solver.get_model() for term in terms]
'''


def test_the_tutorial(cli):
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    [source] = re.findall(r"(?s)```python\n(.*?)```", tutorial)
    assert len(source.splitlines()) < 40
    Path("walk.py").write_text(source)
    commands = re.findall(r"(?m)^    thermosat (.*)", tutorial)
    checked, benched, *others = (cli(*shlex.split(command)) for command in commands)
    assert [outcome.status for outcome in (checked, benched, *others)] == [0] * len(commands)
    assert "walk: passed" in checked.out
    assert all(name in benched.out for name in ("walk", "cardnet", "order"))


def test_a_plugin_can_add_a_backend_with_options(cli):
    Path("solver.py").write_text(BACKEND)
    assert len(solutions(one(THREE_WAYS), "order@home-made", plugins=["solver.py"])) == 3
    assert cli("check", "--plugin", "solver.py", "--config", "order@home-made:lie=true").status == 1


def test_an_installed_package_is_found_by_its_entry_point():
    plugin(name="packaged")
    metadata = Path("packaged-1.dist-info")
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: packaged\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[thermosat.plugins]\npackaged = packaged\n")
    environment = os.environ | {"PYTHONPATH": str(Path.cwd())}
    outcome = run(*THERMOSAT, "bench", FOUR, "--config", "packaged", env=environment)
    assert outcome.status == 0
    assert re.search(r"packaged +1/1", outcome.out)


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("def broken(:", "line 1"),
        ("\nimport absent", "line 2: ModuleNotFoundError"),
        ("x = 1", "declares nothing"),
        ("raise SystemExit", "SystemExit"),
        ("@encoding('order')\ndef f(puzzle): ...", "already declared"),
        ("@encoding('a b')\ndef f(puzzle): ...", "a name is letters"),
        ("@encoding('a')\ndef f(puzzle, size): ...", "needs a default"),
        ("@encoding('a')\ndef f(puzzle, presolve=1): ...", "reserved"),
    ],
)
def test_a_bad_plugin_gets_a_message(cli, source, complaint):
    header = "from thermosat.plugin import encoding\n" if "@" in source else ""
    Path("bad.py").write_text(header + source)
    status, _, err = cli("list", "--plugin", "bad.py")
    assert status == 2
    assert err.startswith("thermosat: bad.py: ")
    assert complaint in err


def test_built_in_encodings_use_only_the_public_api():
    for path in (ROOT / "encodings").glob("*.py"):
        assert set(re.findall(r"(?m)^(?:from|import) (\S+)", path.read_text())) == {
            "thermosat.plugin"
        }
