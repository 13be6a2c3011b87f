"""RSTC: pseudo-labels from adaptive optimal transport, and two kinds of contrast (Zheng et al., 2023)."""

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

from shorttext_core._checks import check_choice, check_integer, check_number
from shorttext_core._runtime import resolve_device, resolve_seed, seeded
from shorttext_core.cotc.loop import refresh_steps
from shorttext_core.cotc.losses import cross_entropy_loss
from shorttext_core.cotc.network import Heads
from shorttext_core.cotc.settings import Settings
from shorttext_core.cotc.start import choose_start
from shorttext_core.cotc.views import Views
from shorttext_core.text.encoders import DEFAULT_ENCODER, embed
from shorttext_core.transport import adaptive_transport

from .contrastive import (
    AUTHORS_K_MEANS_STARTS,
    RECIPES,
    SETTLED_FOR_STEPS,
    TunedEncoder,
    dropout_views,
    instance_contrast,
    until_settled,
)
from .descent import UNSCALED, descend, endless_batches
from .inputs import checked_texts

_INSTANCE_WEIGHT, _TEMPERATURE, _EPSILON1 = 10.0, 1.0, 0.1
_ENCODER_RATE, _HEAD_RATE, FROZEN_RATE = 5e-6, 5e-4, 2e-3
_BATCH_SIZE = 200
_START_STEPS = 100
_FROZEN_REFRESHES = 6

_AUTHORS_DROPOUT = 0.5
# The authors relabel at 110 steps that are spaced quadratically up to 4,000, but not in the first 40.
_AUTHORS_REFRESHES = frozenset(step for n in range(110) if (step := math.ceil(4000 * (n / 109) ** 2)) >= 40)


def rstc_loss(
    projections: Tensor, logits: Tensor, pseudo_labels: Tensor, weight: float = _INSTANCE_WEIGHT
) -> Tensor:
    """Class-wise contrast, in which both views predict the pseudo-label, plus ``weight`` times the instance-wise."""
    instance_wise = instance_contrast(projections[0], projections[1], _TEMPERATURE)
    return cross_entropy_loss(list(logits), pseudo_labels) + weight * instance_wise


def k_means_start(vectors: np.ndarray, n_clusters: int, seed: int, n_starts: int = 1) -> np.ndarray:
    return KMeans(n_clusters, n_init=n_starts, random_state=seed).fit_predict(vectors)


class HeadsOnTable(nn.Module):
    """The two heads over a fixed vector for each text."""

    table: Tensor

    def __init__(self, vectors: np.ndarray, n_clusters: int, architecture: str = "small") -> None:
        super().__init__()
        self.n_clusters = n_clusters
        self.register_buffer("table", torch.from_numpy(vectors))
        self.heads = Heads(vectors.shape[1], n_clusters, architecture)
        self.heads.standardise_to(self.table)

    def forward(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """Projections and cluster logits: of two dropout views in training, else of the texts as they are."""
        vectors = self.table[rows]
        return self.heads(vectors, dropout_views(vectors) if self.training else None)

    @torch.no_grad()
    def logits(self) -> Tensor:
        return self.eval()(np.arange(len(self.table)))[1]


class SelfLabelling:
    """The state of one fit. It begins by teaching the heads the partition ``labels``."""

    instance_weight = _INSTANCE_WEIGHT

    def __init__(
        self, network: HeadsOnTable, labels: np.ndarray, rate: float, epsilon2: float, seed: int
    ) -> None:
        self.network, self.epsilon2 = network, epsilon2
        self.pseudo_labels = torch.from_numpy(labels).long().to(network.table.device)
        self.potentials = None
        self.optimiser = torch.optim.Adam(network.parameters(), lr=rate, fused=True)
        self.batches = endless_batches(len(labels), _BATCH_SIZE, np.random.default_rng(seed))
        self._begin()

    def _begin(self) -> None:
        self.learn(_START_STEPS)

    def learn(self, n_steps: int, tuned: TunedEncoder | None = None) -> None:
        network = self.network.train()
        for rows in islice(self.batches, n_steps):
            h, logits = network.heads(tuned.versions(rows, with_original=False)) if tuned else network(rows)
            loss = rstc_loss(h, logits, self.pseudo_labels[rows], self.instance_weight)
            descend(loss, self.optimiser, tuned.scaler if tuned else UNSCALED)

    def relabel(self, logits: Tensor | None = None) -> None:
        probabilities = (self.network.logits() if logits is None else logits).cpu().double().softmax(dim=1)
        solution = adaptive_transport(
            probabilities, _EPSILON1, self.epsilon2, warm_start=self.potentials, tolerance=1e-3
        )
        self.pseudo_labels.copy_(solution.plan.argmax(dim=1))
        self.potentials = solution.potentials

    def labels(self) -> np.ndarray:
        return self.network.logits().argmax(dim=1).cpu().numpy()

    def train_frozen(self, n_steps: int, n_refreshes: int = _FROZEN_REFRESHES) -> np.ndarray:
        for stretch in np.diff([*sorted(refresh_steps(n_steps, n_refreshes)), n_steps]):
            self.relabel()
            self.learn(stretch)
        return self.labels()

    def fine_tune(self, tuned: TunedEncoder, max_epochs: int) -> tuple[np.ndarray, list[float]]:
        self.optimiser.add_param_group({"params": tuned.parameters(), "lr": _ENCODER_RATE})
        n_steps = math.ceil(len(self.pseudo_labels) / _BATCH_SIZE)

        def run_epoch() -> np.ndarray:
            self.relabel()
            self.learn(n_steps, tuned)
            self.network.table.copy_(torch.from_numpy(tuned.corpus()))
            return self.labels()

        return until_settled(self.labels(), run_epoch, n_steps, max_epochs)


class AuthorsSelfLabelling(SelfLabelling):
    """The recipe of the authors' code. Its heavy dropout keeps the head from memorising the first partition."""

    # They add the two directions of the contrast, of which ``instance_contrast`` takes the mean.
    instance_weight = 2 * _INSTANCE_WEIGHT

    def _begin(self) -> None:
        for layer in self.network.heads.cluster:
            if isinstance(layer, nn.Dropout):
                layer.p = _AUTHORS_DROPOUT

    @torch.no_grad()
    def _logits_with_dropout(self, tuned: TunedEncoder | None) -> Tensor:
        return self.network.train().heads(tuned.corpus_with_dropout() if tuned else self.network.table)[1]

    def train(self, tuned: TunedEncoder | None, max_steps: int) -> tuple[np.ndarray, list[float]]:
        """The labels, and the share that changed in each stretch of 50 steps."""
        if tuned:
            self.optimiser.add_param_group({"params": tuned.parameters(), "lr": _ENCODER_RATE})
        steps = iter(range(max_steps))

        def run_stretch() -> np.ndarray:
            for step in islice(steps, SETTLED_FOR_STEPS):
                if step in _AUTHORS_REFRESHES:
                    self.relabel(self._logits_with_dropout(tuned))
                self.learn(1, tuned)
            if tuned:
                self.network.table.copy_(torch.from_numpy(tuned.corpus()))
            return self.labels()

        start, n_stretches = self.pseudo_labels.cpu().numpy().copy(), math.ceil(max_steps / SETTLED_FOR_STEPS)
        return until_settled(start, run_stretch, SETTLED_FOR_STEPS, n_stretches)


@dataclass(eq=False, repr=False)
class RSTC(ClusterMixin, BaseEstimator):
    """Two heads learn K-Means's partition, then pseudo-labels that transport makes from their own predictions.

    The transport is this package's convergent solver, not the authors' iteration. They choose ``epsilon2`` for
    each corpus. Their code also begins with 600 steps of contrast alone on some corpora, which is left out.

    With ``fine_tune``, the encoder and the published heads learn from two contextual views, with new
    pseudo-labels every epoch, until under 1% of the texts change cluster. Without it, the heads share one
    small layer and dropout makes the views, as in COTC's fast preset, for ``frozen_steps`` batches with
    ``n_refreshes`` sets of pseudo-labels: a short schedule, to save time. ``init="cotc"`` is our variant, which
    begins from COTC's initial partition.

    All that is the ``"simplified"`` recipe. With ``recipe="authors"``, the heads, their dropout, the weight of the
    contrast, the starts of K-Means and the schedule are those of the authors' code, for at most ``max_steps``
    steps, whether or not the encoder is fine-tuned.
    """

    n_clusters: int = 8
    _: KW_ONLY
    encoder: str = DEFAULT_ENCODER
    epsilon2: float = 0.01
    init: str = "kmeans"
    frozen_steps: int = 150
    n_refreshes: int = _FROZEN_REFRESHES
    fine_tune: bool = False
    max_epochs: int = 25
    recipe: str = "simplified"
    max_steps: int = 3000
    augmenter: str = Settings.augmenter
    device: str = "auto"
    random_state: int = 0

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        check_number("epsilon2", self.epsilon2)
        check_integer("frozen_steps", self.frozen_steps, 0)
        check_integer("n_refreshes", self.n_refreshes, 1)
        check_choice("init", self.init, ("kmeans", "cotc"))
        check_choice("fine_tune", self.fine_tune, (True, False))
        check_integer("max_epochs", self.max_epochs, 1)
        check_choice("recipe", self.recipe, RECIPES)
        check_integer("max_steps", self.max_steps, 1)
        texts, seed = checked_texts(X, self.n_clusters), resolve_seed(self.random_state)
        device = resolve_device(self.device)
        embeddings = embed(texts, self.encoder, device=device)
        as_authors = self.recipe == "authors"
        architecture, rate = ("paper", _HEAD_RATE) if self.fine_tune or as_authors else ("small", FROZEN_RATE)
        if self.init == "cotc":
            start = choose_start(Views(list(texts), embeddings, Settings(), seed), self.n_clusters).labels
        else:
            start = k_means_start(
                embeddings, self.n_clusters, seed, AUTHORS_K_MEANS_STARTS if as_authors else 1
            )
        with seeded(seed):
            network = HeadsOnTable(embeddings, self.n_clusters, architecture).to(device)
            if as_authors:
                tuned = TunedEncoder(texts, self.encoder, self.augmenter, device) if self.fine_tune else None
                authors = AuthorsSelfLabelling(network, start, rate, self.epsilon2, seed)
                self.labels_, changed = authors.train(tuned, self.max_steps)
                self.choices_ = {
                    "steps": min(self.max_steps, SETTLED_FOR_STEPS * len(changed)),
                    "changed": changed,
                }
                return self
            training = SelfLabelling(network, start, rate, self.epsilon2, seed)
            if self.fine_tune:
                tuned = TunedEncoder(texts, self.encoder, self.augmenter, device)
                self.labels_, changed = training.fine_tune(tuned, self.max_epochs)
                self.choices_ = {"epochs": len(changed), "changed": changed}
            else:
                self.labels_, self.choices_ = training.train_frozen(self.frozen_steps, self.n_refreshes), {}
        return self
