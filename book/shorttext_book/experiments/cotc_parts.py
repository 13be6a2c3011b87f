"""COTC with its parts exposed, for ablations: both modules are scored, and so are their neighbours.

It calls the stages of ``COTC.fit`` and gives the same clusters. Variants that differ only in the
objective share one pre-training and one start, which is most of their cost.
"""

import json
import warnings
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from shorttext_core._inputs import DistinctTexts, TextWarning
from shorttext_core._runtime import resolve_device, resolve_seed, seeded
from shorttext_core.cotc.loop import CoTraining
from shorttext_core.cotc.network import Network
from shorttext_core.cotc.readout import offsets_that_fill_every_cluster
from shorttext_core.cotc.settings import Settings
from shorttext_core.cotc.stages import find_start, fine_tune, pretrain, train_frozen
from shorttext_core.cotc.start import Start
from shorttext_core.cotc.views import Views
from shorttext_core.graphs.neighbours import nearest_neighbours
from shorttext_core.io.benchmarks import Corpus
from shorttext_core.text.cleaning import clean_texts
from shorttext_core.text.embedder import Embedder

from . import clustering
from .clustering import agreement
from .word_features import DenseNetwork, word_features

METHODS = ("cotc_parts",)

_OF_THE_OBJECTIVE = ("objective", "exchange_graphs", "elbo_weight", "alignment_weight", "gumbel_temperature")


@dataclass
class _Shared:
    rows: DistinctTexts
    embeddings: np.ndarray
    training: CoTraining
    start: Start
    torch_state: torch.Tensor
    gpu_states: list[torch.Tensor]


_latest: dict[str, _Shared] = {}


def current_settings(method: str, corpus_name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """COTC's settings, and ``words``: what stands in the place of TF-IDF."""
    own = {name: value for name, value in arguments.items() if name != "words"}
    return {**clustering.current_settings("cotc", corpus_name, own), "words": arguments.get("words", "tfidf")}


def _begin(corpus: Corpus, seed: int, chosen: dict[str, Any]) -> _Shared:
    settings, n_clusters = Settings(**chosen["settings"]), len(corpus.label_names)
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        rows, device = clean_texts(corpus.texts, chosen["clean"], None)[1], resolve_device(chosen["device"])
    precision = "float32" if settings.fine_tune_epochs else settings.encoder_precision
    reading = {"max_tokens": chosen["settings"]["max_tokens"], "precision": precision}
    embeddings = Embedder.choose(chosen["encoder"], rows.texts, device=device, **reading).embed(
        rows.texts, device=device
    )
    words = replace(word_features(chosen["words"], rows.texts, seed), sublinear=settings.sublinear_tf)
    views = Views(rows.texts, embeddings, settings, seed, vocabulary=words, device=device)
    training = pretrain(views, n_clusters, DenseNetwork if chosen["words"] == "word2vec" else Network)
    start = find_start(training, views, embeddings, chosen["init"])
    return _Shared(rows, embeddings, training, start, torch.get_rng_state(), torch.cuda.get_rng_state_all())


def _shared(corpus: Corpus, seed: int, chosen: dict[str, Any]) -> _Shared:
    early = {name: value for name, value in chosen["settings"].items() if name not in _OF_THE_OBJECTIVE}
    key = json.dumps(
        [hash(tuple(corpus.texts)), len(corpus.label_names), seed, {**chosen, "settings": early}]
    )
    if key not in _latest:
        _latest.clear()
        _latest[key] = _begin(corpus, seed, chosen)
    return deepcopy(_latest[key])


def neighbour_precision(labels: np.ndarray, graph: np.ndarray) -> float:
    """The share of links that join two texts of one class."""
    rows, places = np.nonzero(graph >= 0)
    return float((labels[rows] == labels[graph[rows, places]]).mean())


def score(method: str, corpus: Corpus, seed: int, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """``acc`` and ``nmi`` are the encoder module's; ``tfidf_precision`` is that of the graph of eq 3."""
    chosen = current_settings(method, corpus.name, arguments)
    settings, seed = Settings(**chosen["settings"]), resolve_seed(seed)
    with seeded(seed):
        shared = _shared(corpus, seed, chosen)
        torch.set_rng_state(shared.torch_state)
        torch.cuda.set_rng_state_all(shared.gpu_states)
        rows, training, start = shared.rows, shared.training, shared.start
        training.settings = settings
        outputs, epsilon2 = train_frozen(training, start, shared.embeddings, chosen["epsilon2"])
        if settings.fine_tune_epochs:
            outputs = fine_tune(training, start, rows.texts, chosen["encoder"], epsilon2, resumable=True)[1]

    logits = outputs.encoder_log_p
    partitions = {
        "": (logits + offsets_that_fill_every_cluster(logits)).argmax(axis=1),
        "start_": start.labels,
        "tfidf_": np.where(training.has_words, outputs.tfidf_log_p.argmax(axis=1), -1),
    }
    scores: dict[str, float] = {}
    for prefix, labels in partitions.items():
        scores |= agreement(corpus.labels, rows.expand(labels, -1), prefix)
    graph = nearest_neighbours(outputs.tfidf_h, training.start_graph.shape[1])[0]
    scores["tfidf_precision"] = neighbour_precision(corpus.labels[rows.first_rows], graph)
    scores["encoder_confidence"] = float(np.exp(logits.max(axis=1)).mean())
    choices = {
        "init": start.name,
        "epsilon2": epsilon2,
        "tfidf_share": training.tfidf_share,
        "epochs": len(training.history),
        **({"resumed": True} if training.is_resumed else {}),
    }
    epochs = [
        {"stage": one["stage"], "changed": one["changed"]}
        | agreement(corpus.labels, rows.expand(one["labels"], -1))
        for one in training.history
    ]
    return {"settings": chosen, "scores": scores, "choices": choices, "epochs": epochs}
