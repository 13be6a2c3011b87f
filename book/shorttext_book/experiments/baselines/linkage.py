"""Average linkage on sentence embeddings smoothed over a graph of neighbours."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator, ClusterMixin

from shorttext_core.graphs.partitions import average_linkage
from shorttext_core.text.encoders import DEFAULT_ENCODER

from .inputs import checked_texts
from .kmeans import smoothed_embeddings


@dataclass(eq=False, repr=False)
class SmoothedLinkage(ClusterMixin, BaseEstimator):
    """The vectors of ``SmoothedKMeans``, merged by average cosine, which leaves the clusters' sizes free.

    In a large corpus the tree grows from small groups of nearest texts, so that no N × N array exists. Nothing
    is random: ``random_state`` is there for the common interface.
    """

    n_clusters: int = 8
    _: KW_ONLY
    encoder: str = DEFAULT_ENCODER
    random_state: int = 0

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        texts = list(checked_texts(X, self.n_clusters))
        self.labels_ = average_linkage(smoothed_embeddings(texts, self.encoder), self.n_clusters)
        return self
