"""Self-Train: deep embedded clustering of weighted word vectors (Hadifar et al., 2019)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.preprocessing import minmax_scale
from torch import nn

from shorttext_core._checks import check_integer
from shorttext_core._runtime import resolve_seed, seeded

from .autoencoder import trained_encoder
from .dec import self_training_loss, sharpened, soft_assignments
from .descent import descend, endless_batches
from .inputs import checked_texts
from .word_vectors import texts_as_words

_SIF_SMOOTHING = 0.1
_CODE_SIZE = 20
_STEPS_PER_TARGET = 250


def sif_embeddings(table: np.ndarray, texts: Sequence[np.ndarray]) -> np.ndarray:
    """Each text's mean word vector under the weights a / (a + p(word)), less the common direction.

    This is the smooth inverse frequency of Arora et al. (2017). A text is an array of rows of ``table``.
    """
    counts = np.bincount(np.concatenate(texts), minlength=len(table))
    weighted = table * (_SIF_SMOOTHING / (_SIF_SMOOTHING + counts / counts.sum()))[:, None]
    means = np.stack([weighted[rows].sum(axis=0) / max(1, len(rows)) for rows in texts])
    common = np.linalg.eigh(means.T @ means)[1][:, -1]
    return means - np.outer(means @ common, common)


@dataclass(eq=False, repr=False)
class SelfTrain(ClusterMixin, BaseEstimator):
    """An autoencoder compresses SIF embeddings; its encoder then learns from its own sharpened assignments.

    The word vectors come from the corpus alone, where the authors had larger collections for two corpora.
    To save time the hidden layers have ``width``, ``width`` and 4 × ``width`` units with a width of 128, not
    500; the autoencoder takes a fixed number of steps, not 15 epochs, on inputs that are also centred; and
    K-Means has 3 starts, not 100.
    """

    n_clusters: int = 8
    _: KW_ONLY
    width: int = 128
    pretraining_steps: int = 500
    n_steps: int = 750
    random_state: int = 0

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        for name, minimum in (("width", 1), ("pretraining_steps", 0), ("n_steps", 0)):
            check_integer(name, getattr(self, name), minimum)
        texts, seed = checked_texts(X, self.n_clusters), resolve_seed(self.random_state)
        scaled = minmax_scale(sif_embeddings(*texts_as_words(texts)))
        inputs, random = torch.from_numpy(scaled - scaled.mean(axis=0)).float(), np.random.default_rng(seed)
        sizes = [self.width, self.width, 4 * self.width, _CODE_SIZE]
        with seeded(seed):
            encoder = trained_encoder(inputs, sizes, self.pretraining_steps, 2e-3, random)

        kmeans = KMeans(self.n_clusters, n_init=3, random_state=seed).fit(encoder(inputs).detach().numpy())
        centres = nn.Parameter(torch.from_numpy(kmeans.cluster_centers_))
        optimiser = torch.optim.SGD([*encoder.parameters(), centres], lr=0.01, momentum=0.9)
        for step, rows in enumerate(islice(endless_batches(len(texts), 64, random), self.n_steps)):
            if step % _STEPS_PER_TARGET == 0:
                with torch.no_grad():
                    targets = sharpened(soft_assignments(encoder(inputs), centres))
            descend(
                self_training_loss(soft_assignments(encoder(inputs[rows]), centres), targets[rows]), optimiser
            )
        with torch.no_grad():
            self.labels_ = soft_assignments(encoder(inputs), centres).argmax(dim=1).numpy()
        return self
