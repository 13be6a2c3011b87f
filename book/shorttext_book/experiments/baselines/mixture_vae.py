"""GMVAE: COTC's TF-IDF module by itself, a VAE with a Gaussian-mixture prior (Jiang et al., 2017)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClusterMixin
from torch import Tensor

from shorttext_core._checks import check_choice, check_integer
from shorttext_core._runtime import resolve_seed, seeded
from shorttext_core.cotc.gmvae import GMVAE, Posterior, batch_graph_loss, negative_elbo
from shorttext_core.cotc.network import sparse_tensor
from shorttext_core.cotc.start import paper_start

from .descent import descend, endless_batches
from .inputs import checked_texts, tfidf_neighbours, tfidf_of

_N_NEIGHBOURS = 10
_TEMPERATURE = 0.5
_PRETRAINING_KL_WEIGHT = 0.1
_CPU = torch.device("cpu")


@dataclass(eq=False, repr=False)
class MixtureVAE(ClusterMixin, BaseEstimator):
    """The GMVAE of Li et al. (2024), which generates a text's words and its neighbours by raw TF-IDF.

    It is pre-trained under a standard normal prior. ``init``, "kmeans" or "agglomerative", cuts the posterior
    means into the mixture's first components. It then minimises the negative ELBO, and a text goes to the most
    responsible component. To save time, the network is that of COTC's fast preset, with 256 hidden units for
    2,048, and each stage takes a fixed number of steps, where the paper pre-trains for 50 epochs.
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: str = "kmeans"
    pretraining_steps: int = 300
    n_steps: int = 60
    random_state: int = 0

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        check_choice("init", self.init, ("kmeans", "agglomerative"))
        check_integer("pretraining_steps", self.pretraining_steps, 0)
        check_integer("n_steps", self.n_steps, 0)
        texts, seed = checked_texts(X, self.n_clusters), resolve_seed(self.random_state)
        tfidf, graph = tfidf_of(texts), tfidf_neighbours(texts)[0][:, :_N_NEIGHBOURS]
        # Every word kept is in two texts, so a text has a neighbour exactly when it has a word.
        n_neighbours = (graph >= 0).sum(axis=1)
        worded, random = np.flatnonzero(n_neighbours), np.random.default_rng(seed)
        batches = (worded[rows] for rows in endless_batches(len(worded), 256, random))

        def reconstruct(rows: np.ndarray) -> tuple[Tensor, Posterior, Tensor]:
            words = sparse_tensor(tfidf[rows], _CPU)
            neighbours = sparse_tensor(tfidf[graph[rows, random.integers(n_neighbours[rows])]], _CPU)
            h = (posterior := vae.encode(words)).sample()
            links = batch_graph_loss(h, vae.encode(neighbours).sample(), _TEMPERATURE, _N_NEIGHBOURS)
            return vae.word_loss(h, words) + links, posterior, h

        with seeded(seed):
            vae = GMVAE(tfidf.shape[1], self.n_clusters)
            optimiser = torch.optim.Adam(vae.parameters(), lr=3e-3, fused=True)
            for rows in islice(batches, self.pretraining_steps):
                loss, posterior, _ = reconstruct(rows)
                descend((loss + _PRETRAINING_KL_WEIGHT * posterior.kl_to_standard_normal()).mean(), optimiser)

            with torch.no_grad():
                posterior = vae.encode(sparse_tensor(tfidf[worded], _CPU))
            start = paper_start(posterior.mean.numpy(), self.init, self.n_clusters, seed)
            vae.prior.start_from(posterior, torch.from_numpy(start.labels).long())
            optimiser.param_groups[0]["lr"] = 1e-3
            for rows in islice(batches, self.n_steps):
                descend(negative_elbo(*reconstruct(rows), vae.prior).mean(), optimiser)

        with torch.no_grad():
            self.labels_ = (
                vae.prior.log_joint(vae.encode(sparse_tensor(tfidf, _CPU)).mean).argmax(dim=1).numpy()
            )
        return self
