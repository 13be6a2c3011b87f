"""A chapter's page: today's prose around the outputs of its last run, with the noise taken out."""

import base64
import json
import re
import sys
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_output

from execution import BuildError, Chapter, code_cells, read_notebook
from shorttext_book.chapters.figures import CAPTION_KEY

REPORTS = "reports"
ARCHIVE = "notebooks.zip"

_WIDGET = "application/vnd.jupyter.widget-view+json"
_PROGRESS_BAR = re.compile(r"\r(?!\n)[^\n]*\n?|\x1b\[A")
_FOLDED_CELL_LABELS = {"google.colab": "the Colab set-up", "check_parameters(": "the parameter checks"}


def chapter_page(chapter: Chapter, instructions: str) -> NotebookNode:
    if not chapter.is_current(None):
        raise BuildError(f"The code of {chapter.name} changed during the build. Build again.")
    page = read_notebook(chapter.source)
    for cell, ran in zip(code_cells(page), code_cells(read_notebook(chapter.last_run)), strict=True):
        cell.execution_count = ran.execution_count
        cell.outputs = _without_noise(ran.outputs, chapter.name)
        _name_set_up(cell)
    # The number comes from the file's name, which is how the chapters refer to one another.
    number = int(chapter.name.partition("_")[0])
    opening = page.cells[0]
    if number:
        opening.source = re.sub(r"\A# (?!\d|Chapter )", f"# {number}. ", opening.source)
    if chapter.report.exists():
        _show_report(page, f"../{REPORTS}/{chapter.report.name}")
    page.cells.insert(1, new_markdown_cell(instructions))
    page.metadata.setdefault("language_info", {"name": "python", "pygments_lexer": "ipython3"})
    return page


def chapter_download(source: Path) -> NotebookNode:
    """The notebook that a reader takes away. JupyterLab folds the code that the page folds."""
    notebook = read_notebook(source)
    for cell in code_cells(notebook):
        if {"hide-cell", "hide-input"} & set(cell.metadata.get("tags", [])):
            cell.metadata["jupyter"] = {"source_hidden": True}
    return notebook


def download_links(source: Path, wheel_name: str) -> str:
    """The line under a chapter's opening that offers it for the reader's own computer."""
    return (
        f'<p class="set-up downloads">Download <a href="../downloads/{source.name}" download>this notebook</a> '
        f'or <a href="../downloads/{ARCHIVE}" download>all of them</a>. To run them on your computer, '
        f'<a href="../running.html#install">install</a> the package once from '
        f'<a href="../downloads/{wheel_name}" download>its wheel</a>.</p>'
    )


def _name_set_up(cell: NotebookNode) -> None:
    """Say what a folded cell that the chapters share holds, and keep it out of the search."""
    for sign, label in _FOLDED_CELL_LABELS.items():
        if sign in cell.source and "hide-cell" in cell.metadata.get("tags", []):
            prompts = {"code_prompt_show": f"Show {label}", "code_prompt_hide": f"Hide {label}"}
            cell.metadata.update(mystnb=prompts, tags=[*cell.metadata.tags, "set-up"])


def _show_report(page: NotebookNode, address: str) -> None:
    """Link the report from the chapter's opening, and frame it under the cell that is tagged as writing it."""
    link = f'<a href="{address}">Open the report that this chapter wrote</a>'
    page.cells[0].source += f"\n\n**{link}**, to see where it leads."
    frame = f'<iframe class="report" src="{address}" title="The report" loading="lazy"></iframe>'
    for cell in code_cells(page):
        if "writes-report" in cell.metadata.get("tags", []):
            cell.outputs.append(new_output("display_data", {"text/html": f"{frame}<p>{link} in full.</p>"}))


def join_figures(page: NotebookNode, name: str, folder: Path) -> None:
    """Join each picture, still or movable, with the caption that follows it. Its file goes in ``folder``."""
    number = 0
    for cell in code_cells(page):
        outputs: list[NotebookNode] = []
        for output in cell.outputs:
            if caption := output.get("metadata", {}).get(CAPTION_KEY):
                number += 1
                output.data = {"text/markdown": _figure(outputs.pop(), caption, folder / f"{name}_{number}")}
            outputs.append(output)
        cell.outputs = outputs


def _figure(picture: NotebookNode, caption: str, stem: Path) -> str:
    if "text/html" in picture.data:
        stem.with_suffix(".html").write_text(picture.data["text/html"], "utf-8")
        return f"````{{movable-figure}} {stem.name}.html\n\n{caption}\n````"
    stem.with_suffix(".png").write_bytes(base64.b64decode(picture.data["image/png"]))
    alt = json.dumps(picture.metadata["image/png"]["alt"], ensure_ascii=False)
    return f"````{{figure}} {stem.name}.png\n---\nalt: {alt}\n---\n{caption}\n````"


def _without_noise(outputs: list[NotebookNode], chapter_name: str) -> list[NotebookNode]:
    """Drop progress bars, erased or not. Anything else on standard error goes to the terminal, not to the page."""
    kept = []
    for output in outputs:
        if output.output_type == "stream":
            output.text = _PROGRESS_BAR.sub("", output.text)
            if output.name == "stdout" and output.text:
                kept.append(output)
            elif output.text.strip():
                print(f"{chapter_name} wrote to standard error: {output.text.strip()}", file=sys.stderr)
        elif output.get("data") != {} and _WIDGET not in output.get("data", {}):
            kept.append(output)
    return kept
