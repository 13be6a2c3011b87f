"""BERTopic (Grootendorst, 2022) with K-Means, so that it can be given the number of clusters."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import AgglomerativeClustering, KMeans

from shorttext_core._checks import check_choice, optional_import
from shorttext_core.text.encoders import DEFAULT_ENCODER, embed
from shorttext_core.text.pretrained import full_name


def usual_umap(seed: int | None) -> Any:
    """The UMAP that BERTopic makes for itself, with a seed."""
    from umap import UMAP

    n_jobs = -1 if seed is None else 1
    return UMAP(15, 5, min_dist=0.0, metric="cosine", low_memory=False, random_state=seed, n_jobs=n_jobs)


@dataclass(eq=False, repr=False)
class BERTopicKMeans(ClusterMixin, BaseEstimator):
    """The real package, with its usual UMAP and with K-Means or average linkage in place of HDBSCAN.

    With ``random_state=None`` it runs as its users run it: it encodes the texts itself, and UMAP uses every
    core. A seed limits UMAP to one core, and the embeddings then come from this package's cache.
    """

    n_clusters: int = 8
    _: KW_ONLY
    encoder: str = DEFAULT_ENCODER
    clusterer: str = "kmeans"  # or "linkage"
    random_state: int | None = None

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        with optional_import("BERTopic", "peers"):
            from bertopic import BERTopic

        texts, seed = list(X), self.random_state
        clusterers = {
            "kmeans": KMeans(self.n_clusters, n_init=3, random_state=seed),
            "linkage": AgglomerativeClustering(self.n_clusters, linkage="average"),
        }
        check_choice("clusterer", self.clusterer, clusterers)
        model = BERTopic(
            embedding_model=full_name(self.encoder) if seed is None else None,
            umap_model=usual_umap(seed),
            hdbscan_model=clusterers[self.clusterer],
        )
        self.labels_ = np.array(
            model.fit_transform(texts, None if seed is None else embed(texts, self.encoder))[0]
        )
        return self
