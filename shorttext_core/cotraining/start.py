"""The initial partition, which decides most of COTC's score, chosen from the texts alone."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from .partitions import MergeTree, indicator, settle, silhouette, small_groups
from .views import Views, principal, side_by_side, smooth

INITS = ("auto", "kmeans", "agglomerative")

# Linkage is free to leave sizes uneven, so it always cuts somewhat fewer links. It must save a third of them.
_UNEVEN_BELOW = 2 / 3


@dataclass
class Start:
    labels: np.ndarray
    name: str
    word_weight: float = 0.0
    evidence: dict[str, float] = field(default_factory=dict)


def cut_share(labels: np.ndarray, graph: np.ndarray) -> float:
    """The share of neighbour links that join two clusters, over that share for shuffled labels."""
    rows, places = np.nonzero(graph >= 0)
    # One link for each cluster is added, so that two nearly perfect cuts do not differ by a large factor.
    cut = ((labels[rows] != labels[graph[rows, places]]).sum() + labels.max() + 1) / (len(rows) + 1)
    return float(cut / max(1 - np.sum((np.bincount(labels) / len(labels)) ** 2), 1e-9))


def _leaves(views: Views, n_clusters: int) -> np.ndarray:
    return (
        views.groups if views.groups.max() >= n_clusters else small_groups(views.everything, 2 * n_clusters)
    )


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
    """Even clusters by meaning: a consensus of six descriptions, all made of embeddings."""
    size, spectral = _size(n_clusters), views.spectral(min(n_clusters + 1, 200))
    meanings = side_by_side(views.meaning, views.pure_meaning, views.context)
    pure = principal(views.pure_meaning, size)
    spaces = [
        principal(meanings, 2 * n_clusters, flatten=True),
        principal(smooth(views.pure_meaning, views.encoder_graph), 2 * n_clusters, flatten=True),
        pure,
        principal(views.context, size),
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
    """Ask whether the clusters are uneven and, if not, whether the words know something that the encoder does not."""
    if n_clusters == 1:
        return Start(np.zeros(views.n_texts, dtype=np.int64), "one cluster")
    uneven = uneven_partition(views, n_clusters)
    even = even_partition(views.everything, _leaves(views, n_clusters), n_clusters)
    evidence = {"uneven_cut_ratio": cut_share(uneven, views.joint_graph) / cut_share(even, views.joint_graph)}
    if evidence["uneven_cut_ratio"] < _UNEVEN_BELOW:
        return Start(uneven, "average linkage", 0.5, evidence)

    by_meaning = encoder_partition(views, n_clusters)
    if not views.vocabulary.words:
        return Start(by_meaning, "encoder consensus", 0.0, evidence)
    by_both = two_view_partition(views, n_clusters)
    word_misfit = [max(1 - silhouette(views.words, labels), 1e-6) for labels in (by_meaning, by_both)]
    evidence["gain_for_words"] = word_misfit[0] / word_misfit[1]
    evidence["cost_to_encoder"] = cut_share(by_both, views.encoder_graph) / cut_share(
        by_meaning, views.encoder_graph
    )
    if evidence["gain_for_words"] > evidence["cost_to_encoder"]:
        return Start(by_both, "two-view consensus", 0.5, evidence)
    return Start(by_meaning, "encoder consensus", 0.0, evidence)


def paper_start(means: np.ndarray, init: str, n_clusters: int, seed: int) -> Start:
    """K-Means or average linkage on the pre-trained VAE's means."""
    if init == "kmeans":
        return Start(KMeans(n_clusters, n_init=10, random_state=seed).fit_predict(means), init)
    unit = normalize(means)
    return Start(MergeTree(unit, small_groups(unit, 2 * n_clusters), "average").cut(n_clusters), init)
