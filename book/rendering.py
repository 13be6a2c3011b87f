"""Gathering the pages in one folder, and rendering them with Jupyter Book."""

import shutil
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
import yaml
from bs4 import BeautifulSoup, SoupStrainer

import colab
from colab import ROOT
from execution import BuildError, Chapter, without_colour
from pages import ARCHIVE, REPORTS, chapter_download, chapter_page, download_links, join_figures
from sections import write_search_index
from shorttext_core import __version__
from shorttext_core.io.atomic import atomic_folder

BOOK = ROOT / "book"

_EXTENSIONS = ("api_members", "equations", "movable_figures")
_MAY_LOAD = SoupStrainer(["script", "img", "iframe", "link"])
_LOADED_WITH_PAGE = "script[src], img[src], iframe[src], link[rel=stylesheet], link[rel=preload]"


def all_pages() -> list[str]:
    """The table of contents in reading order, such as ``index`` and ``notebooks/05_cotc``."""
    contents = _read_yaml(BOOK / "_toc.yml")
    return [contents["root"], *(entry["file"] for part in contents["parts"] for entry in part["chapters"])]


def source_of(page: str) -> Path:
    return ROOT / f"{page}.ipynb" if page.startswith("notebooks/") else BOOK / f"{page}.md"


def render(pages: Sequence[str], chapters: Sequence[Chapter], out: Path, url: str | None) -> None:
    """Write ``out/html``, which is replaced only if the pages render without a warning."""
    stage = out / "stage"
    shutil.rmtree(stage, ignore_errors=True)
    _stage_prose(pages, stage)
    _stage_chapters(chapters, stage, url)
    _stage_settings(pages, stage, url)
    jupyter_book = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    _call("Rendering", [*jupyter_book, "build", stage, "--warningiserror", "--keep-going", "--quiet"])
    rendered = stage / "_build" / "html"
    if requests := outside_requests(rendered):
        raise BuildError("\n".join(["The book must work offline, but these load from elsewhere:", *requests]))
    write_search_index(rendered, sorted({"index", *pages}, key=all_pages().index))
    with atomic_folder(out / "html") as draft:
        for path in rendered.iterdir():
            path.rename(draft / path.name)


def build_wheel(folder: Path) -> Path:
    _call("Building the wheel", [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder])
    (wheel,) = folder.glob("*.whl")
    return wheel


def outside_requests(site: Path) -> list[str]:
    """The scripts, styles, images and frames that a page would fetch from another host."""
    requests = []
    for page in sorted(site.rglob("*.html")):
        tags = BeautifulSoup(page.read_text("utf-8"), "html.parser", parse_only=_MAY_LOAD)
        for tag in tags.select(_LOADED_WITH_PAGE):
            if (address := str(tag.get("src") or tag.get("href"))).startswith(("http:", "https:", "//")):
                requests.append(f"{page.relative_to(site)}: {address}")
    return requests


def _with_version(text: str) -> str:
    return text.replace("shorttext_core-VERSION-", f"shorttext_core-{__version__}-")


def _stage_prose(pages: Sequence[str], stage: Path) -> None:
    shutil.copytree(
        BOOK, stage, ignore=shutil.ignore_patterns("*.py", "*.md", "__pycache__", "shorttext_book")
    )
    (stage / "index.md").write_text("# Part of the book\n\n```{tableofcontents}\n```\n")
    for source in map(source_of, pages):
        if source.suffix == ".md":
            # In the repository notebooks/ lies beside book/; on the site it lies inside.
            text = source.read_text("utf-8").replace("](../notebooks/", "](notebooks/")
            (stage / source.name).write_text(_with_version(text), "utf-8")


def _stage_chapters(chapters: Sequence[Chapter], stage: Path, url: str | None) -> None:
    downloads, reports = stage / "_extra" / "downloads", stage / "_extra" / REPORTS
    for folder in (downloads, reports, stage / "notebooks"):
        folder.mkdir(parents=True)
    wheel = build_wheel(downloads)
    for chapter in chapters:
        on_colab = colab.instructions(chapter.source, wheel.name, url)
        page = chapter_page(chapter, f"{download_links(chapter.source, wheel.name)}\n\n{on_colab}")
        join_figures(page, chapter.name, stage / "notebooks")
        text = nbformat.writes(page).replace("](../book/", "](../")
        (stage / "notebooks" / chapter.source.name).write_text(_with_version(text), "utf-8")
        if chapter.report.exists():
            shutil.copy(chapter.report, reports)
        download = chapter_download(chapter.source)
        if url:
            colab.install_from(url, download)
        (downloads / chapter.source.name).write_text(_with_version(nbformat.writes(download)), "utf-8")
    with zipfile.ZipFile(downloads / ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
        for notebook in sorted(downloads.glob("*.ipynb")):
            archive.write(notebook, notebook.name)


def _stage_settings(pages: Sequence[str], stage: Path, url: str | None) -> None:
    config = _read_yaml(ROOT / "_config.yml")
    config["sphinx"]["local_extensions"] = dict.fromkeys(_EXTENSIONS, str(BOOK))
    if url:
        config["repository"]["url"] = url
        config["html"]["use_repository_button"] = True
        config["launch_buttons"] = {"colab_url": colab.COLAB_URL}
    if list(pages) != all_pages():
        config["sphinx"]["config"]["suppress_warnings"] = ["myst.xref_missing", "ref"]
        entries = [{"file": page} for page in pages if page != "index"]
        contents = {"format": "jb-book", "root": "index", **({"chapters": entries} if entries else {})}
        (stage / "_toc.yml").write_text(yaml.safe_dump(contents))
    (stage / "_config.yml").write_text(yaml.safe_dump(config))


def _read_yaml(path: Path) -> Any:
    return yaml.safe_load(path.read_text("utf-8"))


def _call(step: str, command: Sequence[str | Path]) -> None:
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    if process.returncode:
        log = without_colour(process.stderr)
        # After Sphinx's warnings, Jupyter Book adds a traceback of its own that says nothing more.
        warnings = log.rpartition("Traceback (most recent call last)")[0].strip()
        raise BuildError(f"{step} failed:\n\n{warnings if 'WARNING' in warnings else log}")
