"""What the search reads: the text of every section and API entry. ``_static/search.js`` ranks and shows it."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag

# _static/search.js looks for a passage among the same elements, and passes over the same ones.
_PASSAGES = "p, pre, tr, dt"
_UNSEARCHED = ".set-up, .tag_set-up, .toctree-wrapper, .headerlink, div.math, script, style, svg"


def write_search_index(site: Path, pages: Sequence[str]) -> None:
    """Write a script, not JSON, because a page that was opened from disk may not fetch a file."""
    found = [each for page in pages for each in sections((site / f"{page}.html").read_text("utf-8"), page)]
    (site / "searchindex.js").write_text(f"const SECTIONS = {json.dumps(found)};", "utf-8")


def sections(html: str, page: str) -> Iterator[dict[str, Any]]:
    article = BeautifulSoup(html, "html.parser").select("article.bd-article")[0]
    for element in article.select(_UNSEARCHED):
        element.extract()
    page_title = _text(article.select("h1")[0])
    # Innermost first, so that each passage is taken out of the page by the section that is closest to it.
    found = []
    for section in reversed(article.select("section[id], dl.py:has(> dt[id])")):
        heading = section.select("h1, h2, h3, h4, h5, h6, dt")[0].extract()
        is_entry = section.name == "dl"
        anchor = str((heading if is_entry else section)["id"])
        passages = [each for each in section.select(_PASSAGES) if not each.find_parent("tr")]
        found.append(
            {
                "page": f"{page}.html",
                "anchor": anchor,
                "pageTitle": page_title,
                "title": _entry_name(anchor) if is_entry else _text(heading),
                "prose": [text for each in passages if each.name != "pre" and (text := _text(each))],
                "code": [
                    _text(each) for each in [*passages, heading] if each.name == "pre" or _is_signature(each)
                ],
            }
        )
        section.extract()
    return reversed(found)


def _is_signature(element: Tag) -> bool:
    return "sig" in element.get_attribute_list("class")


def _entry_name(path: str) -> str:
    """``COTC.save`` for ``shorttext_core.COTC.save``, and ``nmi`` for ``shorttext_core.metrics.nmi``."""
    *_, owner, name = path.split(".")
    return f"{owner}.{name}" if owner[0].isupper() else name


def _text(element: Tag) -> str:
    if element.name == "tr":
        return " · ".join(filter(None, map(_text, element.select("th, td"))))
    for kind in element.select(".classifier"):
        kind.insert_before(": ")
    return " ".join(element.get_text().split())
