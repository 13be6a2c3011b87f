"""Co-training from good and from spoiled initial partitions, with and without the exchange (chapter 6).

One record holds one start, scored as ``start_acc``, and three trainings from it. ``acc`` is the default's.
``apart_acc`` is the paper's Basis, whose modules share nothing and whose encoder module sees no neighbours.
``alone_acc`` has no TF-IDF at all, and the encoder module learns from the neighbours of its own embeddings.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from shorttext_core._checks import check_choice
from shorttext_core._runtime import resolve_device, resolve_seed, seeded
from shorttext_core.cotc.readout import offsets_that_fill_every_cluster
from shorttext_core.cotc.settings import Settings
from shorttext_core.cotc.stages import pretrain, train_frozen
from shorttext_core.cotc.start import Start, choose_start
from shorttext_core.cotc.views import Views
from shorttext_core.graphs.neighbours import nearest_neighbours
from shorttext_core.io.benchmarks import Corpus
from shorttext_core.text.words import Vocabulary

from . import clustering
from .start_parts import changed, encoder_only, read

METHODS = ("cotc_exchange",)
STARTS = ("default", "encoder only", "words only", "flipped", "merged and split")

_FLIPPED_SHARE = 0.3


def current_settings(method: str, corpus_name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """COTC's settings, and ``start``: one of ``STARTS``."""
    own = {name: value for name, value in arguments.items() if name != "start"}
    return {
        **clustering.current_settings("cotc", corpus_name, own),
        "start": arguments.get("start", "default"),
    }


def flipped(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Shuffle the clusters of a random 30% of the texts, which keeps every cluster's size."""
    rows = random.permutation(len(labels))[: round(_FLIPPED_SHARE * len(labels))]
    spoiled = labels.copy()
    spoiled[rows] = labels[random.permutation(rows)]
    return spoiled


def merged_and_split(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Take half the clusters in threes. Of each three, join two and halve the third at random."""
    clusters, spoiled = random.permutation(np.unique(labels)), labels.copy()
    for kept, joined, halved in clusters[: 3 * max(1, len(clusters) // 6)].reshape(-1, 3):
        spoiled[labels == joined] = kept
        spoiled[random.permutation(np.flatnonzero(labels == halved))[1::2]] = joined
    return spoiled


def _words_only(views: Views) -> Views:
    graph = nearest_neighbours(views.tfidf, views.joint_graph.shape[1])[0]
    nothing = views.embeddings[:, :0]
    return changed(
        views, embeddings=nothing, context=nothing, word_trust=1.0, joint_graph=graph, trusted_graph=graph
    )


def spoiled_start(views: Views, n_clusters: int, kind: str) -> Start:
    """Every kind keeps the default's choice of even or uneven sizes."""
    check_choice("start", kind, STARTS)
    start, random = choose_start(views, n_clusters), np.random.default_rng(views.seed)
    if kind in ("encoder only", "words only"):
        single = encoder_only(views) if kind == "encoder only" else _words_only(views)
        single.settings = replace(views.settings, cluster_sizes=start.name)
        return choose_start(single, n_clusters)
    if kind == "default":
        return start
    return replace(start, labels=(flipped if kind == "flipped" else merged_and_split)(start.labels, random))


def found_only_by_words(classes: np.ndarray, by_encoder: np.ndarray, by_words: np.ndarray) -> float:
    """Of the same-class neighbours that either graph lists, the share that only ``by_words`` does."""
    encoder_links, word_links = (
        {
            (row, other)
            for row, others in enumerate(graph)
            for other in others[others >= 0]
            if classes[other] == classes[row]
        }
        for graph in (by_encoder, by_words)
    )
    return len(word_links - encoder_links) / len(word_links | encoder_links)


def _trained(
    views: Views, start: Start, embeddings: np.ndarray, n_clusters: int, epsilon2: float | str
) -> np.ndarray:
    with seeded(views.seed):
        logits = train_frozen(pretrain(views, n_clusters), start, embeddings, epsilon2)[0].encoder_log_p
    return (logits + offsets_that_fill_every_cluster(logits)).argmax(axis=1)


def score(method: str, corpus: Corpus, seed: int, arguments: Mapping[str, Any]) -> dict[str, Any]:
    chosen = current_settings(method, corpus.name, arguments)
    settings, n_clusters = Settings(**chosen["settings"]), len(corpus.label_names)
    rows, embeddings, _ = read(corpus, chosen)
    device, seed = resolve_device(chosen["device"]), resolve_seed(seed)
    views = Views(rows.texts, embeddings, settings, seed, device=device)
    start = spoiled_start(views, n_clusters, chosen["start"])
    apart = replace(settings, objective="joint", alignment_weight=0.0, exchange_graphs=False)
    trainings = {
        "": views,
        "apart_": changed(views, settings=apart),
        "alone_": Views(
            rows.texts, embeddings, settings, seed, vocabulary=Vocabulary([], np.ones(0)), device=device
        ),
    }
    scores = clustering.agreement(corpus.labels, rows.expand(start.labels, -1), "start_")
    for prefix, own in trainings.items():
        labels = _trained(own, start, embeddings, n_clusters, chosen["epsilon2"])
        scores |= clustering.agreement(corpus.labels, rows.expand(labels, -1), prefix)
    graphs = (nearest_neighbours(view, settings.n_neighbours)[0] for view in (views.embeddings, views.tfidf))
    scores["only_by_words"] = found_only_by_words(corpus.labels[rows.first_rows], *graphs)
    return {"settings": chosen, "scores": scores, "choices": {"init": start.name}}
