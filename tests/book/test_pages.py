"""What the pages offer: the wheel, the example report, figures and numbered formulas."""

import re
import subprocess
import sys
import zipfile
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from rendering import all_pages, source_of

CHAPTERS = [name for name in all_pages() if name.startswith("notebooks/")]
SCROLLING_CODE = """() => {
    for (const fold of document.querySelectorAll(".bd-article details")) fold.open = true;
    const blocks = [...document.querySelectorAll(".bd-article .highlight pre")];
    return blocks.filter((block) => block.scrollWidth > block.clientWidth + 1).map((block) => block.textContent);
}"""


@pytest.fixture(scope="module")
def articles(site):
    pages = {name: (site / f"{name}.html").read_text("utf-8") for name in all_pages()}
    return {
        name: BeautifulSoup(html, "html.parser").select_one("article.bd-article")
        for name, html in pages.items()
    }


def test_every_link_within_the_book_leads_to_a_file(site, articles):
    links = [
        (name, urlsplit(a["href"])) for name, article in articles.items() for a in article.select("a[href]")
    ]
    local = [(name, unquote(link.path)) for name, link in links if link.path and not link.scheme]
    assert (
        local and [(name, path) for name, path in local if not ((site / name).parent / path).is_file()] == []
    )


def test_the_front_page_offers_the_wheel_and_its_snippet_runs_on_it_as_pasted(site, articles, tmp_path):
    front = articles["index"]
    wheel = site / front.select_one("a[href$='.whl']")["href"]
    assert re.search(rf'pip install "?{re.escape(wheel.name)}', front.get_text())
    zipfile.ZipFile(wheel).extractall(tmp_path)
    snippet = front.select_one(".highlight-python pre").get_text()
    check = "import shorttext_core; print(shorttext_core.__file__)"
    printed = subprocess.check_output([sys.executable, "-c", f"{snippet}\n{check}"], cwd=tmp_path, text=True)
    *shown, package = printed.splitlines()
    assert len(shown) > 3 and package.startswith(str(tmp_path))


def test_the_chapter_on_your_own_texts_shows_and_links_its_report(visit):
    page = visit("notebooks/11_your_own_texts.html")
    page.locator("iframe.report").scroll_into_view_if_needed()
    expect(page.frame_locator("iframe.report").locator("h1")).to_be_visible()
    page.get_by_role("link", name="Open the report").first.click()
    page.wait_for_url("**/reports/11_your_own_texts.html")
    expect(page.locator("h1")).to_be_visible()


def test_a_slider_moves_its_figure_with_no_network_and_no_kernel(visit):
    figure = visit("notebooks/03_optimal_transport.html", 360).locator(".slider-figure").first
    pictures = "(figure) => [...figure.querySelectorAll('img')].map((image) => image.src).join()"
    slider = figure.get_by_role("slider").first
    slider.press("Home")
    before = figure.evaluate(pictures)
    slider.press("End")
    assert figure.evaluate(pictures) != before


@pytest.mark.parametrize("name", CHAPTERS)
def test_no_code_scrolls_on_a_laptop(visit, name):
    assert visit(f"{name}.html", 1280).evaluate(SCROLLING_CODE) == []


def test_movable_figures_are_numbered_among_the_others(articles):
    movable = [each for name in CHAPTERS for each in articles[name].select(".slider-figure")]
    assert movable and all(each.find_parent("figure").select_one(".caption-number") for each in movable)
    numbers = [
        each.get_text().strip()
        for page in articles.values()
        for each in page.select("figure .caption-number")
    ]
    assert numbers == [f"Fig. {number}" for number in range(1, len(numbers) + 1)]


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_offers_its_notebook_outside_the_drop_down_for_colab(site, articles, name):
    links = [a["href"] for a in articles[name].select("a[download]") if not a.find_parent("details")]
    notebook = source_of(name).name
    assert {f"../downloads/{notebook}", "../downloads/notebooks.zip"} <= set(links)
    assert notebook in zipfile.ZipFile(site / "downloads" / "notebooks.zip").namelist()


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_shows_the_colab_set_up_once(articles, name):
    assert articles[name].get_text().count("Show the Colab set-up") == 1


@pytest.mark.parametrize("name", CHAPTERS)
def test_every_figure_has_a_caption_and_an_alt_text_of_its_own(articles, name):
    drawn = articles[name].select(".cell_output img:not(.slider-figure img)")
    assert [image["src"] for image in drawn if not image.find_parent("figure")] == []
    assert all(image.find_parent("figure").figcaption.get_text(strip=True) for image in drawn)
    assert len({image["alt"] for image in drawn}) == len(drawn)


@pytest.mark.parametrize("name", CHAPTERS)
def test_every_tagged_formula_shows_its_number(articles, name):
    tags = re.findall(r"\\tag\{(.+?)\}", source_of(name).with_suffix(".py").read_text("utf-8"))
    assert [number.contents[0] for number in articles[name].select(".eqno")] == [f"({tag})" for tag in tags]
