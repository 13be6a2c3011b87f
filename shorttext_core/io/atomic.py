"""Writes that leave either the old content or the new, never half of each."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

# Never digits alone, which could be a date in the name of someone's own file.
_TAG = r"-(?!\d{8})[0-9a-f]{8}"


def _hidden_sibling(path: Path) -> Path:
    # Beside the target, because a rename is atomic only within one file system.
    return path.with_name(f".{path.stem}-d{uuid.uuid4().hex[:7]}{path.suffix}")


@contextmanager
def sole_writer(target: Path) -> Iterator[None]:
    """Wait for any other writer of ``target``. If the block succeeds, clear the drafts that killed ones left."""
    lock = target.with_name(f".{target.name}.lock")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        try:
            yield
            # A draft may have had a draft and a lock of its own.
            name = re.compile(rf"\.+{re.escape(target.stem)}({_TAG})+{re.escape(target.suffix)}(\.lock)?")
            for draft in (target.with_name(n) for n in os.listdir(target.parent) if name.fullmatch(n)):
                with suppress(OSError):
                    shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
        finally:
            with suppress(OSError):  # Windows refuses, and there filelock removes it
                lock.unlink()


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces ``path`` if the block succeeds."""
    target = Path(path)
    draft = _hidden_sibling(target)
    with sole_writer(target):
        try:
            yield draft
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty folder that replaces ``path``, with all it holds, if the block succeeds."""
    target = Path(path).resolve()
    draft, previous = _hidden_sibling(target), _hidden_sibling(target)
    with sole_writer(target):
        draft.mkdir()
        try:
            yield draft
            if target.exists():
                target.rename(previous)
            draft.rename(target)
        finally:
            if previous.exists() and not target.exists():
                previous.rename(target)
            shutil.rmtree(draft, ignore_errors=True)
            shutil.rmtree(previous, ignore_errors=True)
