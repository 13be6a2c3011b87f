"""A COTC fit as a list of stages, which ``fit_modules`` names in order and ablations call too (chapter 5)."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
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
from ..text.encoders import MULTILINGUAL_ENCODER, SentenceEncoder, load_encoder
from ..text.pretrained import full_name, identity
from ..text.words import Vocabulary
from ..transport import adaptive_transport
from .checkpoints import Checkpoint
from .choose_k import choose_n_clusters
from .features import FineTunedFeatures, FrozenFeatures
from .loop import CoTraining
from .network import Network, Outputs
from .settings import Settings
from .start import Start, choose_start, paper_start
from .views import Views


@dataclass
class Fitted:
    vocabulary: Vocabulary
    network: Network
    tuned_encoder: SentenceEncoder | None
    embeddings: np.ndarray
    outputs: Outputs
    choices: dict[str, Any]
    k_criterion: pd.DataFrame | None
    history: list[dict[str, Any]]


def pretrain(views: Views, n_clusters: int, build: Callable[..., Network] = Network) -> CoTraining:
    """Build both modules, and teach the VAE its words and a fixed graph."""
    settings = views.settings
    tfidf = views.frequent_words
    network = build(views.embeddings.shape[1], tfidf.shape[1], n_clusters, settings.architecture)
    training = CoTraining(network.to(views.device), tfidf, settings, views.seed, views.verbose)
    both = settings.vae_graph == "both"
    graph = views.graph if both else nearest_neighbours(tfidf, settings.n_neighbours)[0]
    training.pretrain_vae(graph)
    training.start_graph = views.graph if settings.anchored else graph
    return training


def find_start(training: CoTraining, views: Views, embeddings: np.ndarray, init: str | np.ndarray) -> Start:
    """The initial partition. No setting of the objective has had any effect yet."""
    network = training.network
    if isinstance(init, np.ndarray):
        return Start(init, "given")
    if init == "auto":
        return choose_start(views, network.n_clusters)
    means = network.read(embeddings, training.tfidf).tfidf_h if network.vae else embeddings
    return paper_start(means, init, network.n_clusters, views.seed)


def choose_epsilon2(start: Start, logits: np.ndarray, settings: Settings) -> float:
    """A push towards equal sizes that guards against collapse, but does not undo the sizes of the start."""
    if start.is_uneven:
        return settings.weak_epsilon2
    probabilities = softmax(logits.astype(np.float64), axis=1)
    plan = adaptive_transport(probabilities, settings.epsilon1, settings.usual_epsilon2, tolerance=1e-3).plan
    moved = (plan.argmax(axis=1) != logits.argmax(axis=1)).mean()
    return settings.usual_epsilon2 if moved <= settings.moved_by_transport else settings.weak_epsilon2


def train_frozen(
    training: CoTraining, start: Start, embeddings: np.ndarray, epsilon2: float | str
) -> tuple[Outputs, float]:
    """Teach the heads the start, then co-train on fixed embeddings. Also returns the ε2 that was used."""
    frozen = FrozenFeatures(embeddings, training.network.device)
    training.start_from(start.labels, frozen, training.start_graph)
    if epsilon2 == "auto":
        logits = training.network.read(embeddings, training.tfidf).encoder_log_p
        epsilon2 = choose_epsilon2(start, logits, training.settings)
    return training.train("frozen", frozen, training.settings.frozen_epochs, float(epsilon2)), float(epsilon2)


def train_whole(
    sampled: CoTraining,
    sample: np.ndarray,
    texts: list[str],
    embeddings: np.ndarray,
    vocabulary: Vocabulary,
    epsilon2: float,
) -> tuple[CoTraining, Outputs]:
    """Carry what was learned on a sample over to the whole corpus: train on many more texts, and read all."""
    settings, network, verbose, n_texts = sampled.settings, sampled.network, sampled.verbose, len(texts)
    blocks = progress(list(parts(n_texts)), "Counting words", verbose)
    tfidf = sparse.vstack([vocabulary.tfidf(texts[block]) for block in blocks])
    is_too_large = n_texts > settings.whole_corpus_size and not settings.fine_tune_epochs
    rows = sample_rows(n_texts, settings.whole_corpus_size, sampled.seed) if is_too_large else slice(None)
    vectors = embeddings[rows]
    whole = CoTraining(network, tfidf[rows], settings, sampled.seed, verbose)
    whole.potentials, whole.tfidf_share = sampled.potentials, sampled.tfidf_share
    whole.history = [among_all(epoch, sample, n_texts) for epoch in sampled.history]
    if settings.whole_corpus_epochs or settings.fine_tune_epochs:
        # The anchor graph, in the leading principal directions of the embeddings: a search there is cheaper.
        centre = embeddings[sample].mean(axis=0)
        offsets = embeddings[sample] - centre
        directions = np.linalg.eigh(offsets.T @ offsets)[1][:, -settings.anchor_size :]
        reduced = np.concatenate([(vectors[block] - centre) @ directions for block in parts(len(vectors))])
        graph = neighbour_graph(
            reduced, sampled.start_graph.shape[1], network.device, settings.exact_search_size, verbose
        )
        whole.start_graph = whole.encoder_graph = whole.tfidf_graph = graph
        whole.pseudo_labels = network.read(vectors, whole.tfidf).encoder_log_p.argmax(axis=1)
    refreshes = settings.whole_label_refreshes, settings.whole_graph_refreshes
    frozen = FrozenFeatures(vectors, network.device)
    outputs = whole.train("whole", frozen, settings.whole_corpus_epochs, epsilon2, refreshes=refreshes)
    if isinstance(rows, np.ndarray):
        outputs = network.read(embeddings, tfidf)
        for epoch in whole.history[len(sampled.history) :]:
            epoch |= among_all(epoch, rows, n_texts)
        if settings.whole_corpus_epochs:
            whole.history[-1]["labels"] = outputs.encoder_log_p.argmax(axis=1)
    return whole, outputs


def among_all(epoch: dict[str, Any], sample: np.ndarray, n_texts: int) -> dict[str, Any]:
    """An epoch of a sample, with the label -1 for every other text."""
    labels = np.full(n_texts, -1)
    labels[sample] = epoch["labels"]
    return {**epoch, "labels": labels}


def fine_tune(
    training: CoTraining, start: Start, texts: list[str], encoder: str, epsilon2: float, resumable: bool
) -> tuple[FineTunedFeatures, Outputs]:
    """``resumable`` says that the same call would have the same seed, so that checkpoints can serve it."""
    settings, device = training.settings, training.network.device
    this_fit = {
        "texts": text_hash("\n".join(texts)),
        "encoder": identity(encoder),
        "start": text_hash(str(start.labels.tolist())),
        "settings": repr([asdict(settings), epsilon2, training.seed, device.type]),
    }
    checkpoint = Checkpoint(this_fit) if resumable else None
    multilingual = full_name(encoder) == MULTILINGUAL_ENCODER and settings.augmenter == Settings.augmenter
    augmenter = MULTILINGUAL_AUGMENTER if multilingual else settings.augmenter
    augmented = contextual_views(texts, augmenter, device, training.verbose)
    features = FineTunedFeatures(load_encoder(encoder, settings.max_tokens).to(device), texts, augmented)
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
    given = init if isinstance(init, np.ndarray) else None
    least = 0 if isinstance(n_clusters, str) else settings.sampled_per_cluster * n_clusters
    sample = sample_rows(len(texts), max(settings.sample_size, least), seed, covering=given)
    sampled_embeddings, k_criterion, tuned_encoder = embeddings[sample], None, None
    views = Views([texts[row] for row in sample], sampled_embeddings, settings, seed, verbose, device=device)
    vocabulary = views.vocabulary.most_frequent(settings.max_words)
    if given is not None:
        n_clusters, init = int(given.max()) + 1, given[sample]
    elif n_clusters == "auto":
        n_clusters, k_criterion = choose_n_clusters(views, verbose)

    training = pretrain(views, int(n_clusters))
    start = find_start(training, views, sampled_embeddings, init)
    outputs, epsilon2 = train_frozen(training, start, sampled_embeddings, epsilon2)
    del views, sampled_embeddings
    if len(sample) < len(texts):
        training, outputs = train_whole(training, sample, texts, embeddings, vocabulary, epsilon2)
    if settings.fine_tune_epochs and encoder:
        features, outputs = fine_tune(training, start, texts, encoder, epsilon2, resumable)
        tuned_encoder, embeddings = features.encoder, features.corpus()

    choices = {
        "n_clusters": int(n_clusters),
        "init": start.name,
        "epsilon2": epsilon2,
        "view_weights": {"encoder": 1 - training.tfidf_share / 2, "tfidf": training.tfidf_share / 2},
        "evidence": start.evidence,
        **({"resumed": True} if training.is_resumed else {}),
    }
    first = among_all({"epoch": 0, "stage": "start", "labels": start.labels}, sample, len(texts))
    history = [first, *training.history]
    return Fitted(
        vocabulary, training.network, tuned_encoder, embeddings, outputs, choices, k_criterion, history
    )
