"""One COTC fit, looked at closely: keywords, maps, and texts that only their words connect.

The record holds row numbers, never texts.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from shorttext_core._inputs import distinct_texts
from shorttext_core.graphs.neighbours import nearest_neighbours
from shorttext_core.io.benchmarks import Corpus
from shorttext_core.report.maps import project
from shorttext_core.text.encoders import embed

from . import clustering

METHODS = ("cotc_case_study",)

_MAPPED_TEXTS = 2000
_FAR_SHARE = 0.05


def current_settings(method: str, corpus_name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return clustering.current_settings("cotc", corpus_name, arguments)


def far_quartets(tfidf: Any, embeddings: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Texts with their three TF-IDF neighbours, all of one class, that the encoder puts farthest apart.

    Of all such quartets, the twentieth with the lowest mean cosine to their first text, lowest first.
    """
    quartets = np.column_stack([np.arange(len(classes)), nearest_neighbours(tfidf, 3)[0]])
    quartets = quartets[(quartets >= 0).all(axis=1) & (np.ptp(classes[quartets], axis=1) == 0)]
    cosines = np.einsum("id,ijd->i", embeddings[quartets[:, 0]], embeddings[quartets[:, 1:]])
    return quartets[np.argsort(cosines, kind="stable")[: max(1, round(_FAR_SHARE * len(quartets)))]]


def _clusters(model: Any, corpus: Corpus) -> list[dict[str, Any]]:
    counts, keywords = pd.crosstab(model.labels_, corpus.labels), model.keywords(5, phrases=False)
    return [
        {
            "size": int(row.sum()),
            "keywords": keywords[cluster],
            "main_class": corpus.label_names[row.idxmax()],
            "purity": float(row.max() / row.sum()),
        }
        for cluster, row in counts.drop(index=-1, errors="ignore").iterrows()
    ]


def score(method: str, corpus: Corpus, seed: int, arguments: Mapping[str, Any]) -> dict[str, Any]:
    model, rows = clustering.fit("cotc", corpus, seed, arguments), distinct_texts(corpus.texts, warn=False)
    result = clustering.describe(model, corpus, arguments)
    embeddings = embed(rows.texts, model.encoder_)
    classes, labels = corpus.labels[rows.first_rows], model.labels_[rows.first_rows]

    # The classes pick the examples, after the fit; the fit's own clusters have no say in the pick.
    quartets = far_quartets(model._vocabulary.tfidf(rows.texts), embeddings, classes)
    kmeans = KMeans(model.n_clusters_, n_init=3, random_state=seed).fit_predict(embeddings)
    for name, partition in {"quartets_joined": labels, "kmeans_quartets_joined": kmeans}.items():
        result["scores"][name] = float((np.ptp(partition[quartets], axis=1) == 0).mean())
    example = quartets[len(quartets) // 2]
    others = np.setdiff1d(np.arange(len(labels)), example)
    shown = np.concatenate([example, np.random.default_rng(seed).permutation(others)[:_MAPPED_TEXTS]])
    learned = model.transform([rows.texts[row] for row in shown])
    result["clusters"] = _clusters(model, corpus)
    result["map"] = {
        "n_quartets": len(quartets),
        "example_rows": rows.first_rows[example].tolist(),
        "example_clusters": {"K-Means": kmeans[example].tolist(), "COTC": labels[example].tolist()},
        "class_names": corpus.label_names,
        "classes": classes[shown].tolist(),
        "before": project(embeddings[shown], seed).astype(float).round(1).tolist(),
        "after": project(learned, seed).astype(float).round(1).tolist(),
    }
    return result
