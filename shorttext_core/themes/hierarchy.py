"""Broader themes above the clusters, and finer ones inside them (chapter 12)."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.preprocessing import normalize

from ..graphs.partitions import MergeTree, cluster_sums, sample_rows, settle, small_groups
from .guidance import GUIDANCE, Likeness

_MOST_PARENTS = 8


def broad_groups(sums: np.ndarray) -> np.ndarray:
    """Ward's partition of the clusters' directions into about √K groups, so that both levels are short lists."""
    if len(sums) < 4:
        return np.arange(len(sums))
    return cut_tree(linkage(normalize(sums), "ward"), min(round(len(sums) ** 0.5), _MOST_PARENTS)).ravel()


def finer_centres(texts: list[str], directions: np.ndarray, weights: np.ndarray, n_parts: int) -> np.ndarray:
    """Where to cut one cluster: a centre for each part, the heaviest first."""
    rows = sample_rows(len(texts), GUIDANCE.n_texts, seed=0)
    vectors = Likeness([texts[row] for row in rows], directions[rows]).vectors
    labels = settle(vectors, MergeTree(vectors, small_groups(vectors, 2 * n_parts), "ward").cut(n_parts))
    centres = normalize(cluster_sums(directions[rows], labels))
    return centres[
        np.argsort(-np.bincount((directions @ centres.T).argmax(axis=1), weights, n_parts), kind="stable")
    ]


@dataclass(frozen=True)
class Split:
    """A text of the split cluster goes to the nearest of ``centres``. The first is the cluster itself."""

    components: list[list[int]]  # for each centre, the components that stand for the cluster's own, in order
    centres: list[list[float]]

    def apply(self, probabilities: np.ndarray, directions: np.ndarray) -> np.ndarray:
        components, rows = np.array(self.components), np.arange(len(probabilities))[:, None]
        nearest = (directions @ np.array(self.centres, dtype=np.float32).T).argmax(axis=1)
        divided = probabilities.copy()
        divided[:, components[0]] = 0
        divided[rows, components[nearest]] = probabilities[:, components[0]]
        return divided
