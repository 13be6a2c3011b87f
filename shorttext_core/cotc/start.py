"""The initial partition, which decides most of COTC's score, chosen from the texts alone (chapter 5)."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from ..graphs.partitions import MergeTree, average_linkage, gap_linkage, indicator, settle, small_groups
from ..graphs.smoothing import principal, side_by_side
from .settings import Settings
from .views import Views

INITS = ("auto", "kmeans", "agglomerative")

_LEAST_PIECES, _PIECES_PER_CLUSTER = 200, 4


@dataclass
class Start:
    labels: np.ndarray
    name: str
    is_uneven: bool = False
    evidence: dict[str, float] = field(default_factory=dict)


def _leading(vectors: np.ndarray, n_clusters: int) -> np.ndarray:
    return principal(vectors, int(np.clip(2 * n_clusters, 32, 128)))


def ward_tree(views: Views, vectors: np.ndarray, n_clusters: int) -> MergeTree:
    enough = views.groups.max() >= min(2 * n_clusters, views.n_texts - 1)
    return MergeTree(vectors, views.groups if enough else small_groups(vectors, 2 * n_clusters), "ward")


def ward_k_means(views: Views, vectors: np.ndarray, n_clusters: int) -> np.ndarray:
    """K-Means from Ward's partition, which finds better optima than random starts and needs no seed."""
    return settle(vectors, ward_tree(views, vectors, n_clusters).cut(n_clusters))


def even_partition(views: Views, by_themes: np.ndarray, n_clusters: int) -> np.ndarray:
    """Cluster the votes of three partitions, since any one may be a poor optimum."""
    flat = principal(views.details, 2 * n_clusters, flatten=True)
    others = [ward_k_means(views, one, n_clusters) for one in (flat, _leading(views.details, n_clusters))]
    votes = normalize(np.hstack([indicator(labels).toarray() for labels in (by_themes, *others)]))
    return settle(flat, ward_k_means(views, side_by_side(votes, 0.5 * flat), n_clusters))


def uneven_partition(vectors: np.ndarray, tree: MergeTree, n_clusters: int, settings: Settings) -> np.ndarray:
    """Cut Ward's tree into many small pieces, and join those that no gap parts."""
    pieces = tree.cut(max(_LEAST_PIECES, _PIECES_PER_CLUSTER * n_clusters))
    linkage = gap_linkage(settings.near_distance, settings.far_distance, settings.gap_steepness)
    return settle(vectors, MergeTree(vectors, pieces, linkage).cut(n_clusters), size_pull=settings.size_pull)


def unevenness(labels: np.ndarray) -> float:
    """The spread of the clusters' sizes, over log K: even classes too are cut less evenly when they are many."""
    sizes = np.bincount(labels)
    return float(sizes.std() / sizes.mean() / np.log(len(sizes)))


def choose_start(views: Views, n_clusters: int) -> Start:
    """Even clusters, unless even K-Means, which favours them, finds the sizes uneven."""
    if n_clusters == 1:
        return Start(np.zeros(views.n_texts, dtype=np.int64), "one cluster")
    settings, vectors = views.settings, _leading(views.themes, n_clusters)
    tree = ward_tree(views, vectors, n_clusters)
    by_themes = settle(vectors, tree.cut(n_clusters))
    evidence = {"word_coverage": views.word_coverage, "unevenness": unevenness(by_themes)}
    found = "uneven" if evidence["unevenness"] > settings.uneven_above else "even"
    if (found if settings.cluster_sizes == "auto" else settings.cluster_sizes) == "uneven":
        return Start(uneven_partition(vectors, tree, n_clusters, settings), "uneven", True, evidence)
    return Start(even_partition(views, by_themes, n_clusters), "even", False, evidence)


def paper_start(means: np.ndarray, init: str, n_clusters: int, seed: int) -> Start:
    """K-Means or average linkage on the pre-trained VAE's means."""
    if init == "kmeans":
        return Start(KMeans(n_clusters, n_init=10, random_state=seed).fit_predict(means), init)
    return Start(average_linkage(normalize(means), n_clusters), init, is_uneven=True)
