"""What guided COTC is compared with. Each takes a class or -1 for every text, and returns a class for every text."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from shorttext_core._checks import optional_import
from shorttext_core._runtime import seeded
from shorttext_core.graphs.neighbours import nearest_neighbours
from shorttext_core.graphs.smoothing import centred, smooth
from shorttext_core.text.encoders import embed, load_encoder
from shorttext_core.text.words import Vocabulary

from .descent import descend


@dataclass
class Task:
    texts: list[str]
    names: list[str]  # as words
    encoder: str
    seed: int

    @cached_property
    def embeddings(self) -> np.ndarray:
        return embed(self.texts, self.encoder)

    @cached_property
    def graph_and_features(self) -> tuple[np.ndarray, np.ndarray]:
        """The probe's: the embedding, the same smoothed, and half the smoothed words."""
        meaning, tfidf = (
            centred(self.embeddings),
            Vocabulary.from_texts(self.texts, max_words=None).tfidf(self.texts),
        )
        graph = nearest_neighbours([meaning, tfidf], 10, [1, 0.5])[0]
        words = centred(TruncatedSVD(min(128, *tfidf.shape), random_state=self.seed).fit_transform(tfidf))
        return graph, np.hstack([meaning, smooth(meaning, graph), smooth(words, graph) / 2])


def _classify(features: np.ndarray, answers: np.ndarray, inverse_penalty: float = 30) -> np.ndarray:
    model = LogisticRegression(C=inverse_penalty, max_iter=300).fit(
        features[answers >= 0], answers[answers >= 0]
    )
    probabilities = np.zeros((len(features), answers.max() + 1))
    probabilities[:, model.classes_] = model.predict_proba(features)
    return probabilities


def plain(task: Task, answers: np.ndarray) -> np.ndarray:
    """Logistic regression on the centred embedding; with no answers, the nearest name."""
    if answers.max() < 0:
        return (task.embeddings @ embed(task.names, task.encoder).T).argmax(axis=1)
    return _classify(centred(task.embeddings), answers).argmax(axis=1)


def probe_probabilities(task: Task, answers: np.ndarray) -> np.ndarray:
    """Logistic regression on smoothed features, averaged five times with the neighbours' probabilities."""
    graph, features = task.graph_and_features
    own = spread = _classify(features, answers)
    for _ in range(5):
        spread = (own + spread[graph].mean(axis=1)) / 2
        spread[answers >= 0] = np.eye(own.shape[1])[answers[answers >= 0]]
    return spread


def probe(task: Task, answers: np.ndarray) -> np.ndarray:
    """With no answers, each name moves five times halfway to the texts that it and their neighbours attract."""
    if answers.max() >= 0:
        return probe_probabilities(task, answers).argmax(axis=1)
    graph, texts = task.graph_and_features[0], centred(task.embeddings)
    names = centres = centred(embed(task.names, task.encoder))
    for _ in range(5):
        scores = texts @ centres.T
        scores += scores[graph].mean(axis=1)
        centres = normalize(names + normalize(softmax(20 * scores, axis=1).T @ texts))
    return scores.argmax(axis=1)


def probe_questions(task: Task, answers: np.ndarray, n: int, may_ask: np.ndarray) -> np.ndarray:
    """The text nearest each of ``n`` K-Means centres, weighted by doubt once there are answers."""
    features, weights = task.graph_and_features[1], (may_ask & (answers < 0)) * 1.0
    if answers.max() >= 0:
        ranked = np.sort(probe_probabilities(task, answers), axis=1)
        weights *= (1 - ranked[:, -1] + ranked[:, -2]) ** 8 + 1e-12
    kmeans = KMeans(n, n_init=1, random_state=task.seed).fit(features, sample_weight=weights)
    merit = weights ** (1 / 8) / (kmeans.transform(features).min(axis=1) + 1e-6)
    return np.array([np.argmax(np.where(kmeans.labels_ == k, merit, -1)) for k in range(n)])


def tuned_on_pairs(task: Task, rows: np.ndarray, are_alike: np.ndarray, n_pairs: int = 20) -> np.ndarray:
    """The embeddings of SetFit (Tunstall et al., 2022), written anew with its paper's schedule.

    One epoch over ``n_pairs`` like and as many unlike pairs for each labelled row fine-tunes the encoder to give
    cosines of 1 and 0.
    """
    random = np.random.default_rng(task.seed)
    pairs = [
        (row, other, is_like)
        for row, alike in zip(rows, are_alike, strict=True)
        for is_like in (0, 1)
        if (alike == is_like).any()
        for other in random.choice(rows[alike == is_like], n_pairs)
    ]
    with seeded(task.seed):
        encoder = load_encoder(task.encoder, 128).train()
        tokens, optimiser = (
            encoder.tokenize(task.texts),
            torch.optim.AdamW(encoder.parameters(), 2e-5, fused=True),
        )
        for batch in np.array_split(random.permutation(np.array(pairs)), len(pairs) // 16):
            first, second = encoder([tokens[row] for row in batch[:, :2].T.ravel()]).chunk(2)
            descend((((first * second).sum(dim=1) - torch.from_numpy(batch[:, 2])) ** 2).mean(), optimiser)
    return encoder.encode(task.texts)


def setfit(task: Task, answers: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(answers >= 0)
    embeddings = tuned_on_pairs(task, rows, answers[rows, None] == answers[rows])
    return _classify(embeddings, answers, inverse_penalty=1).argmax(axis=1)


def bertopic(task: Task, answers: np.ndarray) -> np.ndarray:
    """Its semi-supervised mode with K-Means, each cluster taking its commonest answer; or else its zero-shot mode."""
    with optional_import("BERTopic", "peers"):
        from bertopic import BERTopic
        from umap import UMAP

    n_classes = len(task.names)
    if answers.max() < 0:
        # With no least similarity the list is closed, as it is for the other methods.
        model = BERTopic(
            embedding_model=task.encoder, zeroshot_topic_list=task.names, zeroshot_min_similarity=-1
        )
        topics = model.fit_transform(task.texts, task.embeddings)[0]
        class_of = {
            topic: name for name, topic in model.topic_mapper_.get_mappings(original_topics=True).items()
        }
        return np.array([class_of[topic] for topic in topics])
    reducer = UMAP(15, 5, min_dist=0.0, metric="cosine", low_memory=False, random_state=task.seed, n_jobs=1)
    model = BERTopic(umap_model=reducer, hdbscan_model=KMeans(n_classes, n_init=3, random_state=task.seed))
    topics = np.array(model.fit_transform(task.texts, task.embeddings, y=answers)[0])
    votes = np.zeros((n_classes, n_classes))
    np.add.at(votes, (topics[answers >= 0], answers[answers >= 0]), 1)
    # A cluster with no answer in it goes by the plain classifier's majority.
    np.add.at(votes, (topics, plain(task, answers)), 1 / len(topics))
    return votes.argmax(axis=1)[topics]


LEARNERS: dict[str, Callable[[Task, np.ndarray], np.ndarray]] = {
    learner.__name__: learner for learner in (plain, probe, setfit, bertopic)
}
