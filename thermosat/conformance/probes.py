"""What `check` runs in its worker, where an encoding can crash or hang without harm."""

import math
from random import Random
from typing import TYPE_CHECKING, NamedTuple

from thermosat.conformance.cases import brute_force, planted
from thermosat.formula.base import Size
from thermosat.formula.cnf import Cnf
from thermosat.formula.propagation import Propagator
from thermosat.logic.bounds import Bounds
from thermosat.puzzle import Cell, Filling, Puzzle, violations
from thermosat.solving.attempt import Attempt, Problem
from thermosat.solving.config import Config, configure
from thermosat.solving.registry import Extensions, registry_for

if TYPE_CHECKING:
    from thermosat.limits.child import Link

SIDES = (10, 20, 40)


class Finding(NamedTuple):
    kind: str  # lost, allowed, repeated, hang, crash or memout.
    message: str
    filling: Filling | None = None


class Miss(NamedTuple):
    puzzle: Puzzle
    given: dict[Cell, bool]
    cell: Cell
    filled: bool


class Strength(NamedTuple):
    """Of the cells that bounds propagation `forced`, unit propagation `found` this many."""

    found: int
    forced: int
    miss: Miss | None

    @property
    def share(self) -> float:
        return self.found / self.forced


class Sizes(NamedTuple):
    """By side of the grid and then by constraint group; the group "total" is the whole."""

    by_side: dict[int, dict[str, Size]]

    def growth(self, group: str, measure: str) -> float | None:
        """The exponent e in: size grows as cells ** e."""
        before, after = (self.by_side[side].get(group, {}).get(measure, 0) for side in SIDES[-2:])
        return math.log(after / before, (SIDES[-1] / SIDES[-2]) ** 2) if before and after else None


def solutions_differ(
    link: "Link", extensions: Extensions, label: str, puzzle: Puzzle
) -> Finding | None:
    return compare_with_brute_force(configure(label, registry_for(extensions)), puzzle)


def compare_with_brute_force(config: Config, puzzle: Puzzle) -> Finding | None:
    expected, seen = brute_force(puzzle), set()
    with Attempt(puzzle, config) as attempt:
        for filling in attempt.fillings():
            if filling not in expected:
                reason = violations(puzzle, filling)[0]
                return Finding("allowed", f"an illegal filling is allowed: {reason}", filling)
            if filling in seen:
                return Finding("repeated", "a solution comes again after it was ruled out", filling)
            seen.add(filling)
    if lost := expected - seen:
        message = f"a solution is lost: {len(seen)} found of {len(expected)}"
        return Finding("lost", message, min(lost, key=sorted))
    return None


def _encode(config: Config, puzzle: Puzzle) -> Problem:
    return Attempt(puzzle, config).encode(config.encoding.function, config.options)


def strength(link: "Link", extensions: Extensions, label: str, seed: int) -> Strength | None:
    """Reveal a planted solution cell by cell, and compare the two propagations at each step."""
    config, rng = configure(label, registry_for(extensions)), Random(seed)
    found = forced = 0
    miss = None
    for side in (3, 4, 5, 6, 8, 10, 12):
        for _ in range(6):
            puzzle, solution = planted(side, side + 1, rng, rng.choice([3, 5, 8]))
            formula, terms = _encode(config, puzzle)
            if not isinstance(formula, Cnf):
                return None
            literal = dict(zip(puzzle.cells, terms))
            units, bounds = Propagator(formula), Bounds.of(puzzle)
            bounds.propagate()
            given: dict[Cell, bool] = {}
            while True:
                settled = bounds.settled()
                for cell in sorted(settled.keys() - given.keys()):
                    forced += 1
                    if (literal[cell] if settled[cell] else -literal[cell]) in units.true:
                        found += 1
                    elif miss is None:
                        miss = Miss(puzzle, dict(given), cell, settled[cell])
                if not bounds.open_cells:
                    break
                cell = rng.choice([cell for cell in puzzle.cells if cell not in settled])
                given[cell] = cell in solution
                units.add([literal[cell] if given[cell] else -literal[cell]])
                index, depth = puzzle.places[cell]
                low, high = bounds.low[index], bounds.high[index]
                bounds.restrict(index, *((depth + 1, high) if given[cell] else (low, depth)))
    return Strength(found, forced, miss)


def sizes(link: "Link", extensions: Extensions, label: str, seed: int) -> Sizes:
    config = configure(label, registry_for(extensions))
    by_side = {}
    for side in SIDES:
        formula, _ = _encode(config, planted(side, side, Random(seed), 5)[0])
        groups = {name: size for name, size in formula.groups.items() if any(size.values())}
        total = formula.size()
        rest = {k: n - sum(size.get(k, 0) for size in groups.values()) for k, n in total.items()}
        by_side[side] = groups | ({"ungrouped": rest} if any(rest.values()) else {})
        by_side[side]["total"] = total
    return Sizes(by_side)
