"""The negative sampling and quantisation topic model (Wu et al., 2020)."""

import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from shorttext_core.lcsntm.network import Logits, normalised_logits, sum_of_word_vectors
from shorttext_core.lcsntm.training import as_bags

from .neural import Network, NeuralModel, ShiftedNorm, glorot

_HIDDEN_SIZE, _COMMITMENT = 100, 0.1
_NEGATIVE_WORDS, _NEGATIVES_FROM = 20, 0.75


def quantise(theta: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's nearest code, with the gradient passed straight through, and the loss that draws them together."""
    nearest = codes[torch.cdist(theta, codes).argmin(dim=1)]
    loss = functional.mse_loss(nearest, theta.detach()) + _COMMITMENT * functional.mse_loss(
        theta, nearest.detach()
    )
    return theta + (nearest - theta).detach(), loss


def negative_loss(logits: Logits, theta: Tensor, beta: Tensor, n_words: int) -> Tensor:
    """For each text, -Σ log(1 - p(word)) over the top words of every topic but its own."""
    top = beta.topk(min(n_words, beta.shape[1]), dim=1).indices
    log_probabilities = logits.texts @ logits.words[top.flatten()].T - logits.log_normaliser()[:, None]
    probabilities = log_probabilities.exp().clamp(max=1 - 1e-6)
    by_topic = -(-probabilities).log1p().unflatten(1, top.shape).sum(dim=2)
    return by_topic.scatter(1, theta.argmax(dim=1, keepdim=True), 0.0).sum(dim=1)


class QuantisedNetwork(Network):
    def __init__(self, n_words: int, n_topics: int) -> None:
        super().__init__()
        self.word_weights, self.beta = glorot(n_words, _HIDDEN_SIZE), glorot(n_topics, n_words)
        self.bias, self.shift = nn.Parameter(torch.zeros(_HIDDEN_SIZE)), nn.Parameter(torch.zeros(n_words))
        self.encoder = nn.Sequential(
            nn.Softplus(),
            nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE),
            nn.Softplus(),
            nn.Linear(_HIDDEN_SIZE, n_topics),
            ShiftedNorm(n_topics),
        )
        self.codes = nn.Parameter(torch.eye(n_topics))

    def loss(self, counts: sparse.csr_matrix, progress: float) -> Tensor:
        theta, quantisation = quantise(self.proportions(counts), self.codes)
        logits = normalised_logits(theta, self.beta).shifted(self.shift)
        loss = -logits.log_likelihood(as_bags(counts))
        if progress >= _NEGATIVES_FROM:
            loss = loss + negative_loss(logits, theta, self.beta, _NEGATIVE_WORDS)
        return loss.mean() + quantisation

    def proportions(self, counts: sparse.csr_matrix) -> Tensor:
        return self.encoder(sum_of_word_vectors(as_bags(counts), self.word_weights) + self.bias).softmax(
            dim=1
        )


class NQTM(NeuralModel):
    """An autoencoder whose proportions are snapped to codes that start as the corners of the simplex.

    In the last quarter of training, the decoder must also avoid the top words of the other topics. The
    publication samples those topics; here all of them count. ``transform`` gives the proportions before
    they are snapped.
    """

    def _build(self, counts: sparse.csr_matrix) -> Network:
        return QuantisedNetwork(counts.shape[1], self.n_topics)
