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


def adjacency(graph: np.ndarray) -> sparse.csr_matrix:
    """The symmetric 0/1 matrix of a table of neighbours."""
    rows, places = np.nonzero(graph >= 0)
    links = sparse.csr_matrix(
        (np.ones(len(rows), np.float32), (rows, graph[rows, places])), shape=(len(graph),) * 2
    )
    return links.maximum(links.T)


def smooth(vectors: np.ndarray, graph: np.ndarray, rounds: int = 2) -> np.ndarray:
    """Replace each vector by the mean of its own and its neighbours', which cancels what is peculiar to it."""
    links = adjacency(graph) + sparse.identity(len(graph), dtype=np.float32)
    for _ in range(rounds):
        vectors = normalize(links @ vectors)
    return vectors
