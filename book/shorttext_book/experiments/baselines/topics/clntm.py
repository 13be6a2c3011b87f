"""Contrastive learning for a neural topic model (Nguyen and Luu, 2021)."""

import math

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from torch import Tensor, nn
from torch.nn import functional

from shorttext_core.lcsntm.network import (
    Bags,
    Logits,
    drop,
    normalised_logits,
    sum_of_word_vectors,
    text_of_each_word,
)
from shorttext_core.lcsntm.training import as_bags

from .neural import Network, NeuralModel, Posterior, glorot

_HIDDEN_SIZE, _MAX_REPLACED = 300, 15


def salient_and_slight(bags: Bags, idf: Tensor) -> tuple[Tensor, Tensor]:
    """Which entries are among their text's highest by TF-IDF, and which among its lowest.

    Each set holds 15 words, or half of the text's if that is fewer, so that the two never overlap.
    """
    texts = text_of_each_word(bags)
    order = torch.as_tensor(np.lexsort((-(bags.counts * idf[bags.words]).numpy(), texts.numpy())))
    rank, length = order.argsort() - bags.offsets[texts], bags.offsets.diff()[texts]
    n_replaced = (length // 2).clamp(max=_MAX_REPLACED)
    return rank < n_replaced, rank >= length - n_replaced


def contrastive_loss(z: Tensor, positive: Tensor, negative: Tensor, weight: float) -> Tensor:
    """-log[exp(z·z⁺) / (exp(z·z⁺) + weight × exp(z·z⁻))], for each text."""
    return functional.softplus((z * (negative - positive)).sum(dim=1) + math.log(weight))


def _probabilities(logits: Logits, bags: Bags) -> Tensor:
    """The softmax at the words that each text holds."""
    texts = text_of_each_word(bags)
    chosen = (logits.texts.index_select(0, texts) * logits.words.index_select(0, bags.words)).sum(dim=1)
    return (chosen - logits.log_normaliser()[texts]).exp()


class ContrastiveNetwork(Network):
    def __init__(self, counts: sparse.csr_matrix, n_topics: int) -> None:
        super().__init__()
        self.word_weights, self.beta = (
            glorot(counts.shape[1], _HIDDEN_SIZE),
            glorot(n_topics, counts.shape[1]),
        )
        self.posterior = Posterior(_HIDDEN_SIZE, n_topics)
        self.shift = nn.Parameter(torch.zeros(counts.shape[1]))
        self.background = torch.tensor(np.asarray(counts.sum(axis=0)).ravel() + 1).log()
        self.idf = torch.tensor(TfidfTransformer().fit(counts).idf_)

    def _encode(self, bags: Bags) -> tuple[Tensor, Tensor]:
        return self.posterior(functional.softplus(sum_of_word_vectors(bags, self.word_weights)))

    def loss(self, counts: sparse.csr_matrix, progress: float) -> Tensor:
        bags = as_bags(counts)
        texts = text_of_each_word(bags)
        z, kl = self._encode(bags)
        theta = drop(z, 0.2, self.training).softmax(dim=1)
        # The decoder passes from batch-normalised logits to plain deviations from the corpus's frequencies.
        normalised = _probabilities(normalised_logits(theta, self.beta).shifted(self.shift), bags)
        plain = _probabilities(Logits(theta, self.beta.T).shifted(self.background), bags)
        probabilities = torch.lerp(normalised, plain, min(1, progress / 0.75))
        reconstruction = -(bags.counts * (probabilities + 1e-10).log()).sum() / len(z)

        expected = probabilities.detach() * torch.zeros(len(z)).index_add(0, texts, bags.counts)[texts]
        negative, positive = (
            self._encode(bags._replace(counts=torch.where(replaced, expected, bags.counts)))[0]
            for replaced in salient_and_slight(bags, self.idf)
        )
        contrast = contrastive_loss(z, positive, negative, weight=1.5 - abs(progress - 0.5))
        return reconstruction + (kl + contrast).mean()

    def proportions(self, counts: sparse.csr_matrix) -> Tensor:
        return self._encode(as_bags(counts))[0].softmax(dim=1)


class CLNTM(NeuralModel):
    """A VAE whose z must stay when a text's slight words are blurred, and move when its salient ones are.

    Blurring replaces a word's count by the decoder's expectation of it. The weight of the negative sample
    rises from 1 to 1.5 and falls again; the publication estimates its starting value from the first batches.
    """

    def _build(self, counts: sparse.csr_matrix) -> Network:
        return ContrastiveNetwork(counts, self.n_topics)
