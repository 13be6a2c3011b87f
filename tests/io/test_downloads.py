import hashlib
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from shorttext_book.chapters import notices
from shorttext_core import load_benchmark
from shorttext_core.io import downloads
from shorttext_core.io.downloads import CorpusUnavailableError, fetch

NAME = "tweet.txt"
CONTENT = b"2\tsecond class\r\n10\ttenth class\r\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.status:
            self.send_response(self.server.status)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTTEXT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "corpora"


@pytest.fixture
def server(cache, monkeypatch):
    """A host on loopback that stands in for the real one and serves CONTENT as the Tweet corpus."""
    with HTTPServer(("127.0.0.1", 0), Handler) as host:
        host.status, host.body, host.requests = 200, CONTENT, []
        threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(downloads, "BASE_URL", f"http://127.0.0.1:{host.server_port}")
        monkeypatch.setitem(downloads.FILES, NAME, ("a/b/commit/tweets", hashlib.sha256(CONTENT).hexdigest()))
        monkeypatch.delenv("SHORTTEXT_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield host
        host.shutdown()


def test_every_file_is_pinned_to_a_commit_and_a_checksum():
    for location, checksum in downloads.FILES.values():
        assert re.fullmatch(r"[^/]+/[^/]+/[0-9a-f]{40}/.+", location)
        assert re.fullmatch(r"[0-9a-f]{64}", checksum)


def test_a_file_is_downloaded_once(server, cache):
    assert fetch(NAME) == fetch(NAME) == CONTENT
    assert server.requests == ["/a/b/commit/tweets"]
    assert os.listdir(cache) == [NAME]


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (200, CONTENT[:10], "IncompleteRead"),
        (200, CONTENT.upper(), "does not match"),
        (404, CONTENT, "404"),
        (None, b"", "closed connection"),
    ],
    ids=["truncated", "corrupt", "missing", "dropped"],
)
def test_a_bad_download_names_the_cause_and_is_not_kept(server, cache, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(CorpusUnavailableError, match=f"(?s){cause}.*SHORTTEXT_DATA"):
        fetch(NAME)
    assert not list(cache.glob("*"))
    server.status, server.body = 200, CONTENT
    assert fetch(NAME) == CONTENT


def test_a_damaged_cache_is_replaced(server, cache):
    cache.mkdir(parents=True)
    (cache / NAME).write_bytes(CONTENT[:10])
    assert fetch(NAME) == (cache / NAME).read_bytes() == CONTENT


def test_a_cache_that_cannot_be_written_is_named(server, cache):
    cache.parent.write_text("a file where the folder should be")
    with pytest.raises(CorpusUnavailableError, match=re.escape(str(cache))):
        fetch(NAME)


def test_the_data_folder_comes_first(server, tmp_path, monkeypatch):
    (tmp_path / NAME).write_bytes(CONTENT)
    monkeypatch.setenv("SHORTTEXT_DATA", str(tmp_path))
    assert fetch(NAME) == CONTENT
    assert server.requests == []


def test_a_wrong_file_in_the_data_folder_is_reported_and_left_alone(server, tmp_path, monkeypatch):
    (tmp_path / NAME).write_bytes(b"my own tweets")
    monkeypatch.setenv("SHORTTEXT_DATA", str(tmp_path))
    with pytest.raises(ValueError, match="tweet.txt does not match its checksum"):
        fetch(NAME)
    assert (tmp_path / NAME).read_bytes() == b"my own tweets"


def test_a_file_that_the_data_folder_lacks_is_downloaded(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTTEXT_DATA", str(tmp_path / "mistyped"))
    server.status = 503
    with pytest.raises(CorpusUnavailableError, match="mistyped, which has no such file"):
        fetch(NAME)
    server.status = 200
    assert fetch(NAME) == CONTENT


def test_a_downloaded_corpus_orders_its_classes_as_numbers(server):
    corpus = load_benchmark("tweet")
    assert corpus.texts == ["second class", "tenth class"]
    assert corpus.label_names == ["2", "10"]
    assert corpus.labels.tolist() == [0, 1]


def test_a_chapter_falls_back_under_a_notice_and_draws_no_conclusion(server, monkeypatch):
    said = []
    monkeypatch.setattr(notices, "say", said.append)
    server.status = 503
    corpus = notices.load_corpus("tweet")
    notices.conclude(corpus, "A finding.")
    assert corpus.name == "support"
    assert "`tweet` could not be reached" in said[0]
    assert "No conclusion" in said[1]

    said.clear()
    server.status = 200
    notices.conclude(notices.load_corpus("tweet"), "A finding.")
    assert said == ["A finding."]


def test_a_file_in_a_folder_of_its_own_is_cached_there(server, cache, monkeypatch):
    monkeypatch.setitem(downloads.FILES, "field/tweets/test.txt", downloads.FILES[NAME])
    assert fetch("field/tweets/test.txt") == CONTENT
    assert (cache / "field/tweets/test.txt").read_bytes() == CONTENT
