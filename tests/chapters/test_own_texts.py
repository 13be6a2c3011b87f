import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from shorttext_book.chapters import own_texts as chapter


@pytest.fixture
def shown(monkeypatch):
    """Each state of the cell's output, as HTML."""
    states = []

    def display(content, display_id=None):
        sys.stdout.flush()  # as Jupyter does
        states.append(content.data)
        return SimpleNamespace(update=display)

    monkeypatch.setattr(chapter, "display", display)
    return states


def test_a_step_shows_progress_and_leaves_only_its_notes(shown, capsys):
    notes = []
    with chapter.step("Fitting", notes):
        print("\rEmbedding: 50%", file=sys.stderr, end="")
        notes.append("<b>a row</b> was left out")
    assert "Embedding: 50%" in shown[-2]
    assert shown[-1].count("<p") == 1 and "Note: &lt;b&gt;a row&lt;/b&gt; was left out" in shown[-1]
    assert not capsys.readouterr().err


def test_a_table_shows_markup_and_dollars_as_text(shown):
    chapter.show(pd.DataFrame({"text": ["<script> $5 and $6", "b"], "share": [0.25, 0.75]}), max_rows=1)
    assert all(part in shown[0] for part in ["mathjax_ignore", "&lt;script&gt; $5 and $6", "25.0%", "1 more"])


def test_colab_takes_one_file_and_gives_one_archive(monkeypatch, tmp_path):
    uploads, downloads = [{"a.csv": b"", "b.csv": b""}, {}, {"a.csv": b""}], []
    files = SimpleNamespace(upload=uploads.pop, download=downloads.append)
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace(files=files))
    assert chapter.on_colab() and chapter.upload() == Path("a.csv") and chapter.upload() is None
    with pytest.raises(ValueError, match="Upload one file"):
        chapter.upload()

    (tmp_path / "model").mkdir()
    for name in ("report.html", "model/model.json", "private.txt"):
        (tmp_path / name).touch()
    chapter.download([tmp_path / "report.html", tmp_path / "model"])
    with zipfile.ZipFile(downloads[0]) as archive:
        assert archive.namelist() == ["report.html", "model/model.json"]
