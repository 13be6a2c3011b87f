"""Peers that find the number of clusters by density, and leave some texts out as noise (-1)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.preprocessing import normalize

from shorttext_core._checks import optional_import
from shorttext_core.graphs.partitions import cluster_sums
from shorttext_core.text.encoders import DEFAULT_ENCODER, embed

from .bertopic import usual_umap


def with_noise_placed(labels: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    """Give each text that was left out to the cluster whose mean is nearest."""
    is_kept = labels >= 0
    if not is_kept.any():
        return labels
    means = normalize(cluster_sums(embeddings[is_kept], labels[is_kept]))
    return np.where(is_kept, labels, (embeddings @ means.T).argmax(axis=1))


@dataclass(eq=False, repr=False)
class BERTopicDefault(ClusterMixin, BaseEstimator):
    """BERTopic as it comes: UMAP, then HDBSCAN. ``n_clusters`` is there for the common interface, and unused."""

    n_clusters: int = 8
    _: KW_ONLY
    encoder: str = DEFAULT_ENCODER
    random_state: int = 0

    def _cluster(self, texts: list[str], embeddings: np.ndarray) -> np.ndarray:
        with optional_import("BERTopic", "peers"):
            from bertopic import BERTopic
        # Its English setting strips other scripts from the keywords, and fails if nothing is left.
        model = BERTopic(language="multilingual", umap_model=usual_umap(self.random_state))
        return np.array(model.fit_transform(texts, embeddings)[0])

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        texts = list(X)
        embeddings = embed(texts, self.encoder)
        self.labels_ = self._cluster(texts, embeddings)
        self.placed_labels_ = with_noise_placed(self.labels_, embeddings)
        self.choices_ = {"n_clusters": int(self.labels_.max()) + 1, "noise": float((self.labels_ < 0).mean())}
        return self


class EVoCDefault(BERTopicDefault):
    """EVoC (Tutte Institute) as it comes: the layer of its hierarchy that it finds most persistent."""

    def _cluster(self, texts: list[str], embeddings: np.ndarray) -> np.ndarray:
        with optional_import("EVoC", "peers"):
            from evoc import EVoC
        return EVoC(random_state=self.random_state).fit_predict(embeddings)
