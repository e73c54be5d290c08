"""The HTML page in a real browser, on a study with timeouts, errors, repeats and long labels."""

import shutil
from pathlib import Path

import pytest
from helpers import invented

import thermosat

pytestmark = [pytest.mark.slow, pytest.mark.needs("chromium")]

LONG = "order:" + ",".join(f"option{n}=value" for n in range(9)) + "@cadical195"


def repeats_and_an_error(label, n):
    slot = {"puzzle": f"p{n // 2}", "puzzle_id": f"p{n // 2}", "repeat": n % 2, "family": "f"}
    crash = {"status": "error", "message": "it <b>broke</b>"} if (label, n) == ("broken", 0) else {}
    return slot | crash


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    times = {
        "quick": [0.1, 0.2] * 6,
        LONG: [1, 2] * 5 + [None] * 2,
        "broken": [1] * 12,
        "x": [3] * 12,
    }
    thermosat.report(invented("r", times, more=repeats_and_an_error), "report.html", by="size")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, errors = browser.new_page(viewport={"width": 390, "height": 800}, offline=True), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(Path("report.html").resolve().as_uri())
        yield page
        assert errors == []


def test_it_fits_a_phone_and_opens_with_what_was_asked(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("#asked").bounding_box()["y"] < page.locator("#ranking").bounding_box()["y"]


def test_a_censored_point_leads_to_its_runs_and_their_command(page):
    page.select_option("#up", label=LONG)
    page.locator("#scatter circle[fill=white]").dispatch_event("click")
    rows = page.locator("#runs tbody tr")
    assert set(rows.locator("td:nth-child(1)").all_inner_texts()) == {"p5"}
    assert rows.count() == 8
    rows.filter(has_text="timeout").first.click()
    assert "--filter=id=p5" in page.inner_text("#chosen pre")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_row_leads_to_its_error_as_text(page):
    page.locator("#ranking button", has_text="broken").click()
    page.locator("#runs tbody tr", has_text="error").click()
    assert "it <b>broke</b>" in page.inner_text("#chosen")


def test_after_back_the_scatter_shows_the_pair_in_its_menus(page):
    page.select_option("#up", label=LONG)
    page.goto("about:blank")
    page.go_back()
    page.wait_for_function(
        "document.querySelector('#scatter svg').textContent"
        ".endsWith(document.querySelector('#up').selectedOptions[0].text.slice(-1))"
    )
