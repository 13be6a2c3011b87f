"""The themes that a model has before any label: COTC's clusters, and those discovered later (chapter 12)."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from .hierarchy import Split
from .likeness import unit
from .memory import Memory
from .sample import Sample, places_of


def widened(table: np.ndarray, width: int) -> np.ndarray:
    return np.pad(table, ((0, 0), (0, width - table.shape[1])))


@dataclass(frozen=True)
class Head:
    """COTC's cluster head as plain arrays, so that a theme model needs nothing else of the networks.

    A softmax only compares clusters, so alone it can be sure of a text that fits none of them. The probabilities
    therefore fall towards uniform for a text that is far from its cluster.
    """

    shift: np.ndarray
    scale: np.ndarray
    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]
    offsets: np.ndarray
    centroids: np.ndarray
    usual_cosine: np.ndarray

    @classmethod
    def of(cls, network: Mapping[str, np.ndarray], **readout: np.ndarray) -> "Head":
        """From the arrays of a ``Network``. In the order of their names, the layers are linear with a ReLU between."""
        layers = sorted(
            name[:-6] for name in network if re.fullmatch(r"heads\.(adapter|cluster)\.\d\.weight", name)
        )
        weights, biases = (tuple(network[layer + kind] for layer in layers) for kind in ("weight", "bias"))
        return cls(network["heads.centre"], network["heads.scale"], weights, biases, **readout)

    def logits(self, embeddings: np.ndarray) -> np.ndarray:
        values = (embeddings - self.shift) / self.scale
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = (values.clip(min=0) if depth else values) @ weight.T + bias
        return values + self.offsets

    def tempered(self, probabilities: np.ndarray, directions: np.ndarray) -> np.ndarray:
        cosines = np.einsum("ij,ij->i", directions, self.centroids[probabilities.argmax(axis=1)])
        fit = np.clip(cosines / self.usual_cosine, 0.1, 1)[:, None] ** 2
        return fit * probabilities + (1 - fit) / probabilities.shape[1]


@dataclass(frozen=True)
class Gate:
    """A discovered theme: a logistic regression on the direction of a text."""

    component: int
    weights: np.ndarray
    bias: float


@dataclass(frozen=True)
class Draft:
    centre: np.ndarray
    head: Head | None = None
    gates: tuple[Gate, ...] = ()
    trust: float = 1.0  # in the head's clusters, before any label
    # Only in a model of format 2.
    splits: tuple[Split, ...] = ()
    memory: Memory | None = None

    def directions(self, embeddings: np.ndarray) -> np.ndarray:
        return unit(embeddings - self.centre)

    def trusts(self, width: int) -> np.ndarray:
        """For each component, the weight of the draft before any label; 0 if the draft does not have it."""
        trusts = np.zeros(width, dtype=np.float32)
        trusts[: len(self.head.centroids) if self.head else 0] = self.trust
        trusts[[gate.component for gate in self.gates]] = 1
        return trusts

    def _by_head(self, head: Head, texts: Sample, directions: np.ndarray) -> np.ndarray:
        own = head.tempered(softmax(head.logits(texts.embeddings), axis=1), directions)
        own = widened(own, len(head.centroids))  # a model of format 2 has a centroid for each part of a split
        for split in self.splits:
            own = split.apply(own, directions)
        if self.memory:
            recalled = self.memory.recall(places := places_of(texts.keys, self.memory.keys), directions)
            share, is_new = recalled.sum(axis=1, keepdims=True).clip(max=1), places < 0
            own = recalled + (1 - share) * own
            own[is_new] += share[is_new] * (head.tempered(own[is_new], directions[is_new]) - own[is_new])
        return own

    def probabilities(self, texts: Sample, width: int) -> np.ndarray:
        """By component. With no head, a text outside the discovered themes has a row of zeros."""
        directions, table = self.directions(texts.embeddings), np.zeros((len(texts), 0), np.float32)
        table = widened(self._by_head(self.head, texts, directions) if self.head else table, width)
        for gate in self.gates:
            inside = expit(directions @ gate.weights + gate.bias)
            table *= 1 - inside[:, None]
            table[:, gate.component] = inside
        return table
