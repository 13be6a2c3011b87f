"""From a topic model's numbers to its keywords (chapter 8)."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from sklearn.preprocessing import normalize


def word_relevance(proportions: np.ndarray, counts: sparse.csr_matrix, temperature: float = 1) -> np.ndarray:
    """p(w | k) log(p(w | k) / p(w)), with each word of a text shared out among the text's topics.

    A ``temperature`` above 1 evens out the shares, which favours a topic's common words over its rare ones.
    """
    shares = proportions.astype(float)
    if temperature != 1:
        shares = normalize(shares ** (1 / temperature), "l1")
    shared_out = np.asarray(counts.T @ shares).T
    if not shared_out.size:
        return shared_out
    overall = shared_out.sum(axis=0) / shared_out.sum()
    return rel_entr(shared_out / shared_out.sum(axis=1, keepdims=True), overall)


def top_words(scores: np.ndarray, words: Sequence[str], n: int) -> list[list[str]]:
    """For each row of ``scores``, its ``n`` best words, best first."""
    return [[words[column] for column in row] for row in np.argsort(-scores, axis=1, kind="stable")[:, :n]]
