import shutil
from itertools import product

import pytest
from playwright.sync_api import expect, sync_playwright

from shorttext_book.chapters.sliders import slider_html

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
SLIDERS = {"<Red>": [0, 0.2, 1], "Blue": [0.001, 1]}

CENTRE_COLOUR = """async (image) => {
  await image.decode();
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  context.drawImage(image, -image.naturalWidth / 2, -image.naturalHeight / 2);
  return [...context.getImageData(0, 0, 1, 1).data].slice(0, 3);
}"""


def draw(axes, red, blue):
    axes[0].set_facecolor((red, 0, blue))
    axes[1].set_facecolor("lime")
    return f'<b>"{red}" & {blue}</b>'


@pytest.fixture(scope="module")
def html():
    return slider_html(draw, SLIDERS, ['A "colour"', "Green"], start=(0.2, 1))


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def figures(browser, html):
    """Two copies on a phone's page, put there as a notebook puts an output, which runs no script tag."""
    page = browser.new_page(offline=True, viewport={"width": 360, "height": 740})
    complaints = []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("requestfailed", lambda request: complaints.append(request.url))
    page.evaluate("html => document.body.innerHTML = html + html", html)
    yield page.locator(".slider-figure").all()
    page.close()
    assert not complaints


def assert_shows(figure, red, blue):
    expect(figure.get_by_role("status")).to_have_text(f'<b>"{red}" & {blue}</b>')
    expect(figure.get_by_role("slider", name="<Red>")).to_have_attribute("aria-valuetext", f"{red:g}")
    expect(figure.locator("label").last).to_have_text(f"Blue {blue:g}")
    colour = figure.get_by_alt_text('A "colour"').evaluate(CENTRE_COLOUR)
    assert colour == pytest.approx([255 * red, 0, 255 * blue], abs=4)


def test_the_keyboard_reaches_every_frame_and_moves_one_figure_only(figures):
    moved, other = figures
    assert_shows(moved, 0.2, 1)
    keyboard = moved.page.keyboard
    for (i, red), (j, blue) in product(*map(enumerate, SLIDERS.values())):
        moved.get_by_role("slider").first.focus()
        for key in ["Home", *["ArrowRight"] * i, "Tab", "Home", *["ArrowRight"] * j]:
            keyboard.press(key)
        assert_shows(moved, red, blue)
    assert_shows(other, 0.2, 1)


def test_it_fits_a_phone_and_answers_a_click(figures):
    figures[0].get_by_role("slider").first.click(position={"x": 2, "y": 10})
    assert_shows(figures[0], 0, 1)
    assert figures[0].page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(image.bounding_box()["width"] > 300 for image in figures[0].get_by_role("img").all())


def test_a_panel_that_never_changes_is_stored_once(html):
    n_colours, n_shown = 6, 2
    assert html.count("data:image/") == n_colours + 1 + n_shown


def test_a_start_that_is_on_no_slider_is_refused():
    with pytest.raises(ValueError, match=r"start must hold .* got \(0.5, 1\)"):
        slider_html(draw, SLIDERS, ["a", "b"], start=(0.5, 1))
