"""Nearest neighbours by cosine, found block by block so that no N × N array exists."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize

from .._runtime import progress

Features: TypeAlias = np.ndarray | sparse.csr_matrix

_BLOCK_ENTRIES = 2**22
_GROUP_SIZE = 16


def _top_of_each_row(block: torch.Tensor, k: int) -> tuple[torch.Tensor, torch.Tensor]:
    """``block.topk(k)``, several times faster: the k best lie in the k groups of columns with the best maxima."""
    n_groups = block.shape[1] // _GROUP_SIZE
    if n_groups < 4 * k:
        return block.topk(k, dim=1)
    grouped = n_groups * _GROUP_SIZE
    groups = block[:, :grouped].unflatten(1, (_GROUP_SIZE, n_groups)).amax(dim=1).topk(k, dim=1).indices
    members = (groups[:, :, None] + n_groups * torch.arange(_GROUP_SIZE)).flatten(1)
    columns = torch.cat([members, torch.arange(grouped, block.shape[1]).expand(len(block), -1)], dim=1)
    values, places = block.gather(1, columns).topk(k, dim=1)
    return values, columns.gather(1, places)


def nearest_neighbours(
    views: Features | Sequence[Features],
    n_neighbours: int,
    weights: Sequence[float] | None = None,
    verbose: bool = False,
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
    vectors = torch.from_numpy(np.hstack(dense or [np.zeros((n_texts, 0), np.float32)]))
    words = [(view, view.T.tocsr()) for view in scaled if sparse.issparse(view)]

    indices = np.empty((n_texts, n_neighbours), dtype=np.int64)
    similarities = np.empty((n_texts, n_neighbours), dtype=np.float32)
    block_size = max(64, _BLOCK_ENTRIES // n_texts)
    for start in progress(range(0, n_texts, block_size), "Finding neighbours", verbose):
        rows = slice(start, start + block_size)
        block = vectors[rows] @ vectors.T
        for view, transposed in words:
            block += torch.from_numpy((view[rows] @ transposed).toarray())
        block.diagonal(offset=start).fill_(-torch.inf)
        similarities[rows], indices[rows] = (part.numpy() for part in _top_of_each_row(block, n_neighbours))
    indices[similarities == 0] = -1
    return indices, similarities
