"""Look inside one run: the groups of its formula, and the clauses that its solver learns."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import NamedTuple

from thermosat.formula.base import Size
from thermosat.formula.cnf import Clauses
from thermosat.puzzle import Cell, Puzzle
from thermosat.solving.config import Config
from thermosat.solving.encoder import Problem
from thermosat.workflows.conformance.sizing import UNGROUPED, group_sizes

LOWERING = "lowering"  # The name for the variables that a lowering or the solver has added.


class Group(NamedTuple):
    """A named part of a formula, with its counts of variables, clauses and other constraints."""

    name: str
    size: Size


class GroupUse(NamedTuple):
    """How much the learned clauses use the variables of one group.

    Attributes:
        name: The group's name.
        clauses: The learned clauses with at least one of its variables.
        literals: The occurrences of its variables in learned clauses.
    """

    name: str
    clauses: int
    literals: int


class LearnedClauses(NamedTuple):
    """A summary of the clauses in a solver's DRUP log, including those of its inprocessing.

    Unit clauses are only counted. Some solvers log one for every literal that is fixed at the root,
    and those would outnumber the clauses that come from conflicts.

    Attributes:
        clauses: How many clauses of two or more literals were logged.
        groups: Their spread over the groups of variables, the most used first.
        lengths: A histogram, from each length in increasing order to its number of clauses.
        by_cell: For every cell, the number of clauses with its variable.
        finished: Whether the search ended by itself, and not at the conflict limit.
        units: How many unit clauses were logged.
    """

    clauses: int
    groups: list[GroupUse]
    lengths: dict[int, int]
    by_cell: dict[Cell, int]
    finished: bool
    units: int


class Inspection(NamedTuple):
    """What `inspect_run` found.

    Attributes:
        groups: The groups of the encoding's formula, before any lowering. A strategy has none.
        learned: The summary of the learned clauses, or None if there is none.
        unavailable: The reason why `learned` is None, or else an empty string.
    """

    groups: list[Group]
    learned: LearnedClauses | None = None
    unavailable: str = ""


def inspect_run(config: Config, puzzle: Puzzle, conflicts: int | None = None) -> Inspection:
    """Build a configuration's formula, search for one solution, and summarise what was learned.

    It runs in the calling process, with no time limit and no shuffling.

    Args:
        config: A resolved configuration.
        puzzle: The puzzle to encode.
        conflicts: A limit on the search, which applies if the backend has conflict budgets.

    Returns:
        The size of each group, and the learned clauses or the reason why they are unavailable.
    """
    backend = config.backend
    if config.method.encoder is None:
        return Inspection(
            [], unavailable=f"{config.label} is a strategy, which has no single formula"
        )
    settled = config.settled(puzzle, {})
    problem = config.problem(puzzle, settled)
    groups = [Group(name, size) for name, size in group_sizes(problem.formula).items()]
    if settled is None or len(settled) == len(puzzle.cells):
        return Inspection(groups, unavailable="presolve answers the puzzle, so no solver runs")
    if "proofs" not in backend.abilities:
        return Inspection(
            groups, unavailable=f"{backend.name} does not log the clauses that it learns"
        )
    lowered = config.target.lowered(problem)
    if not isinstance(lowered.formula, Clauses):
        return Inspection(groups, unavailable=f"{backend.name} does not get clauses")

    with closing(backend.load(lowered.formula, proof=True, **config.target.options)) as solver:
        # An answer of None means that the solver has stopped early. Unsatisfiable is False.
        if conflicts is not None and "budgets" in backend.abilities:
            finished = solver.solve_within(conflicts) is not None
        else:
            finished = solver.solve() is not None
        log = solver.proof()
    try:
        learned = _summarise(log, _variable_groups(problem, lowered), puzzle, lowered, finished)
    except ValueError:
        return Inspection(groups, unavailable=f"the log of {backend.name} is not DRUP in text form")
    return Inspection(groups, learned)


def _variable_groups(problem: Problem, lowered: Problem) -> dict[int, str]:
    """Return the group of each variable that the encoding itself has made."""
    if list(problem.terms) != list(lowered.terms):  # The lowering has numbered variables anew.
        return dict.fromkeys(map(abs, lowered.terms), "cells")  # Only their literals are traced.
    formula = problem.formula
    names = dict.fromkeys(range(1, formula.size().get("variables", 0) + 1), UNGROUPED)
    for name, variables in reversed(formula.group_variables):  # The innermost group wins.
        names.update(dict.fromkeys(variables, name))
    return names


def _summarise(
    log: bytes, group_of: Mapping[int, str], puzzle: Puzzle, lowered: Problem, finished: bool
) -> LearnedClauses:
    lengths, by_variable = Counter[int](), Counter[int]()
    clauses_in, literals_in = Counter[str](), Counter[str]()
    for variables in _added_clauses(log):
        lengths[len(variables)] += 1
        if len(variables) == 1:
            continue
        names = [group_of.get(variable, LOWERING) for variable in variables]
        by_variable.update(variables)
        literals_in.update(names)
        clauses_in.update(set(names))
    units = lengths.pop(1, 0)
    return LearnedClauses(
        clauses=lengths.total(),
        groups=[GroupUse(name, clauses_in[name], n) for name, n in literals_in.most_common()],
        lengths=dict(sorted(lengths.items())),
        by_cell={cell: by_variable[abs(term)] for cell, term in zip(puzzle.cells, lowered.terms)},
        finished=finished,
        units=units,
    )


def _added_clauses(log: bytes) -> Iterator[list[int]]:
    """Yield the variables of each clause that a DRUP log adds, apart from the empty clause."""
    if b"\0" in log:
        raise ValueError("the log is binary")
    for line in log.splitlines():
        # A line that starts with "d" is a deletion, and one with "c" is a comment.
        if not line.startswith((b"d", b"c")) and (
            variables := [abs(literal) for literal in map(int, line.split()) if literal]
        ):
            yield variables
