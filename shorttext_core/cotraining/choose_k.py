"""Choosing the number of clusters."""

import numpy as np
import pandas as pd

from .._runtime import progress
from .partitions import MergeTree, settle, silhouette
from .views import Views


def choose_n_clusters(views: Views, verbose: bool) -> tuple[int, pd.DataFrame]:
    most = int(min(300, max(2, 2 * views.n_texts**0.5), views.n_texts))
    candidates = np.unique(np.geomspace(min(2, most), most, 45).round().astype(int))
    tree = MergeTree(views.everything, views.groups, "ward")
    scores = [
        silhouette(views.embeddings, settle(views.everything, tree.cut(k)))
        for k in progress(candidates, "Choosing K", verbose)
    ]
    return int(candidates[np.argmax(scores)]), pd.DataFrame({"n_clusters": candidates, "score": scores})
