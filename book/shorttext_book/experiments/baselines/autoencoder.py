"""A plain autoencoder, for Self-Train and for the fusions of RSTC."""

from collections.abc import Sequence
from itertools import islice, pairwise

import numpy as np
import torch
from torch import Tensor, nn

from .descent import descend, endless_batches

_BATCH_SIZE = 128


def _layers(sizes: Sequence[int]) -> nn.Sequential:
    layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.LeakyReLU(0.2))]
    return nn.Sequential(*layers[:-1])


def trained_encoder(
    vectors: Tensor, sizes: Sequence[int], n_steps: int, rate: float, random: np.random.Generator
) -> nn.Module:
    """Layers of the given ``sizes``, trained with their mirror image to reproduce ``vectors`` in mean square."""
    sizes = [vectors.shape[1], *sizes]
    autoencoder = nn.Sequential(_layers(sizes), _layers(sizes[::-1]))
    optimiser = torch.optim.Adam(autoencoder.parameters(), lr=rate, fused=True)
    for rows in islice(endless_batches(len(vectors), _BATCH_SIZE, random), n_steps):
        batch = vectors[rows]
        descend(nn.functional.mse_loss(autoencoder(batch), batch), optimiser)
    return autoencoder[0]
