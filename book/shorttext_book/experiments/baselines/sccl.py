"""SCCL: deep embedded clustering supported by contrastive learning (Zhang et al., 2021)."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from torch import Tensor, nn
from torch.nn import functional as F

from shorttext_core._checks import check_choice, check_integer
from shorttext_core._runtime import resolve_device, resolve_seed, seeded
from shorttext_core.cotc.losses import consistency_loss
from shorttext_core.cotc.network import REPRESENTATION_SIZE
from shorttext_core.cotc.settings import Settings
from shorttext_core.text.encoders import DEFAULT_ENCODER, embed

from .contrastive import (
    AUTHORS_K_MEANS_STARTS,
    RECIPES,
    RawTunedEncoder,
    TunedEncoder,
    dropout_views,
    instance_contrast,
    until_settled,
)
from .dec import self_training_loss, sharpened, soft_assignments
from .descent import UNSCALED, descend, endless_batches
from .inputs import checked_texts

_CONTRAST_WEIGHT, _TEMPERATURE = 10.0, 0.5
_ENCODER_RATE, _HEAD_RATE = 1e-5, 1e-3
_BATCH_SIZE, _FROZEN_BATCH_SIZE = 400, 200
_ADAPTER_SIZE = 128


def sccl_loss(points: Tensor, projections: Tensor, centres: Tensor) -> Tensor:
    """Self-training on the texts' ``points``, plus ten times the contrast of their two views' ``projections``."""
    assignments = soft_assignments(points, centres)
    contrast = instance_contrast(projections[0], projections[1], _TEMPERATURE)
    return self_training_loss(assignments, sharpened(assignments)) + _CONTRAST_WEIGHT * contrast


def view_consistency(versions: Tensor, centres: Tensor) -> Tensor:
    """The sum over a text's two views of KL(the text's assignment ‖ the view's). Only the views move."""
    original, *views = (soft_assignments(points, centres).log() for points in versions)
    return consistency_loss(original.detach(), views)


def _projection_head(size: int, hidden_size: int) -> nn.Module:
    return nn.Sequential(nn.Linear(size, hidden_size), nn.ReLU(), nn.Linear(hidden_size, REPRESENTATION_SIZE))


def _as_the_authors(tuned: RawTunedEncoder, n_clusters: int, n_steps: int, seed: int) -> np.ndarray:
    device, points = tuned.encoder.transformer.device, tuned.corpus()
    kmeans = KMeans(n_clusters, n_init=AUTHORS_K_MEANS_STARTS, random_state=seed).fit(points)
    centres = nn.Parameter(torch.from_numpy(kmeans.cluster_centers_).to(device))
    head = _projection_head(points.shape[1], points.shape[1]).to(device)
    optimiser = torch.optim.Adam([*head.parameters(), centres], lr=_HEAD_RATE, fused=True)
    optimiser.add_param_group({"params": tuned.parameters(), "lr": _ENCODER_RATE})
    for rows in islice(endless_batches(len(points), _BATCH_SIZE, np.random.default_rng(seed)), n_steps):
        versions = tuned.versions(rows, with_original=True)
        loss = sccl_loss(versions[0], head(versions[1:]), centres) + view_consistency(versions, centres)
        descend(loss, optimiser, tuned.scaler)
    return soft_assignments(torch.from_numpy(tuned.corpus()), centres.detach().cpu()).argmax(dim=1).numpy()


class _Residual(nn.Module):
    """A trainable layer that starts as the identity."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(size, _ADAPTER_SIZE), nn.Linear(_ADAPTER_SIZE, size, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, points: Tensor) -> Tensor:
        return points + self.up(F.relu(self.down(points)))


@dataclass(eq=False, repr=False)
class SCCL(ClusterMixin, BaseEstimator):
    """Centres from K-Means and the embeddings themselves move under ``sccl_loss``; a text takes the nearest centre.

    The loss's weights and the rates are those of the authors' code, and the kernel has one degree of freedom on
    every corpus. Embeddings are standardised, because at unit length the kernel is nearly flat.

    With ``fine_tune``, the encoder learns from two contextual views in batches of 400, until under 1% of the
    texts change cluster; the authors run a fixed 3,000 steps on views with twice as many words
    replaced. Without it, a residual layer learns in the encoder's place and dropout makes the views, for
    ``frozen_steps`` batches of 200: a short schedule, to save time.

    All that is the ``"simplified"`` recipe. ``recipe="authors"`` needs ``fine_tune``. It clusters the encoder's
    raw mean states from the best of ten K-Means, adds ``view_consistency``, and runs for ``max_steps`` steps.
    """

    n_clusters: int = 8
    _: KW_ONLY
    encoder: str = DEFAULT_ENCODER
    frozen_steps: int = 150
    fine_tune: bool = False
    max_epochs: int = 25
    recipe: str = "simplified"
    max_steps: int = 3000
    augmenter: str = Settings.augmenter
    device: str = "auto"
    random_state: int = 0

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        check_integer("frozen_steps", self.frozen_steps, 0)
        check_choice("fine_tune", self.fine_tune, (True, False))
        check_integer("max_epochs", self.max_epochs, 1)
        check_choice("recipe", self.recipe, RECIPES)
        check_integer("max_steps", self.max_steps, 1)
        if self.recipe == "authors" and not self.fine_tune:
            raise ValueError("In the authors' recipe it is the encoder that learns, so pass fine_tune=True.")
        texts, seed = checked_texts(X, self.n_clusters), resolve_seed(self.random_state)
        device, random = resolve_device(self.device), np.random.default_rng(seed)
        if self.recipe == "authors":
            with seeded(seed):
                raw = RawTunedEncoder(texts, self.encoder, self.augmenter, device)
                self.labels_ = _as_the_authors(raw, self.n_clusters, self.max_steps, seed)
            self.choices_: dict[str, int | list[float]] = {"steps": self.max_steps}
            return self
        embeddings = torch.from_numpy(embed(texts, self.encoder, device=device)).to(device)
        centre, scale = embeddings.mean(dim=0), embeddings.var(dim=0).mean().sqrt().clamp(min=1e-6)
        points, size = (embeddings - centre) / scale, embeddings.shape[1]
        kmeans = KMeans(self.n_clusters, n_init=1, random_state=seed).fit(points.cpu().numpy())
        centres = nn.Parameter(torch.from_numpy(kmeans.cluster_centers_).to(device))

        @torch.no_grad()
        def nearest_centres(points: Tensor) -> np.ndarray:
            return soft_assignments(points, centres).argmax(dim=1).cpu().numpy()

        with seeded(seed):
            head = _projection_head(size, size if self.fine_tune else _ADAPTER_SIZE).to(device)
            optimiser = torch.optim.Adam([*head.parameters(), centres], lr=_HEAD_RATE, fused=True)

            def step(versions: Tensor, scaler: torch.amp.GradScaler = UNSCALED) -> None:
                descend(sccl_loss(versions[0], head(versions[1:]), centres), optimiser, scaler)

            if not self.fine_tune:
                adapter = _Residual(size).to(device)
                optimiser.add_param_group({"params": adapter.parameters()})
                for rows in islice(
                    endless_batches(len(texts), _FROZEN_BATCH_SIZE, random), self.frozen_steps
                ):
                    batch = points[rows]
                    step(adapter(torch.cat([batch[None], batch * dropout_views(batch)])))
                with torch.no_grad():
                    self.labels_, self.choices_ = nearest_centres(adapter(points)), {}
                return self

            tuned = TunedEncoder(texts, self.encoder, self.augmenter, device)
            optimiser.add_param_group({"params": tuned.parameters(), "lr": _ENCODER_RATE})
            batches = endless_batches(len(texts), _BATCH_SIZE, random)
            n_steps = math.ceil(len(texts) / _BATCH_SIZE)

            def run_epoch() -> np.ndarray:
                for rows in islice(batches, n_steps):
                    step((tuned.versions(rows, with_original=True) - centre) / scale, tuned.scaler)
                return nearest_centres((torch.from_numpy(tuned.corpus()).to(device) - centre) / scale)

            self.labels_, changed = until_settled(kmeans.labels_, run_epoch, n_steps, self.max_epochs)
        self.choices_ = {"epochs": len(changed), "changed": changed}
        return self
