"""What a short text's neighbours can lend a topic model: more words, and an initial partition (chapter 8)."""

import math
import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ..graphs.neighbours import nearest_neighbours

_WEIGHT_OF_WORDS = 0.5
_TEXTS_PER_BLOCK, _TEXTS_PER_BLOCK_AND_TOPIC = 5000, 100
_N_DIRECTIONS, _MAX_TEXTS_FOR_START = 50, 20_000


def _tfidf(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts) if counts.shape[1] else counts


def neighbour_means(
    counts: sparse.csr_matrix, embeddings: np.ndarray, n_neighbours: int, n_topics: int, seed: int
) -> sparse.csr_matrix:
    """The texts × texts matrix that averages over each text's neighbours, by embedding and TF-IDF.

    A neighbour need only share the topic, so it is sought within a random block, and the cost is linear.
    """
    n_texts, tfidf = len(embeddings), _tfidf(counts)
    n_blocks = math.ceil(n_texts / max(_TEXTS_PER_BLOCK, _TEXTS_PER_BLOCK_AND_TOPIC * n_topics))
    texts, neighbours = [], []
    for block in np.array_split(np.random.default_rng(seed).permutation(n_texts), n_blocks):
        found, _ = nearest_neighbours([embeddings[block], tfidf[block]], n_neighbours, [1, _WEIGHT_OF_WORDS])
        texts.append(block[np.nonzero(found >= 0)[0]])
        neighbours.append(block[found[found >= 0]])
    edges = np.concatenate(texts), np.concatenate(neighbours)
    return normalize(sparse.csr_matrix((np.ones(len(edges[0]), np.float32), edges), (n_texts, n_texts)), "l1")


def first_partition(
    counts: sparse.csr_matrix, embeddings: np.ndarray, means: sparse.csr_matrix, n_topics: int, seed: int
) -> np.ndarray:
    """K-Means on both views side by side, each cut to its main directions and smoothed over the neighbours."""
    sample = np.random.default_rng(seed).permutation(len(embeddings))[:_MAX_TEXTS_FOR_START]
    views = []
    for view in (embeddings, _tfidf(counts)):
        if view.shape[1]:
            _, _, directions = randomized_svd(view[sample], _N_DIRECTIONS, n_iter=2, random_state=seed)
            smoothed = normalize(means @ (reduced := view @ directions.T) + reduced / 3)
            views.append(normalize(means @ smoothed + smoothed))
    features = np.hstack(views)
    # Where the encoder cannot tell the texts apart, some topics start empty, which does no harm.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return KMeans(n_topics, n_init=5, random_state=seed).fit(features[sample]).predict(features)
