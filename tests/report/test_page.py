import shutil
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from shorttext_core.io.tables import TextTable
from shorttext_core.report.comparisons import break_down, score
from shorttext_core.report.page import render_report

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
TABLE = TextTable([], pd.DataFrame(), ["<u>What</u> went wrong?"], "<s>Sheet</s>")


@pytest.fixture(scope="module")
def opened(findings, hostile, tmp_path_factory):
    """The report in a real browser, with every request that it made and every complaint that it raised."""
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH.")
    values = pd.Series(hostile * 11, name=hostile[0])
    path = tmp_path_factory.mktemp("report") / "report.html"
    extras = {"breakdown": break_down(findings, values), "scores": score(findings, values)}
    path.write_text(render_report(findings, TABLE, hostile[0], **extras), encoding="utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        yield page, requests, complaints


@pytest.fixture
def page(opened):
    page, requests, complaints = opened
    page.select_option("#choice", "")
    yield page
    # The page's own policy reports each request and script that it blocks as a complaint.
    assert [url.rpartition("/")[2] for url in requests] == ["report.html"] and complaints == []
    assert page.evaluate("window.hacked") is None


def search(page, words, status):
    page.fill("#search", words)
    expect(page.locator("#status")).to_have_text(status)
    return page.locator("#map .trace").last.locator(".point")


def test_search_narrows_the_list_and_the_map(page):
    expect(search(page, "", "27 texts (25 distinct)")).to_have_count(25)
    expect(search(page, "FAILS login", "4 texts")).to_have_count(4)
    expect(page.locator("#results mark")).to_have_text(["login", "fails"] * 4)
    expect(search(page, "cafe", "3 texts (1 distinct)")).to_have_count(1)
    search(page, "(.*[", "No text matches")


def test_a_cluster_opens_its_texts(page):
    page.click("#cluster-3 button")
    expect(page.locator("#results p")).to_have_text([f"login fails {n} times" for n in range(4)])


def test_markup_and_dollars_stay_text_in_the_list_and_on_hover(page, hostile):
    for text in hostile:
        search(page, "", "27 texts (25 distinct)")
        dot = search(page, text, "1 text")
        expect(page.locator("#results p")).to_have_text([text])
        page.mouse.move(0, 0)
        dot.hover(force=True)
        label = page.locator("#map .hovertext")
        expect(label).to_contain_text(text)
        expect(label).to_contain_text("card <b>$1 or $2</b>")
    expect(page.locator("#map .annotation-text")).to_have_text(["card <b>$1 or $2</b>"])
    expect(page.locator("h1")).to_have_text(hostile[0])
    expect(page.locator("#cluster-0 .keywords li")).to_have_text(["card", "<i>fees</i>"])
    expect(page.locator("img, u, s, i, a[href='#x']")).to_have_count(0)


def test_sizes_and_non_answers_are_shown_apart(page):
    expect(page.locator("#overview li")).to_contain_text(["14", "9", "4"])
    expect(page.locator("#aside li")).to_have_text(["n/a × 3", "blank × 2", "- × 1"])
    expect(page.locator("#uncertain tbody td").first).to_have_text("a card for my login")


def test_the_page_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("#map .main-svg").first).to_have_attribute("height", "380")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_report_says_when_the_map_is_a_sample(findings):
    sampled = replace(findings, positions=findings.positions[:10], n_distinct=9000)
    assert "a sample of 10 of the 9,000 distinct texts" in render_report(sampled, TABLE, "a.csv")
    assert "The map shows a sample" not in render_report(findings, TABLE, "a.csv")


def test_masking_reaches_the_names_of_the_file_and_its_columns(findings):
    table = TextTable([], pd.DataFrame(), ["From ann@example.org"], "ann@example.org")
    assert "ann@example.org" not in render_report(findings, table, "ann@example.org list.csv", masked=True)
