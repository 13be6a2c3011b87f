"""The built book in a real browser, opened from disk with no network."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE_MS = 120_000  # a busy machine must not fail a test
SETTLED = """async () => {
    await window.MathJax?.startup?.promise;
    await document.fonts.ready;
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
}"""


@pytest.fixture(scope="module")
def site():
    """Only a book that is asked for by name is tested, because one left in build/ may be out of date."""
    if not (folder := os.environ.get("SHORTTEXT_BOOK")):
        pytest.skip("No built book was named. Run make test-book, or set SHORTTEXT_BOOK to its html folder.")
    assert (Path(folder) / "index.html").exists(), f"There is no book in {folder}. Run make book."
    return Path(folder).resolve()


@pytest.fixture(scope="module")
def tab(site):
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        tab = browser.new_page(offline=True, has_touch=True, reduced_motion="reduce")
        tab.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        yield tab


@pytest.fixture
def resize(tab):
    def resize(width):
        tab.set_viewport_size({"width": width, "height": 740})
        tab.evaluate(SETTLED)

    return resize


@pytest.fixture
def visit(tab, site):
    """Opens a page once its formulas are set. A script's error on any page fails the test."""
    errors = []

    def note(error):
        errors.append(f"{tab.url}: {error}")

    def visit(address, width=1280):
        tab.goto("about:blank")
        tab.set_viewport_size({"width": width, "height": 740})
        tab.goto(f"{site.as_uri()}/{address}")
        tab.evaluate(SETTLED)
        return tab

    tab.on("pageerror", note)
    yield visit
    tab.remove_listener("pageerror", note)
    assert errors == []
