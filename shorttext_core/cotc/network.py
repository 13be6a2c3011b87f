"""COTC's two modules, without the transformer: what is trained, saved and used to predict (chapter 5)."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from .._parts import parts
from .._runtime import to_device
from .gmvae import GMVAE

REPRESENTATION_SIZE = 128
_ADAPTER_SIZE = 256
_TEXTS_PER_PASS = 4096


def sparse_tensor(matrix: sparse.csr_matrix, device: torch.device) -> Tensor:
    entries = matrix.sorted_indices().tocoo()
    indices = to_device(np.stack([entries.row, entries.col]).astype(np.int64), device)
    return torch.sparse_coo_tensor(
        indices, to_device(entries.data, device), entries.shape, is_coalesced=True, check_invariants=False
    )


class Heads(nn.Module):
    """The projection head f and the cluster head g."""

    centre: Tensor
    scale: Tensor

    def __init__(self, size: int, n_clusters: int, architecture: str) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(size))
        # Until standardised, a unit vector gets entries of about 1, as a transformer's own states have.
        self.register_buffer("scale", torch.tensor(size**-0.5))
        if architecture == "paper":
            self.adapter = nn.Sequential()
            self.projection = nn.Sequential(
                nn.Linear(size, size), nn.ReLU(), nn.Linear(size, REPRESENTATION_SIZE)
            )
            hidden = [
                layer for _ in range(2) for layer in (nn.Dropout(0.1), nn.Linear(size, size), nn.ReLU())
            ]
            self.cluster = nn.Sequential(*hidden, nn.Linear(size, n_clusters))
        else:
            self.adapter = nn.Sequential(nn.Linear(size, _ADAPTER_SIZE), nn.ReLU())
            self.projection = nn.Sequential(nn.Linear(_ADAPTER_SIZE, REPRESENTATION_SIZE))
            self.cluster = nn.Sequential(nn.Linear(_ADAPTER_SIZE, n_clusters))

    def standardise_to(self, embeddings: Tensor) -> None:
        self.centre.copy_(embeddings.mean(dim=0))
        self.scale.copy_(embeddings.var(dim=0, correction=0).mean().sqrt().clamp(min=1e-6))

    def forward(self, embeddings: Tensor, keep: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The unit-length representation and the cluster logits. ``keep`` is a dropout mask."""
        standard = (embeddings - self.centre) / self.scale
        hidden = self.adapter(standard if keep is None else standard * keep)
        return F.normalize(self.projection(hidden), dim=-1), self.cluster(hidden)


class Outputs(NamedTuple):
    """What the two modules say of some texts. A text with no known word has zeros on the TF-IDF side."""

    encoder_h: np.ndarray
    encoder_log_p: np.ndarray
    tfidf_h: np.ndarray
    tfidf_log_p: np.ndarray


class Network(nn.Module):
    """The heads and, unless the corpus has no usable word, the GMVAE."""

    def __init__(self, embedding_size: int, n_words: int, n_clusters: int, architecture: str) -> None:
        super().__init__()
        self.n_clusters = n_clusters
        self.heads = Heads(embedding_size, n_clusters, architecture)
        self.vae: GMVAE | None = None
        if n_words and architecture == "paper":
            self.vae = GMVAE(n_words, n_clusters, hidden_size=2048, mean_bound=1.0, separate_towers=True)
        elif n_words:
            self.vae = GMVAE(n_words, n_clusters)

    @property
    def device(self) -> torch.device:
        return self.heads.centre.device

    @torch.no_grad()
    def read(self, embeddings: np.ndarray, tfidf: sparse.csr_matrix, into: Outputs | None = None) -> Outputs:
        """Both modules' outputs with no noise: p(c | h) is taken at the posterior mean. ``into`` is overwritten."""
        self.eval()
        widths = (REPRESENTATION_SIZE, self.n_clusters) * 2
        outputs = into or Outputs(*(np.empty((len(embeddings), width), dtype=np.float32) for width in widths))
        for rows in parts(len(embeddings), _TEXTS_PER_PASS):
            h, logits = self.heads(torch.from_numpy(embeddings[rows]).to(self.device))
            tfidf_h, tfidf_log_p = torch.zeros_like(h), torch.zeros_like(logits)
            if self.vae and len(h):
                has_words = torch.from_numpy(tfidf[rows].getnnz(axis=1) > 0).to(h)[:, None]
                mean = self.vae.encode(sparse_tensor(tfidf[rows], self.device)).mean
                tfidf_h, tfidf_log_p = mean * has_words, self.vae.prior.log_responsibilities(mean) * has_words
            found = h, logits.log_softmax(dim=1), tfidf_h, tfidf_log_p
            for whole, part in zip(outputs, found, strict=True):
                whole[rows] = part.cpu().numpy()
        return outputs
