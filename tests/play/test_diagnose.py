"""`diagnose`: open cells, conflicts and repairs, against brute force."""

from itertools import combinations, product
from random import Random

import pytest
from helpers import (
    FOUR,
    THREE_WAYS,
    UNSOLVABLE,
    every_solution,
    out_of_reach,
    save,
    small_puzzles,
    stored,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import thermosat
from thermosat.play.diagnosing.by_logic import dive
from thermosat.play.diagnosing.repairs import Twins
from thermosat.puzzle.logic.bounds import Bounds
from thermosat.workflows.conformance.cases import planted


def with_clues(puzzle, clues):
    return puzzle.replace(row_sums=clues[: puzzle.height], col_sums=clues[puzzle.height :])


def line_of(puzzle, clue):
    return clue.number + (puzzle.height if clue.axis == "column" else 0)


@given(small_puzzles(side=3), st.randoms(use_true_random=False))
@settings(max_examples=100)
def test_open_cells_conflicts_and_repairs_agree_with_brute_force(puzzle, rng):
    clues = [*rng.sample(puzzle.row_sums, puzzle.height), *puzzle.col_sums]
    puzzle = with_clues(puzzle, clues)
    found, all_ = thermosat.diagnose(puzzle), every_solution(puzzle)
    assert found.status == ["unsolvable", "unique", "multiple"][min(2, len(all_))]
    assert found.open == [cell for cell in puzzle.cells if len({cell in s for s in all_}) == 2]
    if all_:
        assert found.repairs == found.conflict == []
        return
    ways = {}
    for filling in every_solution(with_clues(puzzle, [None] * len(clues))):
        counts = [
            sum(c[k] == n for c in filling)
            for k, side in enumerate((puzzle.height, puzzle.width))
            for n in range(side)
        ]
        changes = tuple(
            (n, count) for n, count in enumerate(counts) if clues[n] not in (None, count)
        )
        ways[changes] = ways.get(changes, 0) + 1
    smallest = {way: count == 1 for way, count in ways.items() if len(way) == min(map(len, ways))}
    given_ = [
        (tuple((line_of(puzzle, c), c.clue) for c in r.changes), r.unique) for r in found.repairs
    ]
    assert sorted(given_) == sorted(smallest.items())
    assert [unique for _, unique in given_] == sorted(smallest.values(), reverse=True)
    lines = {line_of(puzzle, clue) for clue in found.conflict}
    for kept in [lines, *combinations(lines, len(lines) - 1)]:
        only = with_clues(puzzle, [clue if n in kept else None for n, clue in enumerate(clues)])
        assert bool(every_solution(only)) == (kept is not lines)


@pytest.mark.slow
@pytest.mark.parametrize("slip", ["swap", "mistype"])
def test_the_true_correction_is_among_the_repairs(slip):
    rng, tried = Random(1), 0
    for puzzle in thermosat.generate(10, 10, shape="curved", count=50, seed=5):
        right, axis = [*puzzle.row_sums, *puzzle.col_sums], rng.choice([0, 10])
        clues = right.copy()
        a, b = rng.choice(
            [(a, b) for a, b in product(range(axis, axis + 10), repeat=2) if right[a] != right[b]]
        )
        clues[a], clues[b] = right[b], right[a if slip == "swap" else b]
        found = thermosat.diagnose(with_clues(puzzle, clues))
        truth = {(n, right[n]) for n in range(20) if clues[n] != right[n]}
        if found.status == "unsolvable" and len(found.repairs[0].changes) >= len(truth):
            [repair] = [
                r
                for r in found.repairs
                if {(line_of(puzzle, c), c.clue) for c in r.changes} == truth
            ]
            assert repair.unique
            assert repair.kind == ("swap" if slip == "swap" else "change")
            tried += 1
    assert tried > 25  # Some swaps leave a puzzle that can still be solved.


def test_a_switching_component_carries_over_to_fillings_with_the_same_levels():
    bars = [[(row, start), (row, start + 1)] for row in range(3) for start in (0, 2)]
    twins = Twins(thermosat.Puzzle([None] * 3, [None] * 4, bars))

    def marks(rows):
        return bytes(mark == "x" for mark in rows.replace(" ", ""))

    twins.learn(marks("x... ..x. ...."), marks("..x. x... ...."))
    assert twins.recall(marks("x... ..x. xxx.")) == marks("..x. x... xxx.")
    assert twins.recall(marks("..x. x... x...")) == marks("x... ..x. x...")
    assert twins.recall(marks("xx.. ..x. ....")) is None  # The switch would leave a gap.


def test_each_of_many_repairs_says_truly_whether_it_leaves_one_solution():
    (puzzle,) = thermosat.generate(12, 12, shape="straight", seed=3)
    clues = [*puzzle.row_sums, *puzzle.col_sums]
    low, high = clues.index(min(puzzle.row_sums)), clues.index(max(puzzle.row_sums))
    clues[low], clues[high] = clues[high], clues[low]
    repairs = thermosat.diagnose(with_clues(puzzle, clues)).repairs
    assert len(repairs) > 50
    for repair in repairs:
        changes = {line_of(puzzle, change): change.clue for change in repair.changes}
        mended = with_clues(puzzle, [changes.get(n, clue) for n, clue in enumerate(clues)])
        assert thermosat.solve(mended, limit=2).count == (1 if repair.unique else 2)


def test_a_mistyped_clue_does_not_leave_the_solver_to_work_out_the_totals(monkeypatch):
    monkeypatch.setattr("thermosat.play.diagnosing.repairs.MAX_CONFLICTS", 20_000)
    *_, puzzle = thermosat.generate(20, 20, shape="straight", count=13, seed=2)
    clues = [*puzzle.row_sums, *puzzle.col_sums]
    right, clues[24] = clues[24], 10
    repairs = thermosat.diagnose(with_clues(puzzle, clues)).repairs
    assert (24, right) in [(line_of(puzzle, c), c.clue) for r in repairs for c in r.changes]


def test_rows_exchanged_with_columns_are_recognised(cli):
    puzzle = stored("large", "20x20")[0]
    path = save([puzzle.replace(row_sums=puzzle.col_sums, col_sums=puzzle.row_sums)])
    status, out, _ = cli("diagnose", path)
    assert status == 1
    assert "exchange the row clues with the column clues" in out


def test_diagnose_on_the_command_line(cli):
    outcome = cli("diagnose", FOUR, THREE_WAYS, save([UNSOLVABLE]), "--json")
    unique, several, none = outcome.records
    assert outcome.status == 1
    assert cli("diagnose", FOUR).status == 0
    assert unique["open"] == []
    assert several["open"] == [[4, 0], [4, 1]]
    assert none["repairs"][0][0].keys() == {"axis", "number", "clue"}
    assert cli("diagnose", THREE_WAYS).out.endswith("\n??...\n")


def test_other_commands_point_to_diagnose(cli):
    save([UNSOLVABLE])
    for command in (
        ["solve", THREE_WAYS, "--unique"],
        ["solve", "puzzles.jsonl"],
        ["draw", THREE_WAYS, "--solved"],
        ["draw", "puzzles.jsonl", "--solved"],
    ):
        assert "thermosat diagnose" in cli(*command).err


def test_a_limit_gives_not_known(cli):
    path = save([out_of_reach()])
    outcome = cli("diagnose", path, "--timeout", 0.3, "--json")
    assert outcome.status == 3
    assert outcome.records[0]["status"] == "timeout"
    assert outcome.records[0]["open"] is outcome.records[0]["repairs"] is None
    assert cli("diagnose", THREE_WAYS, "--timeout", 60) == cli("diagnose", THREE_WAYS)


@given(small_puzzles(), st.booleans())
@settings(max_examples=150)
def test_a_dive_gives_the_lexicographically_extreme_solution(puzzle, lowest):
    bounds = Bounds.of(puzzle)
    if bounds.propagate() and (levels := dive(bounds, lowest)):
        every = [[len(s & {*tube}) for tube in puzzle.thermometers] for s in every_solution(puzzle)]
        assert levels == (min if lowest else max)(every)


@pytest.mark.parametrize("seed", range(25))
def test_the_diagnosis_of_a_mistyped_clue_agrees_with_a_solver(seed):
    rng = Random(seed)
    puzzle, _ = planted(6, 6, rng, rng.choice([3, 6, 12]))
    clues, line = [*puzzle.row_sums, *puzzle.col_sums], rng.randrange(12)
    clues[line] += -1 if clues[line] else 1
    found = thermosat.diagnose(with_clues(puzzle, clues))

    def count(clues):
        return thermosat.solve(with_clues(puzzle, clues), "native", limit=2).count

    counts = {
        (n, value): count([*clues[:n], value, *clues[n + 1 :]])
        for n in range(12)
        for value in {max(0, clues[n] - 1), min(6, clues[n] + 1)} - {clues[n]}
        if (value > clues[n]) == ((n < 6) == (sum(clues[:6]) < sum(clues[6:])))
    }
    listed = {(line_of(puzzle, c), c.clue): r.unique for r in found.repairs for c in r.changes}
    assert listed == {change: n == 1 for change, n in counts.items() if n}
    lines = {line_of(puzzle, clue) for clue in found.conflict}
    for kept in [lines, *combinations(lines, len(lines) - 1)]:
        only = [clue if n in kept else None for n, clue in enumerate(clues)]
        assert bool(count(only)) == (kept is not lines)
