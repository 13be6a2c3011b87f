"""Training-free ways to cut unit-length vectors into K clusters, and to judge a cut (chapter 5)."""

from collections.abc import Callable
from heapq import heappop, heappush

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize

from .neighbours import nearest_neighbours

_MAX_LEAVES = 3500

# The cost of merging one cluster with each: from their means' products and squares, and n n' / (n + n').
Linkage = Callable[[np.ndarray, float, np.ndarray, np.ndarray], np.ndarray]


def indicator(labels: np.ndarray, n_clusters: int | None = None) -> sparse.csr_matrix:
    """Shape (texts, clusters), with a one for each text's cluster."""
    shape = (len(labels), n_clusters or int(labels.max()) + 1)
    ones, row_starts = np.ones(len(labels), np.float32), np.arange(len(labels) + 1)
    return sparse.csr_matrix((ones, labels, row_starts), shape=shape)


def cluster_sums(vectors: np.ndarray, labels: np.ndarray, n_clusters: int | None = None) -> np.ndarray:
    return indicator(labels, n_clusters).T @ vectors


def sample_rows(n_rows: int, size: int, seed: int, covering: np.ndarray | None = None) -> np.ndarray:
    """About ``size`` rows at random, in order. Each class of the labels ``covering`` keeps at least one."""
    order = np.random.default_rng(seed).permutation(n_rows)
    one_of_each = order[:0] if covering is None else order[np.unique(covering[order], return_index=True)[1]]
    return np.union1d(order[:size], one_of_each)


def settle(
    vectors: np.ndarray, labels: np.ndarray, max_steps: int = 30, size_pull: float = 0.0
) -> np.ndarray:
    """Spherical K-Means from a given partition, stopping before any cluster would be emptied.

    ``size_pull`` times the log of a cluster's size is added to its cosine, as in a mixture with unequal weights.
    """
    n_clusters = int(labels.max()) + 1
    for _ in range(max_steps):
        cosines = vectors @ normalize(cluster_sums(vectors, labels, n_clusters)).T
        pull = size_pull * np.log(np.bincount(labels).clip(min=1), dtype=np.float32)
        moved = (cosines + pull).argmax(axis=1)
        if np.array_equal(moved, labels) or not np.bincount(moved, minlength=n_clusters).all():
            break
        labels = moved
    return labels


def small_groups(vectors: np.ndarray, at_least: int) -> np.ndarray:
    """Join each text, then each group, to its nearest, until few enough remain for a dense table."""
    leaves, centres = np.arange(len(vectors)), vectors
    while len(centres) > _MAX_LEAVES:
        nearest = nearest_neighbours(centres, 1)[0][:, 0].clip(min=0)
        n_groups, groups = connected_components(indicator(nearest, len(centres)), directed=False)
        if n_groups < at_least:
            # Too few groups are left, so fall back on joining arbitrary pairs.
            if len(centres) < 2 * max(at_least, _MAX_LEAVES):
                break
            groups = np.argsort(np.argsort(groups, kind="stable")) // 2
        leaves = groups[leaves]
        centres = cluster_sums(vectors, leaves)
    return leaves


def _ward(dots: np.ndarray, square: float, squares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights * (square + squares - 2 * dots)


def _average(dots: np.ndarray, square: float, squares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return -dots


def gap_linkage(near: float, far: float, steepness: float) -> Linkage:
    """Ward's cost by cosine distance, times a factor that rises steeply between the distances ``near`` and ``far``.

    In that range distance decides, so a large class stays whole. Outside it sizes decide, as in Ward's.
    """

    def costs(dots: np.ndarray, square: float, squares: np.ndarray, weights: np.ndarray) -> np.ndarray:
        distances = (1 - dots / np.sqrt(square * squares + 1e-12)).clip(min=0)
        return weights * distances * np.exp(steepness * (distances.clip(near, far) - near))

    return costs


class MergeTree:
    """Agglomerative clustering by cosine that can be cut at any K, in memory that does not grow as N².

    SciPy's linkage needs the N × N distances and takes no weights, so it cannot start from groups of texts.
    ``"average"`` merges the two clusters whose texts are most alike on average, whatever their sizes.
    ``"ward"`` merges the two that add least to the K-Means objective, which favours clusters of even size.
    """

    def __init__(self, vectors: np.ndarray, leaves: np.ndarray, linkage: str | Linkage) -> None:
        self.leaves = leaves
        cost = {"ward": _ward, "average": _average}[linkage] if isinstance(linkage, str) else linkage
        sizes = np.bincount(self.leaves).astype(np.float32)
        means = cluster_sums(vectors, self.leaves) / sizes[:, None]
        dots = means @ means.T
        squares, gone = dots.diagonal().copy(), np.zeros(len(sizes), dtype=np.float32)

        def offer(a: int) -> tuple[float, int, int]:
            row = gone + cost(dots[a], squares[a], squares, sizes * sizes[a] / (sizes + sizes[a]))
            row[a] = np.inf
            return float(row[b := int(row.argmin())]), a, b

        # Each cluster offers its cheapest merge. An offer that a later merge has outdated is made again.
        offers = sorted(map(offer, range(len(sizes))))
        merges: list[tuple[int, int]] = []
        while len(merges) < len(sizes) - 1:
            offered, a, _ = heappop(offers)
            if gone[a]:
                continue
            now, _, b = offer(a)
            if now <= offered:
                merges.append((a, b))
                share = sizes[a] / (sizes[a] + sizes[b])
                between = 2 * share * (1 - share) * dots[a, b]
                squares[a] = share**2 * squares[a] + (1 - share) ** 2 * squares[b] + between
                dots[a] = dots[:, a] = share * dots[a] + (1 - share) * dots[b]
                sizes[a], gone[b] = sizes[a] + sizes[b], np.inf
                now, _, b = offer(a)
            heappush(offers, (now, a, b))
        self.merges = np.array(merges, dtype=int).reshape(-1, 2)

    def cut(self, n_clusters: int) -> np.ndarray:
        n_leaves = len(self.merges) + 1
        edges = self.merges[: max(0, n_leaves - n_clusters)]
        forest = sparse.coo_matrix((np.ones(len(edges)), tuple(edges.T)), shape=(n_leaves, n_leaves))
        return connected_components(forest, directed=False)[1][self.leaves].astype(np.int64)


def average_linkage(vectors: np.ndarray, n_clusters: int) -> np.ndarray:
    return MergeTree(vectors, small_groups(vectors, 2 * n_clusters), "average").cut(n_clusters)


def silhouette(vectors: np.ndarray, labels: np.ndarray) -> float:
    """The mean silhouette by cosine distance. Mean distances come from cluster sums, so the cost is N × K."""
    sizes, rows = np.bincount(labels), np.arange(len(labels))
    if np.count_nonzero(sizes) < 2:
        return 0.0
    totals = vectors @ cluster_sums(vectors, labels).T
    with_itself = np.einsum("ij,ij->i", vectors, vectors)
    own = 1 - (totals[rows, labels] - with_itself) / np.maximum(sizes[labels] - 1, 1)
    totals /= np.maximum(sizes, 1)
    totals[:, sizes == 0] = totals[rows, labels] = -np.inf
    other = 1 - totals.max(axis=1)
    silhouettes = (other - own) / np.maximum(np.maximum(own, other), 1e-9)
    return float(np.where(sizes[labels] > 1, silhouettes, 0).mean())


def cut_share(labels: np.ndarray, graph: np.ndarray) -> float:
    """The share of neighbour links that join two clusters, over that share for shuffled labels."""
    rows, places = np.nonzero(graph >= 0)
    # One link for each cluster is added, so that two nearly perfect cuts do not differ by a large factor.
    cut = ((labels[rows] != labels[graph[rows, places]]).sum() + labels.max() + 1) / (len(rows) + 1)
    return float(cut / max(1 - np.sum((np.bincount(labels) / len(labels)) ** 2), 1e-9))
