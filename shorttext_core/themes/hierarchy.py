"""Broader themes above the themes, and finer ones inside them (chapter 12)."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.preprocessing import normalize

from ..graphs.partitions import MergeTree, cluster_sums, settle, small_groups
from ..graphs.smoothing import side_by_side
from .likeness import Likeness
from .sample import Sample
from .settings import Settings

_MOST_PARENTS = 8


def broad_groups(sums: np.ndarray) -> np.ndarray:
    """Ward's partition of the themes' directions into about √K groups, so that both levels are short lists."""
    if len(sums) < 4:
        return np.arange(len(sums))
    return cut_tree(linkage(normalize(sums), "ward"), min(round(len(sums) ** 0.5), _MOST_PARENTS)).ravel()


def finer_centres(texts: Sample, directions: np.ndarray, n_parts: int, settings: Settings) -> np.ndarray:
    """Where to cut one theme: a centre for each part, the heaviest first."""
    rows = np.argsort(texts.keys)[: settings.n_texts]
    features = Likeness(texts[rows], settings).features
    vectors = side_by_side(features.meaning, features.smoothed)
    labels = settle(vectors, MergeTree(vectors, small_groups(vectors, 2 * n_parts), "ward").cut(n_parts))
    centres = normalize(cluster_sums(directions[rows], labels))
    sizes = np.bincount((directions @ centres.T).argmax(axis=1), texts.copies, n_parts)
    return centres[np.argsort(-sizes, kind="stable")]


@dataclass(frozen=True)
class Split:
    """A text of the split theme goes to the nearest of ``centres``. The first is the theme itself."""

    components: np.ndarray  # for each centre, the components that stand for the theme's own, in order
    centres: np.ndarray

    def taught(self, directions: np.ndarray, parts: np.ndarray, centre_worth: int) -> "Split":
        """Texts that were labelled after the split move their parts' centres, and are centres themselves."""
        moved = centre_worth * self.centres + cluster_sums(directions, parts, len(self.centres))
        return Split(
            np.vstack([self.components, self.components[parts]]), np.vstack([normalize(moved), directions])
        )

    def apply(self, probabilities: np.ndarray, directions: np.ndarray) -> np.ndarray:
        rows, nearest = np.arange(len(probabilities))[:, None], (directions @ self.centres.T).argmax(axis=1)
        divided = probabilities.copy()
        divided[:, self.components[0]] = 0
        divided[rows, self.components[nearest]] = probabilities[:, self.components[0]]
        return divided
