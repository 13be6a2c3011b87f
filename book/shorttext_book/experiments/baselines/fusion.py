"""RSTC on embeddings and TF-IDF together: the three simple fusions of Li et al. (2024)."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn
from torch.nn import functional as F

from shorttext_core._checks import check_choice, check_integer, check_number
from shorttext_core._runtime import resolve_seed, seeded
from shorttext_core.text.encoders import DEFAULT_ENCODER, embed

from .autoencoder import trained_encoder
from .contrastive import dropout_views
from .inputs import Texts, checked_texts, remembered, tfidf_of
from .rstc import FROZEN_RATE, HeadsOnTable, SelfLabelling, k_means_start

FUSIONS = ("linear", "concat-1", "concat-2")
_AUTOENCODER_STEPS = 300
_START_SIZE = 256


@remembered
def reduced_tfidf(texts: Texts, size: int) -> np.ndarray:
    """An autoencoder's code for each TF-IDF vector, at unit length like an embedding. All seeds share it."""
    tfidf = torch.from_numpy(tfidf_of(texts).toarray())
    with seeded(0):
        encoder = trained_encoder(tfidf, [size], _AUTOENCODER_STEPS, 3e-3, np.random.default_rng(0))
    with torch.no_grad():
        # Less the bias, so that a text with no known word keeps a zero vector.
        return normalize((encoder(tfidf) - encoder(torch.zeros_like(tfidf[0]))).numpy())


class HeadsOnTableAndWords(HeadsOnTable):
    """The heads over [b; t]. The first layer's weights for t are stored by word, so that t stays sparse."""

    def __init__(self, embeddings: np.ndarray, tfidf: sparse.csr_matrix, n_clusters: int) -> None:
        super().__init__(embeddings, n_clusters)
        self.tfidf, width = tfidf, self.heads.adapter(self.table[0]).numel()
        bound = 1 / math.sqrt(embeddings.shape[1])
        self.word_weights = nn.Parameter(torch.empty(tfidf.shape[1], width).uniform_(-bound, bound))

    def forward(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        heads, words = self.heads, self.tfidf[rows]
        columns, offsets = torch.from_numpy(words.indices), torch.from_numpy(words.indptr[:-1])

        def by_word(values: Tensor) -> Tensor:
            return F.embedding_bag(columns, self.word_weights, offsets, mode="sum", per_sample_weights=values)

        b, t = (self.table[rows] - heads.centre) / heads.scale, torch.from_numpy(words.data) / heads.scale
        if self.training:
            b, from_words = (
                b * dropout_views(b),
                torch.stack([by_word(view) for view in t * dropout_views(t)]),
            )
        else:
            from_words = by_word(t)
        hidden = F.relu(heads.adapter[0](b) + from_words)
        return F.normalize(heads.projection(hidden), dim=-1), heads.cluster(hidden)


@dataclass(eq=False, repr=False)
class FusedRSTC(ClusterMixin, BaseEstimator):
    """Frozen RSTC on the embedding b fused with TF-IDF t, or with t̂, its code of the same size as b.

    ``fusion`` is "linear" for (b + t̂) / 2, "concat-1" for [b; t̂] and "concat-2" for [b; t]. The paper gives no
    scales and no autoencoder: here each part has unit length, and the autoencoder has one linear layer each
    way. To save time, the K-Means that starts "concat-2" sees only the 256 leading singular directions of t.
    """

    n_clusters: int = 8
    _: KW_ONLY
    fusion: str = "linear"
    encoder: str = DEFAULT_ENCODER
    epsilon2: float = 0.01
    frozen_steps: int = 150
    random_state: int = 0

    def _network_and_start(self, texts: Texts, seed: int) -> tuple[HeadsOnTable, np.ndarray]:
        embeddings = embed(texts, self.encoder)
        if self.fusion == "concat-2":
            tfidf = tfidf_of(texts)
            left, values, _ = randomized_svd(
                tfidf, min(_START_SIZE, *tfidf.shape), n_iter=2, random_state=seed
            )
            return HeadsOnTableAndWords(embeddings, tfidf, self.n_clusters), np.hstack(
                [embeddings, left * values]
            )
        codes = reduced_tfidf(texts, embeddings.shape[1])
        fused = (embeddings + codes) / 2 if self.fusion == "linear" else np.hstack([embeddings, codes])
        return HeadsOnTable(fused, self.n_clusters), fused

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        check_choice("fusion", self.fusion, FUSIONS)
        check_number("epsilon2", self.epsilon2)
        check_integer("frozen_steps", self.frozen_steps, 0)
        texts, seed = checked_texts(X, self.n_clusters), resolve_seed(self.random_state)
        with seeded(seed):
            network, vectors = self._network_and_start(texts, seed)
            start = k_means_start(vectors, self.n_clusters, seed)
            training = SelfLabelling(network, start, FROZEN_RATE, self.epsilon2, seed)
            self.labels_ = training.train_frozen(self.frozen_steps)
        return self
