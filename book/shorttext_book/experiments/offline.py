"""A folder small enough to carry to a machine with a GPU and no network: the encoder, corpora and views."""

import json
import lzma
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

from shorttext_core._checks import check_format_version
from shorttext_core._inputs import TextWarning
from shorttext_core._runtime import resolve_device
from shorttext_core.cotc.settings import Settings
from shorttext_core.io.atomic import atomic_folder
from shorttext_core.io.benchmarks import load_benchmark
from shorttext_core.io.downloads import FILES, fetch
from shorttext_core.text.augmentation import contextual_views, view_cache
from shorttext_core.text.cleaning import clean_texts
from shorttext_core.text.encoders import DEFAULT_ENCODER, SentenceEncoder, load_encoder

from .corpora import files_of
from .records import Folder, current_commit

FORMAT_VERSION = 1
_CONTENTS = "contents.json.xz"
# Small pure-Python dependencies that a machine set up only for PyTorch and transformers tends to lack.
_CARRIED_PACKAGES = ("emoji", "py3langid", "platformdirs", "snowballstemmer", "stopwordsiso")


def texts_to_augment(corpus: str) -> list[str]:
    """Each text in every form that a method reads: as it is, and as COTC has it with and without cleaning."""
    raw = load_benchmark(corpus).texts
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        forms = [raw, *(clean_texts(raw, clean, None)[1].texts for clean in (True, False))]
    return list(dict.fromkeys(text for form in forms for text in form))


def copy_of(encoder: str, default_copy: Folder) -> Path:
    """Where a prepared folder holds an encoder other than the default."""
    return Path(default_copy).with_name(f"encoder-{Path(encoder).name}")


def prepare(
    folder: Path, corpora: Sequence[str], *, with_views: bool = True, other_encoders: Sequence[str] = ()
) -> int:
    """Write the folder and return its size in bytes. Views take hours on a CPU; their cache lets this resume."""
    if folder.exists() and any(folder.iterdir()) and not (folder / _CONTENTS).exists():
        raise FileExistsError(f"{folder} holds other files. Prepare a new or empty folder.")
    texts = [text for name in corpora for text in texts_to_augment(name)]
    device = resolve_device("auto")
    views = contextual_views(texts if with_views else [], Settings.augmenter, device, verbose=True)
    contents = {
        "format_version": FORMAT_VERSION,
        "commit": current_commit(),
        "files": {file: fetch(file).decode("utf-8") for name in corpora for file in files_of(name)},
        # Beside its text, a view compresses to little more than its changed words.
        "views": list(zip(texts, *views, strict=True)) if with_views else [],
    }
    with atomic_folder(folder) as draft:
        (draft / _CONTENTS).write_bytes(lzma.compress(json.dumps(contents).encode(), preset=9))
        SentenceEncoder(DEFAULT_ENCODER, Settings.max_tokens).half().save(draft / "encoder")
        for name in other_encoders:
            load_encoder(name, Settings.max_tokens).half().save(copy_of(name, draft / "encoder"))
        for package in _CARRIED_PACKAGES:
            source = Path(str(getattr(find_spec(package), "origin", None))).parent
            for part in [source, *source.parent.glob(f"{package}-*.dist-info")]:
                shutil.copytree(
                    part, draft / "packages" / part.name, ignore=shutil.ignore_patterns("__pycache__")
                )
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@contextmanager
def opened(folder: Path) -> Iterator[dict[str, Any]]:
    """Point the package at a prepared folder alone. Yields the keyword arguments for ``run_experiment``."""
    try:
        contents = json.loads(lzma.decompress((folder / _CONTENTS).read_bytes()))
    except (OSError, lzma.LZMAError) as error:
        raise ValueError(
            f"{folder} is not an intact prepared folder ({error}). Run the prepare command."
        ) from error
    check_format_version(folder, contents["format_version"], FORMAT_VERSION)
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.dict(os.environ, SHORTTEXT_DATA=scratch, SHORTTEXT_CACHE=scratch),
    ):
        for file in FILES.keys() & contents["files"].keys():
            Path(scratch, file).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, file).write_bytes(contents["files"][file].encode("utf-8"))
        view_cache(Settings.augmenter).put(
            {text: json.dumps(views).encode() for text, *views in contents["views"]}
        )
        yield {"encoder_copy": folder / "encoder", "commit": contents["commit"]}
