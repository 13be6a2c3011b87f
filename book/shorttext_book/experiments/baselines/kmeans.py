"""K-Means on TF-IDF, and on sentence embeddings as they are or smoothed over a graph of neighbours."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans

from shorttext_core.cotc.views import MAX_WORDS
from shorttext_core.graphs.neighbours import nearest_neighbours
from shorttext_core.graphs.smoothing import centred, smooth
from shorttext_core.text.encoders import DEFAULT_ENCODER, embed
from shorttext_core.text.words import Vocabulary

from .inputs import checked_texts, tfidf_of


def smoothed_embeddings(texts: list[str], encoder: str) -> np.ndarray:
    """Each embedding, averaged twice with its ten neighbours by embedding and TF-IDF."""
    vectors, tfidf = (
        centred(embed(texts, encoder)),
        Vocabulary.from_texts(texts, max_words=MAX_WORDS).tfidf(texts),
    )
    n_neighbours = max(1, min(10, round(len(texts) ** 0.5 / 2), len(texts) // 6))
    return smooth(vectors, nearest_neighbours([vectors, tfidf], n_neighbours, [1, 0.5])[0])


@dataclass(eq=False, repr=False)
class TfidfKMeans(ClusterMixin, BaseEstimator):
    """K-Means on the unit-length TF-IDF vectors that COTC reads: the best of ``n_init`` starts."""

    n_clusters: int = 8
    _: KW_ONLY
    n_init: int = 3
    random_state: int = 0

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        tfidf = tfidf_of(checked_texts(X, self.n_clusters))
        kmeans = KMeans(self.n_clusters, n_init=self.n_init, random_state=self.random_state)
        self.labels_ = kmeans.fit_predict(tfidf)
        return self


@dataclass(eq=False, repr=False)
class EncoderKMeans(ClusterMixin, BaseEstimator):
    """K-Means on unit-length embeddings: the best of ``n_init`` starts by its own objective."""

    n_clusters: int = 8
    _: KW_ONLY
    encoder: str = DEFAULT_ENCODER
    n_init: int = 3
    random_state: int = 0

    def _vectors(self, texts: list[str]) -> np.ndarray:
        return embed(texts, self.encoder)

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        kmeans = KMeans(self.n_clusters, n_init=self.n_init, random_state=self.random_state)
        self.labels_ = kmeans.fit_predict(self._vectors(list(X)))
        return self


class SmoothedKMeans(EncoderKMeans):
    """The same, on ``smoothed_embeddings``."""

    def _vectors(self, texts: list[str]) -> np.ndarray:
        return smoothed_embeddings(texts, self.encoder)
