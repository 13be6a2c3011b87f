"""Scores for clusters (ACC, NMI) and for topics (NPMI, CWE, IRBO) (chapters 1 and 9)."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import MultiLabelBinarizer, normalize

from ._checks import check_choice, check_integer, check_number

Topics = Sequence[Sequence[str]]

_SMOOTHING = 1e-12


def _check_labels(true_labels: ArrayLike, clusters: ArrayLike) -> None:
    shapes = np.shape(true_labels), np.shape(clusters)
    if shapes[0] != shapes[1] or len(shapes[0]) != 1 or not shapes[0][0]:
        raise ValueError(f"Expected two non-empty label lists of the same length; got shapes {shapes}.")


def _top_words(topics: Topics, top: int) -> list[list[str]]:
    check_integer("top", top, 2)
    if not len(topics) or any(isinstance(topic, str) or len(topic) < 2 for topic in topics):
        raise ValueError("topics must be a list of word lists, each of two words or more.")
    return [list(topic[:top]) for topic in topics]


def clustering_accuracy(true_labels: ArrayLike, clusters: ArrayLike) -> float:
    """Return ACC, the share of texts that are right under the best one-to-one match of clusters to classes."""
    _check_labels(true_labels, clusters)
    table = contingency_matrix(true_labels, clusters)
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def nmi(true_labels: ArrayLike, clusters: ArrayLike) -> float:
    r"""Return the normalised mutual information of classes and clusters, :math:`2 I(Y; C) / (H(Y) + H(C))`."""
    _check_labels(true_labels, clusters)
    return float(normalized_mutual_info_score(true_labels, clusters))


def npmi(
    topics: Topics, documents: Iterable[Sequence[str]], *, top: int = 10, unseen: str = "smooth"
) -> float:
    r"""Return topic coherence by normalised pointwise mutual information (NPMI), which lies between -1 and 1.

    It is the mean of :math:`\log \frac{p(u, v)}{p(u) p(v)} / -\log p(u, v)` over the pairs of a topic's top words,
    averaged over the topics.

    Parameters
    ----------
    topics : list of word lists
    documents : list of word lists
        The reference corpus. Two words co-occur when one document holds both.
    top : int
        How many of each topic's first words are scored.
    unseen : {"smooth", "zero"}
        How a pair that never co-occurs scores. ``"smooth"`` adds 1e-12 to every joint probability, as gensim
        does, and gives -1 to a pair with a word that is absent from the reference. ``"zero"`` gives 0 to
        both. On short texts many pairs never co-occur, so this choice largely decides the score.
    """
    check_choice("unseen", unseen, ("smooth", "zero"))
    word_lists, documents = _top_words(topics, top), list(documents)
    if not documents or any(isinstance(document, str) for document in documents):
        raise ValueError(
            "documents must be a non-empty list of word lists; split each text into words first."
        )
    column_of = {word: column for column, word in enumerate(sorted(set().union(*word_lists)))}
    binarizer = MultiLabelBinarizer(classes=list(column_of), sparse_output=True)
    present = binarizer.fit_transform([column_of.keys() & set(document) for document in documents])
    joint = (present.T @ present).toarray() / len(documents)

    def score(u: int, v: int) -> float:
        if joint[u, v] == 0 and unseen == "zero":
            return 0.0
        if joint[u, u] * joint[v, v] == 0:
            return -1.0
        if joint[u, v] == 1:
            return 1.0
        smoothed = joint[u, v] + _SMOOTHING
        return np.log(smoothed / (joint[u, u] * joint[v, v])) / -np.log(smoothed)

    pairs = [combinations([column_of[word] for word in words], 2) for words in word_lists]
    return float(np.mean([np.mean([score(*pair) for pair in topic]) for topic in pairs]))


def cwe(topics: Topics, word_vectors: Mapping[str, ArrayLike], *, top: int = 10) -> float:
    """Return coherence by word embeddings (CWE), the mean cosine over pairs of a topic's top words.

    Words without a vector are left out. Scores are comparable only under the same ``word_vectors``.
    """
    scores = []
    for words in _top_words(topics, top):
        vectors = [word_vectors[word] for word in words if word in word_vectors]
        if len(vectors) < 2:
            raise ValueError(f"word_vectors holds fewer than two words of the topic {words}.")
        unit = normalize(np.array(vectors, dtype=float))
        scores.append((unit @ unit.T)[np.triu_indices(len(unit), k=1)].mean())
    return float(np.mean(scores))


def irbo(topics: Topics, *, top: int = 10, p: float = 0.9) -> float:
    r"""Return topic diversity (IRBO): one minus the mean extrapolated rank-biased overlap over pairs of topics.

    Let :math:`A_d` be the share of their first :math:`d` words that two topics have in common. Their overlap is
    :math:`A_k p^k + \frac{1 - p}{p} \sum_{d=1}^{k} A_d p^d`. Identical topics score 0, and disjoint ones score 1.
    """
    check_number("p", p, below=1)
    word_lists = _top_words(topics, top)
    if len(word_lists) < 2:
        raise ValueError("IRBO compares topics, so it needs two or more; got 1.")

    def overlap(first: list[str], second: list[str]) -> float:
        depths = np.arange(1, min(len(first), len(second)) + 1)
        weighted = np.array([len(set(first[:d]) & set(second[:d])) for d in depths]) / depths * p**depths
        return weighted[-1] + (1 - p) / p * weighted.sum()

    return float(1 - np.mean([overlap(*pair) for pair in combinations(word_lists, 2)]))
