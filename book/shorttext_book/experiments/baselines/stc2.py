"""STC²-LPI: a convolutional network taught by locality-preserving codes (Xu et al., 2017)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import chain, count, islice
from typing import Any, Self

import numpy as np
import torch
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from torch import Tensor, nn
from torch.nn import functional as F

from shorttext_core._checks import check_integer
from shorttext_core._runtime import resolve_seed, seeded

from .descent import descend
from .inputs import Texts, checked_texts, remembered, tfidf_neighbours, tfidf_of
from .word_vectors import texts_as_words

_RIDGE = 1e-3
_BATCH_SIZE = 200
_FILTER_WIDTH, _FIRST_MAPS, _SECOND_MAPS, _TOP_K = 3, 12, 8, 5
# A wide convolution of this many words has just enough places to pool.
_MIN_WORDS = _TOP_K - _FILTER_WIDTH + 1


def heat_kernel_graph(neighbours: np.ndarray, cosines: np.ndarray) -> sparse.csr_matrix:
    """exp(-‖t_i - t_j‖² / 2) where either text is a neighbour of the other. The vectors have unit length."""
    rows, places = np.nonzero(neighbours >= 0)
    weights = np.exp(cosines[rows, places].astype(float) - 1)
    links = sparse.csr_matrix((weights, (rows, neighbours[rows, places])), shape=(len(neighbours),) * 2)
    return links.maximum(links.T)


def locality_preserving_indexing(
    vectors: sparse.csr_matrix, graph: sparse.csr_matrix, size: int
) -> np.ndarray:
    """The projections y = T a that change least along the graph's links, for a given Σ_i degree_i y_i².

    They solve Tᵀ A T a = λ Tᵀ D T a (He et al., 2004). A slight ridge keeps the right side invertible.
    """
    linked = (vectors.T @ graph @ vectors).toarray()
    spread = (vectors.T @ vectors.multiply(graph.sum(axis=1))).toarray()
    n_words = len(spread)
    spread[np.diag_indices(n_words)] += _RIDGE * spread.diagonal().mean()
    _, directions = linalg.eigh(linked, spread, subset_by_index=(max(0, n_words - size), n_words - 1))
    return vectors @ directions[:, ::-1]


@remembered
def _binary_codes(texts: Texts, size: int) -> Tensor:
    graph = heat_kernel_graph(*tfidf_neighbours(texts))
    projections = locality_preserving_indexing(tfidf_of(texts), graph, size)
    return torch.from_numpy(projections > np.median(projections, axis=0)).float()


def k_max(values: Tensor, k: int) -> Tensor:
    """The k largest values along the last axis, in their original order."""
    return values.gather(-1, values.detach().topk(k, sorted=False).indices.sort().values)


class FoldedConvolution(nn.Module):
    """A wide convolution of each row by itself, after which the rows are added in pairs.

    It maps (rows, maps in, texts, length) to (rows / 2, maps out, texts, length + 2). As one batched product it
    is several times faster than a grouped ``Conv1d``.
    """

    def __init__(self, n_rows: int, maps_in: int, maps_out: int) -> None:
        super().__init__()
        fan_in = _FILTER_WIDTH * 2 * maps_in
        self.weight = nn.Parameter(torch.empty(n_rows // 2, maps_out, fan_in).uniform_(-1, 1) / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(n_rows // 2, maps_out, 1))

    def forward(self, maps: Tensor) -> Tensor:
        pairs = maps.reshape(len(self.weight), -1, *maps.shape[2:])
        shifted = [F.pad(pairs, (shift, _FILTER_WIDTH - 1 - shift)) for shift in range(_FILTER_WIDTH)]
        windows = torch.cat(shifted, dim=1)
        return torch.baddbmm(self.bias, self.weight, windows.flatten(2)).unflatten(2, windows.shape[2:])


class DynamicCNN(nn.Module):
    """Two layers of wide convolution, folding, k-max pooling and tanh (Kalchbrenner et al., 2014).

    The row after the last of ``table`` is padding.
    """

    def __init__(self, table: np.ndarray) -> None:
        super().__init__()
        n_words, size = table.shape
        padded = F.pad(torch.tensor(table), (0, 0, 0, 1))
        self.words = nn.Embedding.from_pretrained(padded, freeze=False, padding_idx=n_words)
        self.first = FoldedConvolution(size, 1, _FIRST_MAPS)
        self.second = FoldedConvolution(size // 2, _FIRST_MAPS, _SECOND_MAPS)
        self.n_features = size // 4 * _SECOND_MAPS * _TOP_K

    def forward(self, words: Tensor) -> Tensor:
        """The features of texts of one length, given as (texts, length) rows of the table."""
        hidden = self.first(self.words(words).permute(2, 0, 1)[:, None])
        hidden = k_max(hidden, max(_TOP_K, math.ceil(words.shape[1] / 2))).tanh()
        return k_max(self.second(hidden), _TOP_K).tanh().movedim(2, 0).flatten(1)


def _batches_by_length(
    texts: Sequence[np.ndarray], random: np.random.Generator
) -> Iterator[tuple[np.ndarray, Tensor]]:
    """One shuffled pass. A batch holds texts of one length, so pooling never sees padding."""
    order, lengths = random.permutation(len(texts)), np.array([len(text) for text in texts])
    groups = [order[lengths[order] == length] for length in np.unique(lengths)]
    batches = [
        rows for group in groups for rows in np.array_split(group, math.ceil(len(group) / _BATCH_SIZE))
    ]
    for place in random.permutation(len(batches)):
        yield batches[place], torch.from_numpy(np.stack([texts[row] for row in batches[place]]))


@dataclass(eq=False, repr=False)
class STC2(ClusterMixin, BaseEstimator):
    """A network on word vectors learns each text's binary LPI code; K-Means then clusters its last layer.

    The word vectors come from the corpus alone, where the authors had larger collections for two corpora.
    They chose the number of bits for each corpus; ``n_bits="auto"`` is 2K, and 20 at least. LPI reads COTC's
    2,048 words. To save time, training takes a fixed number of steps, not 10 to 15 epochs.
    """

    n_clusters: int = 8
    _: KW_ONLY
    n_bits: int | str = "auto"
    n_steps: int = 150
    random_state: int = 0

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        check_integer("n_bits", self.n_bits, 1, also=["auto"])
        check_integer("n_steps", self.n_steps, 0)
        texts, seed = checked_texts(X, self.n_clusters), resolve_seed(self.random_state)
        codes = _binary_codes(texts, max(20, 2 * self.n_clusters) if self.n_bits == "auto" else self.n_bits)
        table, words = texts_as_words(texts)
        words = [np.append(text, np.full(max(0, _MIN_WORDS - len(text)), len(table))) for text in words]
        random = np.random.default_rng(seed)

        with seeded(seed):
            network = DynamicCNN(table)
            output = nn.Sequential(nn.Dropout(0.5), nn.Linear(network.n_features, codes.shape[1]))
            optimiser = torch.optim.Adagrad([*network.parameters(), *output.parameters()], lr=0.01)
            passes = chain.from_iterable(_batches_by_length(words, random) for _ in count())
            for rows, batch in islice(passes, self.n_steps):
                # A sum, so that the small batch of a rare length counts for little.
                loss = F.binary_cross_entropy_with_logits(
                    output(network(batch)), codes[rows], reduction="sum"
                )
                descend(loss, optimiser)

        features = np.empty((len(texts), network.n_features), dtype=np.float32)
        with torch.no_grad():
            for rows, batch in _batches_by_length(words, random):
                features[rows] = network(batch).numpy()
        self.labels_ = KMeans(self.n_clusters, n_init=1, random_state=seed).fit_predict(normalize(features))
        self.choices_ = {"n_bits": codes.shape[1]}
        return self
