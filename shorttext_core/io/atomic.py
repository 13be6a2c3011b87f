"""Writes that leave either the old content or the new, never half of each."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

# Never digits alone, which could be a date in the name of someone's own file.
_TAG = r"-(?!\d{8})[0-9a-f]{8}"


def _hidden_sibling(path: Path) -> Path:
    # Beside the target, because a rename is atomic only within one file system.
    return path.with_name(f".{path.stem}-d{uuid.uuid4().hex[:7]}{path.suffix}")


def _remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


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
            for draft in filter(name.fullmatch, os.listdir(target.parent)):
                _remove(target.with_name(draft))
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
def atomic_paths(targets: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield a temporary path for each file or folder. If the block succeeds, they replace all or none of them."""
    drafts, moves = list(map(_hidden_sibling, targets)), list[tuple[Path, Path]]()
    with ExitStack() as locks:
        for target in targets:
            locks.enter_context(sole_writer(target))  # which also clears what is moved aside here
        try:
            yield drafts
            for draft, target in zip(drafts, targets, strict=True):
                for move in [(target, _hidden_sibling(target))] * target.exists() + [(draft, target)]:
                    moves.append(move)
                    os.replace(*move)
        except BaseException:
            for source, moved in reversed(moves):
                if not source.exists() and moved.exists():
                    moved.rename(source)
            for draft in drafts:
                _remove(draft)
            raise


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty folder that replaces ``path``, with all it holds, if the block succeeds."""
    with atomic_paths([Path(path).resolve()]) as (draft,):
        draft.mkdir()
        yield draft
