import json
import lzma
from dataclasses import replace

import pytest

from shorttext_book.experiments import imagined
from shorttext_core import Imaginer
from shorttext_core.imagination.generation import ENGINES, Generator


@pytest.fixture
def scripted(monkeypatch, tmp_path):
    """A generator that repeats the text and adds its length, and the texts that it was given."""
    seen = []
    monkeypatch.setenv("SHORTTEXT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        Generator,
        "new_tokens",
        lambda _, texts: seen.extend(texts) or [[f"{text} of {len(text)}"] for text in texts],
    )
    monkeypatch.setattr(Generator, "decode", lambda _, rows: [row[0] for row in rows])
    return seen


def test_the_stored_texts_are_what_the_default_imagines(support):
    some = replace(support, texts=support.texts[:4])
    pairs = zip(imagined.load_extended(some), Imaginer(verbose=False).transform(some.texts), strict=True)
    assert sum(stored == live for stored, live in pairs) >= 3  # rounding on other hardware can tip a draw


def test_the_embedded_corpus_needs_no_generation(support, scripted):
    assert len(imagined.load_extended(support)) == len(support.texts) and not scripted


def test_the_shipped_files_are_marked_current_and_small():
    paths = list(imagined.FOLDER.glob("*.json.xz"))
    assert len(paths) >= 2 and sum(path.stat().st_size for path in paths) < 10e6
    for path in paths:
        content = json.loads(lzma.decompress(path.read_bytes()))
        assert (
            content["notice"].startswith("Model-written")
            and content["engine"] == ENGINES[content["settings"].get("precision", "float32")]
        )


def test_a_file_holds_no_short_text_and_only_new_texts_are_imagined(support, scripted, tmp_path, monkeypatch):
    corpus = replace(support, texts=["my parcel is late", "n/a", "my  parcel is late"])
    monkeypatch.setattr(imagined, "load_benchmark", lambda _: corpus)
    imagined.main(["support", "--folder", str(tmp_path), "--settings", '{"top_k": 5}'])
    (path,) = tmp_path.glob("*.xz")
    content = lzma.decompress(path.read_bytes())
    assert b"parcel" not in content and json.loads(content)["settings"]["top_k"] == 5

    monkeypatch.setenv("SHORTTEXT_CACHE", str(tmp_path / "another cache"))
    longer = replace(corpus, texts=[*corpus.texts, "wrong size"])
    extended = imagined.load_extended(longer, Imaginer(top_k=5), tmp_path)
    assert extended == ["my parcel is late of 17", "n/a", "my parcel is late of 17", "wrong size of 10"]
    assert scripted == ["my parcel is late", "wrong size"]

    for fault, message in [
        (b"cut short", "damaged"),
        (lzma.compress(b'{"format_version": 9, "continuations": {}}'), "version 9"),
    ]:
        path.write_bytes(fault)
        with pytest.raises(ValueError, match=message):
            imagined.load_extended(corpus, Imaginer(top_k=5), tmp_path)


def test_a_growing_sample_goes_on_from_the_file_where_there_is_no_cache(
    support, scripted, tmp_path, monkeypatch
):
    command = ["support", "--folder", str(tmp_path), "--settings", '{"top_k": 5}', "--sample"]
    imagined.main([*command, "3"])
    monkeypatch.setenv("SHORTTEXT_CACHE", str(tmp_path / "another cache"))
    imagined.main([*command, "5", "--add"])
    assert len(scripted) == len(set(scripted)) == 5
    assert imagined.is_stored(imagined.sample_of(support, 5), Imaginer(top_k=5), tmp_path)
    imagined.main([*command, "2"])
    assert not imagined.is_stored(imagined.sample_of(support, 3), Imaginer(top_k=5), tmp_path)
