"""Nearest neighbours by cosine, found block by block so that no N × N array exists."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize

from .._parts import parts
from .._runtime import progress
from .top_k import top_of_each_row

Features: TypeAlias = np.ndarray | sparse.csr_matrix

_BLOCK_ENTRIES, _GPU_BLOCK_ENTRIES = 2**22, 2**26
# Below this many texts the index saves under a few seconds; see the manual's page on large corpora.
_INDEX_FROM = 25_000
_CELLS_SEARCHED = 16


def nearest_neighbours(
    views: Features | Sequence[Features],
    n_neighbours: int,
    weights: Sequence[float] | None = None,
    verbose: bool = False,
    device: torch.device | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's most similar other rows, best first: their indices and their similarities.

    Several views are combined as a weighted sum of cosines. A text is excluded from its own neighbours by
    index, so its exact copies count. Where only sparse views are given, texts that share no word are not
    neighbours, and the places left over hold -1; so do all the places of an all-zero row.
    """
    views = list(views) if isinstance(views, Sequence) else [views]
    scaled = [
        normalize(view.astype(np.float32)) * np.float32(np.sqrt(weight))
        for view, weight in zip(views, weights or [1.0] * len(views), strict=True)
        if view.shape[1] and weight
    ]
    n_texts = views[0].shape[0]
    if n_texts == 1:
        return np.full((1, 1), -1), np.zeros((1, 1), dtype=np.float32)
    n_neighbours = min(n_neighbours, n_texts - 1)
    dense = [view for view in scaled if not sparse.issparse(view)]
    vectors = torch.from_numpy(np.hstack(dense or [np.zeros((n_texts, 0), np.float32)])).to(device)
    words = [(view, view.T.tocsr()) for view in scaled if sparse.issparse(view)]

    indices = np.empty((n_texts, n_neighbours), dtype=np.int64)
    similarities = np.empty((n_texts, n_neighbours), dtype=np.float32)
    block_size = max(64, (_GPU_BLOCK_ENTRIES if vectors.is_cuda else _BLOCK_ENTRIES) // n_texts)
    for start in progress(range(0, n_texts, block_size), "Finding neighbours", verbose):
        rows = slice(start, start + block_size)
        block = vectors[rows] @ vectors.T
        for view, transposed in words:
            block += torch.from_numpy((view[rows] @ transposed).toarray()).to(device)
        block.diagonal(offset=start).fill_(-torch.inf)
        similarities[rows], indices[rows] = (
            part.cpu().numpy() for part in top_of_each_row(block, n_neighbours)
        )
    indices[similarities == 0] = -1
    return indices, similarities


def approximate_neighbours(vectors: np.ndarray, n_neighbours: int, verbose: bool = False) -> np.ndarray:
    """Each row's neighbours by cosine from faiss's inverted file, which searches only the nearest of 2√N cells."""
    import faiss

    n_texts, size = vectors.shape
    index: Any = faiss.index_factory(size, f"IVF{round(2 * n_texts**0.5)},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 40
    index.nprobe = _CELLS_SEARCHED
    index.train(normalize(vectors[np.random.default_rng(0).permutation(n_texts)[: 40 * index.nlist]]))
    has_length, cells = np.empty(n_texts, dtype=bool), np.empty(n_texts, dtype=np.int64)
    for rows in parts(n_texts):
        unit = normalize(vectors[rows])
        has_length[rows], cells[rows] = unit.any(axis=1), index.quantizer.assign(unit, 1)[:, 0]
        index.add_with_ids(unit[has_length[rows]], rows.start + np.flatnonzero(has_length[rows]))

    # Texts of one cell read the same memory, so they are searched together.
    order, graph = np.argsort(cells, kind="stable"), np.empty((n_texts, n_neighbours), dtype=np.int64)
    for part in progress(list(parts(n_texts)), "Finding neighbours", verbose):
        queries = order[part]
        found = index.search(normalize(vectors[queries]), n_neighbours + 1)[1]
        itself_last = np.argsort(found == queries[:, None], axis=1, kind="stable")
        graph[queries] = np.take_along_axis(found, itself_last, axis=1)[:, :-1]
    graph[~has_length] = -1
    return graph


def neighbour_graph(
    vectors: np.ndarray, n_neighbours: int, device: torch.device, verbose: bool = False
) -> np.ndarray:
    """The indices of each row's neighbours: exact on a GPU or for few texts, and otherwise approximate."""
    if device.type == "cpu" and len(vectors) > _INDEX_FROM:
        return approximate_neighbours(vectors, n_neighbours, verbose)
    return nearest_neighbours(vectors, n_neighbours, verbose=verbose, device=device)[0]
