"""Links to sections, checked in the sources so that a renamed heading is noticed before the book is built."""

import re

import pytest

from execution import read_notebook
from rendering import all_pages, source_of

LINK_TO_A_SECTION = re.compile(r"\]\((?!https?:)([\w./-]*)#([^)\s]+)\)")


def prose(path):
    if path.suffix == ".ipynb":
        text = "\n".join(cell.source for cell in read_notebook(path).cells if cell.cell_type == "markdown")
    else:
        text = path.read_text("utf-8")
    return re.sub(r"^```.*?^```", "", text, flags=re.DOTALL | re.MULTILINE)


def anchors(path):
    """MyST makes an anchor of each heading down to the third level, and leaves its formulas out."""
    headings = re.findall(r"^#{1,3} (.+)", prose(path), re.MULTILINE)
    return {re.sub(r"\$.*?\$|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", all_pages())
def test_every_link_to_a_section_leads_to_a_heading(page):
    source = source_of(page)
    links = LINK_TO_A_SECTION.findall(prose(source))
    broken = [
        (file, name) for file, name in links if name not in anchors(source.parent / (file or source.name))
    ]
    assert broken == []


def test_every_entry_of_the_glossary_links_to_a_section_and_none_to_a_whole_chapter():
    _, *entries = prose(source_of("glossary")).split("\n## ")
    unlinked = [entry for entry in entries if not any(file for file, _ in LINK_TO_A_SECTION.findall(entry))]
    assert entries and unlinked == [] and [entry for entry in entries if ".ipynb)" in entry] == []
