"""Choosing the number of clusters."""

import numpy as np
import pandas as pd

from .._runtime import progress
from .partitions import MergeTree, settle, silhouette
from .views import Views

_MOST_CLUSTERS = 400
_SAMPLE_SIZE = 6000
_SCALE_RATIO = 3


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

    silhouettes = np.array([silhouette_at(k) for k in progress(tried, "Choosing K", verbose)])
    coarser, finer = (
        np.interp(np.log(tried * ratio), np.log(tried), silhouettes)
        for ratio in (1 / _SCALE_RATIO, _SCALE_RATIO)
    )
    curve = pd.DataFrame(
        {"n_clusters": tried, "score": silhouettes - (coarser + finer) / 2, "silhouette": silhouettes}
    )
    # The largest values are there only as the finer scale of the others.
    curve = curve[tried <= max(3, largest / 1.5)]
    return int(tried[curve["score"].argmax()]), curve
