"""The sample of a corpus that chapter 5 and its appendix work on, read as the default ``COTC`` reads it."""

from collections.abc import Sequence

import numpy as np

from shorttext_core._inputs import distinct_texts
from shorttext_core.io.benchmarks import Corpus
from shorttext_core.text.embedder import Embedder
from shorttext_core.text.encoders import embed


def sample_of(corpus: Corpus, size: int, seed: int) -> tuple[list[str], np.ndarray]:
    """At most ``size`` texts at random, and their classes. With no copies or blanks, its rows are the model's."""
    distinct = distinct_texts(corpus.texts, warn=False)
    rows = np.random.default_rng(seed).permutation(len(distinct.texts))[:size]
    return [distinct.texts[row] for row in rows], corpus.labels[distinct.first_rows[rows]]


def embed_as_the_default(texts: Sequence[str], encoder: str = "auto") -> np.ndarray:
    """Embeddings by the encoder and the arithmetic that ``COTC`` would choose, so that a fit finds them cached."""
    chosen = Embedder.choose(encoder, texts, precision="auto")
    return embed(texts, chosen.source, precision=chosen.precision)
