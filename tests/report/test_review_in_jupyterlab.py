"""The review widget in a real JupyterLab on localhost, under headless Chromium.

With ``SHORTTEXT_PICTURE=book/_static/review.png``, the first test also remakes the manual's picture.
"""

import json
import os
import shutil

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE_MS = 240_000  # a busy machine must not fail a test
ODD = '<img src="x.png" onerror="window.hacked = 1"> $5 and $6 &amp; **card**'
CELL = """import json
from shorttext_core import ThemeModel
texts, themes = json.load(open("input.json"))
model = ThemeModel(themes, multi_label=True, verbose=False).fit(texts)
review = model.review(texts, "{name}.csv", n_audited={n_audited})
review"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH.")


@pytest.fixture
def notebook(lab):
    """Opens a notebook that reviews the given texts. Any request to another host fails the test."""
    (folder, server), outside = lab, []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1100, "height": 1000})
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page.route(
            lambda url: not url.removeprefix("blob:").startswith(server["url"]),
            lambda route: (outside.append(route.request.url), route.abort()),
        )

        def notebook(name, texts, themes, n_audited=150):
            (folder / "input.json").write_text(json.dumps([texts, themes]))
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
            cells = [new_code_cell(CELL.format(name=name, n_audited=n_audited))]
            nbformat.write(new_notebook(cells=cells, metadata=kernel), folder / f"{name}.ipynb")
            page.goto(f"{server['url']}lab/workspaces/{name}/tree/{name}.ipynb?token={server['token']}")
            return page, run_cell(page)

        yield notebook
    assert outside == []


def run_cell(page):
    kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
    page.wait_for_function(f"{kernel}?.connectionStatus === 'connected'")
    page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }")
    widget = page.locator(".shorttext-review")
    assert page.locator(".jp-OutputArea [data-mime-type*=error]").all_inner_texts() == []
    widget.locator("blockquote").click()
    return widget


def saved(widget, path):
    expect(widget.get_by_role("status")).to_contain_text("Saved")
    sheet = pd.read_csv(path, dtype=str, keep_default_na=False)
    return dict(zip(sheet["text"], sheet["your_theme"], strict=True))


def test_thirty_rows_labelled_by_keyboard_survive_a_restart(lab, notebook, support):
    themes = [name.replace("_", " ").capitalize() for name in support.label_names]
    truth = {text: label for text, label in zip(support.texts, support.labels, strict=True) if label < 9}
    page, widget = notebook("labels", list(truth), themes[:9])
    typed = {}

    def label():
        text = widget.locator("blockquote").text_content()
        typed[text] = themes[truth[text]]
        for key in ("n", str(truth[text] + 1), "Enter"):
            page.keyboard.press(key)
        return text

    skipped = widget.locator("blockquote").text_content()
    page.keyboard.press("s")
    mistake = widget.locator("blockquote").text_content()
    for key in ("Shift+Enter", "n", "1", "2", "Enter", "u"):
        page.keyboard.press(key)
    expect(widget.locator("blockquote")).to_have_text(mistake)
    expect(widget.locator(".chosen bdi")).to_have_text(themes[:2])
    for _ in range(30):
        label()
    assert len(typed) == 30 and saved(widget, lab[0] / "labels.csv") == {skipped: "", **typed}

    page.evaluate("async () => { await jupyterapp.shell.currentWidget.sessionContext.restartKernel() }")
    page.keyboard.press("Enter")
    expect(widget.get_by_role("alert")).to_contain_text("1 label not saved yet")
    widget = run_cell(page)
    expect(widget.locator(".count")).to_contain_text("30 labelled")
    if picture := os.environ.get("SHORTTEXT_PICTURE"):
        widget.screenshot(path=picture)
    assert label() != skipped and len(typed) == 31
    assert saved(widget, lab[0] / "labels.csv") == {skipped: "", **typed}

    widget.get_by_role("button", name="Themes").click()
    counts = [f", {list(typed.values()).count(name)} labelled" for name in themes[:9]]
    expect(widget.locator(".size")).to_contain_text(counts)  # these come from the model, not from the file


def test_themes_are_edited_and_audited_and_text_stays_text(lab, notebook, four_topics):
    texts = [f"{text} {ODD[: len(ODD) - row % 3]} {text}" for row, text in enumerate(four_topics[0])]
    page, widget = notebook("edits", texts, ["Refunds", "Delivery", "Logins", "Payments"], n_audited=5)
    assert widget.locator("blockquote").text_content() in texts
    for keys in ("n/", "paym"):
        page.keyboard.type(keys)
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    assert list(saved(widget, lab[0] / "edits.csv").values()) == ["Payments"]

    widget.get_by_role("button", name="Themes").click()
    names = widget.locator("form:has(.size) input[type=text]")
    widget.get_by_label("Name of Payments").fill(ODD)
    page.keyboard.press("Enter")
    widget.get_by_label(f"Merge {ODD}").wait_for()
    for name in ("Refunds", "Logins"):
        widget.get_by_label(f"Merge {name}").check()
    widget.get_by_label("Name of the merged theme").fill("Account")
    page.keyboard.press("Enter")
    widget.get_by_label("Split Account").click()
    expect(names).to_have_count(4)
    widget.get_by_label("Drop Delivery").click()
    expect(names).to_have_count(3)
    page.keyboard.press("u")
    expect(names).to_have_count(4)
    widget.get_by_label("New theme").fill("delivery")
    page.keyboard.press("Enter")
    expect(widget.get_by_role("alert")).to_contain_text("Two themes would be called")
    widget.get_by_label("New theme").fill("Praise")
    page.keyboard.press("Enter")
    expect(names).to_have_count(5)
    assert len(saved(widget, lab[0] / "edits.csv")) == 1

    widget.get_by_role("button", name="Audit").click()
    for _ in range(5):
        expect(widget.locator(".chosen")).to_have_text("No theme")
        page.keyboard.press("1")
        page.keyboard.press("Enter")
    expect(widget.locator(".result")).to_contain_text("audit of 5 random rows")
    expect(widget.get_by_role("cell", name=ODD)).to_be_visible()
    assert list(saved(widget, lab[0] / "edits-audit.csv").values()) == ["Account"] * 5
    assert widget.locator("img, mjx-container").count() == 0 and not page.evaluate("window.hacked")
