"""What SCCL and RSTC share: two views of each text, the contrast between them, and when fine-tuning stops."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from shorttext_core._parts import parts
from shorttext_core.cotc.features import FineTunedFeatures
from shorttext_core.cotc.losses import info_nce
from shorttext_core.cotc.settings import Settings
from shorttext_core.text.augmentation import contextual_views
from shorttext_core.text.encoders import load_encoder

RECIPES = ("simplified", "authors")
AUTHORS_K_MEANS_STARTS = 10
SETTLED_FOR_STEPS = 50

_SETTLED_BELOW = 0.01
_TEXTS_PER_PASS = 400


def instance_contrast(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """Each of the 2B views picks out its twin among all the others (Chen et al., 2020)."""
    return (info_nce(first, second, temperature) + info_nce(second, first, temperature)).mean() / 2


def dropout_views(embeddings: Tensor) -> Tensor:
    """Two masks, of shape (2, B, size), that stand in for contextual views when the encoder is frozen."""
    kept = 1 - Settings.embedding_dropout
    return (torch.rand(2, *embeddings.shape, device=embeddings.device) < kept) / kept


class TunedEncoder(FineTunedFeatures):
    """An encoder in training, with no need of neighbours."""

    def __init__(self, texts: Sequence[str], encoder: str, augmenter: str, device: torch.device) -> None:
        views = contextual_views(texts, augmenter, device)
        super().__init__(load_encoder(encoder, Settings.max_tokens).to(device), texts, views)
        # In float16 the loss is scaled up, or small gradients would round to zero.
        self.scaler = torch.amp.GradScaler(
            device.type, init_scale=1024, enabled=self.precision is torch.float16
        )

    def versions(self, rows: np.ndarray, with_original: bool) -> Tensor:
        """Shape (2, B, size) for the two contextual views, or (3, B, size) with the texts themselves first."""
        self.encoder.train()
        token_ids = [version[row] for version in self.tokens[0 if with_original else 1 :] for row in rows]
        return self._encode(token_ids).unflatten(0, (-1, len(rows)))

    @torch.no_grad()
    def corpus_with_dropout(self) -> Tensor:
        self.encoder.train()
        texts = self.tokens[0]
        return torch.cat([self._encode(texts[rows]) for rows in parts(len(texts), _TEXTS_PER_PASS)])


class RawTunedEncoder(TunedEncoder):
    """The same, but a text's vector is the mean of its tokens' states and is not scaled to unit length."""

    def _encode(self, token_ids: Sequence[Sequence[int]]) -> Tensor:
        transformer, means = self.encoder.transformer, []
        for rows in parts(len(token_ids), _TEXTS_PER_PASS):
            batch = self.encoder.tokenizer.pad({"input_ids": token_ids[rows]}, return_tensors="pt").to(
                transformer.device
            )
            with torch.autocast(transformer.device.type, self.precision, bool(self.precision)):
                states = transformer(**batch).last_hidden_state
            mask = batch["attention_mask"][..., None]
            means.append((states.float() * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1))
        return torch.cat(means)


def until_settled(
    labels: np.ndarray, run_epoch: Callable[[], np.ndarray], steps_per_epoch: int, max_epochs: int
) -> tuple[np.ndarray, list[float]]:
    """Train until under 1% of the texts change cluster in an epoch, or in as many epochs as make 50 steps.

    That is the interval of RSTC's authors: a small corpus's epoch is too short to move an encoder.
    Returns the last labels and, for each epoch, the share that changed in the interval up to it.
    """
    lag = math.ceil(SETTLED_FOR_STEPS / steps_per_epoch)
    history, changed = [labels], []
    for epoch in range(1, max_epochs + 1):
        history.append(run_epoch())
        changed.append(float((history[epoch] != history[max(epoch - lag, 0)]).mean()))
        if epoch >= lag and changed[-1] < _SETTLED_BELOW:
            break
    return history[-1], changed
