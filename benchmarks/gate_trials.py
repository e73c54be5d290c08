"""Misses and false alarms of the whole gate, on a busy machine: python benchmarks/gate_trials.py

Several gates run at once, which keeps every core busy. Most work on a copy of the example
repository, and those about thermosat itself on a copy of this one.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from time import perf_counter

ROOT = Path(__file__).resolve().parent.parent
FAMILIES = {
    "straight-8x8": "puzzle.height == 8",
    "planted-winding-14x14-L7": "puzzle.height == 14",
}
PARTS, COUNTER, CHAINED = "lab/parts.py", "lab/counter.py", "lab/chained.py"

# Idle steps for each clause that add 1% to the instructions of the example's `counter` encoder.
PER_CENT = "(0.2 if puzzle.height < 12 else 0.125)"
WASTE = """    sum(range(int({steps} * len(cnf.clauses) * ({condition}))))
    return Encoded"""
# Makes every run of one encoding take a fifth more CPU time than it had taken so far.
BURN = """
import time
from thermosat.solving.clock import Clock

_stop = Clock.stop


def _slower(clock):
    if clock._phase == "decode":
        end = time.process_time() + 0.2 * (time.process_time() - clock._cpu_since)
        while _is_victim and time.process_time() < end:
            pass
    _stop(clock)


_is_victim, Clock.stop = False, _slower
"""


class Project:
    def __init__(self, folder: Path, library: bool = False) -> None:
        self.folder, self.environment = folder / "project", dict(os.environ)
        self.python, self.arguments = sys.executable, ["suite.toml", "--config", "counter"]
        junk = shutil.ignore_patterns("__pycache__")
        if library:
            for part in "thermosat", "encodings", "benchmarks/suites", "benchmarks/corpus":
                shutil.copytree(ROOT / part, self.folder / part, ignore=junk)
            self.write(".gitignore", "__pycache__\n")
            self.arguments = ["ci", "--config", "native"]
        else:
            shutil.copytree(ROOT / "examples/plugin-repository", self.folder, ignore=junk)
        self.git("init", "-q")
        self.commit()

    def git(self, *arguments: str, inside: str = "") -> None:
        who = ["-c", "user.name=trial", "-c", "user.email=trial@example.org"]
        command = ["git", *who, "-c", "protocol.file.allow=always", *arguments]
        subprocess.run(command, cwd=self.folder / inside, check=True, capture_output=True)

    def commit(self, inside: str = "") -> None:
        self.git("add", "-A", inside=inside)
        self.git("commit", "-qm", "A change", "--allow-empty", inside=inside)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def edit(self, name: str, old: str, new: str) -> None:
        text = (self.folder / name).read_text()
        assert old in text, (name, old)
        self.write(name, text.replace(old, new, 1))

    def slow(self, share: float, condition: str = "True", file: str = COUNTER) -> None:
        steps = f"{100 * share:g} * {PER_CENT}"
        self.edit(file, "    return Encoded", WASTE.format(steps=steps, condition=condition))

    def virtual_environment(self, name: str) -> Path:
        """One that sees all that this Python does, behind its own packages."""
        home = self.folder.parent / name
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
        [site] = home.glob("lib/*/site-packages")
        (site / "outer.pth").write_text("\n".join([str(ROOT), *filter(None, sys.path[1:])]))
        return home

    def thermosat(self, *arguments: str) -> subprocess.CompletedProcess:
        command = [self.python, "-m", "thermosat", *arguments]
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )

    def gate(self, *more: str) -> tuple[str, list[dict]]:
        """The outcome of committing what has changed, and the findings that fail."""
        self.commit()
        out = self.folder.parent / "gate.json"
        done = self.thermosat(
            "gate", *self.arguments, "--against", "HEAD~1", "--json", str(out), *more
        )
        if done.returncode == 2:
            return "refused", [{"message": done.stderr.strip().splitlines()[-1]}]
        ruling = json.loads(out.read_text())
        return ruling["outcome"], [f for f in ruling["findings"] if f["result"] == "fail"]


def installed_helper(project: Project) -> None:
    project.git("mv", "lab/parts.py", "parts.py")
    project.write("src/labparts/__init__.py", (project.folder / "parts.py").read_text())
    project.git("rm", "-qf", "parts.py")
    for file in COUNTER, CHAINED:
        project.edit(file, "lab.parts", "labparts")
    project.edit("pyproject.toml", 'name = "lab"', 'name = "labparts"')
    project.commit()
    project.edit(
        "src/labparts/__init__.py",
        "in puzzle.steps:",
        "in puzzle.steps * 60:\n        pass\n    for before, after in puzzle.steps:",
    )
    project.edit(
        "src/labparts/__init__.py",
        "        pass",
        "        Cnf().implies(filled[after], filled[before])",
    )
    project.python = str(project.virtual_environment("venv") / "bin/python")
    install = ["-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index", "."]
    subprocess.run([project.python, *install], cwd=project.folder, check=True, capture_output=True)


def submodule(project: Project) -> None:
    shutil.move(project.folder / "lab", project.folder.parent / "lab")
    project.git("init", "-q", inside="../lab")
    project.commit(inside="../lab")
    project.commit()
    project.git("submodule", "add", "-q", str(project.folder.parent / "lab"), "lab")
    project.commit()
    project.slow(29)
    project.commit(inside="lab")


def solver_script(project: Project) -> None:
    project.write("solve.sh", 'exec cadical -q "$1"\n')
    project.arguments = ["suite.toml", "--solver", "own=sh solve.sh", "--config", "counter@own"]
    project.commit()
    project.write(
        "solve.sh", 'for n in 1 2 3; do cadical -q "$1" >/dev/null; done\nexec cadical -q "$1"\n'
    )


def renamed(project: Project) -> None:
    project.git("mv", COUNTER, "old.py")
    project.write("lab/__init__.py", "")
    project.arguments = ["puzzles.toml", "--plugin", "new.py", "--config", "counter"]
    project.write("puzzles.toml", 'puzzles = ["ci"]\nfilter = "size<=14"\nrepeats = 1\n')
    project.commit()
    project.git("mv", "old.py", "new.py")
    project.slow(5, file="new.py")


def cached(project: Project) -> None:
    project.edit(COUNTER, "def counter", "@cache\ndef counter")
    project.edit(COUNTER, "from lab", "from functools import cache\nfrom lab")
    project.commit()
    project.slow(4)


def other_z3(project: Project) -> None:
    """The old version stands in as today's; the new one, as today's with a slower `check`."""
    project.write("requirements.txt", "z3-solver==1\n")
    project.commit()
    project.write("requirements.txt", "z3-solver==2\n")
    home = project.virtual_environment("upgraded")
    [site] = home.glob("lib/*/site-packages")
    shutil.copytree(Path(__import__("z3").__file__).parent, site / "z3", copy_function=os.symlink)
    (site / "z3/__init__.py").unlink()
    slower = "\n_check = Solver.check\nSolver.check = lambda s: (sum(range(10**6)), _check(s))[1]\n"
    (site / "z3/__init__.py").write_text(Path(__import__("z3").__file__).read_text() + slower)
    project.python = str(home / "bin/python")
    project.arguments = ["suite.toml", "--config", "smt-pb", "--base-python", sys.executable]


def in_the_library(file: str, old: str, added: str, *arguments: str) -> Callable[[Project], None]:
    def change(project: Project) -> None:
        project.edit(file, old, added + old)
        project.arguments += arguments

    change.library = True
    return change


def edited(file: str, old: str, new: str) -> Callable[[Project], None]:
    return lambda project: project.edit(file, old, new)


MISSES = {
    "Encoder 10% slower": partial(Project.slow, share=0.1),
    "Encoder 15% slower": partial(Project.slow, share=0.15),
    "Encoder 30% slower": partial(Project.slow, share=0.3),
    "Encoder 3 times slower on one family": partial(
        Project.slow, share=2, condition=FAMILIES["straight-8x8"]
    ),
    "Encoder 11 times slower on the two large puzzles": partial(
        Project.slow, share=10, condition="puzzle.height == 14"
    ),
    "A slower helper, installed without -e": installed_helper,
    "A slower plug-in in a submodule": submodule,
    "A slower --solver script": solver_script,
    "A slower plug-in whose file was renamed": renamed,
    "A slower encoder behind functools.cache": cached,
    "Peak memory up by 286 MB": edited(
        PARTS, "    cnf = Cnf()", "    b'x' * 300_000_000\n    cnf = Cnf()"
    ),
    "Another z3, with --base-python": other_z3,
    "A slower Puzzle()": in_the_library(
        "thermosat/puzzle/ir.py", "        check_size(height", "        sum(range(100_000))\n"
    ),
    "A slower reader": in_the_library(
        "thermosat/formats/labels.py", "    lines = grid_lines", "    sum(range(50_000))\n"
    ),
    "A slower start-up": in_the_library("thermosat/cli/solve.py", "import json", "import numpy\n"),
    "raise in the last stage of auto": in_the_library(
        "encodings/auto.py",
        "            plain = plain or",
        "            raise ValueError\n",
        "--config",
        "auto",
    ),
}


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


SAME_FORMULA = [
    edited(COUNTER, "    cnf,", "    # A comment.\n" * 40 + "    cnf,"),
    renamed_variable,
    moved_function,
    another_path,
]
REORDERED = [
    edited(COUNTER, "in puzzle.clued_lines", "in puzzle.clued_lines[::-1]"),
    edited(PARTS, "in puzzle.steps", "in puzzle.steps[::-1]"),
]


def miss(name: str, folder: Path) -> tuple[bool, str]:
    project = Project(folder, hasattr(MISSES[name], "library"))
    MISSES[name](project)
    outcome, failures = project.gate()
    worst = max(failures, key=lambda finding: finding.get("ratio", 1e9), default={"message": ""})
    return outcome in ("failed", "refused"), f"{name}: {outcome}: {worst['message'][:100]}"


def creep(folder: Path) -> tuple[bool, str]:
    project = Project(folder)
    for _ in range(5):
        project.slow(0.04)
        project.commit()
    found = json.loads(
        project.thermosat("history", "HEAD~5..HEAD", *project.arguments, "--json").stdout
    )
    return bool(found["creep"]) and not found["steps"], f"Five commits of 4%: {found['creep']}"


def small(number: int, folder: Path) -> tuple[bool, str]:
    project, family = Project(folder), list(FAMILIES)[number % 2]
    project.environment["PADDING"] = "x" * 37 * number
    project.slow(0.05, FAMILIES[family])
    _, failures = project.gate("--threshold", "3")
    named = [
        f
        for f in failures
        if (f.get("family"), f.get("phase")) == (family, "encode") and "puzzle" not in f
    ]
    is_alone = all(f.get("family") in (None, family) for f in failures)
    return bool(named) and is_alone, named[0]["message"] if named else str(failures)


def harmless(changes: list, flags: list[str], number: int, folder: Path) -> tuple[bool, str]:
    project = Project(folder)
    project.environment["PADDING"] = "x" * 53 * number
    project.edit("suite.toml", "repeats", f"seed = {number}\nrepeats")
    project.commit()
    changes[number % len(changes)](project)
    outcome, failures = project.gate(*flags)
    return outcome in ("passed", "inconclusive"), f"{outcome} {failures or ''}"


def timed(folder: Path) -> tuple[bool, str]:
    project = Project(folder)
    project.write("lab/burn.py", BURN)
    project.edit(COUNTER, "from lab", "from lab import burn\nfrom lab")
    project.commit()
    project.edit(COUNTER, "    cnf, filled =", "    burn._is_victim = True\n    cnf, filled =")
    outcome, failures = project.gate("--measure", "time")
    return outcome == "failed", failures[0]["message"] if failures else outcome


STUDIES = {
    "misses": [*[partial(miss, name) for name in MISSES], creep],
    "small": [partial(small, n) for n in range(20)],
    "harmless": [partial(harmless, SAME_FORMULA + REORDERED, [], n) for n in range(60)],
    "harmless at 3%": [partial(harmless, SAME_FORMULA, ["--threshold", "3"], n) for n in range(20)],
    "harmless on time": [
        partial(harmless, SAME_FORMULA, ["--measure", "time"], n) for n in range(40)
    ],
    "slower on time": [timed] * 20,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES), help=", ".join(STUDIES))
    parser.add_argument("--most", type=int, help="trials of each study")
    options, right, total = parser.parse_args(), Counter(), Counter()

    def run(job: tuple[str, Callable]) -> None:
        start = perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            is_right, words = job[1](Path(folder))
        right[job[0]], total[job[0]] = right[job[0]] + is_right, total[job[0]] + 1
        print(
            (
                f"{job[0]}, {'right' if is_right else 'WRONG'}, "
                f"{perf_counter() - start:.0f} s: {words}"
            ),
            flush=True,
        )

    jobs = [(name, trial) for name in options.studies for trial in STUDIES[name][: options.most]]
    with ThreadPoolExecutor((os.cpu_count() or 1) + 1) as pool:
        list(pool.map(run, jobs))
    for name in options.studies:
        print(f"{name}: {right[name]} of {total[name]} right")


if __name__ == "__main__":
    main()
