"""Where the training loop gets embeddings: from a table, or from an encoder that is being fine-tuned (chapter 5)."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from .._parts import parts
from .._runtime import reduced_precision, to_device
from ..text.encoders import SentenceEncoder

_TEXTS_PER_PASS = 4096


class Features(Protocol):
    precision: torch.dtype | None

    def parameters(self) -> list[nn.Parameter]:
        """The encoder's trainable weights."""

    def batch(self, rows: np.ndarray, neighbours: np.ndarray) -> Tensor:
        """Shape (4, B, size): the texts, their two augmented views, and their neighbours."""

    def corpus(self) -> np.ndarray:
        """Every text's embedding, with no noise."""


class FrozenFeatures:
    """Embeddings made once. The loop's dropout is all that tells the two views apart."""

    precision: torch.dtype | None = None

    def __init__(self, embeddings: np.ndarray, device: torch.device) -> None:
        self.embeddings = embeddings
        self.table = torch.from_numpy(embeddings).to(device)

    def parameters(self) -> list[nn.Parameter]:
        return []

    def batch(self, rows: np.ndarray, neighbours: np.ndarray) -> Tensor:
        return self.table[to_device(np.stack([rows, rows, rows, neighbours]), self.table.device)]

    def corpus(self) -> np.ndarray:
        return self.embeddings


class FineTunedFeatures:
    """Embeddings made at each step, with gradient, from texts and contextual views tokenised once."""

    def __init__(
        self, encoder: SentenceEncoder, texts: Sequence[str], views: Sequence[Sequence[str]]
    ) -> None:
        self.encoder = encoder
        self.precision = reduced_precision(encoder.transformer.device)
        self.tokens = [encoder.tokenize(version) for version in (texts, *views)]

    def parameters(self) -> list[nn.Parameter]:
        return list(self.encoder.parameters())

    def _encode(self, token_ids: Sequence[Sequence[int]]) -> Tensor:
        # Only the encoder is autocast: the losses and the VAE's variances need float32.
        with torch.autocast(self.encoder.transformer.device.type, self.precision, bool(self.precision)):
            return self.encoder(token_ids)

    def batch(self, rows: np.ndarray, neighbours: np.ndarray) -> Tensor:
        self.encoder.train()
        token_ids = [version[row] for version in self.tokens for row in rows]
        token_ids += [self.tokens[0][row] for row in neighbours]
        return self._encode(token_ids).unflatten(0, (4, len(rows)))

    @torch.no_grad()
    def corpus(self) -> np.ndarray:
        self.encoder.eval()
        texts = self.tokens[0]
        blocks = [self._encode(texts[rows]).cpu() for rows in parts(len(texts), _TEXTS_PER_PASS)]
        return torch.cat(blocks).numpy()
