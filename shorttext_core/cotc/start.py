"""The initial partition, which decides most of COTC's score, chosen from the texts alone (chapter 5)."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from ..graphs.partitions import (
    MergeTree,
    average_linkage,
    cut_share,
    indicator,
    settle,
    silhouette,
    small_groups,
)
from ..graphs.smoothing import principal, side_by_side, smooth
from .views import Views

INITS = ("auto", "kmeans", "agglomerative")


@dataclass
class Start:
    labels: np.ndarray
    name: str
    is_uneven: bool = False
    evidence: dict[str, float] = field(default_factory=dict)


def _leaves(views: Views, n_clusters: int) -> np.ndarray:
    if views.groups.max() < n_clusters:
        views.groups = small_groups(views.everything, 2 * n_clusters)
    return views.groups


def even_partition(vectors: np.ndarray, leaves: np.ndarray, n_clusters: int) -> np.ndarray:
    """K-Means from Ward's partition, which finds better optima than random starts and needs no seed."""
    return settle(vectors, MergeTree(vectors, leaves, "ward").cut(n_clusters))


def _consensus(spaces: list[np.ndarray], leaves: np.ndarray, n_clusters: int) -> np.ndarray:
    """Cluster in each space, then cluster the votes. The first space breaks ties."""
    votes = [indicator(even_partition(space, leaves, n_clusters)).toarray() for space in spaces]
    return even_partition(side_by_side(normalize(np.hstack(votes)), 0.5 * spaces[0]), leaves, n_clusters)


def _size(n_clusters: int) -> int:
    return int(np.clip(2 * n_clusters, 32, 128))


def encoder_partition(views: Views, n_clusters: int) -> np.ndarray:
    """Even clusters by meaning: a consensus of eight descriptions, in which the words only pick what is averaged."""
    size = _size(n_clusters)
    spectral, finer_spectral = views.spectra([min(n_clusters + 1, 200), min(int(1.5 * n_clusters), 300)])
    meanings = side_by_side(views.meaning, views.pure_meaning, views.context)
    pure = principal(views.pure_meaning, size)
    spaces = [
        principal(meanings, 2 * n_clusters, flatten=True),
        principal(smooth(views.pure_meaning, views.encoder_graph), 2 * n_clusters, flatten=True),
        pure,
        principal(views.context, size),
        spectral,
        finer_spectral,
        side_by_side(spectral, pure),
        side_by_side(spectral, principal(meanings, size)),
    ]
    return _consensus(spaces, _leaves(views, n_clusters), n_clusters)


def two_view_partition(views: Views, n_clusters: int) -> np.ndarray:
    """Even clusters by meaning and by words: a consensus of three descriptions."""
    size, both = _size(n_clusters), side_by_side(views.meaning, views.words)
    spaces = [
        principal(both, size),
        principal(both, 2 * n_clusters, flatten=True),
        principal(views.words, size),
    ]
    return _consensus(spaces, _leaves(views, n_clusters), n_clusters)


def uneven_partition(views: Views, n_clusters: int) -> np.ndarray:
    """Clusters of any size, by average linkage on all views."""
    return MergeTree(views.everything, _leaves(views, n_clusters), "average").cut(n_clusters)


def choose_start(views: Views, n_clusters: int) -> Start:
    """Even clusters from the views that can be trusted, unless uneven ones are clearly better."""
    if n_clusters == 1:
        return Start(np.zeros(views.n_texts, dtype=np.int64), "one cluster")
    if views.words_carry_the_texts:
        even, name = two_view_partition(views, n_clusters), "two-view consensus"
    else:
        even, name = encoder_partition(views, n_clusters), "encoder consensus"
    uneven = uneven_partition(views, n_clusters)
    plain = MergeTree(views.embeddings, _leaves(views, n_clusters), "average").cut(n_clusters)
    ratio = cut_share(uneven, views.graph) / cut_share(even, views.graph)
    best = Start(uneven, "average linkage", is_uneven=True)
    if ratio >= views.settings.uneven_below:
        best = Start(even, name)
    gain = silhouette(views.embeddings, plain) - silhouette(views.embeddings, best.labels)
    if gain > views.settings.clear_gain:
        best = Start(plain, "unsmoothed linkage", is_uneven=True)
    best.evidence = {"word_coverage": views.word_coverage, "uneven_cut_ratio": ratio, "unsmoothed_gain": gain}
    return best


def paper_start(means: np.ndarray, init: str, n_clusters: int, seed: int) -> Start:
    """K-Means or average linkage on the pre-trained VAE's means."""
    if init == "kmeans":
        return Start(KMeans(n_clusters, n_init=10, random_state=seed).fit_predict(means), init)
    return Start(average_linkage(normalize(means), n_clusters), init, is_uneven=True)
