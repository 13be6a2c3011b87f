"""COTC's initial partition with each of its parts left out in turn, and some simpler rules (chapter 6).

Nothing is trained and the variants share their views, so one record holds them all. ``acc``, ``nmi`` and ``ari``
score the default, and ``no_context_acc`` and the like score the variants.
"""

import warnings
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from shorttext_core._inputs import DistinctTexts, TextWarning
from shorttext_core._runtime import resolve_seed
from shorttext_core.cotc.settings import Settings
from shorttext_core.cotc.start import (
    Start,
    _leading,
    choose_start,
    even_partition,
    uneven_partition,
    unevenness,
    ward_tree,
)
from shorttext_core.cotc.views import Views
from shorttext_core.graphs.neighbours import nearest_neighbours
from shorttext_core.graphs.partitions import MergeTree, indicator, settle
from shorttext_core.graphs.smoothing import principal, side_by_side
from shorttext_core.io.benchmarks import Corpus
from shorttext_core.text.cleaning import clean_texts
from shorttext_core.text.embedder import Embedder

from . import clustering

METHODS = ("start_parts",)

# Between these two values of the unevenness, the ramp goes from Ward's linkage to gap linkage.
RAMP = (0.1, 0.2)


def current_settings(method: str, corpus_name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return clustering.current_settings("cotc", corpus_name, arguments)


def read(corpus: Corpus, chosen: Mapping[str, Any]) -> tuple[DistinctTexts, np.ndarray, str]:
    """The cleaned texts and their embeddings as ``COTC.fit`` gets them, and the encoder's arithmetic."""
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        rows = clean_texts(corpus.texts, chosen["clean"], None)[1]
    embedder = Embedder.choose(
        chosen["encoder"],
        rows.texts,
        max_tokens=chosen["settings"]["max_tokens"],
        precision=chosen["settings"]["encoder_precision"],
        device=chosen["device"],
    )
    return rows, embedder.embed(rows.texts, device=chosen["device"]), embedder.precision


def changed(views: Views, **replacements: Any) -> Views:
    """A copy with some inputs replaced. It shares the others, and smooths anew."""
    other = copy(views)
    for smoothed in ("themes", "details", "groups"):
        vars(other).pop(smoothed, None)
    vars(other).update(replacements)
    return other


def encoder_only(views: Views) -> Views:
    nothing = views.embeddings[:, :0]
    graph = nearest_neighbours(views.embeddings, views.joint_graph.shape[1])[0]
    return changed(views, context=nothing, words=nothing, joint_graph=graph, trusted_graph=graph)


@dataclass
class _KMeansCuts:
    """Stands in for Ward's tree: each cut is the best of three runs of K-Means++."""

    vectors: np.ndarray
    seed: int

    def cut(self, n_clusters: int) -> np.ndarray:
        k_means = KMeans(min(n_clusters, len(self.vectors)), n_init=3, random_state=self.seed)
        return np.unique(k_means.fit_predict(self.vectors), return_inverse=True)[1]


def start_with(
    tree_of: Callable[[np.ndarray], MergeTree], views: Views, n_clusters: int, is_uneven: bool
) -> np.ndarray:
    """The default's steps, with ``tree_of`` wherever it builds Ward's tree."""
    themes = _leading(views.themes, n_clusters)
    if is_uneven:
        return uneven_partition(themes, tree_of(themes), n_clusters, views.settings)

    def k_means(vectors: np.ndarray) -> np.ndarray:
        return settle(vectors, tree_of(vectors).cut(n_clusters))

    flat = principal(views.details, 2 * n_clusters, flatten=True)
    voters = (themes, flat, _leading(views.details, n_clusters))
    votes = normalize(np.hstack([indicator(k_means(one)).toarray() for one in voters]))
    return settle(flat, k_means(side_by_side(votes, 0.5 * flat)))


def on_the_ramp(settings: Settings, measured_unevenness: float) -> Settings:
    share = float(np.interp(measured_unevenness, RAMP, (0, 1)))
    return replace(
        settings, gap_steepness=share * settings.gap_steepness, size_pull=share * settings.size_pull
    )


def variants(views: Views, start: Start, n_clusters: int) -> dict[str, np.ndarray]:
    """The partitions to compare with the default's ``start``.

    A variant that lacks one part keeps the default's choice of even or uneven sizes. The threshold was set with
    every part present, and a variant that tipped over it would measure the threshold and not the part.
    """
    settings = views.settings
    held = replace(settings, cluster_sizes=start.name)
    other_views = {
        "no_fusion": changed(encoder_only(views), settings=held),
        "no_context": changed(views, settings=held, context=views.embeddings[:, :0]),
        "no_smoothing": changed(views, settings=replace(held, smoothing_rounds=0)),
    }

    def random_centres(vectors: np.ndarray) -> MergeTree:
        return cast(MergeTree, _KMeansCuts(vectors, views.seed))

    themes = _leading(views.themes, n_clusters)
    tree = ward_tree(views, themes, n_clusters)
    plain = settle(themes, tree.cut(n_clusters))
    return {
        **{name: choose_start(other, n_clusters).labels for name, other in other_views.items()},
        "no_ward": start_with(random_centres, views, n_clusters, start.is_uneven),
        "no_gap_linkage": even_partition(views, plain, n_clusters) if start.is_uneven else start.labels,
        "no_consensus": start.labels if start.is_uneven else plain,
        "always_uneven": uneven_partition(themes, tree, n_clusters, settings),
        "plain": plain,
        "ramp": uneven_partition(themes, tree, n_clusters, on_the_ramp(settings, unevenness(plain))),
        "k_means": settle(views.embeddings, random_centres(views.embeddings).cut(n_clusters)),
    }


def score(method: str, corpus: Corpus, seed: int, arguments: Mapping[str, Any]) -> dict[str, Any]:
    chosen = current_settings(method, corpus.name, arguments)
    if "corpus_sample" in arguments:
        corpus = clustering.sampled(corpus, arguments["corpus_sample"])
    rows, embeddings, precision = read(corpus, chosen)
    views = Views(rows.texts, embeddings, Settings(**chosen["settings"]), resolve_seed(seed))
    n_clusters = len(corpus.label_names)
    start = choose_start(views, n_clusters)
    others = {f"{name}_": labels for name, labels in variants(views, start, n_clusters).items()}
    scores: dict[str, float] = {}
    for prefix, labels in {"": start.labels, **others}.items():
        labels = rows.expand(labels, -1)
        scores |= clustering.agreement(corpus.labels, labels, prefix)
        scores[f"{prefix}ari"] = adjusted_rand_score(corpus.labels, labels)
    choices = {"init": start.name, "evidence": start.evidence, "encoder_precision": precision}
    return {"settings": chosen, "scores": scores, "choices": choices, "sizes": {"texts": len(corpus.texts)}}
