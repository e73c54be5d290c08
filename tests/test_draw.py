from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image
from support import AWKWARD_NAMES, FOUR, FOUR_SOLVED, THREE_WAYS, UNSOLVABLE, one, renamed, save

import thermosat

SVG = "{http://www.w3.org/2000/svg}"


def reds(path):
    colours = Image.open(path).convert("RGB").getcolors(10**6)
    return sum(count for count, (red, green, _) in colours if red > 180 and green < 110)


def test_mercury_shows_only_when_asked_for(cli):
    Path("solution").write_text("\n".join(FOUR_SOLVED))
    cli("draw", FOUR, "-o", "empty.png")
    cli("draw", FOUR, "--solved", "-o", "solved.png")
    cli("draw", FOUR, "--solution", "solution", "-o", "given.PNG")
    assert reds("empty.png") == 0 < reds("solved.png") == reds("given.PNG")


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
    assert cli("draw", FOUR, "-o", "out.gif").status == 2
    assert not list(Path().glob("out.*"))
