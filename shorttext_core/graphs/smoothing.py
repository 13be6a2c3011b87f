"""Centring, reducing and smoothing unit-length vectors (chapter 5)."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize


def centred(vectors: np.ndarray) -> np.ndarray:
    return normalize(vectors - vectors.mean(axis=0)).astype(np.float32)


def side_by_side(*views: np.ndarray) -> np.ndarray:
    return normalize(np.hstack(views))


def principal(vectors: np.ndarray, size: int, flatten: bool = False) -> np.ndarray:
    """The leading principal directions, at unit length. ``flatten`` takes the root of each one's spread."""
    vectors = vectors - vectors.mean(axis=0) if flatten else vectors
    variances, directions = np.linalg.eigh(vectors.T @ vectors)
    scale = np.maximum(variances[::-1][:size], 1e-6) ** -0.25 if flatten else 1
    return normalize(vectors @ (directions[:, ::-1][:, :size] * scale))


def adjacency(graph: np.ndarray, by_rank: bool = False) -> sparse.csr_matrix:
    """The symmetric matrix of a table of neighbours: 0 or 1, or ``by_rank`` the sum of 1 / rank both ways."""
    rows, places = np.nonzero(graph >= 0)
    weights = 1 / (places + 1) if by_rank else np.ones(len(rows))
    links = sparse.csr_matrix((weights, (rows, graph[rows, places])), (len(graph),) * 2, dtype=np.float32)
    return links + links.T if by_rank else links.maximum(links.T)


def smooth(vectors: np.ndarray, graph: np.ndarray, rounds: int = 2, by_rank: bool = False) -> np.ndarray:
    """Replace each vector by the mean of its own and its neighbours', which cancels what is peculiar to it."""
    links = adjacency(graph, by_rank) + sparse.identity(len(graph), dtype=np.float32)
    for _ in range(rounds):
        vectors = normalize(links @ vectors)
    return vectors
