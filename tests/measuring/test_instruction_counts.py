"""Instruction counts, on which the gate relies to repeat."""

from contextlib import closing
from pathlib import Path

import pytest
from helpers import FOUR, needs, one, stored

from thermosat.measuring.records import Settings
from thermosat.measuring.runner import Batch, Job, Runner, start_valgrind

pytestmark = [needs("valgrind"), pytest.mark.no_cover]

FRAGMENTING = """
import ctypes
from thermosat.plugin import Cnf, Encoded, encoding, exactly

libc = ctypes.CDLL(None)
libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]

@encoding("fragmenting", backend="minisat22")
def fragmenting(puzzle, holes: int = 0):
    if puzzle.height == 4:  # Only the run before the one that is compared.
        for block in [libc.malloc(16) for _ in range(2 * holes)][::2]:
            libc.free(block)
    cnf = Cnf()
    filled = cnf.variables(puzzle.cells)
    for before, after in puzzle.steps:
        cnf.implies(filled[after], filled[before])
    for line in puzzle.clued_lines:
        exactly(cnf, [filled[cell] for cell in line.cells], line.clue, "seqcounter")
    return Encoded(cnf, filled)
"""


def test_a_count_does_not_depend_on_how_fragmented_the_heap_is():
    Path("fragmenting.py").write_text(FRAGMENTING)
    labels = "fragmenting", "fragmenting:holes=3000"
    runs = [(puzzle, 0) for puzzle in [one(FOUR), *[stored("ci", "14x14")[0]] * 2]]
    job, settings = Job(labels, plugins=("fragmenting.py",), counts=True), Settings(timeout=120)
    with start_valgrind(None) as valgrind, closing((runner := Runner(job, valgrind)).worker):
        tidy, fragmented = (
            runner.measure(Batch(label, runs, settings, "instructions"))[-1] for label in labels
        )
    assert fragmented.costs["encode"] == pytest.approx(tidy.costs["encode"], rel=0.01)
