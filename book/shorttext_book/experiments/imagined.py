"""The imagined texts that ship with the package, so that no chapter has to wait for a whole corpus.

They are model-written. A file holds continuations only, keyed by the hash of their short texts, so it holds
no corpus. To remake them::

    python -m shorttext_book.experiments.imagined tagmynews support
"""

import argparse
import json
import lzma
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from shorttext_core._checks import check_format_version
from shorttext_core._inputs import as_texts, distinct_texts
from shorttext_core.imagination import Imaginer
from shorttext_core.imagination.estimator import _extend, _with_prefixes
from shorttext_core.imagination.generation import ENGINES
from shorttext_core.io.atomic import atomic_file
from shorttext_core.io.benchmarks import NAMES, Corpus, load_benchmark
from shorttext_core.io.cache import settings_hash, text_hash
from shorttext_core.text.pretrained import full_name

from .corpora import subset

FORMAT_VERSION = 1
FOLDER = Path(__file__).parent / "imagined"

_NOTICE = "Model-written continuations of short texts. They are invented, and state no facts."


def imagination_settings(imaginer: Imaginer) -> dict[str, Any]:
    """The arguments with which ``Imaginer`` writes these very texts, with every "auto" resolved."""
    imaginer._check_arguments()
    settings = {"model": full_name(imaginer.model), **asdict(imaginer._decoding())}
    settings["random_state"] = settings.pop("seed")
    # Left out at their defaults. These settings name the stored files, so a new key would rename them.
    if imaginer.precision != "float32":
        settings["precision"] = imaginer.precision
    if imaginer.n_candidates > 1:
        settings |= {"n_candidates": int(imaginer.n_candidates), "encoder": full_name(imaginer.encoder)}
    return settings


def _path(folder: Path, corpus: Corpus, settings: dict[str, Any]) -> Path:
    return folder / f"{corpus.name}-{Path(settings['model']).name}-{settings_hash(settings)[:8]}.json.xz"


def _read(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    try:
        content = json.loads(lzma.decompress(path.read_bytes()))
        version, continuations = content["format_version"], content["continuations"]
    except (lzma.LZMAError, ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path} is damaged. Reinstall the package, or remake it with {__name__}."
        ) from error
    check_format_version(path, version, FORMAT_VERSION)
    return continuations


def _completed(stored: dict[str, str], texts: Sequence[str], imaginer: Imaginer) -> dict[str, str]:
    missing = [text for text in texts if text_hash(text) not in stored]
    return stored | dict(zip(map(text_hash, missing), imaginer._continuations(missing), strict=True))


def load_continuations(corpus: Corpus, imaginer: Imaginer | None = None, folder: Path = FOLDER) -> list[str]:
    """One continuation for each text: the stored one, or else one imagined now with the same settings."""
    imaginer = imaginer or Imaginer(verbose=False)
    path = _path(folder, corpus, imagination_settings(imaginer))
    distinct = distinct_texts(corpus.texts, warn=False)
    stored = _completed(_read(path), distinct.texts, imaginer)
    return [stored[text_hash(distinct.texts[place])] if place >= 0 else "" for place in distinct.positions]


def load_extended(corpus: Corpus, imaginer: Imaginer | None = None, folder: Path = FOLDER) -> list[str]:
    """What ``imaginer.transform(corpus.texts)`` gives, at once where the continuations are stored."""
    distinct = distinct_texts(rows := as_texts(corpus.texts), warn=False)
    texts = [
        distinct.texts[place] if place >= 0 else row
        for row, place in zip(rows, distinct.positions, strict=True)
    ]
    return list(map(_extend, texts, load_continuations(corpus, imaginer, folder)))


def is_stored(corpus: Corpus, imaginer: Imaginer, folder: Path = FOLDER) -> bool:
    """Whether every text's continuation is in the file, so that loading them generates nothing."""
    stored = _read(_path(folder, corpus, imagination_settings(imaginer)))
    return all(text_hash(text) in stored for text in distinct_texts(corpus.texts, warn=False).texts)


def sample_of(corpus: Corpus, n_texts: int) -> Corpus:
    """A fixed random sample of distinct texts, for costly generators. A smaller one begins a larger one."""
    first_rows = distinct_texts(corpus.texts, warn=False).first_rows
    return subset(corpus, np.random.default_rng(0).permutation(first_rows)[:n_texts])


def store_continuations(corpus: Corpus, imaginer: Imaginer, folder: Path = FOLDER, add: bool = False) -> Path:
    """Imagine a whole corpus, resuming from the cache, and write its file. ``add`` keeps what the file holds."""
    settings = imagination_settings(imaginer)
    path = _path(folder, corpus, settings)
    stored = _completed(_read(path) if add else {}, distinct_texts(corpus.texts, warn=False).texts, imaginer)
    content = {
        "format_version": FORMAT_VERSION,
        "notice": _NOTICE,
        "corpus": corpus.name,
        "engine": ENGINES[imaginer.precision],
        "settings": settings,
        "continuations": dict(sorted(stored.items())),
    }
    with atomic_file(path) as draft:
        draft.write_bytes(lzma.compress(json.dumps(content, ensure_ascii=False, indent=0).encode()))
    return path


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Imagine whole corpora and store the continuations.")
    parser.add_argument("corpora", nargs="+", choices=NAMES, metavar="corpus", help=", ".join(NAMES))
    parser.add_argument(
        "--settings", type=json.loads, default={}, help="Imaginer's arguments, as a JSON object"
    )
    parser.add_argument("--folder", type=Path, default=FOLDER, help="where to write; by default, the package")
    parser.add_argument("--sample", type=int, help="imagine only this many texts of each corpus")
    parser.add_argument("--add", action="store_true", help="keep what the file holds, and imagine the rest")
    parser.add_argument(
        "--prefixes", type=int, nargs="+", default=[], help="also store these shorter lengths, at no cost"
    )
    options = parser.parse_args(arguments)
    imaginer = Imaginer().set_params(**options.settings).fit()
    decoding = imaginer._decoding()
    if options.sample is not None and options.sample < 1:
        parser.error(f"--sample must be 1 or more; got {options.sample}")
    if any(decoding.num_beams > 1 or not 0 < length < decoding.max_new_tokens for length in options.prefixes):
        parser.error(f"--prefixes needs num_beams=1 and lengths from 1 to {decoding.max_new_tokens - 1}")
    for name in options.corpora:
        corpus = sample_of(load_benchmark(name), options.sample) if options.sample else load_benchmark(name)
        if options.prefixes:
            imaginer._generate(distinct_texts(corpus.texts, warn=False).texts, prefixes=options.prefixes)
        for cut in _with_prefixes(decoding, options.prefixes):
            lengths = {"min_new_tokens": cut.min_new_tokens, "max_new_tokens": cut.max_new_tokens}
            writer = clone(imaginer).set_params(random_state=imaginer.seed_, **lengths)
            print(store_continuations(corpus, writer, options.folder, options.add))


if __name__ == "__main__":
    main()
