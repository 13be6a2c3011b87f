"""The stages of a COTC fit, in order: views, pre-training, start, co-training, the whole corpus, fine-tuning."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from scipy.special import softmax

from .._parts import parts
from .._runtime import progress
from ..graphs.neighbours import nearest_neighbours, neighbour_graph
from ..graphs.partitions import sample_rows
from ..io.cache import text_hash
from ..text.augmentation import MULTILINGUAL_AUGMENTER, contextual_views
from ..text.encoders import MULTILINGUAL_ENCODER, SentenceEncoder
from ..text.pretrained import full_name, identity
from ..text.words import Vocabulary
from ..transport import adaptive_transport
from .checkpoints import Checkpoint
from .choose_k import choose_n_clusters
from .features import FineTunedFeatures, FrozenFeatures
from .loop import CoTraining
from .network import Network, Outputs
from .readout import Readout
from .settings import Settings
from .start import Start, choose_start, paper_start
from .views import Views

_USUAL_EPSILON2, _WEAK_EPSILON2 = 0.01, 0.001
_MOVED_BY_TRANSPORT = 0.02
_SAMPLED_PER_CLUSTER = 10
_ANCHOR_SIZE = 96


@dataclass
class Fitted:
    vocabulary: Vocabulary
    network: Network
    readout: Readout
    tuned_encoder: SentenceEncoder | None
    embeddings: np.ndarray
    outputs: Outputs
    choices: dict[str, Any]
    k_criterion: pd.DataFrame | None
    history: list[dict[str, Any]]


def choose_epsilon2(start: Start, logits: np.ndarray, epsilon1: float) -> float:
    """A push towards equal sizes that guards against collapse, but does not undo the sizes of the start."""
    if start.is_uneven:
        return _WEAK_EPSILON2
    plan = adaptive_transport(
        softmax(logits.astype(np.float64), axis=1), epsilon1, _USUAL_EPSILON2, tolerance=1e-3
    ).plan
    moved = (plan.argmax(axis=1) != logits.argmax(axis=1)).mean()
    return _USUAL_EPSILON2 if moved <= _MOVED_BY_TRANSPORT else _WEAK_EPSILON2


@dataclass
class Beginning:
    """A fit up to its initial partition. No setting of the objective has had any effect yet."""

    training: CoTraining
    start: Start
    graph: np.ndarray


def begin(
    training: CoTraining, views: Views, embeddings: np.ndarray, n_clusters: int, init: str | np.ndarray
) -> Beginning:
    """Pre-train the VAE and find the initial partition."""
    settings, network, tfidf = training.settings, training.network, training.tfidf
    graph = (
        views.graph if settings.vae_graph == "both" else nearest_neighbours(tfidf, settings.n_neighbours)[0]
    )
    training.pretrain_vae(graph)
    if isinstance(init, np.ndarray):
        start = Start(init, "given")
    elif init == "auto":
        start = choose_start(views, n_clusters)
    else:
        means = network.read(embeddings, tfidf).tfidf_h if network.vae else embeddings
        start = paper_start(means, init, n_clusters, views.seed)
    return Beginning(training, start, views.graph if settings.anchored else graph)


def train_frozen(
    beginning: Beginning, embeddings: np.ndarray, epsilon2: float | str
) -> tuple[Outputs, float]:
    """Teach the heads the start, then co-train on fixed embeddings. Also returns the ε2 that was used."""
    training, start = beginning.training, beginning.start
    frozen = FrozenFeatures(embeddings, training.network.device)
    training.start_from(start.labels, frozen, beginning.graph)
    if epsilon2 == "auto":
        logits = training.network.read(embeddings, training.tfidf).encoder_log_p
        epsilon2 = choose_epsilon2(start, logits, training.settings.epsilon1)
    return training.train("frozen", frozen, training.settings.frozen_epochs, float(epsilon2)), float(epsilon2)


def extend(
    training: CoTraining,
    sample: np.ndarray,
    texts: list[str],
    embeddings: np.ndarray,
    vocabulary: Vocabulary,
    seed: int,
) -> CoTraining:
    """Carry what was learned on a sample over to the whole corpus."""
    settings, network, verbose = training.settings, training.network, training.verbose
    blocks = list(parts(len(texts)))
    tfidf = sparse.vstack(
        [vocabulary.tfidf(texts[rows]) for rows in progress(blocks, "Counting words", verbose)]
    )
    whole = CoTraining(network, tfidf, settings, seed, verbose)
    whole.potentials, whole.tfidf_share = training.potentials, training.tfidf_share
    whole.history = [
        {**epoch, "labels": among_all(epoch["labels"], sample, len(texts))} for epoch in training.history
    ]
    if settings.whole_corpus_epochs or settings.fine_tune_epochs:
        # The anchor graph, in the leading principal directions of the embeddings: a search there is cheaper.
        centre = embeddings[sample].mean(axis=0)
        offsets = embeddings[sample] - centre
        directions = np.linalg.eigh(offsets.T @ offsets)[1][:, -_ANCHOR_SIZE:]
        reduced = np.concatenate([(embeddings[rows] - centre) @ directions for rows in blocks])
        graph = neighbour_graph(reduced, training.start_graph.shape[1], network.device, verbose)
        whole.start_graph = whole.encoder_graph = whole.tfidf_graph = graph
        whole.pseudo_labels = network.read(embeddings, tfidf).encoder_log_p.argmax(axis=1)
    return whole


def among_all(labels: np.ndarray, sample: np.ndarray, n_texts: int) -> np.ndarray:
    """The labels of a sample, with -1 for every other text."""
    placed = np.full(n_texts, -1)
    placed[sample] = labels
    return placed


def fine_tune(
    training: CoTraining, texts: list[str], encoder: str, epsilon2: float, checkpoint: Checkpoint | None
) -> tuple[FineTunedFeatures, Outputs]:
    settings, device = training.settings, training.network.device
    needs_multilingual = (
        full_name(encoder) == MULTILINGUAL_ENCODER and settings.augmenter == Settings.augmenter
    )
    augmenter = MULTILINGUAL_AUGMENTER if needs_multilingual else settings.augmenter
    augmented = contextual_views(texts, augmenter, device, training.verbose)
    features = FineTunedFeatures(SentenceEncoder(encoder, settings.max_tokens).to(device), texts, augmented)
    outputs = training.train("fine-tuned", features, settings.fine_tune_epochs, epsilon2, checkpoint)
    if checkpoint:
        checkpoint.delete()
    if features.precision:
        # predict encodes in float32, and must agree with labels_.
        features.precision = None
        outputs = training.network.read(features.corpus(), training.tfidf)
    return features, outputs


def fit_modules(
    texts: list[str],
    embeddings: np.ndarray,
    encoder: str | None,
    n_clusters: int | str,
    init: str | np.ndarray,
    epsilon2: float | str,
    settings: Settings,
    device: torch.device,
    seed: int,
    verbose: bool,
    resumable: bool,
) -> Fitted:
    """``resumable`` says that the same call would have the same seed, so that checkpoints can serve it."""
    given = init if isinstance(init, np.ndarray) else None
    size = max(settings.sample_size, 0 if isinstance(n_clusters, str) else _SAMPLED_PER_CLUSTER * n_clusters)
    sample = sample_rows(len(texts), size, seed, covering=given)
    sampled_texts, sampled_embeddings = [texts[row] for row in sample], embeddings[sample]
    views = Views(sampled_texts, sampled_embeddings, settings.n_neighbours, seed, verbose, device=device)
    k_criterion = None
    if given is not None:
        n_clusters, init = int(given.max()) + 1, given[sample]
    elif n_clusters == "auto":
        n_clusters, k_criterion = choose_n_clusters(views, verbose)
    n_clusters = int(n_clusters)

    vocabulary = views.vocabulary.most_frequent(settings.max_words)
    network = Network(embeddings.shape[1], len(vocabulary.words), n_clusters, settings.architecture).to(
        device
    )
    training = CoTraining(network, vocabulary.tfidf(sampled_texts), settings, seed, verbose)
    beginning = begin(training, views, sampled_embeddings, n_clusters, init)
    outputs, epsilon2 = train_frozen(beginning, sampled_embeddings, epsilon2)
    start = beginning.start
    del views, sampled_embeddings

    if len(sample) < len(texts):
        training = extend(training, sample, texts, embeddings, vocabulary, seed)
        # The sample has done the early, quick learning, so refreshes can be rare.
        training.settings = replace(settings, label_refreshes=4, graph_refreshes=1)
        outputs = training.train(
            "whole", FrozenFeatures(embeddings, device), settings.whole_corpus_epochs, epsilon2
        )
        training.settings = settings

    tuned_encoder = None
    if settings.fine_tune_epochs and encoder:
        this_fit = {
            "texts": text_hash("\n".join(texts)),
            "encoder": identity(encoder),
            "start": text_hash(str(start.labels.tolist())),
            "settings": repr([asdict(settings), epsilon2, seed, device.type]),
        }
        features, outputs = fine_tune(
            training, texts, encoder, epsilon2, Checkpoint(this_fit) if resumable else None
        )
        tuned_encoder, embeddings = features.encoder, features.corpus()

    choices = {
        "n_clusters": n_clusters,
        "init": start.name,
        "epsilon2": epsilon2,
        "view_weights": {"encoder": 1 - training.tfidf_share / 2, "tfidf": training.tfidf_share / 2},
        "evidence": start.evidence,
    }
    first = {"epoch": 0, "stage": "start", "labels": among_all(start.labels, sample, len(texts))}
    readout = Readout.fit(outputs, embeddings)
    return Fitted(
        vocabulary,
        network,
        readout,
        tuned_encoder,
        embeddings,
        outputs,
        choices,
        k_criterion,
        [first, *training.history],
    )
