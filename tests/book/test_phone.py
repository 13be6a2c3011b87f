"""The book on a screen 360 pixels wide."""

from pathlib import Path
from statistics import median

import pytest
from playwright.sync_api import expect

from rendering import all_pages

CUT_VERDICTS = """() => [...document.querySelectorAll(".bd-article table")].flatMap((table) => {
    const heading = [...table.rows[0].cells].find((cell) => cell.textContent.trim() === "Verdict");
    const cells = heading ? [...table.tBodies[0].rows].map((row) => row.cells[heading.cellIndex]) : [];
    const edge = table.parentElement.getBoundingClientRect().right;
    return cells.filter((cell) => cell.getBoundingClientRect().right > edge + 1).map((cell) => cell.textContent);
})"""
FONT_SIZES = "(formulas) => formulas.map((formula) => parseFloat(getComputedStyle(formula).fontSize))"


@pytest.mark.parametrize("name", all_pages(), ids=lambda name: Path(name).name)
def test_a_page_fits_the_screen_and_sets_its_formulas(visit, name):
    page = visit(f"{name}.html", 360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(CUT_VERDICTS) == []
    assert page.locator("mjx-merror, .bd-article .math:not(:has(mjx-container))").all_text_contents() == []


def test_a_tap_in_the_contents_closes_them_and_shows_the_section(visit):
    page = visit("running.html", 360)
    page.locator(".secondary-toggle:visible").tap()
    link = page.locator("dialog[open] .toc-h2 > a").nth(2)
    heading = page.locator(f"{link.get_attribute('href')} > h2")
    link.tap()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(heading).to_be_in_viewport()


def test_the_menu_opens_and_leads_to_another_page(visit):
    page = visit("running.html", 360)
    page.locator(".primary-toggle:visible").tap()
    page.locator("dialog[open] a[href='api.html']").tap()
    expect(page.locator(".bd-article h1")).to_contain_text("API")


def test_formulas_in_cards_keep_their_size_when_the_phone_is_turned_and_turned_back(visit, resize):
    page = visit("notation.html", 360)
    formulas = page.locator("table.cards tbody .math")
    before = formulas.evaluate_all(FONT_SIZES)
    for width in (361, 740, 360):
        resize(width)
    assert before and formulas.evaluate_all(FONT_SIZES) == before
    assert median(before) > 12
