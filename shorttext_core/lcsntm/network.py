"""ProdLDA with a contextual encoder: the network and the loss of CTM and LCSNTM (chapter 8)."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_BATCH_NORM_EPSILON = 1e-5


class Bags(NamedTuple):
    """Bags of words, laid out as a CSR matrix: text i holds ``words[offsets[i]:offsets[i + 1]]``."""

    words: Tensor
    counts: Tensor
    offsets: Tensor


def laplace_prior(alpha: Tensor) -> tuple[Tensor, Tensor]:
    r"""The mean and variance of the diagonal Gaussian whose softmax approximates Dirichlet(``alpha``).

    :math:`m_k = \log\alpha_k - \frac1K \sum_j \log\alpha_j` and
    :math:`v_k = \frac{1}{\alpha_k}(1 - \frac2K) + \frac{1}{K^2} \sum_j \frac{1}{\alpha_j}`.
    """
    n_topics = len(alpha)
    return alpha.log() - alpha.log().mean(), (1 - 2 / n_topics) / alpha + (1 / alpha).sum() / n_topics**2


def gaussian_kl(mean: Tensor, log_variance: Tensor, prior_mean: Tensor, prior_log_variance: Tensor) -> Tensor:
    """KL(q ‖ p) between diagonal Gaussians, one value for each row of ``mean``."""
    log_ratio = log_variance - prior_log_variance
    distance = (mean - prior_mean) ** 2 / prior_log_variance.exp()
    return 0.5 * (log_ratio.exp() + distance - 1 - log_ratio).sum(dim=1)


def text_of_each_word(bags: Bags) -> Tensor:
    return torch.repeat_interleave(bags.offsets.diff())


def sum_of_word_vectors(bags: Bags, vectors: Tensor) -> Tensor:
    """``counts @ vectors``, without the zeros."""
    return functional.embedding_bag(
        bags.words, vectors, bags.offsets[:-1], mode="sum", per_sample_weights=bags.counts
    )


class Logits(NamedTuple):
    """The texts × words matrix ``texts @ words.T``, kept as its two thin factors."""

    texts: Tensor
    words: Tensor

    def shifted(self, shift: Tensor) -> "Logits":
        """The same with one number added for each word."""
        return Logits(functional.pad(self.texts, (0, 1), value=1), torch.column_stack([self.words, shift]))

    def log_normaliser(self) -> Tensor:
        """Each row's logsumexp. It is most of a step's work, so the matrix is made once and used in place."""
        with torch.no_grad():
            weights = self.texts @ self.words.T
            peak = weights.amax(dim=1, keepdim=True)
            total = weights.sub_(peak).exp_().sum(dim=1, keepdim=True)
        # The softmax's mean of the logits has, with the softmax held fixed, the gradient of logsumexp.
        mean_logit = (self.texts * (weights @ self.words) / total).sum(dim=1)
        return (peak + total.log())[:, 0] + (mean_logit - mean_logit.detach())

    def log_likelihood(self, bags: Bags) -> Tensor:
        """The sum of count × log softmax over each text's words."""
        lengths = self.texts.new_zeros(len(self.texts)).index_add(0, text_of_each_word(bags), bags.counts)
        own_logits = (self.texts * sum_of_word_vectors(bags, self.words)).sum(dim=1)
        return own_logits - lengths * self.log_normaliser()


def normalised_logits(theta: Tensor, beta: Tensor) -> Logits:
    """``batch_norm(theta @ beta)``: the product of experts, for a batch of texts.

    The variance of a word's logit is a quadratic form in the K × K covariance of ``theta``.
    """
    centred = theta - theta.mean(dim=0)
    variance = ((centred.T @ centred / len(theta)) @ beta * beta).sum(dim=0).clamp(min=0)
    return Logits(centred, (beta * (variance + _BATCH_NORM_EPSILON).rsqrt()).T.contiguous())


def drop(values: Tensor, share: float, training: bool) -> Tensor:
    """Dropout. On a CPU, uniform numbers are drawn several times faster than torch's Bernoulli ones."""
    return values * torch.rand_like(values).ge_(share).div_(1 - share) if training and share else values


class InferenceNetwork(nn.Module):
    """An MLP from a bag of words and an embedding, side by side, to ``n_outputs`` batch-normalised numbers.

    CTM projects the embedding to the vocabulary's size before its first layer. Two linear maps in a row are
    one, so ``project_embedding=False`` gives the same functions with far fewer weights.
    """

    def __init__(
        self,
        n_words: int,
        embedding_size: int,
        n_outputs: int,
        *,
        hidden_size: int = 100,
        project_embedding: bool = False,
        dropout: float = 0.2,
        word_dropout: float = 0.0,
        embedding_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.dropout, self.word_dropout, self.embedding_dropout = dropout, word_dropout, embedding_dropout
        width = max(1, n_words)
        bound = (2 * width) ** -0.5  # as in a linear layer on the bag and the projection, side by side
        self.word_weights = nn.Parameter(torch.empty(width, hidden_size).uniform_(-bound, bound))
        sizes = [embedding_size, width, hidden_size] if project_embedding else [embedding_size, hidden_size]
        self.embedding_layer = nn.Sequential(*map(nn.Linear, sizes, sizes[1:]))
        self.hidden_layer = nn.Linear(hidden_size, hidden_size)
        self.output_layer = nn.Linear(hidden_size, n_outputs)
        self.output_norm = nn.BatchNorm1d(n_outputs, affine=False)

    def infer(self, bags: Bags, embeddings: Tensor) -> Tensor:
        counts = drop(bags.counts, self.word_dropout, self.training)
        from_words = sum_of_word_vectors(bags._replace(counts=counts), self.word_weights)
        from_context = self.embedding_layer(drop(embeddings, self.embedding_dropout, self.training))
        hidden = functional.softplus(self.hidden_layer(functional.softplus(from_words + from_context)))
        return self.output_norm(self.output_layer(drop(hidden, self.dropout, self.training)))


class TopicNetwork(InferenceNetwork):
    """Reads a bag of words and an embedding, and reconstructs the bag of words.

    One MLP gives the posterior's mean and variance, as in CTM. With ``separate_networks``, as in LCSNTM, the
    variance has an MLP of its own. ``layers`` are the options of ``InferenceNetwork``.
    """

    def __init__(
        self,
        n_words: int,
        embedding_size: int,
        n_topics: int,
        *,
        separate_networks: bool = False,
        **layers: Any,
    ) -> None:
        super().__init__(n_words, embedding_size, n_topics if separate_networks else 2 * n_topics, **layers)
        self.variance_network = (
            InferenceNetwork(n_words, embedding_size, n_topics, **layers) if separate_networks else None
        )
        self.beta = nn.Parameter(nn.init.xavier_uniform_(torch.empty(n_topics, max(1, n_words))))
        self.topic_embeddings = nn.Parameter(torch.zeros(n_topics, embedding_size))
        prior_mean, prior_variance = laplace_prior(torch.ones(n_topics))
        self.prior_mean = nn.Parameter(prior_mean)
        self.prior_log_variance = nn.Parameter(prior_variance.log())

    def encode(self, bags: Bags, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log variance of q(z | text)."""
        if self.variance_network is not None:
            return self.infer(bags, embeddings), self.variance_network.infer(bags, embeddings)
        mean, log_variance = self.infer(bags, embeddings).chunk(2, dim=1)
        return mean, log_variance

    def forward(
        self,
        bags: Bags,
        embeddings: Tensor,
        noise: Tensor,
        embedding_weight: float = 0.0,
        targets: Bags | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The two terms of each text's negative ELBO, reconstruction and KL, at one draw of ``noise``.

        A positive ``embedding_weight`` also reconstructs the embedding, under a Gaussian of that precision.
        ``targets`` are the words to reconstruct, if not ``bags`` themselves.
        """
        mean, log_variance = self.encode(bags, embeddings)
        theta = (mean + noise * (log_variance / 2).exp()).softmax(dim=1)
        theta = drop(theta, self.dropout, self.training)
        reconstruction = -normalised_logits(theta, self.beta).log_likelihood(targets or bags)
        if embedding_weight:
            # The factor lets Adam's small steps reach the scale of a standardised embedding in time.
            error = 10 * theta @ self.topic_embeddings - embeddings
            reconstruction = reconstruction + embedding_weight / 2 * (error**2).sum(dim=1)
        return reconstruction, gaussian_kl(mean, log_variance, self.prior_mean, self.prior_log_variance)

    def proportions(self, bags: Bags, embeddings: Tensor, draws: Tensor) -> Tensor:
        """The mean of softmax(z) over the rows of ``draws``, standard normal noise that all texts share."""
        mean, log_variance = self.encode(bags, embeddings)
        return (mean + draws[:, None] * (log_variance / 2).exp()).softmax(dim=2).mean(dim=0)
