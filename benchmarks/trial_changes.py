"""The changes on which benchmarks/gate_trials.py tries the gate."""

import os
import shutil
import subprocess
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

from trial_project import CHAINED, COUNTER, PARTS, Change, Project, edited

LONG_LINE_FAMILY = "planted-winding-14x14-L7"


def installed_helper(project: Project) -> None:
    project.write("src/labparts/__init__.py", (project.folder / PARTS).read_text())
    project.git("rm", "-qf", PARTS)
    for file in COUNTER, CHAINED:
        project.edit(file, "lab.parts", "labparts")
    project.edit("pyproject.toml", 'name = "lab"', 'name = "labparts"')
    project.commit()
    waste = (
        "    for before, after in puzzle.steps * 60:\n"
        "        Cnf().implies(filled[after], filled[before])\n"
    )
    project.edit("src/labparts/__init__.py", "    return cnf", waste + "    return cnf")
    project.command[0] = str(project.virtual_environment("venv") / "bin/python")
    install = ["-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index", "."]
    subprocess.run(
        [project.command[0], *install], cwd=project.folder, check=True, capture_output=True
    )


def submodule(project: Project) -> None:
    shutil.move(project.folder / "lab", project.folder.parent / "lab")
    project.git("init", "-q", inside="../lab")
    project.commit(inside="../lab")
    project.commit()
    project.git("submodule", "add", "-q", str(project.folder.parent / "lab"), "lab")
    project.commit()
    project.slow_down(29)
    project.commit(inside="lab")


def solver_script(project: Project) -> None:
    once = 'exec cadical -q "$1"\n'
    project.write("solve.sh", once)
    project.arguments = ["suite.toml", "--solver", "own=sh solve.sh", "--config", "counter@own"]
    project.commit()
    project.write("solve.sh", 'for n in 1 2 3; do cadical -q "$1" >/dev/null; done\n' + once)


def renamed_plugin(project: Project) -> None:
    project.git("mv", COUNTER, "old.py")
    project.write("lab/__init__.py", "")
    project.arguments = ["puzzles.toml", "--plugin", "new.py", "--config", "counter"]
    project.write("puzzles.toml", 'puzzles = ["ci"]\nfilter = "size<=14"\nrepeats = 1\n')
    project.commit()
    project.git("mv", "old.py", "new.py")
    project.slow_down(5, file="new.py")


def behind_a_cache(project: Project) -> None:
    project.edit(COUNTER, "def counter", "@cache\ndef counter")
    project.edit(COUNTER, "from lab", "from functools import cache\nfrom lab")
    project.commit()
    project.slow_down(4)


def other_z3(project: Project) -> None:
    """The installed z3 stands for the old version, and a copy with a slower `check` for the new."""
    project.write("requirements.txt", "z3-solver==1\n")
    project.commit()
    project.write("requirements.txt", "z3-solver==2\n")
    home, original = (
        project.virtual_environment("upgraded"),
        Path(str(import_module("z3").__file__)),
    )
    [site] = home.glob("lib/*/site-packages")
    shutil.copytree(original.parent, site / "z3", copy_function=os.symlink)
    (site / "z3/__init__.py").unlink()
    slower = "\n_check = Solver.check\nSolver.check = lambda s: (sum(range(10**6)), _check(s))[1]\n"
    (site / "z3/__init__.py").write_text(original.read_text() + slower)
    project.command[0] = str(home / "bin/python")
    project.arguments = ["suite.toml", "--config", "smt-pb", "--base-python", sys.executable]


def crash_in_the_last_stage(project: Project) -> None:
    line = 'context.count("plain rounds")'
    [file] = [f for f in (project.folder / "encodings").glob("*.py") if line in f.read_text()]
    project.edit(f"encodings/{file.name}", line, "raise ValueError")
    project.arguments += ["--config", "auto"]


def inserted(file: str, anchor: str, lines: str, function: str | None = None) -> Change:
    """Return the change that puts some lines before the anchor."""
    return edited(file, anchor, lines + anchor, function)


def _encoder(share: float, condition: str = "True") -> Change:
    return Change(partial(Project.slow_down, share=share, condition=condition), "counter")


# Slowdowns that are small, confined, or hard to see.
SLOWDOWNS = {
    "Encoder 10% slower": _encoder(0.1),
    "Encoder 15% slower": _encoder(0.15),
    "Encoder 30% slower": _encoder(0.3),
    "Encoder 3 times slower on one family": _encoder(2, "puzzle.height == 8"),
    "Encoder 11 times slower on the two large puzzles": _encoder(10, "puzzle.height == 14"),
    "A slower helper, installed without -e": Change(installed_helper),
    "A slower plug-in in a submodule": Change(submodule),
    "A slower --solver script": Change(solver_script),
    "A slower plug-in whose file was renamed": Change(renamed_plugin),
    "A slower encoder behind functools.cache": Change(behind_a_cache),
    "Peak memory up by 286 MB": inserted(PARTS, "    cnf = Cnf()", "    b'x' * 300_000_000\n"),
    "Another z3, with --base-python": Change(other_z3),
    "A slower start-up": inserted("thermosat/cli/solve.py", "import json", "import numpy\n"),
    "An exception in the last stage of auto": Change(crash_in_the_last_stage, None, True),
}

# For the slowdowns whose cause is to be named, `counter` is first split into several functions,
# so that there is a wrong one to name.
LAYERED_COUNTER = '''\
import copy, fractions, itertools, json, logging, re
from functools import cache

from lab.parts import no_gaps

from thermosat.plugin import Encoded, encoding, exactly


@cache
def binomials(length):
    rows = [[1]]
    for _ in range(length):
        rows.append([a + b for a, b in zip([0, *rows[-1]], [*rows[-1], 0])])
    return rows[-1]


def literals_of(line, filled):
    return [filled[cell] for cell in line.cells]


def validate(puzzle):
    seen = set()
    for cell in puzzle.cells:
        assert cell not in seen
        seen.add(cell)


class Tally:
    def __init__(self):
        self.ways = []

    def record(self, line):
        self.ways.append(binomials(len(line.cells))[line.clue])


def clued_lines(puzzle):
    for line in puzzle.clued_lines:
        yield line


def add_clue(cnf, literals, clue):
    exactly(cnf, literals, clue, "seqcounter")


@encoding("counter", backend="minisat22")
def counter(puzzle):
    """Each clue is a sequential counter."""
    validate(puzzle)
    cnf, filled = no_gaps(puzzle)
    tally = Tally()
    for line in clued_lines(puzzle):
        tally.record(line)
        add_clue(cnf, literals_of(line, filled), line.clue)
    return Encoded(cnf, filled)
'''


def _layered(function: str, old: str, new: str, helper: str = "", file: str = COUNTER) -> Change:
    def apply(project: Project) -> None:
        project.write(COUNTER, LAYERED_COUNTER)
        project.commit()
        project.edit(file, old, new)
        project.append(file, helper)

    return Change(apply, function)


def _before(function: str, anchor: str, line: str, helper: str = "", file: str = COUNTER) -> Change:
    indentation = anchor[: len(anchor) - len(anchor.lstrip())]
    return _layered(function, anchor, f"{indentation}{line}\n{anchor}", helper, file)


_END, _EXACTLY, _LITERALS = "    return Encoded", "    exactly(", "    return [filled"

NAMED_SLOWDOWNS = {
    "A new helper": _before(
        "normalise",
        _END,
        "normalise(cnf)",
        "def normalise(cnf):\n    return {tuple(sorted(c, key=abs)) for c in cnf.clauses}\n",
    ),
    "A list in place of a set": _layered(
        "validate",
        "set()\n    for cell in puzzle.cells:\n        assert cell not in seen\n        seen.add",
        "[]\n    for cell in puzzle.cells:\n        assert cell not in seen\n        seen.append",
    ),
    "A lost cache": _layered("binomials", "@cache\n", ""),
    "Extra calls of an unchanged function": _before(
        "validate", "        tally.record", "validate(puzzle)"
    ),
    "A deep copy": _before(
        "no_gaps", "    return cnf", "copy.deepcopy(filled)", "import copy", PARTS
    ),
    "A log message that is never shown": _before(
        "add_clue", _EXACTLY, 'logging.debug(f"clauses so far: {cnf.clauses[-150:]}")'
    ),
    "A round trip through JSON": _before("counter", _END, "json.loads(json.dumps(cnf.clauses))"),
    "A regular expression for each line": _before(
        "literals_of", _LITERALS, 're.compile(f"^({line.clue}|{line.cells[-1]})$")'
    ),
    "Exact arithmetic in a method": _before(
        "Tally.record",
        "        self.ways.append",
        "sum(fractions.Fraction(1, n) for n in binomials(len(line.cells)))",
    ),
    "A sort inside a generator": _before(
        "clued_lines", "        yield line", "sorted(puzzle.cells, key=lambda cell: cell[::-1])"
    ),
    "A recursion without memoisation": _before(
        "ways",
        "        self.ways.append",
        "ways(min(9, len(line.cells)), 4)",
        "def ways(n, k):\n    return 1 if k in (0, n) else ways(n - 1, k) + ways(n - 1, k - 1)\n",
    ),
    "A scan of all clauses for each step": _before(
        "no_gaps", "        cnf.implies", "assert [0] not in cnf.clauses * 4", file=PARTS
    ),
    "A search for each cell's index": _layered(
        "literals_of", "[filled[cell] for", "[[*filled.values()][[*filled].index(cell)] for"
    ),
    "All pairs of cells in a line": _before(
        "add_clue", _EXACTLY, "[sorted(pair) for pair in itertools.permutations(literals, 2)]"
    ),
    "A sleep": _before("validate", "    seen = set()", "time.sleep(0.03)", "import time"),
    "A large table": _before("Tally.__init__", "        self.ways = []", "[0] * 5_000_000"),
    "A helper that slows only the large puzzles": _before(
        "distances",
        _END,
        "puzzle.height > 12 and distances(puzzle.cells)",
        "def distances(cells):\n    return [abs(a[0] - b[0]) for a in cells for b in cells]\n",
    ),
    "A slower method of the formula": inserted(
        "thermosat/formula/cnf.py",
        "            self.at_mosts.append(",
        "            sum(range(500))\n",
        "Cnf.at_most",
    ),
}


def worse_on_long_lines(project: Project) -> None:
    """Encode the lines of more than 12 cells with a larger encoding."""
    choice = '"totalizer" if len(line.cells) > 12 else "seqcounter"'
    project.edit(COUNTER, '"seqcounter"', choice)


def presolve(project: Project) -> None:
    """Replace the formula by unit clauses if logic solves the puzzle, which slows encoding."""
    project.edit(COUNTER, "encoding, exactly", "deduce, encoding, exactly")
    units = (
        "    if (known := deduce(puzzle).filling) is not None:\n"
        "        cnf.clauses[:] = [[v if cell in known else -v] for cell, v in filled.items()]\n"
    )
    project.edit(COUNTER, "    return Encoded", units + "    return Encoded")


def faster_trunk(project: Project) -> None:
    """Leave a branch that changes only the docs, while the trunk has become faster."""
    project.slow_down(0.5)
    project.commit()
    project.git("branch", "docs")
    project.git("revert", "--no-edit", "HEAD")
    project.git("switch", "-q", "docs")
    project.write("README.md", "Two encodings.\n")


# Burns a fifth more CPU time at the end of each run than the run had taken so far.
_BURN = """
import time
from thermosat.solving.clock import Clock

_stop = Clock.stop


def _slower(clock):
    if clock._phase == "decode":
        end = time.process_time() + 0.2 * (time.process_time() - clock._cpu_since)
        while is_on and time.process_time() < end:
            pass
    _stop(clock)


is_on, Clock.stop = False, _slower
"""


def a_fifth_more_cpu_time(project: Project) -> None:
    project.write("lab/burn.py", _BURN)
    project.edit(COUNTER, "from lab", "from lab import burn\nfrom lab")
    project.commit()
    project.edit(COUNTER, "    cnf, filled =", "    burn.is_on = True\n    cnf, filled =")


def moved_function(project: Project) -> None:
    project.git("mv", PARTS, "lab/steps.py")
    for file in COUNTER, CHAINED:
        project.edit(file, "lab.parts", "lab.steps")


def renamed_variable(project: Project) -> None:
    text = (project.folder / COUNTER).read_text()
    project.write(COUNTER, text.replace("filled", "mercury").replace("cnf", "formula"))


def another_path(project: Project) -> None:
    project.folder = project.folder.rename(project.folder.with_name("a-longer-name" * 9))
    project.environment["PADDING"] = "x" * 777


# Harmless changes. The first kind keeps the formula, and the second reorders its clauses.
SAME_FORMULA = [
    inserted(COUNTER, "    cnf,", "    # A comment.\n" * 40),
    Change(renamed_variable),
    Change(moved_function),
    Change(another_path),
]
REORDERED = [
    edited(COUNTER, "in puzzle.clued_lines", "in puzzle.clued_lines[::-1]"),
    edited(PARTS, "in puzzle.steps", "in puzzle.steps[::-1]"),
]
