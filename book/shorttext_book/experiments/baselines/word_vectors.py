"""Word vectors learned from the corpus itself."""

import math
from collections.abc import Sequence

import numpy as np

from shorttext_core._checks import check_integer, optional_import
from shorttext_core.text.tokens import tokenize

from .inputs import Texts, remembered

# A small corpus needs more passes than word2vec's usual five, so the number of tokens read is fixed instead.
_TOKENS_READ = 2_000_000
_MIN_EPOCHS, _MAX_EPOCHS = 5, 100


def train_word_vectors(texts: Sequence[str], size: int, seed: int) -> dict[str, np.ndarray]:
    """Skip-gram vectors (Mikolov et al., 2013) for every token seen twice or more, most frequent first.

    The same arguments give the same vectors in any process. They are read-only, because the last few results
    are kept and shared. The dictionary is empty if no token is seen twice.
    """
    check_integer("size", size, 1)
    return dict(_train(tuple(texts), size, seed))


@remembered
def _train(texts: Texts, size: int, seed: int) -> dict[str, np.ndarray]:
    with optional_import("gensim", "baselines"):
        from gensim.models import Word2Vec

    # Corpora are often sorted by class, and word2vec remembers best what it read last.
    sentences = [tokenize(texts[row]) for row in np.random.default_rng(seed).permutation(len(texts))]
    # With a second worker, the order of updates would vary from run to run.
    model = Word2Vec(vector_size=size, sg=1, window=5, negative=5, min_count=2, seed=seed, workers=1)
    model.build_vocab(sentences)
    if not len(model.wv):
        return {}
    epochs = min(max(math.ceil(_TOKENS_READ / model.corpus_total_words), _MIN_EPOCHS), _MAX_EPOCHS)
    model.train(sentences, total_examples=len(sentences), epochs=epochs)
    model.wv.vectors.flags.writeable = False
    return dict(zip(model.wv.index_to_key, model.wv.vectors, strict=True))


@remembered
def texts_as_words(texts: Texts) -> tuple[np.ndarray, list[np.ndarray]]:
    """A table of 48-dimensional word vectors, and each text as rows of it, less the words that have none.

    Xu et al. (2017) and Hadifar et al. (2019) use one table for all their runs, so the seed here is fixed.
    """
    vectors = train_word_vectors(texts, 48, seed=0)
    if not vectors:
        raise ValueError("This method learns word vectors from the texts, but no word occurs twice.")
    row_of = {word: row for row, word in enumerate(vectors)}
    rows = [[row_of[token] for token in tokenize(text) if token in row_of] for text in texts]
    return np.stack(list(vectors.values())), [np.array(text, dtype=np.int64) for text in rows]
