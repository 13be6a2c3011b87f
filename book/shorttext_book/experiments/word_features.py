"""Stand-ins for TF-IDF, for Table 4 of Li et al. (2024). Each replaces it everywhere, in the start too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from torch import Tensor

from shorttext_core._checks import check_choice
from shorttext_core.cotc.gmvae import GMVAE
from shorttext_core.cotc.network import Network
from shorttext_core.cotc.views import MAX_WORDS
from shorttext_core.text.words import Vocabulary

from .baselines.word_vectors import train_word_vectors

WORD_FEATURES = ("tfidf", "counts", "word2vec")
_VECTOR_SIZE = 48


class BagOfWords(Vocabulary):
    """Raw counts, in rows of unit length."""

    def tfidf(self, texts: Sequence[str]) -> sparse.csr_matrix:
        return normalize(self.counts(texts))


@dataclass(frozen=True)
class MeanWordVectors(Vocabulary):
    """The mean of a text's centred word vectors, at unit length."""

    vectors: np.ndarray

    def most_frequent(self, n_words: int) -> Vocabulary:
        return self  # the size of the features does not grow with the words

    def tfidf(self, texts: Sequence[str]) -> sparse.csr_matrix:
        return sparse.csr_matrix(normalize(self.counts(texts) @ self.vectors))


class DenseGMVAE(GMVAE):
    """A GMVAE with a Gaussian decoder. Eq 46 decodes the set of non-zero entries, which for dense input is all."""

    def word_loss(self, h: Tensor, tfidf: Tensor) -> Tensor:
        target = tfidf.to_dense() * tfidf.shape[1] ** 0.5  # entries of unit variance
        return 0.5 * ((self.decoder(h) - target) ** 2).sum(dim=1)


class DenseNetwork(Network):
    def __init__(self, embedding_size: int, n_words: int, n_clusters: int, architecture: str) -> None:
        super().__init__(embedding_size, n_words, n_clusters, architecture)
        self.vae = DenseGMVAE(n_words, n_clusters)


def word_features(name: str, texts: list[str], seed: int) -> Vocabulary:
    check_choice("words", name, WORD_FEATURES)
    plain = Vocabulary.from_texts(texts, max_words=MAX_WORDS)
    if name == "word2vec":
        trained = train_word_vectors(texts, _VECTOR_SIZE, seed)
        vectors = np.stack([trained.get(word, np.zeros(_VECTOR_SIZE, np.float32)) for word in plain.words])
        return MeanWordVectors(plain.words, plain.idf, vectors - vectors.mean(axis=0))
    return BagOfWords(plain.words, plain.idf) if name == "counts" else plain
