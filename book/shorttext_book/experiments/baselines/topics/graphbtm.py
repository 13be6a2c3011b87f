"""The graph-enhanced biterm topic model (Zhu et al., 2018)."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from shorttext_core.lcsntm.network import Bags, drop, normalised_logits, sum_of_word_vectors
from shorttext_core.lcsntm.training import as_bags

from .neural import Network, NeuralModel, Posterior, glorot

_HIDDEN_SIZE, _TEXTS_PER_GRAPH = 100, 3


class Graphs(NamedTuple):
    """Several biterm graphs as one. A node is a word of one graph; words that it lacks have no node."""

    degrees: Bags  # for each graph, its words and how many biterms each is in
    features: Bags  # for each node, its row of the graph's biterm counts
    adjacency: Bags  # for each node, its row of D^-1/2 (A + I) D^-1/2, with nodes in place of words


def biterm_graphs(counts: sparse.csr_matrix, texts_per_graph: int) -> Graphs:
    """Pool the biterms of each run of ``texts_per_graph`` texts."""
    n_texts, n_words = counts.shape
    graph = np.repeat(np.arange(n_texts) // texts_per_graph, np.diff(counts.indptr))
    keys, nodes = np.unique(graph * n_words + counts.indices, return_inverse=True)
    words, offsets = keys % n_words, np.searchsorted(keys // n_words, np.arange(graph[-1] + 2))
    present = sparse.csr_matrix((counts.data, nodes, counts.indptr), (n_texts, len(keys)))
    # An occurrence of a word makes no biterm with itself.
    biterms = (present.T @ present - sparse.diags(np.bincount(nodes, counts.data))).tocsr()
    degrees = np.asarray(biterms.sum(axis=1)).ravel()
    scale = sparse.diags((degrees + 1) ** -0.5)
    return Graphs(
        as_bags(sparse.csr_matrix((degrees, words, offsets), (len(offsets) - 1, n_words))),
        as_bags(
            sparse.csr_matrix((biterms.data, words[biterms.indices], biterms.indptr), (len(keys), n_words))
        ),
        as_bags((scale @ (biterms + sparse.identity(len(keys))) @ scale).tocsr()),
    )


class GraphNetwork(Network):
    def __init__(self, n_words: int, n_topics: int) -> None:
        super().__init__()
        self.first, self.second = glorot(n_words, _HIDDEN_SIZE), glorot(_HIDDEN_SIZE, _HIDDEN_SIZE)
        # A positive start, because a single rectified unit that starts below zero never learns.
        self.third = nn.Parameter(torch.full((_HIDDEN_SIZE, 1), _HIDDEN_SIZE**-0.5))
        self.word_weights, self.hidden = glorot(n_words, _HIDDEN_SIZE), nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE)
        self.posterior = Posterior(_HIDDEN_SIZE, n_topics)
        self.beta, self.shift = glorot(n_topics, n_words), nn.Parameter(torch.zeros(n_words))

    def _encode(self, graphs: Graphs) -> tuple[Tensor, Tensor]:
        def convolve(values: Tensor) -> Tensor:
            return sum_of_word_vectors(graphs.adjacency, values).relu()

        nodes = convolve(sum_of_word_vectors(graphs.features, self.first))
        nodes = nodes + convolve(nodes @ self.second)
        summary = graphs.degrees._replace(counts=convolve(nodes @ self.third)[:, 0])
        return self.posterior(self.hidden(sum_of_word_vectors(summary, self.word_weights).relu()).relu())

    def loss(self, counts: sparse.csr_matrix, progress: float) -> Tensor:
        graphs = biterm_graphs(counts, _TEXTS_PER_GRAPH)
        z, kl = self._encode(graphs)
        theta = drop(z.softmax(dim=1), 0.2, self.training)
        logits = normalised_logits(theta, self.beta).shifted(self.shift)
        # Summing log p(u) + log p(v) over biterms counts each word as often as its degree.
        return (kl - logits.log_likelihood(graphs.degrees)).mean()

    def proportions(self, counts: sparse.csr_matrix) -> Tensor:
        return self._encode(biterm_graphs(counts, 1))[0].softmax(dim=1)


@dataclass(eq=False, repr=False)
class GraphBTM(NeuralModel):
    """A VAE of the biterms of three random texts, which it reads as a graph with three convolutions.

    The publication gives no proportions for a single text; ``transform`` reads the text's own graph.
    At the other baselines' learning rate its rectified units can all die, which gives every text the same topics.
    """

    learning_rate: float = field(default=0.002, kw_only=True)

    def _build(self, counts: sparse.csr_matrix) -> Network:
        return GraphNetwork(counts.shape[1], self.n_topics)
