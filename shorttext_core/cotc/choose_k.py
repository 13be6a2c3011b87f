"""Choosing the number of clusters (chapter 5)."""

import numpy as np
import pandas as pd

from .._runtime import progress
from ..graphs.partitions import MergeTree, settle, silhouette
from .views import Views

_MOST_CLUSTERS = 400
_SAMPLE_SIZE = 6000


def choose_n_clusters(views: Views, verbose: bool) -> tuple[int, pd.DataFrame]:
    """The K whose silhouette stands highest above those at K / 3 and 3 K, and that criterion for each K tried.

    The silhouette alone keeps rising where every topic holds small knots of near-copies, as news does.
    Subtracting its own trend leaves the scales at which the texts really fall into groups.
    """
    if views.n_texts < 4:
        return 1, pd.DataFrame({"n_clusters": [1], "score": [0.0], "silhouette": [0.0]})
    largest = int(min(_MOST_CLUSTERS, 3 * views.n_texts**0.5, views.n_texts / 2))
    tried = np.unique(np.geomspace(2, largest, 60).round().astype(int))
    tree = MergeTree(views.everything, views.groups, "ward")
    rows = np.random.default_rng(views.seed).permutation(views.n_texts)[:_SAMPLE_SIZE]
    vectors, embeddings = views.everything[rows, :128], views.embeddings[rows]

    def silhouette_at(n_clusters: int) -> float:
        labels = np.unique(tree.cut(n_clusters)[rows], return_inverse=True)[1]
        # Judged on the raw embeddings, because smoothing itself makes small groups look tight.
        return silhouette(embeddings, settle(vectors, labels, max_steps=4))

    found = {k: silhouette_at(k) for k in progress(tried, "Choosing K", verbose)}
    # The largest values are there only as the finer scale of the others.
    curve = _criterion(found, max(3, largest / 1.5), views.settings.k_scale_ratio)
    best = int(curve["n_clusters"][curve["score"].idxmax()])
    found |= {
        k: silhouette_at(k) for k in range(max(2, best - 4), min(largest, best + 4) + 1) if k not in found
    }
    curve = _criterion(found, max(3, largest / 1.5), views.settings.k_scale_ratio)
    return int(curve["n_clusters"][curve["score"].idxmax()]), curve


def _criterion(silhouettes: dict[int, float], most: float, ratio: float) -> pd.DataFrame:
    ks, values = map(np.array, zip(*sorted(silhouettes.items()), strict=True))
    coarser, finer = (np.interp(np.log(ks * step), np.log(ks), values) for step in (1 / ratio, ratio))
    return pd.DataFrame({"n_clusters": ks, "score": values - (coarser + finer) / 2, "silhouette": values})[
        ks <= most
    ]
