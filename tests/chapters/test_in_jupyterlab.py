"""What a reader meets in a real JupyterLab on localhost, under headless Chromium."""

import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect, sync_playwright

from pages import chapter_download
from rendering import source_of

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE_MS = 240_000  # a busy machine must not fail a test
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"

SLOW_STEP = """import os, time
from shorttext_core._runtime import progress
for _ in progress(range(10_000), "Learning", verbose=True):
    if os.path.exists("enough"):
        break
    time.sleep(0.1)
print("Finished")"""
SLIDER = """from shorttext_book.chapters.sliders import show_sliders
show_sliders(lambda axes, size: f"The size is {size}.", {"Size": [1, 2, 3]}, "A caption.", ["Empty axes."])"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH.")


@pytest.fixture(scope="module")
def open_notebook(lab):
    folder, server = lab
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1280, "height": 740})
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)

        def open_notebook(name, notebook):
            nbformat.write(notebook, folder / f"{name}.ipynb")
            page.goto(f"{server['url']}lab/workspaces/{name}/tree/{name}.ipynb?token={server['token']}")
            page.wait_for_function(f"{KERNEL}?.connectionStatus === 'connected'")
            return page

        yield open_notebook


@pytest.fixture
def run_section(open_notebook):
    """Starts a notebook that has one heading and one cell of code, and does not wait for it to end."""

    def run_section(name, code):
        cells = [new_markdown_cell("## A section"), new_code_cell(code)]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        page = open_notebook(name, new_notebook(cells=cells, metadata=kernel))
        page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
        return page

    return run_section


def test_the_first_screen_is_the_lesson_and_not_the_set_up_for_colab(open_notebook):
    page = open_notebook("start", chapter_download(source_of("notebooks/00_quick_start")))
    expect(page.locator(".jp-Notebook h1")).to_be_in_viewport()
    expect(page.locator(".jp-Notebook h2").first).to_be_in_viewport()
    assert "google.colab" not in page.locator(".jp-Notebook").inner_text()


def test_a_progress_bar_is_shown_and_leaves_nothing_behind(lab, run_section):
    page = run_section("progress", SLOW_STEP)
    outputs = page.locator(".jp-Cell-outputArea")
    expect(outputs).to_contain_text("Learning")
    (lab[0] / "enough").touch()
    expect(outputs).to_have_text("Finished", use_inner_text=True)
    assert outputs.locator("[data-mime-type*=stderr]").count() == 0


def test_the_arrow_keys_move_a_slider_and_leave_its_section_open(run_section):
    figure = run_section("slider", SLIDER).locator(".slider-figure")
    figure.get_by_role("slider").click(position={"x": 2, "y": 10})
    for key, size in [("Right", 2), ("Up", 3), ("Left", 2), ("Down", 1), ("Left", 1), ("Right", 2)]:
        figure.page.keyboard.press(f"Arrow{key}")
        expect(figure.get_by_role("status")).to_have_text(f"The size is {size}.")
        expect(figure).to_be_visible()
