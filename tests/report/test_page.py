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
    dates = pd.Series([f"2024-{1 + row // 9:02}" for row in range(33)], name="Date")
    path = tmp_path_factory.mktemp("report") / "report.html"
    extras = {
        "breakdowns": [break_down(findings, dates), break_down(findings, values)],
        "scores": score(findings, values),
    }
    path.write_text(render_report(findings, TABLE, hostile[0], **extras), encoding="utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        # A busy machine is slow to draw.
        page.set_default_timeout(120_000)
        expect.set_options(timeout=30_000)
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        yield page, requests, complaints


@pytest.fixture
def page(opened):
    page, requests, complaints = opened
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.locator("#map .main-svg").first).to_have_attribute("height", "600")
    page.uncheck("#whole")
    page.select_option("#choice", "")
    search(page, "", "27 texts (25 distinct)")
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


def test_search_can_match_whole_words_and_phrases(page):
    search(page, "card", "9 texts")
    page.check("#whole")
    expect(page.locator("#status")).to_have_text("8 texts")
    search(page, "caf", "No text matches")
    search(page, "cafe", "3 texts (1 distinct)")
    search(page, '"is late"', "1 text")


def click_on(page, element):
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    page.mouse.move(0, 0)
    page.wait_for_timeout(350)  # or two clicks are a double one
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.wait_for_timeout(100)
    page.mouse.down()
    page.mouse.up()


def test_a_dot_picks_its_theme_and_shows_its_text_first(page):
    click_on(page, search(page, "fails 2", "1 text"))
    expect(page.locator("#choice")).to_have_value("3")
    search(page, "", "4 texts")
    click_on(page, page.locator("#map .trace").first.locator(".point").nth(11))  # now a grey one
    expect(page.locator("#picked")).to_have_text("parcel")
    expect(page.locator("#results p").first).to_have_text("the parcel smells of café")


def test_a_label_picks_its_theme_and_another_theme_resets_the_zoom(page):
    def shown_range():
        return page.evaluate("document.getElementById('map').layout.xaxis.range")

    whole = shown_range()
    click_on(page, page.locator("#map .annotation-text", has_text="parcel"))
    expect(page.locator("#status")).to_have_text("14 texts (12 distinct)")
    page.click("#map [data-title='Zoom in']")
    search(page, "very", "10 texts")
    assert shown_range() != whole
    page.select_option("#choice", "3")
    assert shown_range() == whole


def test_texts_that_fit_no_theme_and_second_themes_are_shown(page):
    page.click("#unfitting button")
    expect(page.locator("#results p")).to_have_text(["a cardigan"])
    page.click("#all")
    search(page, "card login", "1 text")
    expect(page.locator("#results small")).to_contain_text("also login")


def test_broad_themes_changes_and_the_trend(page):
    expect(page.locator("#overview .broad h3")).to_have_text("<u>Account</u>1348.1%")
    expect(page.locator("#overview .broad li")).to_have_count(2)
    expect(page.locator("#findings li").nth(1)).to_contain_text("New since the previous file: login")
    expect(page.locator("#changes tbody tr").first.locator(".count")).to_have_text(
        ["90.0%", "33.3%", "▼ −56.7"]
    )
    bars = page.locator("#breakdown figure").first.locator(".columns span")
    assert [bar.get_attribute("title") for bar in bars.all()][1:3] == [
        "Feb 2024: 9 of 9 texts (100%)",
        "Mar 2024: 2 of 9 texts (22%)",
    ]
    targets = page.eval_on_selector_all("a", "links => links.map(a => !!document.querySelector(a.hash))")
    assert len(targets) > 20 and all(targets)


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
    expect(page.locator("#uncertain tbody td").first).to_have_text("my card broke and my login too")


def test_a_phone_shows_the_findings_first_and_a_themes_texts_on_a_tap(page):
    page.set_viewport_size({"width": 360, "height": 640})
    expect(page.locator("#map .main-svg").first).to_have_attribute("height", "380")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator("#findings li").nth(1)).to_be_in_viewport(ratio=1)
    page.click("#cluster-3 button")
    expect(page.locator("#results p")).to_have_text([f"login fails {n} times" for n in range(4)])
    expect(page.locator("#results p").nth(2)).to_be_in_viewport(ratio=1)


def test_the_report_says_when_the_map_is_a_sample(findings):
    sampled = replace(findings, positions=findings.positions[:10], n_distinct=9000)
    assert "a sample of 10 of the 9,000 distinct texts" in render_report(sampled, TABLE, "a.csv")
    assert "The map shows a sample" not in render_report(findings, TABLE, "a.csv")


def test_masking_reaches_the_names_of_the_file_and_its_columns(findings):
    table = TextTable([], pd.DataFrame(), ["From ann@example.org"], "ann@example.org")
    assert "ann@example.org" not in render_report(findings, table, "ann@example.org list.csv", masked=True)
