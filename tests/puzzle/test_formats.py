"""Every format gives the puzzle back however it was saved, or says what is wrong with it."""

import codecs
import json
import re
import textwrap
from pathlib import Path

import pytest
from helpers import CASES, FOUR, INPUTS, ROOT, SIX, THREE_WAYS, one, small_puzzles, stored
from hypothesis import given, settings
from hypothesis import strategies as st

import thermosat
from thermosat import InputError, Puzzle
from thermosat.puzzle.formats import READABLE, WRITABLE, parse
from thermosat.puzzle.formats.solutions import as_board

EXPECTED = json.loads((INPUTS / "expected.json").read_text())
MESSAGES = {
    "totals-differ.txt": "row clues total 17 and the column clues 16",
    "clue-too-large.txt": "(the first row) has 6 cells and a clue of 7",
    "ragged.txt": "line 2 has 5 cells, the other rows 6",
    "stray-character.txt": "line 3, column 4",
    "clue-line-missing.txt": "two clue lines",
    "clue-lines-swapped.txt": "4 column clues for 6 columns: the two clue lines look swapped",
    "empty.txt": "the file holds no puzzle",
    "overlap.json": "is in both thermometer",
    "diagonal.json": "neither one row nor one column",
    "far-waypoint.json": "outside the 2x2 grid",
    "huge-range.lp": "500 by 500",
    "row-clue-short.txt": "3 rows and 2 row clues",
}
PYTHON = """
import os
os.remove("never run")
def example():
    return ThermometerPuzzle(
        row_sums=[2, None],  # A missing clue.
        col_sums=[1, 1, 1],
        thermometer_waypoints=[[(0, 0), (0, 1), (1, 1), (1, 0)], [(1, 2), (0, 2)],],
    )
"""
TINY = Puzzle([2, None], [1, 1, 1], [[(0, 0), (0, 1), (1, 1), (1, 0)], [(1, 2), (0, 2)]])


def sample(format):
    return PYTHON if format == "python" else thermosat.convert(one(SIX), format)


@pytest.mark.parametrize("name", EXPECTED)
def test_an_awkward_file_is_read_and_a_broken_one_is_explained(name, cli):
    status, out, err = cli("solve", INPUTS / name)
    assert status == EXPECTED[name]["exit"]
    assert out.split() == EXPECTED[name].get("solution", [])
    if status:
        assert MESSAGES[name] in err
        assert Path(name).stem in err


@given(small_puzzles(side=6), st.sampled_from(WRITABLE))
@settings(max_examples=120)
def test_a_format_gives_the_puzzle_back_or_refuses_it(puzzle, format):
    try:
        text = thermosat.convert(puzzle, format)
    except InputError:
        is_plain = puzzle.height == puzzle.width and None not in puzzle.row_sums + puzzle.col_sums
        assert format in ("ascii", "lp") or (format == "task" and not is_plain)
    else:
        assert parse(text) == parse(text, format) == [puzzle]


@pytest.mark.parametrize("format", WRITABLE)
def test_the_stored_puzzles_survive_each_format(format):
    puzzles = [p for p in stored("default") if None not in p.row_sums + p.col_sums]
    assert [parse(thermosat.convert(puzzle, format))[0] for puzzle in puzzles] == puzzles


@pytest.mark.parametrize("format", READABLE)
@given(data=st.data())
@settings(max_examples=120)
def test_a_damaged_file_gives_a_puzzle_or_a_short_complaint(format, data):
    text = sample(format)
    scraps = st.text("0123456789 ,;._-?\n\t()[]{}\"'#%<>^vUDLR=:é²٣\0", max_size=4)
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(text)))
        scrap = data.draw(scraps | st.sampled_from(["9" * 5000, "[" * 3000, "1e999", "null"]))
        text = text[:start] + scrap + text[start + data.draw(st.integers(0, 6)) :]
    try:
        puzzles = parse(text, data.draw(st.sampled_from([format, None])))
    except InputError as error:
        assert 0 < len(str(error)) < 400
    else:
        assert all(isinstance(puzzle, Puzzle) for puzzle in puzzles)


@pytest.mark.parametrize("format", READABLE)
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: ("# Thermomètres\n\n" + text + "\n\n").encode("cp1252"),
        lambda text: text.replace("\n", "  \n\n").rstrip().encode(),
    ],
)
def test_how_a_file_was_saved_changes_nothing(format, saved):
    Path("file").write_bytes(saved(sample(format)))
    assert thermosat.load("file") == parse(sample(format))


@pytest.mark.parametrize(
    "text",
    [
        PYTHON,
        "clabels\n1 1 1\nrlabels\n2 ?\nlabels\n1.1 1.2 2.2\n1.4 1.3 2.1\n",
        "2 3\n1 1 1\n2 -\n1.1 1.2 2.2\n1.4 1.3 2.1\n",
        "R2^\n<3U\n1,1,1\n2,_\n",
        "r(0..1). c(0..2). row_clue(0,2). col_clue(0,1). col_clue(1,1). col_clue(2,1).\n"
        "bulb_at(0,0). body_at(0,0,0,1). body_at(0,1,1,1). body_at(1,1,1,0).\n"
        "bulb_at(1,2). body_at(1,2,0,2).",
    ],
)
def test_each_dialect_keeps_rows_and_columns_apart(text):
    assert parse(text) == [TINY]


def test_the_examples_in_the_manual_can_be_read():
    blocks = re.findall(r"(?m)(?:^    .*\n)+", (ROOT / "docs/formats.md").read_text())
    *hooks, [task] = map(parse, map(textwrap.dedent, blocks))
    assert hooks == [hooks[0]] * 5
    assert thermosat.solve(task).status == "solved"


def test_a_task_string_gives_columns_first():
    [puzzle] = parse("var task = '2_1_0_1_2_0;1,3;2,3;5,8,7,6';")
    assert puzzle.col_sums == (2, 1, 0)
    assert puzzle.row_sums == (1, 2, 0)
    assert puzzle.thermometer_waypoints == [[(0, 0), (0, 2)], [(1, 2), (1, 0)], [(2, 2), (2, 0)]]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("R>\nR>\n1,,1\n1 1", "write \\? for a missing clue"),
        ("R>\nR>\n1 -1\n1 1", "\\? for a missing clue"),
        ("R>\n>>\n1 1\n1 1", r"\(1, 0\), \(1, 1\)"),
        ("dim(1000000000). bulb_at(0,0,up).", "500 by 500"),
        ('{"row_sums": ' + "[" * 10**5, "nested"),
        ('{"row_sums": [' + "0," * 10**5 + "0]}", "500"),
    ],
    ids=range(6),
)
def test_ambiguous_or_oversized_input_is_refused(text, complaint):
    with pytest.raises(InputError, match=complaint):
        parse(text)


def test_a_file_past_the_size_limit_is_not_read(cli):
    with Path("huge").open("wb") as file:
        file.truncate(257 * 2**20)
    assert "larger than the limit of 256 MB" in cli("solve", "huge").err


def test_a_bad_puzzle_in_a_corpus_is_named_before_anything_runs(cli):
    Path("corpus.jsonl").write_text(SIX.read_text() + "\n" + SIX.read_text().replace("[3,", "[9,"))
    status, _, err = cli("bench", "corpus.jsonl", "--out", "results.jsonl")
    assert status == 2
    assert not Path("results.jsonl").exists()
    assert "corpus.jsonl: line 3" in err


def test_converting_to_json_keeps_notes(cli):
    assert cli("convert", THREE_WAYS, "--to", "json").records[0]["expect"] == "multiple"


def test_convert_refuses_what_a_format_cannot_hold(cli):
    status, _, err = cli("convert", THREE_WAYS, "--to", "task", "-o", "out")
    assert status == 2
    assert not Path("out").exists()
    assert "missing clue" in err


def test_convert_reads_standard_input(cli):
    assert cli("convert", "-", "--to", "lp", "-o", "out", stdin=FOUR.read_text()).status == 0
    assert one("out") == one(FOUR)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("puzzlekit.json", "1_3x3"),
        ("janko-records.jsonl", "/Thermometer/tiny"),
        ("task-list.py", "task-list"),
    ],
)
def test_data_sets_are_read_as_they_are_published(file, name):
    [puzzle] = thermosat.load(CASES / "files" / file)
    assert puzzle == one(CASES / "files/base.txt")
    assert puzzle.name == name


def test_a_solution_may_mark_empty_cells_with_dashes(cli):
    assert cli("verify", CASES / "files/base.txt", CASES / "files/base-dashes.sol").status == 0


def test_a_file_may_mix_two_encodings(cli):
    assert cli("solve", CASES / "files/mixed-bytes.txt").out.split() == ["x..", "xx."]


@pytest.mark.parametrize(
    "text",
    [
        (CASES / "files/level.xml").read_text(),
        (CASES / "files/tiny.pl").read_text(),
        (CASES / "files/tiny.param").read_text(),
        '{"name": "package", "version": "1.0.0"}',
        "import sys\nsizes = [1, 2]\nprint(sizes)\n",
        "x,y\n0.5,0.25,3\n1.5,2.75,4\n",
        "oX.\no-X\n1 1 1\n2 1\n",
        "#!/bin/sh\nfor f in *; do solve $f; done\n",
    ],
)
def test_text_in_an_unknown_format_is_reported_as_such(text):
    with pytest.raises(thermosat.InputError, match="not in a known format; the formats are json"):
        parse(text)


@pytest.mark.parametrize("file", ["puzzlekit.json", "janko-records.jsonl"])
def test_a_trailing_comma_in_a_data_set_changes_nothing(file):
    text = (CASES / "files" / file).read_text()
    [puzzle] = parse(text.replace("}", ",}", 1))
    assert puzzle.to_data() == parse(text)[0].to_data()


def test_a_comma_inside_a_string_is_not_taken_for_a_trailing_one():
    text = thermosat.convert(TINY.replace(name='a\\",]'), "json").replace("]]]", "]],]")
    assert parse(text)[0].name == 'a\\",]'


@pytest.mark.parametrize("text", ['["x??", "?.?",]', '{"board": ["x??", "?.?",\n],}'])
def test_a_trailing_comma_in_a_board_changes_nothing(text):
    Path("board.json").write_text(text)
    assert as_board("board.json", TINY) == {(0, 0): True, (1, 1): False}


@pytest.mark.parametrize("board", ["x??\n?.?", '["x??", "?.?"]'])
@pytest.mark.parametrize("wrapping", ["```text\n{}\n```\n", "// so far\n{}", "# so far\n{}"])
def test_a_comment_or_a_markdown_fence_around_a_board_changes_nothing(board, wrapping):
    Path("board").write_text(wrapping.format(board))
    assert as_board("board", TINY) == {(0, 0): True, (1, 1): False}


@pytest.mark.parametrize("format", ["json", "ascii", "lp", "labels", "task"])
def test_a_puzzle_may_be_pasted_with_its_markdown_fence(format):
    assert parse(f"```\n{thermosat.convert(one(FOUR), format)}```\n") == [one(FOUR)]


def test_a_certificate_in_the_place_of_a_puzzle_is_named_as_one(cli):
    cli("solve", FOUR, "--certificate", "proof")
    assert "this is a certificate, not a puzzle" in cli("verify", "proof", FOUR).err
