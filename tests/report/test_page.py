import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from shorttext_core.io.tables import TextTable
from shorttext_core.report.comparisons import break_down, score
from shorttext_core.report.findings import examine
from shorttext_core.report.page import render_report

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
TABLE = TextTable([], pd.DataFrame(), ["<u>What</u> went wrong?"], "<s>Sheet</s>")
LONG = (
    "my card "
    + "was refused at the till 🙂 and " * 40
    + "I thought of Suicide, and then I went home to rest."
)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH.")
    expect.set_options(timeout=30_000)  # a busy machine is slow to draw
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def opened(browser, findings, hostile, tmp_path_factory):
    """The report in a real browser, with every request that it made and every complaint that it raised."""
    values = pd.Series(hostile * 11, name=hostile[0])
    dates = pd.Series([f"2024-{1 + row // 9:02}" for row in range(33)], name="Date")
    path = tmp_path_factory.mktemp("report") / "report.html"
    extras = {
        "breakdowns": [break_down(findings, dates), break_down(findings, values)],
        "scores": score(findings, values),
    }
    path.write_text(render_report(findings, TABLE, hostile[0], **extras), encoding="utf-8")
    page = browser.new_page(offline=True)
    page.set_default_timeout(120_000)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(path.as_uri())
    return page, requests, complaints


@pytest.fixture(scope="module")
def survey(described, tmp_path_factory):
    """A report with crowded dots, a long text, a sampled search, and a finding on the last of twelve wards."""
    words = ["card", "parcel", "login"] * 110 + ["login"] * 26
    texts = [*(f"{word} note {n}x" for n, word in enumerate(words)), LONG, "n/a"]
    found = examine(described(texts, previous={0: 100, 2: 100, 3: 100}), texts)
    scattered = np.random.default_rng(0).random((len(found.sample), 2))
    found = replace(found, positions=scattered, distinct=pd.concat([found.distinct] * 2))
    wards = pd.Series([f"Ward number {n // 30}" for n in range(len(texts))], name="Ward")
    dates = pd.Series([f"2024-{1 + n // 3 % 12:02}" for n in range(len(texts))], name="Date")
    path = tmp_path_factory.mktemp("survey") / "report.html"
    breakdowns = [break_down(found, dates), break_down(found, wards)]
    path.write_text(render_report(found, TABLE, "Survey", breakdowns=breakdowns), encoding="utf-8")
    return path


def visit(browser, path, **device):
    page, errors = browser.new_page(**device), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(path.as_uri())
    expect(page.locator("#map .point")).to_have_count(357)
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def desktop(browser, survey):
    yield from visit(browser, survey, viewport={"width": 1280, "height": 800})


@pytest.fixture
def phone(browser, survey):
    yield from visit(browser, survey, viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True)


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
    expect(page.locator("#results mark")).to_have_text(["café"])
    search(page, "(.*[", "No text matches")


def test_search_can_match_whole_words_and_phrases(page):
    search(page, "card", "9 texts")
    page.check("#whole")
    expect(page.locator("#status")).to_have_text("8 texts")
    search(page, "caf", "No text matches")
    search(page, "cafe", "3 texts (1 distinct)")
    for phrase in ('"is late"', "“is  late”", "„is late“", "« is late »"):
        search(page, "is late", "11 texts")
        search(page, phrase, "1 text")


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
    page.select_option("#choice", "3")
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


def test_a_quotation_that_is_cut_short_on_the_map_keeps_its_closing_mark(page):
    assert page.evaluate("shortened('“Kind, calm staff who explained it all”')") == "“Kind, calm staff who…”"


def test_texts_that_fit_no_theme_are_shown(page):
    page.click("#unfitting .button")
    expect(page.locator("#results p")).to_have_text(["a cardigan"])
    expect(page.locator("#results small")).to_contain_text("No theme")


def test_broad_themes_changes_and_the_trend(page):
    expect(page.locator("#overview .broad h3")).to_have_text("<u>Account</u>1244.4%")
    expect(page.locator("#overview .broad li")).to_have_count(2)
    expect(page.locator("#findings li").nth(1)).to_contain_text("New since the previous file: login")
    expect(page.locator("#changes tbody tr").first.locator(".count")).to_have_text(
        ["90.0%", "27.8%", "▼ −62.2 −76.2 to −42.0"]
    )
    bars = page.locator("#breakdown .trends figure", has_text="parcel").locator(".columns span")
    assert [bar.get_attribute("title") for bar in bars.all()][1:3] == [
        "Feb 2024: 100% of 9 responses",
        "Mar 2024: 22% of 9 responses",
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
    search(page, "", "27 texts (25 distinct)")
    expect(page.locator("#map .annotation-text", has_text="card")).to_have_text("card <b>$1 or $2</b>")
    expect(page.locator("h1")).to_have_text(hostile[0])
    expect(page.locator("#cluster-0 .keywords li")).to_have_text(["card", "<i>fees</i>"])
    expect(page.locator("img, u, s, i, a[href='#x']")).to_have_count(0)


def test_sizes_and_non_answers_are_shown_apart(page):
    expect(page.locator("#overview li")).to_contain_text(["14", "8", "4"])
    expect(page.locator("#aside li")).to_have_text(["n/a × 3", "blank × 2", "- × 1"])
    expect(page.locator("#uncertain tbody td").first).to_have_text("my card broke and my login too")


def test_the_search_reads_whole_texts_and_shows_the_hit(desktop):
    search(desktop, "suicide", "1 text in the sample")
    text = desktop.locator("#results p span")
    expect(text.locator("mark")).to_have_text(["Suicide"])
    assert len(text.inner_text()) < 300
    desktop.click("#results .expand")
    expect(text).to_have_text(LONG)
    desktop.click("#cluster-0 .expand")
    expect(desktop.locator("#cluster-0 .quote span").last).to_have_text(LONG)


def test_the_first_screen_of_the_search_names_the_sample_and_explains_quotes(phone, findings):
    phone.tap("nav a[href='#explore']")
    for selector, words in (("#sampled", "357 of the 714 distinct texts"), ("#hint", "phrase in quotes")):
        expect(phone.locator(selector)).to_contain_text(words)
        expect(phone.locator(selector)).to_be_in_viewport(ratio=1)
    assert " a sample" not in render_report(findings, TABLE, "a.csv").partition("<script")[0]


def dot_of(page, text):
    """The middle of a text's dot on the screen, or None if a name or the toolbar covers it."""
    script = """text => {
        const map = document.getElementById("map"), i = data.text.indexOf(text);
        map.scrollIntoView({block: "center"});
        const dot = [...map.querySelectorAll(".point")].find(point => point.__data__.data === i);
        const {left, right, top, bottom} = dot.getBoundingClientRect();
        const [x, y] = [(left + right) / 2, (top + bottom) / 2];
        const covers = [...map.querySelectorAll(".annotation, .modebar")].map(one => one.getBoundingClientRect());
        const isNear = box => box.left - 9 < x && x < box.right + 9 && box.top - 20 < y && y < box.bottom + 20;
        return covers.some(isNear) ? null : [x, y];
    }"""
    return page.evaluate(script, text)


def test_each_tap_on_a_phone_opens_its_own_dot(phone):
    n_tapped = 0
    for n, (word, theme) in enumerate([("card", "0"), ("parcel", "2"), ("login", "3")] * 14):
        if place := dot_of(phone, text := f"{word} note {n}x"):
            phone.touchscreen.tap(*place)
            expect(phone.locator("#results .clicked p")).to_have_text(text)
            expect(phone.locator("#results .clicked")).to_be_in_viewport(ratio=0.9)
            phone.wait_for_timeout(100)  # for a second click, if the tap made one
            assert phone.input_value("#choice") == theme
            n_tapped += 1
    assert n_tapped >= 25


def test_during_a_search_grey_dots_take_no_click(desktop):
    search(desktop, '"note 7x"', "1 text in the sample")
    x, y = dot_of(desktop, "parcel note 7x")
    others = (dot_of(desktop, f"card note {n}x") for n in range(0, 330, 3))
    desktop.mouse.click(*next(place for place in others if place and abs(place[0] - x) > 50))
    desktop.wait_for_timeout(400)
    expect(desktop.locator("#results .clicked")).to_have_count(0)
    desktop.mouse.click(x + 8, y)
    expect(desktop.locator("#results .clicked p")).to_have_text("parcel note 7x")
    expect(desktop.locator("#search")).to_have_value('"note 7x"')


def test_a_phone_shows_the_caveat_every_link_and_the_first_finding_at_once(phone):
    links = phone.locator("nav a").all()
    assert len(links) >= 10 and phone.evaluate("document.documentElement.scrollWidth") <= 360
    for one in (phone.locator("#trust"), *links, phone.locator("#findings li").first):
        expect(one).to_be_in_viewport(ratio=1)
    phone.tap("nav a[href='#about']")
    phone.tap(".to-menu")
    expect(links[-1]).to_be_in_viewport(ratio=1)


def test_a_phone_shows_the_column_that_a_finding_cites(phone):
    expect(phone.locator("#findings")).to_contain_text(
        "Where Ward is “Ward number 11”, 96% of responses have the theme login"
    )
    phone.evaluate("scrollBy(0, document.querySelector('td.cited').getBoundingClientRect().top - 200)")
    cell, name = phone.locator("td.cited"), phone.locator("tr:has(td.cited) th").bounding_box()
    expect(cell).to_contain_text("96%")
    expect(cell).to_be_in_viewport(ratio=0.95)
    assert cell.bounding_box()["x"] >= name["x"] + name["width"] - 1


def test_results_land_on_a_phones_screen(phone):
    phone.tap("nav a[href='#explore']")
    search(phone, "note 12", "14 texts in the sample")
    for selector in ("#search", "#results li >> nth=1"):
        expect(phone.locator(selector)).to_be_in_viewport(ratio=1)
    phone.tap("#cluster-3 .button")
    expect(phone.locator("#results li").nth(2)).to_contain_text("login note 8x")
    expect(phone.locator("#results li").nth(2)).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("device", ["desktop", "phone"])
def test_back_returns_to_the_readers_place_and_search(device, request):
    page = request.getfixturevalue(device)
    page.click("nav a[href='#explore']")
    search(page, "note 12", "14 texts in the sample")
    for theme in (2, 3):  # the second jump goes to the address that is already shown
        link = page.locator(f"#cluster-{theme} .button")
        link.evaluate("link => link.scrollIntoView({block: 'center'})")
        place = page.evaluate("scrollY")
        link.click()
        expect(page.locator("#choice")).to_have_value(str(theme))
        page.go_back()
        expect(page.locator("#search")).to_have_value("note 12")
        expect(link).to_be_in_viewport()
        assert page.evaluate("scrollY") == place
    page.reload()
    expect(page.locator("#status")).to_have_text("14 texts in the sample")


def test_an_a4_print_has_the_whole_map_and_what_was_folded_away(desktop, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH.")
    desktop.evaluate(
        "Plotly.relayout('map', {annotations: [0, 1].map(x => ({x, y: x, text: `corner${x}`, showarrow: false}))})"
    )
    desktop.pdf(path=tmp_path / "report.pdf", format="A4")
    printed = subprocess.check_output(["pdftotext", "-raw", tmp_path / "report.pdf", "-"], text=True)
    printed = "".join(printed.split())
    for words in ("corner0", "corner1", "Nov2024", "Wardnumber10"):
        assert words in printed
    expect(desktop.locator("#breakdown details")).not_to_have_attribute("open", "")


def test_masking_reaches_the_names_of_the_file_and_its_columns(findings):
    table = TextTable([], pd.DataFrame(), ["From ann@example.org"], "ann@example.org")
    assert "ann@example.org" not in render_report(findings, table, "ann@example.org list.csv", masked=True)
