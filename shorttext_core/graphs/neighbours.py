"""Nearest neighbours by cosine, found block by block so that no N × N array exists (chapter 1)."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from torch.nn import functional as F

from .._runtime import progress
from .top_k import top_of_each_row

Features: TypeAlias = np.ndarray | sparse.csr_matrix

_BLOCK_ENTRIES, _GPU_BLOCK_ENTRIES = 2**22, 2**26
_CELLS_SEARCHED, _TEXTS_PER_CELL, _CELL_ROUNDS = 16, 40, 5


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
    """Each row's neighbours by cosine from an inverted file: a text searches only the nearest of 2√N cells.

    faiss has such an index, but on macOS its OpenMP runtime crashes beside PyTorch's.
    """
    unit, n_texts = torch.from_numpy(normalize(vectors).astype(np.float32, copy=False)), len(vectors)
    n_cells = round(2 * n_texts**0.5)
    sample = unit[np.random.default_rng(0).permutation(n_texts)[: _TEXTS_PER_CELL * n_cells]]

    def nearest_cells(queries: torch.Tensor, n: int) -> torch.Tensor:
        return torch.cat([top_of_each_row(block @ centres.T, n)[1] for block in queries.split(2048)])

    centres = sample[:n_cells]
    for _ in range(_CELL_ROUNDS):
        centres = F.normalize(torch.zeros_like(centres).index_add(0, nearest_cells(sample, 1)[:, 0], sample))
    searched = nearest_cells(unit, min(_CELLS_SEARCHED, n_cells)).numpy()
    has_length = unit.any(dim=1).numpy()
    homes, visitors = (_rows_by_cell(cells, has_length, n_cells) for cells in (searched[:, :1], searched))

    graph, best = torch.full((n_texts, n_neighbours), -1), torch.full((n_texts, n_neighbours), -torch.inf)
    for members, queries in progress(list(zip(homes, visitors, strict=True)), "Finding neighbours", verbose):
        for rows in queries.split(max(64, _BLOCK_ENTRIES // max(1, len(members)))):
            block = (unit[rows] @ unit[members].T).masked_fill_(rows[:, None] == members, -torch.inf)
            # Most visitors already have better neighbours than any here.
            gains = (block > best[rows, -1:]).any(dim=1)
            rows, block = rows[gains], block[gains]
            best[rows], places = torch.cat([best[rows], block], dim=1).topk(n_neighbours)
            graph[rows] = torch.cat([graph[rows], members.expand(len(rows), -1)], dim=1).gather(1, places)
    return graph.masked_fill(best.isinf(), -1).numpy()


def _rows_by_cell(cells: np.ndarray, is_kept: np.ndarray, n_cells: int) -> tuple[torch.Tensor, ...]:
    rows, flat = np.flatnonzero(is_kept), cells[is_kept].ravel()
    ordered = rows[np.argsort(flat, kind="stable") // cells.shape[1]]
    return torch.from_numpy(ordered).split(np.bincount(flat, minlength=n_cells).tolist())


def neighbour_graph(
    vectors: np.ndarray, n_neighbours: int, device: torch.device, exact_size: int, verbose: bool = False
) -> np.ndarray:
    """The indices of each row's neighbours: exact on a GPU or up to ``exact_size`` texts, and otherwise approximate."""
    if device.type == "cpu" and len(vectors) > exact_size:
        return approximate_neighbours(vectors, n_neighbours, verbose)
    return nearest_neighbours(vectors, n_neighbours, verbose=verbose, device=device)[0]
