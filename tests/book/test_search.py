import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

MARKS_IN_SIGHT = """() => [...document.querySelectorAll("mark.found")].filter((mark) => {
    const { x, y, width, height } = mark.getClientRects()[0] ?? new DOMRect();
    return width && document.elementFromPoint(x + width / 2, y + height / 2) === mark;
}).map((mark) => mark.textContent.toLowerCase())"""


def results(visit, query, width=1280):
    page = visit(f"search.html?{urlencode({'q': query})}", width)
    expect(page.locator("#search-status")).not_to_be_empty()
    return page.locator("#search-results li")


def test_the_search_field_of_a_page_leads_to_results(visit):
    page = visit("index.html")
    page.locator(".search-button-field:visible").first.click()
    field = page.locator("dialog[open] input[name=q]")
    field.fill("Sinkhorn")
    field.press("Enter")
    expect(page.locator("#search-results li").first).to_contain_text("Sinkhorn")


@pytest.mark.parametrize("query", ["ELBO", "elbo", "evidence lower bound", "Sinkhorn", "What is NPMI?"])
def test_the_definition_of_a_term_comes_first(visit, query):
    link = results(visit, query).first.locator("a")
    assert link.get_attribute("href").startswith("glossary.html")
    assert query.removeprefix("What is ").rstrip("?").lower() in link.inner_text().lower()


@pytest.mark.parametrize(("word", "width"), [("Sinkhorn", 1280), ("ELBO", 360)])
def test_a_result_opens_at_its_passage_with_the_word_marked(visit, word, width):
    found = results(visit, word, width)
    found.locator("a[href^='notebooks/']").first.click()
    found.page.wait_for_url("**/notebooks/**")
    found.page.wait_for_function(f"({MARKS_IN_SIGHT})().includes('{word.lower()}') && scrollY > 0")


def test_excerpts_mark_the_word_and_show_formulas_not_their_source(visit):
    found = results(visit, "ELBO")
    assert found.locator(".excerpt mjx-container").count() and not found.locator("mjx-merror").count()
    assert found.first.locator("mark").first.inner_text() == "ELBO"
    prose = found.locator(".excerpt:not(:has(code))").all_inner_texts()
    assert prose and not re.findall(r"\\[a-zA-Z(\[]+|[_^]\{", " ".join(prose))


@pytest.mark.parametrize("query", ["install", "installation", "How do I install?"])
def test_install_finds_the_manual_and_no_colab_cell(visit, query):
    found = results(visit, query)
    assert re.match(r"(index|running)\.html", found.first.locator("a").get_attribute("href"))
    assert found.filter(has_text=re.compile("# On Colab|files.upload")).count() == 0


@pytest.mark.parametrize("query", ["save model", "saving models", "COTC.save"])
def test_a_method_is_found_by_what_it_does(visit, query):
    assert "COTC.save" in results(visit, query).locator("a").all_inner_texts()[:5]


def test_a_query_that_finds_nothing_says_so_as_text(visit):
    found = results(visit, "<zzyzx> (")
    assert found.count() == 0
    expect(found.page.locator("#search-status")).to_contain_text("Nothing was found for “<zzyzx> (”")
