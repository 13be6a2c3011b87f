"""What the studies need of a corpus beyond loading it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shorttext_core.io.benchmarks import Corpus
from shorttext_core.io.downloads import FILES


def subset(corpus: Corpus, rows: Sequence[int] | np.ndarray) -> Corpus:
    return replace(corpus, texts=[corpus.texts[row] for row in rows], labels=corpus.labels[list(rows)])


def files_of(corpus: str) -> list[str]:
    """The files that a corpus is read from."""
    prefixes = ("banking77",) if corpus == "banking77" else (f"{corpus}.", f"field/{corpus}/")
    return [name for name in FILES if name.startswith(prefixes)]
