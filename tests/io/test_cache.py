import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from shorttext_core.io.cache import TextCache

VALUES = {f"text {number}": np.random.default_rng(number).bytes(1536) for number in range(40)}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTTEXT_CACHE", str(tmp_path))
    cache = TextCache("embeddings", {})
    cache.put(VALUES)
    return cache


def assert_heals(cache):
    assert cache.get(VALUES).items() <= VALUES.items()
    cache.put(VALUES)
    assert cache.get(VALUES) == VALUES


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize("n_lost", [1, 1000, 4096, 30_000, 10**9])
def test_a_file_that_lost_its_end_is_made_again(cache, n_lost, has_checksums):
    if not has_checksums:
        with closing(sqlite3.connect(cache.path)) as database:
            database.executescript("DROP TABLE checksums; VACUUM")
    os.truncate(cache.path, max(20, cache.path.stat().st_size - n_lost))
    assert_heals(cache)


def test_a_changed_entry_alone_is_made_again(cache):
    cache.path.write_bytes(cache.path.read_bytes().replace(VALUES["text 7"][100:120], bytes(20)))
    assert VALUES.keys() - cache.get(VALUES).keys() == {"text 7"}
    assert_heals(cache)


def test_a_locked_file_is_reported_and_kept(cache, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path, timeout: connect(path, timeout=0))
    with closing(connect(cache.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(OSError, match="locked.*SHORTTEXT_CACHE"):
            cache.get(VALUES)
    assert cache.get(VALUES) == VALUES
