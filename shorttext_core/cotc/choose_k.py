"""Choosing the number of clusters (chapter 5)."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from .._runtime import progress
from ..graphs.partitions import MergeTree, settle, silhouette
from ..graphs.smoothing import principal
from .settings import Settings
from .views import Views

_MOST_CLUSTERS = 400
_SAMPLE_SIZE = 6000
_LEAST_SEPARATION = 0.03


def choose_n_clusters(views: Views, verbose: bool) -> tuple[int, pd.DataFrame]:
    """The mean of log K under the weights of ``criterion``, and that table.

    A mean moves little when a few texts change, where the highest of several like peaks may jump.
    """
    n_texts = views.n_texts
    if n_texts < 4:
        return 1, pd.DataFrame({"n_clusters": [1], "score": [0.0], "silhouette": [0.0], "weight": [1.0]})
    largest = int(min(_MOST_CLUSTERS, 3 * n_texts**0.5, n_texts / 2))
    tried = np.unique(np.geomspace(2, largest, 40).round().astype(int))
    themes = principal(views.themes, 64)
    tree = MergeTree(themes, views.groups, "ward")
    rows = np.random.default_rng(views.seed).permutation(n_texts)[:_SAMPLE_SIZE]
    vectors, embeddings = themes[rows], views.embeddings[rows]

    def silhouette_at(n_clusters: int) -> float:
        labels = np.unique(tree.cut(n_clusters)[rows], return_inverse=True)[1]
        # Judged on the raw embeddings, because smoothing itself makes small groups look tight.
        return silhouette(embeddings, settle(vectors, labels, max_steps=4))

    found = {k: silhouette_at(k) for k in progress(tried, "Choosing K", verbose)}
    best = int(criterion(found, n_texts, views.settings).set_index("n_clusters")["score"].idxmax())
    nearby = range(max(2, best - 4), min(largest, best + 4) + 1)
    found |= {k: silhouette_at(k) for k in nearby if k not in found}
    curve = criterion(found, n_texts, views.settings)
    return round(float(np.exp(curve["weight"] @ np.log(curve["n_clusters"])))), curve


def criterion(silhouettes: dict[int, float], n_texts: int, settings: Settings) -> pd.DataFrame:
    """For each K a ``score``, which is its evidence plus the log of its prior, and the ``weight`` that follows.

    The silhouette alone keeps rising where every topic holds small knots of near-copies, as news does. So the
    evidence is how far the separation stands above those at K / 3 and 3 K.
    """
    ks, values = map(np.array, zip(*sorted(silhouettes.items()), strict=True))
    logs, step = np.log(ks), np.log(settings.k_scale_ratio)
    widths = np.gradient(logs) if len(ks) > 1 else np.ones(1)
    separation = values / (1 - values).clip(min=1e-3)
    trend = (np.interp(logs - step, logs, separation) + np.interp(logs + step, logs, separation)) / 2
    # The largest values are there only as the finer scale of the others. Many texts deserve more than two names.
    allowed = (ks >= np.clip(round(n_texts**0.5 / 8), 2, 4)) & (ks <= max(3, ks[-1] / 1.5))
    usual = max(np.average(separation[allowed], weights=widths[allowed]), _LEAST_SEPARATION)
    # Chance peaks flatten as the corpus grows, so a large one may be believed.
    belief = settings.k_evidence_weight * max(1, n_texts / settings.k_believed_from) ** 2
    prior = -0.5 * (np.log(ks / (settings.k_prior_factor * n_texts**0.5)) / settings.k_prior_width) ** 2
    scores = belief * (separation - trend) / usual + prior
    curve = pd.DataFrame({"n_clusters": ks, "score": scores, "silhouette": values})[allowed]
    return curve.assign(weight=softmax((scores + np.log(widths))[allowed])).reset_index(drop=True)
