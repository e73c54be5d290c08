"""Pictures and printed sheets show the puzzle, its name, and only true solutions."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import (
    AWKWARD_NAMES,
    CASES,
    FOUR,
    FOUR_SOLVED,
    THREE_WAYS,
    UNSOLVABLE,
    needs,
    one,
    renamed,
    run,
    save,
    stored,
)
from PIL import Image

import thermosat
from thermosat.cli import main
from thermosat.play.drawing.sheets import _grade
from thermosat.puzzle.logic.bounds import settle

SVG = "{http://www.w3.org/2000/svg}"


def red_pixels(path):
    colours = Image.open(path).convert("RGB").getcolors(10**6)
    return sum(count for count, (red, green, _) in colours if red > 180 and green < 110)


def test_mercury_shows_only_when_asked_for(cli):
    Path("solution").write_text("\n".join(FOUR_SOLVED))
    cli("draw", FOUR, "-o", "empty.png")
    cli("draw", FOUR, "--solved", "-o", "solved.png")
    cli("draw", FOUR, "--solution", "solution", "-o", "given.PNG")
    assert red_pixels("empty.png") == 0
    assert red_pixels("solved.png") > 0
    assert red_pixels("given.PNG") == red_pixels("solved.png")


@pytest.mark.parametrize("name", [*AWKWARD_NAMES, "bell\a"])
def test_an_svg_has_the_clues_that_exist_and_its_name_as_text(name):
    thermosat.draw(renamed(one(THREE_WAYS), name), "picture.svg")
    picture = ElementTree.parse("picture.svg")
    assert sorted(text.text for text in picture.iter(SVG + "text")) == list("123445")
    assert picture.find(SVG + "title").text == name.replace("\a", "\\x07")


def test_nothing_is_drawn_that_is_not_a_solution(cli):
    Path("wrong").write_text("xxxx\n" * 4)
    assert cli("draw", FOUR, "--solution", "wrong", "-o", "out.svg").status == 1
    assert cli("draw", save([UNSOLVABLE]), "--solved", "-o", "out.svg").status == 1
    assert not Path("out.svg").exists()


def test_an_unknown_file_type_is_refused(cli):
    assert cli("draw", FOUR, "-o", "out.gif").status == 2
    assert not Path("out.gif").exists()


def test_a_board_is_drawn_as_far_as_it_goes(cli):
    Path("board").write_text("?x??\n????\n????\n????")
    cli("draw", FOUR, "--board", "board", "-o", "some.png")
    cli("draw", FOUR, "--solved", "-o", "all.png")
    assert 0 < red_pixels("some.png") < red_pixels("all.png")


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """A sheet of several pages with answers, in which one name needs escaping."""
    path = tmp_path_factory.mktemp("sheet") / "sheet.pdf"
    puzzles = [*stored("ci", "10x10"), *stored("large")[:6], renamed(one(FOUR), "(x) \\" * 30)]
    assert main(["draw", str(save(puzzles, path.with_name("set"))), "--solved", f"-o{path}"]) == 0
    return path


def pages(path):
    return run("pdftotext", path, "-").out.split("\f")[:-1]


@needs("pdftotext")
def test_a_sheet_has_its_answers_on_fewer_pages_at_the_end(sheet):
    titles = [page.split()[0] for page in pages(sheet)]
    assert titles == sorted(titles, reverse=True)
    assert 1 <= titles.count("Answers") < titles.count("Thermometers")


@needs("pdftotext")
@pytest.mark.parametrize("text", ["1. curved-10x10", "propagation", "lookahead"])
def test_a_sheet_shows_names_and_grades(sheet, text):
    assert text in pages(sheet)[0]


def test_a_sheet_holds_no_bitmap(sheet):
    assert b"/Subtype /Image" not in sheet.read_bytes()


@needs("pdftotext")
def test_a_sheet_has_no_answers_unless_they_are_requested():
    assert "Answers" not in sheet_text(["blank"])


@pytest.fixture
def clashing_names():
    return save([renamed(one(FOUR), name) for name in ("../a", "A", "a", "")])


def test_a_picture_cannot_hold_several_puzzles(cli, clashing_names):
    assert cli("draw", clashing_names, "-o", "one.svg").status == 2


def test_a_folder_gets_a_picture_of_each_puzzle(cli, clashing_names):
    assert cli("draw", clashing_names, "-o", "pictures/", "--to", "png").status == 0
    assert len(list(Path("pictures").glob("*.png"))) == 4


def test_a_folder_gets_a_converted_file_for_each_puzzle(cli, clashing_names):
    assert cli("convert", clashing_names, "--to", "ascii", "-o", "grids/").status == 0
    assert [one(file) for file in Path("grids").iterdir()] == [one(FOUR)] * 4


def sheet_text(names):
    thermosat.draw([renamed(one(FOUR), name) for name in names], "sheet.pdf")
    return run("pdftotext", "sheet.pdf", "-").out


@needs("pdftotext")
@pytest.mark.parametrize("name", ["Łamigłówka", "Термометры", "Θερμόμετρα", "Thermomètres"])
def test_a_sheet_prints_a_name_in_its_own_script(name):
    pytest.importorskip("matplotlib")
    assert f"1. {name}" in sheet_text([name])


@needs("pdftotext")
@pytest.mark.parametrize("pattern", ["{} {long}", "{long} {} {long}", "{long} {}"])
def test_shortened_names_keep_the_part_in_which_they_differ(pattern):
    long = "spring workshop, second afternoon"
    text = sheet_text([pattern.format(mark, long=long * 2) for mark in "XYZ"])
    assert "…" in text
    assert set("XYZ") <= set(text)


def test_a_script_that_no_font_covers_gets_a_warning(cli):
    outcome = cli("draw", CASES / "files/names.jsonl", "-o", "sheet.pdf")
    assert outcome.status == 0
    assert "warning: no font covers the script of" in outcome.err


def test_a_sheet_calls_a_puzzle_whose_totals_differ_unsolvable():
    puzzle = next(thermosat.generate(12, 12, kind="mismatched", length=2, seed=1))
    assert settle(puzzle, "lookahead") is not None
    assert _grade(puzzle) == "no solution"
