"""Python text gives the puzzle that running it would give, or is refused."""

import pytest

from thermosat import InputError
from thermosat.puzzle.formats.python_text import read

SCRIPT = """\
rows = [1, 0]
paths = [[(0, 0), (0, 1)], [(1, 0), (1, 1)]]
{}
puzzle = ThermometerPuzzle(rows, [1, 0], paths)
"""


@pytest.mark.parametrize(
    "change",
    [
        "rows[0] = 2",
        "rows += [1]",
        "del rows[0]",
        "last = rows.pop()",
        "random.shuffle(rows)",
        "same = rows; same[0] = 2",
        "same = rows; same += [2]",
        "rows, other = [0, 1], 2",
        "for rows in [[0, 1]]: pass",
        "print(rows := [0, 1])",
        "for path in paths: path.reverse()",
        "if __name__ != '__main__': rows = [0, 1]",
    ],
)
def test_a_variable_that_may_have_changed_is_refused(change):
    with pytest.raises(InputError, match="is computed"):
        list(read(SCRIPT.format(change)))


@pytest.mark.parametrize(
    "use",
    [
        "print(rows)",
        "total = sum(rows)",
        "same = rows",
        "mip.Puzzle(rows, [0, 1], paths)",
        "found.append(Puzzle(rows, [0, 1], paths))",
        "for path in paths: print(path[0])",
    ],
)
def test_a_variable_that_is_only_read_keeps_its_value(use):
    *_, puzzle = read(SCRIPT.format(use))
    assert list(puzzle.row_sums) == [1, 0]
