"""The disk cache of what a model makes from a text: embeddings, augmented views, imagined texts."""

import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path

FORMAT_VERSION = 1

Result = TypeVar("Result")


def cache_folder() -> Path:
    """``SHORTTEXT_CACHE`` if it is set, otherwise the user's cache folder."""
    return Path(os.environ.get("SHORTTEXT_CACHE") or user_cache_path("shorttext_core")).expanduser()


def text_hash(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=10).hexdigest()


def settings_hash(settings: Mapping[str, Any]) -> str:
    return text_hash(json.dumps(settings, sort_keys=True))


class TextCache:
    """Bytes keyed by a text's hash, in one SQLite file for each ``kind`` and ``settings``.

    Each ``put`` is one transaction, so an interrupted run keeps its finished batches. A damaged file counts as
    an empty one, and an entry that fails its checksum as a missing one.
    """

    def __init__(self, kind: str, settings: Mapping[str, Any]) -> None:
        self.path = cache_folder() / kind / f"v{FORMAT_VERSION}-{settings_hash(settings)}.sqlite"

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)

    def _transact(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
            # SQLite reads the lost end of its last page as zeros.
            database.execute("PRAGMA schema_version")  # undoes a write that was interrupted
            if self.path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
                raise sqlite3.DatabaseError("the file is cut short")
            database.execute("CREATE TABLE IF NOT EXISTS entries (hash TEXT PRIMARY KEY, value BLOB)")
            database.execute(
                "CREATE TABLE IF NOT EXISTS checksums (hash TEXT PRIMARY KEY, crc) WITHOUT ROWID"
            )
            return work(database)

    def _run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        try:
            try:
                return self._transact(work)
            except sqlite3.DatabaseError as error:
                # Its subclasses report a full disk or a lock, for which nothing may be deleted.
                if type(error) is not sqlite3.DatabaseError:
                    raise
            self.clear()
            return self._transact(work)
        except (OSError, sqlite3.Error) as error:
            raise OSError(
                f"The cache {self.path} cannot be used ({error}). Free some disk space, delete the file, or set "
                "SHORTTEXT_CACHE to another folder."
            ) from error

    def get(self, texts: Iterable[str]) -> dict[str, bytes]:
        """The stored values of those ``texts`` that have one."""
        texts = list(texts)
        query = "SELECT value, crc FROM entries LEFT JOIN checksums USING (hash) WHERE hash = ?"

        def read(database: sqlite3.Connection) -> dict[str, bytes]:
            rows = ((text, database.execute(query, (text_hash(text),)).fetchone()) for text in texts)
            return {text: row[0] for text, row in rows if row and _is_intact(*row)}

        return self._run(read)

    def put(self, values: Mapping[str, bytes]) -> None:
        rows = [(text_hash(text), value) for text, value in values.items()]
        checksums = [(key, zlib.crc32(value)) for key, value in rows]

        def write(database: sqlite3.Connection) -> None:
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
            database.executemany("INSERT OR REPLACE INTO checksums VALUES (?, ?)", checksums)

        self._run(write)


def _is_intact(value: Any, checksum: int | None) -> bool:
    # Entries that the first release wrote have no checksum.
    return isinstance(value, bytes) and checksum in (None, zlib.crc32(value))
