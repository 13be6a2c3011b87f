"""From the encoder module's logits to one probability for each cluster (chapter 5)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from .._parts import parts
from ..graphs.partitions import cluster_sums
from .network import Outputs

# A text keeps its full confidence if it lies at least as near its cluster as this share of texts do not.
_ATYPICAL_SHARE = 0.2


def offsets_that_fill_every_cluster(logits: np.ndarray) -> np.ndarray:
    """Raise each empty cluster's logit just enough to win the text that suits it best."""
    offsets = np.zeros(logits.shape[1], dtype=np.float32)
    # With few texts to a cluster, one cluster's gain often empties another, so small corpora get more rounds.
    for _ in range(len(offsets) * (20 if len(logits) < 10 * len(offsets) else 2)):
        shifted = logits + offsets
        labels = shifted.argmax(axis=1)
        sizes = np.bincount(labels, minlength=len(offsets))
        if sizes.all():
            break
        empty = sizes.argmin()
        shortfalls = np.sort((shifted.max(axis=1) - shifted[:, empty])[sizes[labels] > 1])
        # Halfway to the next text, so that rounding cannot move either.
        offsets[empty] += max(shortfalls[:2].mean(), shortfalls[0] + 1e-3)
    return offsets


@dataclass
class Readout:
    """Cluster probabilities that fall towards uniform for a text that is far from its cluster.

    A softmax only compares clusters, so alone it can be sure of a text that fits none of them.
    """

    offsets: np.ndarray
    centre: np.ndarray
    centroids: np.ndarray
    usual_cosine: np.ndarray

    @classmethod
    def fit(cls, outputs: Outputs, embeddings: np.ndarray) -> "Readout":
        logits = outputs.encoder_log_p
        offsets, centre = offsets_that_fill_every_cluster(logits), embeddings.mean(axis=0)
        labels = (logits + offsets).argmax(axis=1)
        sums = [
            cluster_sums(normalize(embeddings[rows] - centre), labels[rows], len(offsets))
            for rows in parts(len(labels))
        ]
        readout = cls(offsets, centre, normalize(np.sum(sums, axis=0)), np.ones(()))
        usual = np.quantile(readout.cosines(embeddings, labels), _ATYPICAL_SHARE)
        readout.usual_cosine = np.array(max(usual, 1e-3), dtype=np.float32)
        return readout

    def cosines(self, embeddings: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """How near each text lies to the centroid of its cluster."""
        cosines = np.empty(len(labels), dtype=np.float32)
        for rows in parts(len(labels)):
            offsets = embeddings[rows] - self.centre
            lengths = np.linalg.norm(offsets, axis=1).clip(min=1e-9)
            cosines[rows] = np.einsum("ij,ij->i", offsets, self.centroids[labels[rows]]) / lengths
        return cosines

    def directions(self, embeddings: np.ndarray) -> np.ndarray:
        offsets = embeddings - self.centre
        return offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(min=1e-9)

    def tempered(self, probabilities: np.ndarray, embeddings: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Mixed with the uniform distribution over the components ``among``, the more the farther a text lies."""
        cosines = self.cosines(embeddings, probabilities.argmax(axis=1))
        fit = np.clip(cosines / self.usual_cosine, 0.1, 1)[:, None] ** 2
        mixed = fit * probabilities
        mixed[:, among] += (1 - fit) / len(among)
        return mixed

    def probabilities(self, outputs: Outputs, embeddings: np.ndarray) -> np.ndarray:
        probabilities, components = np.empty_like(outputs.encoder_log_p), np.arange(len(self.offsets))
        for rows in parts(len(embeddings)):
            sharp = softmax(outputs.encoder_log_p[rows] + self.offsets, axis=1)
            probabilities[rows] = self.tempered(sharp, embeddings[rows], components)
        return probabilities
