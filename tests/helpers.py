"""Puzzles, plug-ins and process helpers that several test files share."""

import json
import os
import pty
import signal
import subprocess
import sys
import termios
import textwrap
import time
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest
from hypothesis import strategies as st

import thermosat
from thermosat import Puzzle
from thermosat.proofs.producer import checked_proof
from thermosat.puzzle import violations
from thermosat.solving.attempt import Attempt
from thermosat.solving.config import configure
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import registry_for
from thermosat.solving.result import solve_and_verify
from thermosat.workflows.conformance.cases import planted

ROOT = Path(__file__).resolve().parent.parent
INPUTS = ROOT / "tests/data/inputs"
CASES = ROOT / "tests/data/cases"
MISBEHAVE = CASES / "plugins/misbehave.py"
REGISTRY = registry_for(Extensions())
FOUR = ROOT / "examples/4x4.txt"
SIX = ROOT / "examples/mip-6x6.json"
THREE_WAYS = ROOT / "examples/mip-5x5_curved_missing_values.json"
FOUR_SOLVED = [".x.x", "...x", "x.xx", ".x.."]
THERMOSAT = [sys.executable, "-m", "thermosat"]

UNSOLVABLE = Puzzle([1, 1], [1, 1, 0], [[(0, 0), (0, 2)], [(1, 2), (1, 0)]], "unsolvable")
AWKWARD_NAMES = ["<script>x</script>", "=1+1", "a_b&c|d"]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


def one(path):
    [puzzle] = thermosat.load(path)
    return puzzle


def stored(corpus, family=""):
    puzzles = thermosat.load(ROOT / f"benchmarks/corpus/{corpus}.jsonl")
    return [puzzle for puzzle in puzzles if family in puzzle.family]


def out_of_reach():
    """A puzzle that no search finishes while a test runs."""
    return next(thermosat.generate(72, 72, shape="winding", kind="random", length=58, seed=1))


def renamed(puzzle, name, **notes):
    return puzzle.replace(name=name, notes=notes)


def without_clues(side):
    """A puzzle with more solutions than anyone can count."""
    return Puzzle([None] * side, [None] * side, [[(r, 0), (r, side - 1)] for r in range(side)])


def save(puzzles, name="puzzles.jsonl"):
    Path(name).write_text(thermosat.convert(puzzles, "json"))
    return name


def runs_in(path):
    records = map(json.loads, Path(path).read_text().splitlines())
    return [record for record in records if record["type"] == "run"]


def every_solution(puzzle):
    """By the definition alone, so it shares nothing with what it tests but the checker."""
    levels = product(*[range(len(tube) + 1) for tube in puzzle.thermometers])
    fillings = (
        frozenset(cell for tube, level in zip(puzzle.thermometers, choice) for cell in tube[:level])
        for choice in levels
    )
    return {filling for filling in fillings if not violations(puzzle, filling)}


def solutions(puzzle, config, **options):
    found = []
    result = thermosat.solve(puzzle, config, limit=None, each=found.append, **options)
    assert result.complete, result.message
    assert len(found) == len(set(found))
    return set(found)


@st.composite
def small_puzzles(draw, side=4):
    """Planted, and then with some clues missing, 0, a full line, or anything."""
    height, width = draw(st.integers(1, side)), draw(st.integers(2, side))
    height, width = draw(st.permutations([height, width]))
    puzzle, _ = planted(height, width, Random(draw(st.integers(0, 10**6))))
    clues = [*puzzle.row_sums, *puzzle.col_sums]
    for line in draw(st.lists(st.integers(0, len(clues) - 1), max_size=3)):
        length = width if line < height else height
        clues[line] = draw(st.sampled_from([None, None, None, 0, length, 1]))
    return Puzzle(clues[:height], clues[height:], puzzle.thermometers)


_PLUGIN = '''\
import ctypes, os, time
from thermosat.plugin import Cnf, Encoded, encoding, exactly

@encoding("{name}", backend="minisat22")
def encode(puzzle):
    """For a test."""
    cnf = Cnf()
    filled = cnf.variables(puzzle.cells)
    steps = puzzle.steps
    lines = [(line.cells, line.clue) for line in puzzle.clued_lines]
{before}
    for lower, upper in steps:
        cnf.implies(filled[upper], filled[lower])
    for cells, clue in lines:
        exactly(cnf, [filled[cell] for cell in cells], clue, "seqcounter")
{after}
    return Encoded(cnf, filled)
'''


def plugin(before="", after="", name="mine"):
    """A file with a right encoding, unless the code put before or after its clauses breaks it."""
    before, after = (textwrap.indent(code, "    ") for code in (before, after))
    Path(f"{name}.py").write_text(_PLUGIN.format(name=name, before=before, after=after))
    return f"{name}.py"


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def invented(path, times, portfolio=(), processor="one", more=lambda label, n: {}):
    """A results file in which each configuration has these times; None is a timeout at 10 s."""
    plan, template = map(
        json.loads, (ROOT / "tests/data/results-v1.jsonl").read_text().splitlines()[:2]
    )
    configs = [dict.fromkeys(["config", "spec", "setup", "code"], label) for label in times]
    runs = [
        template
        | config
        | {"puzzle": f"p{n}", "puzzle_id": f"p{n}", "family": f"f{n % 2}", "repeat": 0}
        | {"status": "solved" if seconds else "timeout", "seconds": seconds or 10, "timeout": 10}
        | {"key": f"{config['config']}{n}", "portfolio": config["config"] in portfolio}
        | more(config["config"], n)
        for config in configs
        for n, seconds in enumerate(times[config["config"]])
    ]
    plan |= {"configs": configs, "puzzles": sorted({run["puzzle_id"] for run in runs})}
    plan["machine"]["processor"] = processor
    plan["settings"]["repeats"] = 1
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in [plan, *runs]))
    return path


def noisy(factor, spread=0.02, seed=0):
    rng = Random(seed)
    return [0.1 * (1 + n) * factor * rng.lognormvariate(0, spread) for n in range(30)]


def needs(program):
    return pytest.mark.needs(program)


def installed(backend):
    return pytest.mark.skipif(not REGISTRY.backend(backend).available, reason=f"no {backend}")


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def configured(label, *plugins):
    return configure(label, registry_for(Extensions.read(plugins)))


def counters(puzzle, label, *plugins, limit=1):
    with Attempt(puzzle, configured(label, *plugins)) as attempt:
        assert solve_and_verify(attempt, limit).status in ("solved", "unsolvable")
        return attempt.counters()


@contextmanager
def started(*command, **environment):
    """As a shell's job in the foreground, even where we were started with Ctrl-C ignored."""
    with subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def on_a_terminal(*arguments, columns=100):
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (24, columns))
    environment = os.environ | {"NO_COLOR": "1", "PYTHONIOENCODING": "utf-8", "COLUMNS": ""}
    with subprocess.Popen([*THERMOSAT, *arguments], stdout=writer, env=environment):
        os.close(writer)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(reader, 2**16):
                shown += chunk
    os.close(reader)
    return shown.decode().replace("\r", "")


def certify(puzzle, most, path=None):
    """Prove a count, and write the certificate if there is one."""
    proof = checked_proof(puzzle, most)
    if path and proof.text:
        Path(path).write_text(proof.text)
    return proof


def varied_puzzles(count, height, width):
    """Yield planted puzzles: in turn as they are, with two clues missing, and with two swapped."""
    rng = Random(5)
    for number in range(count):
        puzzle, _ = planted(height, width, rng, 5)
        rows, columns = list(puzzle.row_sums), list(puzzle.col_sums)
        if number % 3 == 1:
            rows[2] = columns[4] = None
        elif number % 3 == 2:
            rows[3], rows[4] = rows[4], rows[3]
        yield Puzzle(rows, columns, puzzle.thermometers)
