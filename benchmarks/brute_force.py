"""Compare `auto` with brute force on small puzzles: python benchmarks/brute_force.py [--solves N]

Each puzzle is solved, tested for uniqueness and counted, with the cheap stages on and off. `auto`
leaves local search out on so small a puzzle, so every other puzzle is made to seem large.
"""

import sys
from argparse import ArgumentParser
from itertools import count, product
from random import Random

import thermosat
from thermosat import Puzzle
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import registry_for
from thermosat.workflows.conformance.cases import brute_force, planted

CONFIGS = ("auto", "auto:logic=false", "auto:logic=false,opening=0,budget=3")
MAX_SOLUTIONS = 50


def small_puzzle(rng: Random) -> Puzzle:
    """Return a planted puzzle, in which some clues may be hidden or exchanged."""
    height, width = rng.randint(1, 5), rng.randint(2, 5)
    puzzle, _ = planted(height, width, rng, rng.choice([2.5, 3.5, 6]))
    rows, columns = list(puzzle.row_sums), list(puzzle.col_sums)
    if rng.random() < 0.3:
        rng.shuffle(columns)
    hidden = rng.choice([0, 0.3, 0.6])
    rows, columns = ([None if rng.random() < hidden else n for n in x] for x in (rows, columns))
    return puzzle.replace(row_sums=rows, col_sums=columns)


def disagreements(solves: int, seed: int = 0) -> list[str]:
    """Make at least this many solves, and describe those that differ from brute force."""
    auto = sys.modules[registry_for(Extensions()).method("auto").module]
    usual_share, faults, done = auto.local_share, [], 0
    try:
        for number in count():
            if done >= solves:
                break
            puzzle = small_puzzle(Random(f"{seed} {number}"))
            if len(expected := brute_force(puzzle)) > MAX_SOLUTIONS:
                continue
            auto.local_share = usual_share if number % 2 else lambda puzzle: 0.5
            for config, limit in product(CONFIGS, (1, 2, None)):
                found: list[frozenset] = []
                result = thermosat.solve(puzzle, config, limit=limit, each=found.append)
                wanted = min(len(expected), limit or len(expected))
                is_right = len(set(found) & expected) == len(found) == wanted
                if not is_right or result.status != ("solved" if expected else "unsolvable"):
                    faults.append(f"puzzle {number}, {config}, limit {limit}: {result}")
                done += 1
    finally:
        auto.local_share = usual_share
    return faults


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--solves", type=int, default=100_000)
    solves = parser.parse_args().solves
    faults = disagreements(solves)
    print(*faults, f"{len(faults)} of {solves:,} solves disagree", sep="\n")
    sys.exit(bool(faults))
