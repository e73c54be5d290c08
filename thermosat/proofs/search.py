"""Refute a puzzle by clause learning, with clauses that mention only the cells.

A solver with native cardinality constraints needs no auxiliary variables, so what it learns is
already a proof about the puzzle. Gluecard logs such a proof, and finishes easy puzzles alone.
clingo needs far fewer conflicts on hard ones, but a few of the nogoods that it logs do not follow
by unit propagation. Its log is therefore replayed on Gluecard, which proves the missing steps.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from thermosat.proofs.checker.checker import blocking_clause, variable
from thermosat.puzzle import Filling, Puzzle, checked
from thermosat.support.errors import SolverError

Clause = tuple[int, ...]

# Conflicts that Gluecard gets for each solution before clingo takes over. Chosen by trial, to be
# about as much work as starting clingo.
OPENING_CONFLICTS = 1000
# The settings with which `auto` refutes, which `tune` found.
CLINGO_OPTIONS = ("--score-res=multiset", "--restarts=L,2000")
_CLINGO_STATUSES = (0, 10, 20, 30)  # Its Python launcher exits with 0, and the program with these.


class Enumeration:
    """The checked solutions found so far.

    Attributes:
        premises: What a refutation may rely on: the units, and a clause against each solution.
    """

    def __init__(self, puzzle: Puzzle, max_solutions: int | None, units: Iterable[Clause]) -> None:
        self.puzzle, self.max_solutions = puzzle, max_solutions
        self.solutions: list[Filling] = []
        self.premises = list(units)

    @property
    def has_too_many(self) -> bool:
        return self.max_solutions is not None and len(self.solutions) > self.max_solutions

    def add(self, filled: Filling) -> None:
        self.solutions.append(checked(self.puzzle, filled))
        self.premises.append(blocking_clause(self.puzzle, filled))

    def add_model(self, model: Iterable[int]) -> None:
        self.add(frozenset(self.puzzle.cells[literal - 1] for literal in model if literal > 0))


def refute(found: Enumeration) -> list[Clause]:
    """Add the remaining solutions to `found`, and return clauses that refute any further one.

    The clauses mean nothing if the search stopped because it had found too many solutions.
    """
    with _gluecard(found.puzzle, found.premises) as solver:
        while not found.has_too_many:
            solver.conf_budget(OPENING_CONFLICTS)
            answer = solver.solve_limited()
            if answer is None:  # The budget has run out.
                break
            if not answer:
                return _learned(solver.get_proof())
            found.add_model(solver.get_model())
            solver.add_clause(found.premises[-1])  # The clause against that solution.
    # What clingo learns while it enumerates is no proof, so the last run must find nothing new.
    while not found.has_too_many:
        if (lemmas := _run_clingo(found)) is not None:
            return list(_replay(found.puzzle, found.premises, lemmas))
    return []


def gap_clauses(puzzle: Puzzle) -> list[Clause]:
    """Return the clauses that say that a thermometer has no gap."""
    return [(variable(puzzle, lower), -variable(puzzle, upper)) for lower, upper in puzzle.steps]


def clues(puzzle: Puzzle) -> list[tuple[list[int], int]]:
    """Return the variables of each line that has a clue, and the clue."""
    return [([variable(puzzle, c) for c in line.cells], line.clue) for line in puzzle.clued_lines]


def _gluecard(puzzle: Puzzle, clauses: Iterable[Clause]) -> Any:
    """Return PySAT's Gluecard with the rules of a puzzle, these clauses, and a proof log."""
    from pysat.solvers import Gluecard4

    solver = Gluecard4(with_proof=True)
    solver.add_clause((len(puzzle.cells), -len(puzzle.cells)))  # Declares every variable.
    for cells, clue in clues(puzzle):
        solver.add_atmost(cells, clue)
        solver.add_atmost([-cell for cell in cells], len(cells) - clue)
    solver.append_formula([*gap_clauses(puzzle), *clauses])
    return solver


def _learned(log: list[str]) -> list[Clause]:
    """Return the clauses that these lines of Gluecard's log add, apart from the empty one."""
    # A line is in DRAT: it ends in 0, and starts with d if it is a deletion.
    clauses = [tuple(map(int, line.split()[:-1])) for line in log if not line.startswith("d")]
    return list(filter(None, clauses))


def _replay(puzzle: Puzzle, premises: list[Clause], lemmas: list[Clause]) -> Iterator[Clause]:
    """Yield clingo's lemmas, each after any clauses that it needs in order to follow."""
    with _gluecard(puzzle, premises) as solver:
        for lemma in _shortened(puzzle, lemmas):
            yield from [*_derive(solver, lemma), lemma]
            solver.add_clause(lemma)
        yield from _derive(solver, ())


def _derive(solver: Any, clause: Clause) -> list[Clause]:
    """Return the clauses that must be learned before this one follows by unit propagation."""
    negation = [-literal for literal in clause]
    is_consistent, _ = solver.propagate(negation)
    if not is_consistent:
        return []
    start = len(solver.get_proof())  # The log also holds simplified copies of the input.
    if solver.solve(negation):
        raise SolverError("clingo learned a clause that Gluecard refutes")
    return _learned(solver.get_proof()[start:])


def _shortened(puzzle: Puzzle, clauses: Iterable[Clause]) -> Iterator[Clause]:
    """Yield each clause without the literals that imply another of its literals.

    "No gaps" makes the result equivalent. It propagates more, and so is quicker to check.
    """
    # A literal implies those of the same thermometer and sign that have a lower rank.
    group, rank = {}, {}
    for number, tube in enumerate(puzzle.thermometers, 1):
        for position, cell in enumerate(tube):
            for sign in 1, -1:
                literal = sign * variable(puzzle, cell)
                group[literal], rank[literal] = sign * number, sign * position
    for clause in clauses:
        weakest_last = sorted(clause, key=rank.__getitem__, reverse=True)
        # Of each group, the dictionary keeps the last.
        yield tuple({group[literal]: literal for literal in weakest_last}.values())


def _program(puzzle: Puzzle, clauses: Iterable[Clause]) -> str:
    """Return the rules and the clauses as an answer set program over the atoms x(VARIABLE)."""
    rules = [f"{{ x(1..{len(puzzle.cells)}) }}.", "#show x/1."]
    for cells, clue in clues(puzzle):
        rules.append(f":- #count {{ V : x(V), V = ({';'.join(map(str, cells))}) }} != {clue}.")
    for clause in (*gap_clauses(puzzle), *clauses):
        body = [f"not x({literal})" if literal > 0 else f"x({-literal})" for literal in clause]
        rules.append(f":- {', '.join(body)}.")
    return "\n".join(rules)


def _run_clingo(found: Enumeration) -> list[Clause] | None:
    """Add the solutions that clingo finds to `found`; if there are none, return what it learned.

    Only clingo's command line can log lemmas, so it runs as a process of its own.
    """
    import subprocess
    from tempfile import TemporaryDirectory

    limit = found.max_solutions
    wanted = 0 if limit is None else limit + 1 - len(found.solutions)  # 0 asks for all.
    with TemporaryDirectory(prefix="thermosat-") as folder:
        log = Path(folder, "lemmas")
        command = [sys.executable, "-P", "-m", "clingo", f"--models={wanted}", *CLINGO_OPTIONS]
        command += [f"--lemma-out={log}", "--lemma-out-txt", "--lemma-out-dom=output"]
        program = _program(found.puzzle, found.premises)
        done = subprocess.run(command, input=program, capture_output=True, text=True)
        models = re.findall(r"(?m)^Answer: .*\n(.*)", done.stdout)
        has_answer = re.search(r"(?m)^(UN)?SATISFIABLE$", done.stdout)
        if done.returncode not in _CLINGO_STATUSES or not has_answer:
            if re.search("bad_alloc|MemoryError", done.stderr):
                raise MemoryError
            raise SolverError(f"clingo stopped without an answer: {done.stderr.strip()[-200:]}")
        for model in models:
            found.add_model(map(int, re.findall("[0-9]+", model)))
        if models:
            return None
        with log.open() as nogoods:
            return list(filter(None, map(_negated_nogood, nogoods)))


def _negated_nogood(line: str) -> Clause:
    """Return the clause for a line such as `:- x(3), not x(8).  %lbd = 2`."""
    atoms = re.findall(r"(not )?x\(([0-9]+)\)", line)
    return tuple([int(number) if negated else -int(number) for negated, number in atoms])
