"""Solving by logic takes memory that is linear in the cells."""

import tracemalloc

import thermosat


def test_logic_takes_memory_linear_in_the_cells():
    def peak(side):
        snake = [(r, c) for r in range(side) for c in ((0, side - 1) if r % 2 else (side - 1, 0))]
        clues = [side] * (side // 2) + [0] * (side // 2), [side // 2] * side
        puzzle = thermosat.Puzzle(*clues, [snake])
        tracemalloc.start()
        assert thermosat.explain(puzzle).outcome == "solved"
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes / side**2

    assert peak(160) < 1.5 * peak(40)
