"""Mini-batch gradient descent."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

UNSCALED = torch.amp.GradScaler("cpu", enabled=False)


def endless_batches(n_texts: int, batch_size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Shuffled passes over the rows, in equal parts so that no last batch is too small to supply negatives."""
    while True:
        yield from np.array_split(random.permutation(n_texts), math.ceil(n_texts / batch_size))


def descend(loss: Tensor, optimiser: torch.optim.Optimizer, scaler: torch.amp.GradScaler = UNSCALED) -> None:
    optimiser.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimiser)
    scaler.update()
