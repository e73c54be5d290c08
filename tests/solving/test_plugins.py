"""Loading plug-ins: files, packages, entry points, helpers and names."""

import os
import re
import shutil
from pathlib import Path

import pytest
from helpers import (
    CASES,
    FOUR,
    ROOT,
    SIX,
    THERMOSAT,
    THREE_WAYS,
    edit,
    one,
    plugin,
    run,
    solutions,
)
from plugin_files import write_plugin

import thermosat
from thermosat.solving.config import configure
from thermosat.solving.engine import Engine
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import registry_for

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
        ("@encoding('a')\n@encoding('a')\ndef f(puzzle): ...", "already declared"),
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
        imported = re.findall(r"(?m)^ *(?:from|import) (thermosat\S*)", path.read_text())
        assert set(imported) == {"thermosat.plugin"}
        assert not re.search(r"(?<!\bself)\._[a-z]", path.read_text())


@pytest.mark.parametrize("flags", [[], ["--timeout", "60"]])
def test_a_plugin_imports_what_lies_beside_it(flags):
    command = "solve", CASES / "files/base.txt", "--plugin", CASES / "plugins/sibling/mine.py"
    Path("parts.py").write_text("raise ValueError('the wrong one')")
    assert run(*THERMOSAT, *command, "--config", "mine", *flags).out.split() == [
        "xx.",
        ".x.",
        "x.x",
    ]


def test_two_plugins_have_their_own_helpers_of_one_name():
    for name, kind in ("one", "totalizer"), ("two", "seqcounter"):
        shutil.copytree(CASES / "plugins/sibling", name)
        edit(f"{name}/mine.py", '"mine"', f'"{name}"')
        edit(f"{name}/parts.py", "totalizer", kind)
    runs = thermosat.bench(FOUR, ["one|two"], plugins=["one/mine.py", "two/mine.py"]).runs
    assert len({run["formula"] for run in runs}) == 2


@pytest.mark.parametrize("path", ["lab", "lab/counter.py"])
def test_a_plugin_can_be_a_package_or_lie_in_one(path):
    plugins = [ROOT / "examples/plugin-repository" / path]
    assert len(solutions(one(THREE_WAYS), "counter", plugins=plugins, timeout=60)) == 3


def test_a_fault_in_a_helper_is_placed_there(cli):
    shutil.copytree(CASES / "plugins/sibling", "own")
    edit("own/parts.py", "def build", "1 / 0\ndef build")
    assert (
        "own/mine.py: parts.py, line 4: ZeroDivisionError"
        in cli("list", "--plugin", "own/mine.py").err
    )


def test_a_plugin_travels_with_its_helpers_and_its_data(tmp_path):
    shutil.copytree(CASES / "plugins/sibling", "own")
    Path("own/kind.txt").write_text("totalizer")
    edit(
        "own/parts.py",
        '"totalizer"',
        '__import__("pathlib").Path(__file__).with_name("kind.txt").read_text()',
    )
    extensions = Extensions.read(["own/mine.py"])
    shutil.rmtree("own")
    with Engine(configure("mine", registry_for(extensions.moved(tmp_path / "far")))) as engine:
        assert engine.solve(one(FOUR), 1, None, {}).status == "solved"


def test_an_encoding_whose_backend_takes_two_kinds_runs_on_either():
    path = write_plugin(
        """
        @backend("both", formulas=("cnf", "linear"))
        class Both(Solver):
            def __init__(self, formula): ...
            def solve(self): ...
            def values(self, terms): ...

        @encoding("mine", backend="both")
        def mine(puzzle):
            return encode("order", puzzle)
        """
    )
    assert len(solutions(one(THREE_WAYS), "mine@cadical195", plugins=[path])) == 3


@pytest.mark.no_cover
@pytest.mark.slow
def test_an_encoding_builds_on_another_plugins_and_is_checked_against_lookahead():
    first = write_plugin(
        '@encoding("first")\ndef first(puzzle): return encode("order", puzzle)', "a/first.py"
    )
    second = write_plugin(
        """
        @encoding("second")
        def second(puzzle):
            cnf, filled = encode("first", puzzle)
            for cell, value in (settle(puzzle, "lookahead") or {}).items():
                cnf.add([cnf.literal(filled[cell], value)])
            return Encoded(cnf, filled)
        """,
        "b/second.py",
    )
    plain, stronger = thermosat.check(plugins=[first, second])
    assert plain.passed
    assert stronger.passed
    assert plain.strength.share == 1
    assert plain.strength.lookahead_share < stronger.strength.lookahead_share <= 1


@pytest.mark.parametrize("name", ["cp", "lazy", "mdd"])
def test_a_users_name_beats_one_that_thermosat_took_later(name):
    path = write_plugin(
        f'@encoding("{name}", backend="glucose4")\ndef mine(puzzle): return encode("order", puzzle)'
    )
    assert thermosat.bench(SIX, [name], plugins=[path]).runs[0]["backend"] == "glucose4"


def test_a_plugin_hides_a_built_in_name_from_users_but_not_from_built_in_methods():
    path = plugin("raise ValueError('the plug-in ran')", name="native")
    assert "the plug-in ran" in thermosat.solve(one(FOUR), "native", plugins=[path]).message
    assert thermosat.solve(one(FOUR), "guided", plugins=[path]).status == "solved"
