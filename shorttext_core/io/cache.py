"""The disk cache of what a model makes from a text: embeddings, augmented views, imagined texts."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

FORMAT_VERSION = 1


def cache_folder() -> Path:
    """``SHORTTEXT_CACHE`` if it is set, otherwise the user's cache folder."""
    return Path(os.environ.get("SHORTTEXT_CACHE") or user_cache_path("shorttext_core")).expanduser()


def text_hash(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=10).hexdigest()


def settings_hash(settings: Mapping[str, Any]) -> str:
    return text_hash(json.dumps(settings, sort_keys=True))


class TextCache:
    """Bytes keyed by a text's hash, in one SQLite file for each ``kind`` and ``settings``.

    Each ``put`` is one transaction, so an interrupted run keeps its finished batches.
    """

    def __init__(self, kind: str, settings: Mapping[str, Any]) -> None:
        self.path = cache_folder() / kind / f"v{FORMAT_VERSION}-{settings_hash(settings)}.sqlite"

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS entries (hash TEXT PRIMARY KEY, value BLOB)")
                yield database
        except (OSError, sqlite3.Error) as error:
            raise OSError(
                f"The cache {self.path} cannot be used ({error}). Free some disk space, delete the file if "
                "it is damaged, or set SHORTTEXT_CACHE to another folder."
            ) from error

    def get(self, texts: Iterable[str]) -> dict[str, bytes]:
        """The stored values of those ``texts`` that have one."""
        query = "SELECT value FROM entries WHERE hash = ?"
        with self._transaction() as database:
            rows = ((text, database.execute(query, (text_hash(text),)).fetchone()) for text in texts)
            return {text: row[0] for text, row in rows if row}

    def put(self, values: Mapping[str, bytes]) -> None:
        rows = [(text_hash(text), value) for text, value in values.items()]
        with self._transaction() as database:
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
