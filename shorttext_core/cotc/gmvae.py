"""COTC's TF-IDF module: a VAE with a Gaussian-mixture prior (chapter 4). Equations are those of Li et al. (2024).

Every ELBO here is a negative ELBO: a loss, with one value for each text.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .losses import info_nce

_LOG_2PI = math.log(2 * math.pi)


class Posterior(NamedTuple):
    """q(h | t): a Gaussian with a diagonal covariance for each text."""

    mean: Tensor
    log_variance: Tensor

    def sample(self) -> Tensor:
        return self.mean + torch.randn_like(self.mean) * (0.5 * self.log_variance).exp()

    def entropy(self) -> Tensor:
        """Minus eq 50."""
        return 0.5 * (_LOG_2PI + 1 + self.log_variance).sum(dim=-1)

    def kl_to_standard_normal(self) -> Tensor:
        return 0.5 * (self.mean**2 + self.log_variance.exp() - 1 - self.log_variance).sum(dim=-1)


class GaussianMixturePrior(nn.Module):
    """p(c) p(h | c), with diagonal covariances."""

    def __init__(self, n_clusters: int, latent_size: int) -> None:
        super().__init__()
        self.weight_logits = nn.Parameter(torch.zeros(n_clusters))
        self.means = nn.Parameter(torch.randn(n_clusters, latent_size))
        self.log_variances = nn.Parameter(torch.zeros(n_clusters, latent_size))

    def log_joint(self, h: Tensor, variance: Tensor | None = None) -> Tensor:
        """log p(h, c), of shape (B, K); given ``variance``, its expectation under N(h, variance), as in eq 53."""
        precision = (-self.log_variances).exp()
        second_moment = h**2 if variance is None else h**2 + variance
        # The square is expanded so that no (B, K, latent) array is made.
        quadratic = second_moment @ precision.T - 2 * h @ (self.means * precision).T
        constant = (self.means**2 * precision + self.log_variances + _LOG_2PI).sum(dim=1)
        return self.weight_logits.log_softmax(dim=0) - 0.5 * (quadratic + constant)

    def log_responsibilities(self, h: Tensor) -> Tensor:
        """log p(c | h)."""
        return self.log_joint(h).log_softmax(dim=-1)

    @torch.no_grad()
    def start_from(self, posterior: Posterior, labels: Tensor) -> None:
        """Match each component to one part of a partition. One average text is added to each, in case it is small."""
        members = F.one_hot(labels, len(self.means)).to(posterior.mean).T
        counts = members.sum(dim=1, keepdim=True) + 1

        def average(values: Tensor) -> Tensor:
            return (members @ values + values.mean(dim=0)) / counts

        self.means.copy_(average(posterior.mean))
        second_moment = average(posterior.mean**2 + posterior.log_variance.exp())
        self.log_variances.copy_((second_moment - self.means**2).clamp(min=1e-4).log())
        self.weight_logits.copy_(counts.squeeze(1).log())


def _entries(tfidf: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The rows, columns and values of the non-zero entries of a dense or sparse COO matrix, row by row."""
    sparse = (tfidf if tfidf.is_sparse else tfidf.to_sparse()).coalesce()
    rows, columns = sparse.indices()
    return rows, columns, sparse.values()


class GMVAE(nn.Module):
    """The inference network, the word decoder and the mixture prior.

    The posterior mean is ``mean_bound * tanh(x / mean_bound)``. With ``separate_towers`` the mean and the
    variance each have their own hidden layer, as in the paper's Table 11.
    """

    def __init__(
        self,
        n_words: int,
        n_clusters: int,
        *,
        hidden_size: int = 256,
        latent_size: int = 128,
        mean_bound: float = 3.0,
        separate_towers: bool = False,
    ) -> None:
        super().__init__()
        self.mean_bound, self.separate_towers = mean_bound, separate_towers
        width = hidden_size * (2 if separate_towers else 1)
        # A linear layer stored by word, so that only the words present are multiplied.
        self.word_weights = nn.Parameter(torch.empty(n_words, width).uniform_(-1, 1) / math.sqrt(n_words))
        self.hidden_bias = nn.Parameter(torch.zeros(width))
        self.to_mean = nn.Linear(hidden_size, latent_size)
        self.to_log_variance = nn.Linear(hidden_size, latent_size)
        self.decoder = nn.Linear(latent_size, n_words)
        self.prior = GaussianMixturePrior(n_clusters, latent_size)

    def encode(self, tfidf: Tensor) -> Posterior:
        """q(h | t) for the rows of a dense or sparse COO matrix."""
        rows, columns, values = _entries(tfidf)
        offsets = torch.searchsorted(rows, torch.arange(len(tfidf), device=rows.device))
        summed = F.embedding_bag(columns, self.word_weights, offsets, mode="sum", per_sample_weights=values)
        hidden = F.relu(summed + self.hidden_bias)
        for_mean, for_variance = hidden.chunk(2, dim=1) if self.separate_towers else (hidden, hidden)
        mean = self.mean_bound * torch.tanh(self.to_mean(for_mean) / self.mean_bound)
        return Posterior(mean, self.to_log_variance(for_variance).clamp(-12, 6))

    def word_loss(self, h: Tensor, tfidf: Tensor) -> Tensor:
        """Eq 48: -log p(t | h), where t is the set of words present, whatever their weights."""
        rows, columns, _ = _entries(tfidf)
        log_p = self.decoder(h).log_softmax(dim=1)
        return h.new_zeros(len(h)).index_add(0, rows, -log_p[rows, columns])

    def word_relevance(self) -> Tensor:
        """E·μ, of shape (K, words): how much each component raises each word's logit."""
        return self.prior.means @ self.decoder.weight.T


def graph_loss(h: Tensor, neighbours: Tensor, temperature: float) -> Tensor:
    """Eq 49 exactly: -log p(G | h) over a whole corpus. ``neighbours`` is (N, L) indices. Needs N × N memory."""
    unit = F.normalize(h, dim=1)
    logits = (unit @ unit.T / temperature).fill_diagonal_(-torch.inf)
    return -logits.log_softmax(dim=1).gather(1, neighbours).sum(dim=1)


def batch_graph_loss(h: Tensor, neighbour_h: Tensor, temperature: float, n_neighbours: int) -> Tensor:
    """The surrogate for eq 49 used in training: one sampled neighbour against the batch, times L."""
    return n_neighbours * info_nce(h, neighbour_h, temperature)


def negative_elbo(
    reconstruction: Tensor, posterior: Posterior, h: Tensor, prior: GaussianMixturePrior
) -> Tensor:
    """Eq 15, with q(c) = p(c | h). ``reconstruction`` is the word loss plus the graph loss at the sample ``h``."""
    return reconstruction - posterior.entropy() - prior.log_joint(h).logsumexp(dim=-1)


def unified_negative_elbo(
    reconstruction: Tensor,
    posterior: Posterior,
    encoder_logits: Tensor,
    prior: GaussianMixturePrior,
    *,
    h: Tensor | None = None,
    gumbel_temperature: float | None = None,
) -> Tensor:
    """Eq 47, with q(c) = softmax(encoder_logits), through which gradient reaches the encoder.

    The expectation of log p(h | c) over h is analytic (eq 53), unless a sample ``h`` is given. The one over
    c is the exact sum, unless ``gumbel_temperature`` asks for the biased Gumbel-Softmax estimate (eq 51).
    """
    log_q = encoder_logits.log_softmax(dim=-1)
    weights = log_q.exp() if gumbel_temperature is None else F.gumbel_softmax(log_q, tau=gumbel_temperature)
    log_joint = (
        prior.log_joint(posterior.mean, posterior.log_variance.exp()) if h is None else prior.log_joint(h)
    )
    return reconstruction - posterior.entropy() + (weights * (log_q - log_joint)).sum(dim=-1)
