"""What the neural baselines share: one training loop, so that they get one budget."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from shorttext_core._checks import check_integer, check_number
from shorttext_core._parts import parts
from shorttext_core._runtime import RandomState, seeded
from shorttext_core.lcsntm.network import drop, gaussian_kl, laplace_prior
from shorttext_core.text.words import Vocabulary

from ..descent import descend
from .base import BagOfWordsModel

_TEXTS_PER_BLOCK = 4096


def glorot(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape)))


class ShiftedNorm(nn.BatchNorm1d):
    """Batch normalisation with a learned shift and no learned scale, as all three publications use it."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.weight.requires_grad_(False)


class Posterior(nn.Module):
    """From a hidden layer to a Gaussian over z, whose prior approximates the uniform Dirichlet."""

    def __init__(self, hidden_size: int, n_topics: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(hidden_size, 2 * n_topics), ShiftedNorm(2 * n_topics))
        self.prior_mean, self.prior_variance = laplace_prior(torch.ones(n_topics))

    def forward(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The centre of q while evaluating and a draw while training, and the divergence from the prior."""
        mean, log_variance = self.layers(drop(hidden, 0.2, self.training)).chunk(2, dim=1)
        z = mean + torch.randn_like(mean) * (log_variance / 2).exp() if self.training else mean
        return z, gaussian_kl(mean, log_variance, self.prior_mean, self.prior_variance.log())


class Network(nn.Module):
    """A baseline's network. ``beta`` is topics × words."""

    beta: nn.Parameter

    @abstractmethod
    def loss(self, counts: sparse.csr_matrix, progress: float) -> Tensor:
        """The mean loss of a batch. ``progress`` goes from 0 to 1 during training."""

    @abstractmethod
    def proportions(self, counts: sparse.csr_matrix) -> Tensor: ...


@dataclass(eq=False, repr=False)
class NeuralModel(BagOfWordsModel):
    """Adam for ``n_steps`` random batches, with a learning rate that falls over the second half."""

    n_topics: int = 20
    _: KW_ONLY
    n_steps: int = 600
    batch_size: int = 200
    learning_rate: float = 0.01
    vocabulary: Vocabulary | None = None
    random_state: RandomState = None

    @abstractmethod
    def _build(self, counts: sparse.csr_matrix) -> Network: ...

    def _fit(self, counts: sparse.csr_matrix, seed: int) -> np.ndarray:
        check_integer("n_steps", self.n_steps, 1)
        check_integer("batch_size", self.batch_size, 6)  # batch norm needs two of GraphBTM's groups of three
        check_number("learning_rate", self.learning_rate)
        with seeded(seed):
            network = self._build(counts)
            optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
            for step in range(self.n_steps):
                progress = step / self.n_steps
                optimiser.param_groups[0]["lr"] = self.learning_rate * min(1, 2 * (1 - progress))
                rows = torch.randint(counts.shape[0], (self.batch_size,)).numpy()
                descend(network.loss(counts[rows], progress), optimiser)
        if not network.beta.isfinite().all():
            raise FloatingPointError(
                f"Training diverged. Lower learning_rate, which is {self.learning_rate}."
            )
        self._network = network.eval()
        return network.beta.detach().numpy()

    @torch.no_grad()
    def _proportions(self, counts: sparse.csr_matrix) -> np.ndarray:
        blocks = [
            self._network.proportions(counts[rows]) for rows in parts(counts.shape[0], _TEXTS_PER_BLOCK)
        ]
        return torch.cat(blocks).numpy()
